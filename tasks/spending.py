"""What calls cost, and a cap on it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tourbench.errors import InputError, SpendingCapError
from tourbench.events import Usage
from tourbench.models.journal import Journal, Reply
from tourbench.money import figure

FREE = ("scripted/", "local/")


class Price(NamedTuple):
    """For a million tokens."""

    input: float
    output: float
    cached: float

    def of(self, usage: Usage) -> float:
        fresh = usage.input_tokens - usage.cached_tokens
        spent = fresh * self.input + usage.cached_tokens * self.cached
        return (spent + usage.output_tokens * self.output) / 1e6


def parse_prices(flags: Iterable[str], models: Sequence[str]) -> dict[str, Price]:
    """`IN/OUT[/CACHED]` for the first of `models`, or the same after `MODEL=`."""
    prices = {}
    for flag in flags:
        model, _, text = flag.rpartition("=")
        try:
            amounts = [float(part.strip(" $")) for part in text.split("/")]
        except ValueError:
            amounts = []
        if len(amounts) not in (2, 3) or not all(0 <= amount < math.inf for amount in amounts):
            raise InputError(f"--price {flag}: write it as IN/OUT or IN/OUT/CACHED, such as 2.5/10")
        if model and model not in models:
            raise InputError(f"--price {flag}: {model} is neither a seat nor a judge in this run")
        prices[model or models[0]] = Price(*[*amounts, amounts[0]][:3])
    return prices


class Purse:
    """Counts what a run has spent, in this sitting and earlier ones, and refuses to pass `cap`."""

    def __init__(self, prices: Mapping[str, Price], cap: float, models: Sequence[str]) -> None:
        for model in models:
            if model not in prices and not model.startswith(FREE):
                raise InputError(
                    f"--max-spend: needs the price of {model}; give it with --price {model}=IN/OUT"
                )
        self.prices, self.cap, self.spent = prices, cap, 0.0

    def count(self, calls: Iterable[Usage]) -> None:
        self.spent += sum(self.prices[c.model].of(c) for c in calls if c.model in self.prices)

    def check(self) -> None:
        if self.spent >= self.cap:
            raise SpendingCapError(
                f"the spending cap of {figure(self.cap)} is reached; raise --max-spend to go on"
            )


class MeteredJournal(Journal):
    """A reply that is not in the journal has to be bought, so this is where the cap holds.

    Calls that are under way by then finish, and are kept.
    """

    def __init__(self, path: Path, purse: Purse) -> None:
        super().__init__(path)
        self.purse = purse

    def get(self, key: str) -> Reply | None:
        reply = super().get(key)
        if reply is None:
            self.purse.check()
        return reply

    def put(self, key: str, reply: Reply) -> None:
        super().put(key, reply)
        self.purse.count([reply.usage])

    def calls(self) -> list[Usage]:
        """What has been bought so far."""
        return [reply.usage for reply in self._replies.values()]
