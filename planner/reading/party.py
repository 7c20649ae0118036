"""Who travels, and what they can spend."""

from typing import NamedTuple

from tourbench.money import amount_in, figure
from tourbench.planner.reading.wording import NUMBER, Wording, number

_ADULTS = r"(?:people|persons?|adults?|travell?ers?|individuals?|guests?|friends|pax|of us)"
_CHILDREN = r"(?:kids?|child|children|toddlers?)"
_PARTNER = r"my (?:wife|husband|partner|girlfriend|boyfriend|spouse|friend)"

_DIGITS = r"\d+(?:[.,]\d+| \d{3}\b){0,5}"
_AMOUNT = rf"\b(?P<digits>{_DIGITS})(?: ?(?P<scale>k|thousand|grand)\b)?"
_SPELLED = (
    rf"\b(?=(?:a|{NUMBER}) (?:thousand|grand|hundred))"
    rf"(?:(?P<thousands>a|{NUMBER}) (?:thousand|grand)(?: and)? ?)?"
    rf"(?:(?P<hundreds>a|{NUMBER}) hundred)?"
)
_CAP = (
    r"\b(?:budget(?: is| of|:)?|under|below|within|up to|at most|max(?:imum)?|(?:less|more) than)"
)
_DOLLARS = r" ?(?:\$|(?:usd|dollars?|bucks)\b)"
_SHARES = (
    r"(?P<each> ?(?:each|pp|(?:per|a|/) ?(?:person|head|travell?er))\b)?"
    r"(?P<daily> ?(?:daily|(?:per|a|/) ?day)\b)?"
    r"(?P<other> ?(?:(?:per|/) ?\w+|a night|(?:for|on) (?:the )?(?:hotel|food|meal|flight)s?)\b)?"
)


class Budget(NamedTuple):
    amount: float
    each: bool
    daily: bool

    def total(self, people: int, days: int) -> float:
        return self.amount * (people if self.each else 1) * (days if self.daily else 1)

    def __str__(self) -> str:
        return f"${figure(self.amount)}{' each' * self.each}{' a day' * self.daily}"


def read_budget(words: Wording) -> Budget | None:
    foreign = r"(?:[€£¥₹]|\b(?:euros?|eur|pounds?|gbp|yen|cad|aud)\b)"
    for found in words.take(rf"{foreign} ?{_DIGITS}k?|\b{_DIGITS}k? ?{foreign}"):
        words.doubt(f"prices are in US dollars, so {found[0]!r} cannot be used")
    budgets = []
    for pattern in (
        rf"(?:\$|\busd) ?{_AMOUNT}(?:{_DOLLARS})?",
        rf"{_AMOUNT}{_DOLLARS}",
        rf"{_CAP} {_AMOUNT}(?!\d| ?(?:{_ADULTS}|{_CHILDREN}))",
        rf"{_AMOUNT}(?:(?<=k)|(?<=grand)|(?= budget))",
        rf"{_SPELLED}(?:{_DOLLARS})?",
    ):
        for found in words.take(pattern + _SHARES):
            parts = found.groupdict()
            if parts["other"]:
                words.doubt(f"a budget is for the whole trip, so {found[0]!r} cannot be kept")
            try:
                budgets.append(Budget(_amount(parts), bool(parts["each"]), bool(parts["daily"])))
            except ValueError as error:
                words.doubt(str(error))
    return words.single(budgets, "budget")


def _amount(parts: dict[str, str]) -> float:
    if digits := parts.get("digits"):
        return round(amount_in(digits, "USD") * (1000 if parts["scale"] else 1), 2)
    scales = {"thousands": 1000, "hundreds": 100}
    return sum(number(parts[name]) * scale for name, scale in scales.items() if parts[name])


def read_people(words: Wording) -> int:
    """One, unless the text speaks of more."""
    children = sum(number(found[1]) for found in words.take(rf"\b(a|{NUMBER}) {_CHILDREN}\b"))
    whole = [
        *words.take(rf"\b(?:group|party|family|team) of ({NUMBER})\b"),
        *words.take(rf"\b({NUMBER}) of us\b"),
    ]
    others = words.take(rf"\b(?:with|me and|I and) (?:my )?({NUMBER}) (?:friends?|others?)\b")
    adults = [1 + number(found[1]) for found in others]
    adults += [number(found[1]) for found in words.take(rf"\b({NUMBER})[- ]{_ADULTS}\b")]
    whole += words.take(rf"\b(?:for|we are|we're) ({NUMBER})\b(?!-)")
    pairs = rf"\b(?:a (?:couple|pair|duo)\b(?! of (?!{_ADULTS}))|{_PARTNER}\b)"
    alone = r"\b(?:solo|alone|lone|single[- ](?:person|travell?er|individual)|just me)\b"
    if not whole and not adults and (children or not words.find(rf"\b{_CHILDREN}\b")):
        adults = [2] if words.find(pairs) else [1] if words.find(alone) else []
    counts = [*(number(found[1]) for found in whole), *(count + children for count in adults)]
    if not counts and (children or words.find(rf"\b(?:we|our|family|friends|group|{_CHILDREN})\b")):
        words.doubt("say how many people travel, as in 'for two'")
    people = words.single(counts, "number of people")
    return 1 if people is None else people
