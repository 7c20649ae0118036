"""Travel times from a user's file: a row for each leg, or a grid."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from tourbench.clock import DAY
from tourbench.errors import InputError
from tourbench.money import amount_in
from tourbench.personas_data.city import Listing
from tourbench.scenario import Travel, fold
from tourbench.tables import Row, Table, read_table

_COLUMNS = {
    "from": ("origin", "source", "from_id"),
    "to": ("destination", "target", "to_id"),
    "minutes": ("travel_minutes", "duration_minutes", "mins"),
    "fare": ("cost", "price"),
}


def read_legs(path: Path, places: Sequence[Listing], currency: str) -> Travel:
    """Places go by id or name. A leg given in one direction stands for both."""
    names = Counter(fold(place.name) for place in places)
    index = {fold(p.name): at for at, p in enumerate(places) if names[fold(p.name)] == 1}
    index |= {fold(place.id): at for at, place in enumerate(places)}
    # A grid's headings are places, and they tell its header from a title above it.
    table = read_table(path, optional=dict.fromkeys(index, ()) | _COLUMNS)
    if "to" in table.columns and not {"from", "minutes"} <= table.columns.keys():
        raise InputError(f"{path}: a list of legs needs the columns from, to and minutes")
    legs: dict[tuple[int, int], tuple[float, float]] = {}
    for row, origin, destination, column in _entries(table, index):
        a, b = index.get(fold(origin)), index.get(fold(destination))
        if a is None or b is None or a == b:
            continue
        if (minutes := row.number(column, most=DAY)) is None:
            continue
        if minutes < 0:
            raise row.fault(column, "a leg cannot take less than no time")
        leg = (minutes, _fare(row, currency) if column == "minutes" else 0)
        if legs.setdefault((a, b), leg) != leg:
            raise row.fault(column, f"the leg from {origin!r} to {destination!r} is given twice")

    def between(a: int, b: int) -> tuple[float, float]:
        if leg := (0, 0) if a == b else legs.get((a, b)) or legs.get((b, a)):
            return leg
        ends = " and ".join(f"{places[at].name!r} (id {places[at].id!r})" for at in (a, b))
        raise InputError(f"{path}: gives no time between {ends}")

    grid = [[between(a, b) for b in range(len(places))] for a in range(len(places))]
    minutes_rows, fares = (tuple(tuple(leg[at] for leg in row) for row in grid) for at in (0, 1))
    return Travel(minutes=minutes_rows, cost=fares if any(map(any, fares)) else None)


def _entries(table: Table, places: Container[str]) -> Iterator[tuple[Row, str, str, str]]:
    """Each leg's row, origin and destination, and the column that has its minutes."""
    destinations = [heading for heading in table.headings if fold(heading) in places]
    corner = next((heading for heading in table.headings if fold(heading) not in places), "")
    for row in table.rows:
        if "to" in table.columns:
            yield row, row.text("from"), row.text("to"), "minutes"
        else:
            yield from ((row, row.text(corner), heading, heading) for heading in destinations)


def _fare(row: Row, currency: str) -> float:
    if "fare" not in row.table.columns:
        return 0
    if not row.text("fare"):
        raise row.fault("fare", "is empty; write 0 for a leg that is free")
    try:
        return amount_in(row.value("fare"), currency)
    except ValueError as error:
        raise row.fault("fare", str(error)) from None
