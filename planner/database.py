"""Reading a sandbox from TravelPlanner's `database` folder."""

import re
from collections.abc import Iterator
from pathlib import Path

from tourbench.errors import InputError
from tourbench.files import read_text
from tourbench.planner.flights import FlightTable
from tourbench.planner.offers import Attraction, Hotel, Restaurant
from tourbench.planner.sandbox import Roads, Sandbox
from tourbench.tables import Row, read_table


def read_database(folder: Path, name: str) -> Sandbox:
    return Sandbox(
        name,
        _states(folder / "background" / "citySet_with_states.txt"),
        FlightTable(_table_in(folder / "flights")),
        _roads(_table_in(folder / "googleDistanceMatrix")),
        _hotels(_table_in(folder / "accommodations")),
        _restaurants(_table_in(folder / "restaurants")),
        _attractions(_table_in(folder / "attractions")),
    )


def _table_in(folder: Path) -> Path:
    tables = sorted(folder.glob("*.csv"), key=lambda path: -path.stat().st_size)
    if not tables:
        raise InputError(f"{folder}: holds no CSV file")
    return tables[0]


def _states(path: Path) -> dict[str, str]:
    lines = (line.partition("\t") for line in read_text(path).splitlines() if line.strip())
    return {city.strip(): state.strip() for city, _, state in lines}


def _whole_rows(path: Path, *columns: str) -> Iterator[Row]:
    """The benchmark drops a row with any empty cell, even in a column that it never reads."""
    table = read_table(path, dict.fromkeys(columns, ()))
    width = len(table.headings)
    return (row for row in table.rows if len(row.cells) == width and all(row.cells.values()))


def _amount(row: Row, column: str) -> float:
    return row.number(column) or 0.0


def _hotels(path: Path) -> Iterator[Hotel]:
    columns = "NAME", "city", "price", "room type", "house_rules", "minimum nights"
    for row in _whole_rows(path, *columns, "maximum occupancy"):
        yield Hotel(
            row.text("NAME"),
            row.text("city"),
            _amount(row, "price"),
            row.text("room type"),
            row.text("house_rules"),
            int(_amount(row, "minimum nights")),
            int(_amount(row, "maximum occupancy")),
        )


def _restaurants(path: Path) -> Iterator[Restaurant]:
    for row in _whole_rows(path, "Name", "City", "Average Cost", "Cuisines", "Aggregate Rating"):
        yield Restaurant(
            row.text("Name"),
            row.text("City"),
            _amount(row, "Average Cost"),
            tuple(row.text("Cuisines").split(", ")),
            _amount(row, "Aggregate Rating"),
        )


def _attractions(path: Path) -> Iterator[Attraction]:
    for row in _whole_rows(path, "Name", "City"):
        yield Attraction(row.text("Name"), row.text("City"))


def _roads(path: Path) -> Roads:
    first: dict[tuple[str, str], Row] = {}
    columns = "origin", "destination", "duration", "distance"
    for row in read_table(path, dict.fromkeys(columns, ())).rows:
        first.setdefault((row.text("origin"), row.text("destination")), row)
    return {
        route: (float(re.sub("km|,", "", row.text("distance"))), row.text("duration"))
        for route, row in first.items()
        if row.text("distance") and row.text("duration") and "day" not in row.text("duration")
    }
