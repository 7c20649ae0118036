"""How much of a catalogue came from its file, and what is left for the user to fill in."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tourbench.personas_data.city import City, Listing
from tourbench.personas_data.importing.listings import ASSUMED

Standing = Literal["read", "assumed", "unclear", "missing"]


class Unclear(NamedTuple):
    place: str
    field: str
    text: str
    why: str


def standing(place: Listing, field: str) -> Standing:
    if getattr(place, field) in (None, ()):
        return "unclear" if field in place.source else "missing"
    return "assumed" if place.source.get(f"{field}_note", "").startswith(ASSUMED) else "read"


def tally(city: City, field: str) -> Counter[Standing]:
    return Counter(standing(place, field) for place in city.places)


def unclear(city: City) -> Iterator[Unclear]:
    """The values that the file gave and that could not be read."""
    for place in city.places:
        for field in ("cost", "opening_hours"):
            if standing(place, field) == "unclear":
                yield Unclear(place.name, field, place.source[field], place.source[f"{field}_note"])
