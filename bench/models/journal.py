"""Replies that have been paid for, kept on disk so that resumed work does not buy them again."""

import hashlib
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import ValidationError

from tourbench.events import Usage
from tourbench.shapes import Frozen


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


class Reply(Frozen):
    text: str
    """What the model said, without its reasoning."""
    stop: Literal["done", "truncated", "refused"] = "done"
    usage: Usage


class _Entry(Frozen):
    format: Literal[1] = 1
    key: str
    reply: Reply


class Journal:
    """Replies by request. Give each meeting its own, so that equal prompts stay independent."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._replies: dict[str, Reply] = {}
        if path.exists():
            with path.open("r+b") as file:
                whole = [line for line in file if line.endswith(b"\n")]
                file.truncate(sum(map(len, whole)))  # a crash may have torn the last line
            for line in whole:
                with suppress(ValidationError):  # a damaged reply is bought again
                    entry = _Entry.model_validate_json(line)
                    self._replies[entry.key] = entry.reply

    @staticmethod
    def key(*request: Any) -> str:
        return hashlib.sha256(json.dumps(request).encode()).hexdigest()

    async def fetch(self, key: str, model: str, buy: Callable[[], Awaitable[Reply]]) -> Reply:
        """The reply that is kept, or else one bought from `model`. A run limits its calls here."""
        reply = self.get(key)
        if reply is None:
            reply = await buy()
            self.put(key, reply)
        return reply

    def get(self, key: str) -> Reply | None:
        return self._replies.get(key)

    def put(self, key: str, reply: Reply) -> None:
        self._replies[key] = reply
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(_Entry(key=key, reply=reply).model_dump_json().encode() + b"\n")
