"""A user's file of places as a table, whether it is rows or GeoJSON features."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tourbench.errors import InputError
from tourbench.personas_data.importing.kinds import OSM_KEYS
from tourbench.shapes import keyword, suggestion
from tourbench.tables import JSON_SUFFIXES, Table, json_records, read_table, table_of

COLUMNS: dict[str, tuple[str, ...]] = {
    "name": ("place", "place_name", "title"),
    "id": ("place_id",),
    "description": ("content", "summary", "about"),
    "category": ("kind", "activity", "section", "categories", "tags", "type"),
    "price": ("cost", "admission", "entry_fee", "entrance_fee", "ticket_price"),
    "currency": (),
    "hours": ("opening_hours", "opening_times", "open"),
    "stay": ("stay_minutes", "visit_minutes", "duration_minutes", "minutes", "duration"),
    "lat": ("latitude", "geo.lat", "location.lat", "@lat"),
    "lon": (
        "longitude",
        "lng",
        "long",
        "geo.lon",
        "geo.lng",
        "location.lon",
        "location.lng",
        "@lon",
    ),
}
"""Each field that a user can map, with the other headings that it is found under."""

_OSM_COLUMNS = dict.fromkeys((*OSM_KEYS, "charge", "fee", "fee:conditional", "access"), ())


def read_places(path: Path, mapped: Mapping[str, str]) -> Table:
    """`mapped` gives a field the heading that it has in this file."""
    for field in mapped:
        if keyword(field) not in COLUMNS:
            raise InputError(f"--column: unknown field {field!r}{suggestion(field, COLUMNS)}")
    chosen = {keyword(field): heading for field, heading in mapped.items()}
    required: dict[str, tuple[str, ...]] = dict.fromkeys(chosen.values(), ())
    if "name" not in chosen:
        required["name"] = COLUMNS["name"]
    optional = {field: COLUMNS[field] for field in COLUMNS if field not in chosen} | _OSM_COLUMNS
    if path.suffix.lower() in (*JSON_SUFFIXES, ".geojson"):
        table = table_of(_flattened(json_records(path)), str(path), required, optional)
    else:
        table = read_table(path, required, optional)
    # A heading that the user gave to one field is no longer another's by default.
    taken = {field: table.columns[heading] for field, heading in chosen.items()}
    table.columns = {f: h for f, h in table.columns.items() if h not in taken.values()} | taken
    return table


def _flattened(records: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    for source, record in records:
        match record:
            case {"type": "FeatureCollection", "features": list(features)}:
                for at, feature in enumerate(features, 1):
                    yield (
                        f"{source}, feature {at}",
                        _feature_row(feature, f"{source}, feature {at}"),
                    )
            case {"type": "Feature", "geometry": _}:
                yield source, _feature_row(record, source)
            case _:
                yield source, record


def _feature_row(feature: Any, source: str) -> dict[str, Any]:
    if not isinstance(feature, dict) or not isinstance(feature.get("properties") or {}, dict):
        raise InputError(f"{source}: not a GeoJSON feature")
    row = dict(feature.get("properties") or {})
    if isinstance(row.get("tags"), dict):  # as older Overpass exports nest them
        row = dict(row["tags"])
    if points := _points(feature.get("geometry"), source):
        # The middle of the bounding box, which is what Overpass calls a way's centre.
        lon, lat = ((min(axis) + max(axis)) / 2 for axis in zip(*points, strict=True))
        row |= {"lat": lat, "lon": lon}
    return row


def _points(geometry: Any, source: str) -> list[tuple[float, float]]:
    points, parts = [], [geometry]
    while parts:
        match part := parts.pop():
            case {"geometries": list(inner)} | {"coordinates": list(inner)}:
                parts.append(inner)
            case [int(lon) | float(lon), int(lat) | float(lat), *_]:
                if not (abs(lon) <= 180 and abs(lat) <= 90):
                    raise InputError(
                        f"{source}: geometry: {part!r:.60} is not a longitude and a latitude;"
                        " export the file in WGS 84 (EPSG:4326)"
                    )
                points.append((lon, lat))
            case [] | [list() | dict(), *_]:
                parts += part
            case None:
                pass
            case _:
                raise InputError(f"{source}: geometry: {part!r:.60} is not a pair of numbers")
    return points
