"""Making sure that a worker holds a meeting just as the run's own process would."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import tourbench
from tourbench.rules import TURN_RULES, VOTING_RULES
from tourbench.seats.policies import POLICIES, PREFIX
from tourbench.settings import Settings

_REGISTERS: tuple[dict[str, Any], ...] = (TURN_RULES, VOTING_RULES, POLICIES)

Additions = list[dict[str, Any]]


@cache
def fingerprint() -> str:
    """Of the code and the prompts, since a version number stays the same over many commits."""
    root, digest = Path(tourbench.__file__).parent, hashlib.sha256()
    for path in sorted([*root.rglob("*.py"), *root.rglob("prompts/*")], key=Path.as_posix):
        digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:12]


def additions(models: Iterable[str], settings: Iterable[Settings]) -> Additions:
    """Of the rules and policies in use, those that the user has registered in this process."""
    names = {name for s in settings for name in (s.turn_rule, s.vote_order, s.voting_rule)}
    names |= {model.removeprefix(PREFIX) for model in models}

    def is_own(entry: Any) -> bool:
        function = entry[0] if isinstance(entry, tuple) else entry
        return str(getattr(function, "__module__", "")).startswith("tourbench.")

    return [
        {name: entry for name, entry in register.items() if name in names and not is_own(entry)}
        for register in _REGISTERS
    ]


@contextmanager
def registered(added: Additions) -> Iterator[None]:
    """For one run only, as a cluster's worker goes on to other people's."""
    before = [dict(register) for register in _REGISTERS]
    for register, entries in zip(_REGISTERS, added, strict=True):
        register.update(entries)
    try:
        yield
    finally:
        for register, entries in zip(_REGISTERS, before, strict=True):
            register.clear()
            register.update(entries)
