"""A table of flights, kept in columns and indexed by route, so that millions of rows stay cheap."""

import datetime as dt
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from tourbench.errors import InputError
from tourbench.planner.offers import Flight

DAILY = "daily"
"""Stands for the date of a flight that leaves every day."""

_REPEATED = pa.dictionary(pa.int32(), pa.string())
_COLUMNS = {
    "Flight Number": pa.string(),
    "OriginCityName": _REPEATED,
    "DestCityName": _REPEATED,
    "FlightDate": _REPEATED,
    "DepTime": _REPEATED,
    "ArrTime": _REPEATED,
    "Price": pa.float64(),
}


class FlightTable:
    def __init__(self, path: Path) -> None:
        options = csv.ConvertOptions(
            column_types=_COLUMNS, include_columns=list(_COLUMNS), strings_can_be_null=True
        )
        try:
            rows = csv.read_csv(path, convert_options=options).drop_null().to_pylist()
        except pa.ArrowException as error:
            raise InputError(f"{path}: {error}") from None
        self._routes: dict[tuple[str, str], list[tuple[str, ...]]] = {}
        for row in rows:
            self._routes.setdefault((row["OriginCityName"], row["DestCityName"]), []).append(
                tuple(row.values())
            )

    def __len__(self) -> int:
        return sum(map(len, self._routes.values()))

    def on(self, origin: str, destination: str, date: dt.date) -> list[Flight]:
        return [
            Flight(row[0], origin, destination, date, row[4], row[5], float(row[6]))
            for row in self._routes.get((origin, destination), ())
            if row[3] in (date.isoformat(), DAILY)
        ]

    def numbered(self, number: str, origin: str, destination: str, date: dt.date) -> list[Flight]:
        """The route's flights of that number on `date`, or failing that on any date."""
        return [each for each in self.on(origin, destination, date) if each.number == number] or [
            Flight(
                number,
                origin,
                destination,
                dt.date.fromisoformat(row[3]),
                row[4],
                row[5],
                float(row[6]),
            )
            for row in self._routes.get((origin, destination), ())
            if row[0] == number
        ]
