"""Shaping a request for one endpoint, and giving way where the endpoint refuses a part of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal, get_args

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    ResponseSchema,
)
from inspect_ai.util import JSONSchema

from tourbench.models.faults import Failure
from tourbench.models.journal import Message
from tourbench.models.schemas import Schema, dialect_of, portable, without_unions

Mode = Literal["schema", "plain_schema", "prompt"]

_CHAT_MESSAGE: dict[str, type[ChatMessage]] = {
    "system": ChatMessageSystem,
    "user": ChatMessageUser,
    "assistant": ChatMessageAssistant,
}
_ABOUT_SCHEMA = re.compile(
    r"schema|response.?format|output.?(format|config)|structured|grammar|guided|json mode"
    r"|(min|max)(items|length|imum)\b|pattern|anyof|additionalproperties"
)
_ABOUT_SYSTEM = re.compile(
    r"system (role|message|prompt|instruction)|developer instruction|'system'|must alternate"
)
_ABOUT_PARAMETER = {
    "temperature": re.compile("temperature"),
    "seed": re.compile(r"\bseed\b"),
    "reasoning_effort": re.compile(r"reasoning.effort|thinking"),
    "max_tokens": re.compile(r"max_?(completion|output|new)?_?tokens"),
}
_ABOUT_ROOM = re.compile(r"max_?(completion|output|new)?_?tokens|in the completion|output tokens")


@dataclass(frozen=True)
class Manners:
    """What an endpoint has been found to take."""

    mode: Mode = "schema"
    system_role: bool = True
    dropped: frozenset[str] = frozenset()

    def __or__(self, other: "Manners") -> "Manners":
        """The plainer of the two, in each respect."""
        return Manners(
            max(self.mode, other.mode, key=get_args(Mode).index),
            self.system_role and other.system_role,
            self.dropped | other.dropped,
        )


@dataclass(frozen=True)
class Request:
    """What the caller wants, and the manners in which to ask for it."""

    model: str
    messages: Sequence[Message]
    schema: Schema | None
    parameters: Mapping[str, Any]
    manners: Manners
    sent_before: list[ChatMessage] = field(default_factory=list)
    """The caller's last chat, which this one reuses as far as they agree, and then replaces."""

    @property
    def mode(self) -> Mode:
        return self.manners.mode if self.schema else "prompt"

    @property
    def text(self) -> str:
        return "\n".join(message.content for message in self.messages)

    def chat(self) -> list[ChatMessage]:
        """At most one system message, then roles that alternate, with no `name` fields."""
        messages = [
            m._replace(role="user") if m.role == "system" and not self.manners.system_role else m
            for m in self.messages
        ]
        # inspect copies and logs a message once for each id, so a history must keep its ids.
        known = iter(self.sent_before)
        chat: list[ChatMessage] = []
        for role, run in groupby(messages, key=lambda message: message.role):
            content = "\n\n".join([message.content for message in run])
            old = next(known, None)
            is_same = old is not None and old.role == role and old.content == content
            chat.append(old if old and is_same else _CHAT_MESSAGE[role](content=content))
        self.sent_before[:] = chat
        return chat

    def config(self) -> GenerateConfig:
        # The adapter does its own retrying: inspect's ignores Retry-After and never gives up.
        return GenerateConfig(max_retries=0, **self._sent(), **self._schema_config())

    def give_way(self, failure: Failure) -> "tuple[str, Request] | None":
        """A plainer request that may get past `failure`, after the cause that it is counted by."""
        complaint = failure.complaint
        capped = "max_tokens" in self._sent()
        if failure.kind == "overflow" and capped and _ABOUT_ROOM.search(complaint):
            # What is left of the window is less than the cap, so the cap holds without being sent.
            return "overflow", self._with(Manners(dropped=frozenset({"max_tokens"})))
        if failure.kind not in ("bad_request", "server_error"):
            return None
        for name in self._sent():
            if _ABOUT_PARAMETER[name].search(complaint):
                return f"{name}_refused", self._with(Manners(dropped=frozenset({name})))
        if self.chat()[0].role == "system" and _ABOUT_SYSTEM.search(complaint):
            return "system_refused", self._with(Manners(system_role=False))
        # Servers have endless wordings for a schema that they dislike, so any refusal is tried.
        suspect = failure.kind == "bad_request" or _ABOUT_SCHEMA.search(complaint)
        if self.mode != "prompt" and suspect:
            has_bounds = self.mode == "schema" and dialect_of(self.model) == "server"
            return "schema_refused", self._with(Manners("plain_schema" if has_bounds else "prompt"))
        return None

    def _with(self, concession: Manners) -> "Request":
        return replace(self, manners=self.manners | concession)

    def _sent(self) -> dict[str, Any]:
        dropped = self.manners.dropped
        return {name: value for name, value in self.parameters.items() if name not in dropped}

    def _schema_config(self) -> dict[str, Any]:
        if not self.schema or self.mode == "prompt":
            return {}
        if dialect_of(self.model) == "hosted":
            cut = without_unions if self.model.startswith("anthropic/") else portable
            shape = JSONSchema.model_validate(cut(self.schema))
            return {"response_schema": ResponseSchema(name="reply", json_schema=shape, strict=True)}
        # inspect's `response_schema` would lose the bounds on the way. `extra_body` arrives intact.
        body: dict[str, Any] = {"name": "reply", "schema": self.schema}
        if self.mode == "plain_schema":
            body |= {"schema": portable(self.schema), "strict": True}
        return {"extra_body": {"response_format": {"type": "json_schema", "json_schema": body}}}
