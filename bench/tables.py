"""Reading a user's table: CSV or TSV as spreadsheets save it, JSON Lines, or a JSON list.

The caller names the fields that it needs, each with the headings that it may go by:

    table = read_table(path, {"user": ["member"], "item": [], "rating": ["score"]})
    for row in table.rows:
        row.text("user"), row.number("rating")
"""

import csv
import io
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from tourbench.errors import InputError
from tourbench.files import read_documents, read_text
from tourbench.scenario import fold

Fields = Mapping[str, Sequence[str]]
"""Each field with the other headings that it may go by, the likeliest first."""

NO_FIELDS: Fields = {}
MAX_TITLE_ROWS = 50
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

_SEPARATORS = "\t;,|"  # on a tie the comma loses, because it may be a decimal mark
_NO_VALUE = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "-", "–", "—"))
_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_NOTATIONS = {
    mark: re.compile(rf"[+-]?(\d*|[1-9]\d{{0,2}}(\{group}\d{{3}})+)(\{mark}\d*)?([eE][+-]?\d+)?")
    for mark, group in (".,", ",.")
}


def heading_key(heading: str) -> str:
    """`Opening Hours`, `opening_hours` and `openingHours` are one heading. `_id` is not `id`."""
    return re.sub(r"(?<=[^\s_-])[\s_-]+", "", fold(heading))


@dataclass(frozen=True)
class Row:
    """A `column` is one of the caller's fields, or a heading as the file has it."""

    table: "Table"
    source: str
    """Where it stands, such as `places.csv, line 7`."""
    cells: dict[str, Any]
    """By heading. Text from a CSV file, any value from JSON, where `a.b` is `b` inside `a`."""

    def value(self, column: str) -> Any:
        return self.cells.get(self.table.columns.get(column, column))

    def text(self, column: str) -> str:
        """Empty where the cell or the whole column is missing."""
        value = self.value(column)
        if value is None or isinstance(value, str):
            return (value or "").strip()
        return json.dumps(value, ensure_ascii=False)

    def number(self, column: str, *, most: float = math.inf) -> float | None:
        """None for an empty cell. A size over `most` is refused, which also settles `55,676`."""
        text = self.text(column)
        if text.lower() in _NO_VALUE:
            return None
        if not (readings := _readings(text)):
            raise self.fault(column, f"{text!r:.60} is not a number")
        readings = {mark: number for mark, number in readings.items() if abs(number) <= most}
        if not readings:
            raise self.fault(column, f"{text!r:.60} is beyond the limit of {most:g}")
        if len(set(readings.values())) == 1 or not isinstance(self.value(column), str):
            return next(iter(readings.values()))
        if mark := self.table.decimal_mark or ("." in text and "."):
            return readings[mark]
        choices = " or ".join(f"{number:g}" for number in readings.values())
        raise self.fault(column, f"{text!r} could be {choices}; write the one that is meant")

    def fault(self, column: str, cause: str) -> InputError:
        return InputError(f"{self.source}: {self.table.columns.get(column, column)}: {cause}")


class Table:
    def __init__(
        self, headings: Iterable[str], records: Iterable[tuple[str, dict[str, Any]]], fields: Fields
    ) -> None:
        self.headings = tuple(headings)
        self.columns = _match(self.headings, fields)
        """The heading of each field that the file has."""
        self.rows = [Row(self, source, cells) for source, cells in records]

    @cached_property
    def decimal_mark(self) -> str | None:
        """The one that every number that can be read in only one way agrees on."""
        texts = {cell for row in self.rows for cell in row.cells.values() if isinstance(cell, str)}
        marks = {mark for found in map(_readings, texts) if len(found) == 1 for mark in found}
        return marks.pop() if len(marks) == 1 else None


def read_table(path: Path, required: Fields = NO_FIELDS, optional: Fields = NO_FIELDS) -> Table:
    """The rows under the header, which is the row that names the most fields."""
    fields = {**optional, **required}
    if path.suffix.lower() in JSON_SUFFIXES:
        return table_of(json_records(path), str(path), required, optional)
    return _checked(_read_csv(path, fields), str(path), required)


def table_of(
    records: Iterable[tuple[str, Any]],
    source: str,
    required: Fields = NO_FIELDS,
    optional: Fields = NO_FIELDS,
) -> Table:
    """A table of JSON objects, each given with words for where it stands."""
    spellings: dict[str, str] = {}
    headings: dict[str, str] = {}
    fields, rows = {**optional, **required}, []
    for where, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{where}: a row must be an object, got {record!r:.60}")
        inner = {
            f"{key}.{name}": value
            for key, part in record.items()
            if isinstance(part, dict)
            for name, value in part.items()
        }
        cells: dict[str, Any] = {}
        for key, value in (inner | record).items():
            if key not in headings:
                headings[key] = spellings.setdefault(heading_key(key), key.strip())
            clashes = value is not None and cells.setdefault(headings[key], value) is not value
            if clashes and _match([key], fields):
                raise InputError(f"{where}: the key {key!r} is given twice, in two spellings")
        if cells:
            rows.append((where, cells))
    return _checked(Table(spellings.values(), rows, fields), source, required)


def _checked(table: Table, source: str, required: Fields) -> Table:
    if not table.headings:
        raise InputError(f"{source}: holds no rows")
    for field, others in required.items():
        if field not in table.columns:
            names = " or ".join(map(repr, (field, *others)))
            found = f"{', '.join(table.headings):.500}"
            raise InputError(f"{source}: no column is named {names}; its columns are {found}")
    if not table.rows:
        raise InputError(f"{source}: holds no rows under its header")
    return table


def _match(headings: Iterable[str], fields: Fields) -> dict[str, str]:
    by_key = {heading_key(heading): heading for heading in headings}
    columns = {}
    for field, others in fields.items():
        if keys := [key for key in map(heading_key, (field, *others)) if key in by_key]:
            columns[field] = by_key[keys[0]]
    return columns


def json_records(path: Path) -> Iterator[tuple[str, Any]]:
    for source, document in read_documents(path):
        if isinstance(document, list):
            yield from ((f"{source}, item {at}", item) for at, item in enumerate(document, 1))
        else:
            yield source, document


def _read_csv(path: Path, fields: Fields) -> Table:
    text, separators = read_text(path), _SEPARATORS
    if declared := re.match(r'"?sep=(.)"?.*', text, re.IGNORECASE):
        text, separators = text[declared.end() :], declared[1]
    headers = {separator: _find_header(text, separator, fields, path) for separator in separators}
    separator = max(headers, key=lambda separator: headers[separator][0])
    lines = islice(_lines(text, separator, path, strict=True), headers[separator][1], None)
    source, header = next(lines, ("", []))
    headings = [heading or f"column {at}" for at, heading in enumerate(header, 1)]
    for key, count in Counter(map(heading_key, headings)).items():
        if count > 1:
            raise InputError(f"{source}: {count} columns are named {key!r}")
    records = []
    for source, cells in lines:
        if len(cells) > len(headings):
            raise InputError(
                f"{source}: {len(cells)} cells under {len(headings)} headings;"
                f" a cell that holds {separator!r} needs double quotes round it"
            )
        if cells != header:  # files that were joined repeat it
            records.append((source, dict(zip(headings, cells, strict=False))))
    return Table(headings, records, fields)


def _find_header(
    text: str, separator: str, fields: Fields, path: Path
) -> tuple[tuple[int, int], int]:
    """How well a separator fits, and the header's position among the rows that are not empty."""
    lines = islice(_lines(text, separator, path, strict=False), 2 * MAX_TITLE_ROWS)
    rows = [cells for _, cells in lines] or [[]]
    usual = max(Counter(map(len, rows)).items(), key=lambda pair: pair[::-1])[0]
    fits = [(len(_match(cells, fields)), min(len(cells), usual)) for cells in rows]
    return max(fits), fits.index(max(fits))


def _lines(
    text: str, separator: str, path: Path, *, strict: bool
) -> Iterator[tuple[str, list[str]]]:
    """Each row that is not empty, without the empty cells at its end."""
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not cells[0].startswith("```"):  # a table pasted from a chat is fenced
                yield f"{path}, line {line}", cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"{path}, line {line}: check its double quotes: {error}") from None


def _readings(text: str) -> dict[str, float]:
    """The number that a text is under each decimal mark that fits it."""
    text = _GROUPING.sub("", text.strip().replace("\N{MINUS SIGN}", "-"))
    readings = {}
    if len(text) < 50 and re.match(r"[+-]?[.,]?\d", text):
        for mark, group in (".,", ",."):
            if _NOTATIONS[mark].fullmatch(text):
                readings[mark] = float(text.replace(group, "").replace(mark, "."))
    return {mark: number for mark, number in readings.items() if math.isfinite(number)}
