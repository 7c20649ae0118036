"""A person's tastes: drawn from a seed, and the source of both their text and their card."""

from random import Random
from typing import Literal, get_args

from tourbench.shapes import Frozen

Kind = Literal[
    "art",
    "history",
    "science",
    "sacred",
    "parks",
    "views",
    "water",
    "animals",
    "food",
    "shopping",
    "shows",
    "thrills",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
Pace = Literal["slow", "steady", "brisk"]
Spending = Literal["thrifty", "moderate", "generous"]

# Real tastes cluster. Without that, hardly any three people would be aligned.
_LEANINGS = (
    ("art", "history", "sacred", "science"),
    ("parks", "views", "water", "animals"),
    ("food", "shopping", "shows", "thrills"),
    ("art", "food", "shows", "parks"),
    ("science", "animals", "thrills", "water"),
    ("history", "views", "sacred", "food"),
)
_LEAN = 0.6


class Tastes(Frozen):
    """A kind that is in none of the four lists leaves the person indifferent."""

    loves: tuple[Kind, ...]
    likes: tuple[Kind, ...]
    dislikes: tuple[Kind, ...]
    hates: tuple[Kind, ...]
    pace: Pace
    spending: Spending

    def liking(self, kind: str) -> int:
        """From 2 for a love to -2 for a hate."""
        levels = ((2, self.loves), (1, self.likes), (-1, self.dislikes), (-2, self.hates))
        return next((level for level, kinds in levels if kind in kinds), 0)


def draw_tastes(seed: int, number: int) -> Tastes:
    """The tastes of person `number`. Only `random()` is the same in every Python version."""
    dice = Random(f"tastes/{seed}/{number}")
    leaning = _LEANINGS[int(dice.random() * len(_LEANINGS))]
    pull = {kind: dice.random() + _LEAN * (kind in leaning) for kind in KINDS}
    ranked = tuple(sorted(KINDS, key=pull.__getitem__, reverse=True))
    return Tastes(
        loves=ranked[:3],
        likes=ranked[3:6],
        dislikes=ranked[9:11],
        hates=ranked[11:],
        pace=get_args(Pace)[int(dice.random() * 3)],
        spending=get_args(Spending)[int(dice.random() * 3)],
    )
