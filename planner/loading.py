"""Finding a sandbox and its queries."""

import ast
import csv
import io
from functools import cache
from pathlib import Path

from tourbench.errors import InputError
from tourbench.files import read_text
from tourbench.planner.database import read_database
from tourbench.planner.request import Query
from tourbench.planner.sandbox import Sandbox
from tourbench.shapes import validated

INVENTED = Path(__file__).parent / "invented"


def load_sandbox(data: str | Path | None = None) -> Sandbox:
    """The sandbox in a folder, or the invented one. It is read once in a process."""
    return _sandbox(_folder(data))


@cache
def _sandbox(folder: Path) -> Sandbox:
    return read_database(folder / "database", folder.name)


def _folder(data: str | Path | None) -> Path:
    folder = (INVENTED if data is None else Path(data)).resolve()
    if not folder.is_dir():
        raise InputError(f"{data}: no such folder")
    return folder.parent if folder.name == "database" else folder


def load_queries(data: str | Path | None, split: str) -> list[Query]:
    path = _folder(data) / f"{split}.csv"
    csv.field_size_limit(2**30)
    queries = []
    for index, row in enumerate(csv.DictReader(io.StringIO(read_text(path)))):
        wishes = ast.literal_eval(row["local_constraint"])
        request = {
            "origin": row["org"],
            "destination": row["dest"],
            "start": ast.literal_eval(row["date"])[0],
            "days": row["days"],
            "cities": row["visiting_city_number"],
            "people": row["people_number"],
            "budget": row["budget"],
            "house_rule": wishes["house rule"],
            "room_type": wishes["room type"],
            "cuisines": wishes["cuisine"] or (),
            "transport_ban": wishes["transportation"],
        }
        fields = {"index": index, "text": row["query"], "level": row["level"], "request": request}
        queries.append(validated(Query, fields, f"{path}, query {index}"))
    return queries
