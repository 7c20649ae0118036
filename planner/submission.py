"""Reading a file of plans in TravelPlanner's submission format."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tourbench.errors import InputError
from tourbench.planner.request import Query
from tourbench.shapes import keyword
from tourbench.tables import json_records


def read_submission(path: Path, queries: Sequence[Query]) -> list[tuple[Query, Any]]:
    """Each row's query and plan. Its `query_index` names the query; without one, its position."""
    if not (rows := list(_rows(path, queries))):
        raise InputError(f"{path}: holds no plans")
    return rows


def _rows(path: Path, queries: Sequence[Query]) -> Iterator[tuple[Query, Any]]:
    for position, (source, written) in enumerate(json_records(path)):
        fields = written.items() if isinstance(written, dict) else ()
        row = {keyword(key): value for key, value in fields}
        if "plan" not in row:
            raise InputError(f'{source}: a row must be an object such as {{"plan": [day, ...]}}')
        typed = row.get("query_index")
        index = str(position if typed is None else typed).strip().removesuffix(".0")
        if not (index.isdecimal() and len(index) < 10 and int(index) < len(queries)):
            cause = f"row {position + 1} has none" if typed is None else f"got {typed!r:.60}"
            raise InputError(
                f"{source}: query_index: the split's queries are 0 to {len(queries) - 1}, {cause};"
                " is --split right?"
            )
        yield queries[int(index)], row["plan"]
