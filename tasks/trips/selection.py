"""Which queries of which split are put to the planner, and in how many turns."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from tourbench.errors import InputError
from tourbench.planner.flex import Case, cases_of
from tourbench.planner.request import Query
from tourbench.shapes import Keyword, Written


def _listed(given: Any) -> Any:
    """inspect's `-T days=3` gives one value, and `-T days=3,5` a list."""
    return given if isinstance(given, list | tuple) else [given]


OneOrMore = BeforeValidator(_listed)


class Selection(Written):
    split: Keyword = "validation"
    """train or validation."""
    days: Annotated[tuple[int, ...], OneOrMore] = ()
    """Only trips of this many days. Repeat it for more lengths."""
    level: Annotated[tuple[Keyword, ...], OneOrMore] = ()
    """Only easy, medium or hard queries. Repeat it for more levels."""
    query: Annotated[tuple[int, ...], OneOrMore] = ()
    """Only the query at this position in the split, from 0. Repeat it for more."""
    limit: int | None = Field(None, ge=1)
    """Only the first N of the queries that are left."""
    turns: int = Field(1, ge=1, le=3)
    """With 2 or 3, constraints are held back and told in later turns."""
    seed: int = 0
    """Decides which constraints are held back, and in what words."""

    def cases(self, queries: Sequence[Query]) -> list[Case]:
        """`queries` is the whole split."""
        last = len(queries) - 1
        for index in self.query:
            if not 0 <= index <= last:
                raise InputError(f"query: {index} is not in the {self.split} split (0 to {last})")
        chosen = [query for query in queries if not self.query or query.index in self.query]
        for name, wanted, of in (
            ("days", self.days, attrgetter("request.days")),
            ("level", self.level, attrgetter("level")),
        ):
            known = dict.fromkeys(map(of, queries))
            for value in wanted:
                if value not in known:
                    raise InputError(
                        f"{name}: the {self.split} split has no query with {value!r}; "
                        f"choose from {', '.join(map(str, known))}"
                    )
            chosen = [query for query in chosen if not wanted or of(query) in wanted]
        if not chosen:
            raise InputError(f"no query of the {self.split} split passes all the filters")
        cases = cases_of(chosen, self.turns, self.seed)
        if not cases:
            raise InputError(
                f"turns: none of these queries has {self.turns - 1} constraints to hold back"
            )
        return cases[: self.limit]
