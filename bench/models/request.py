"""Shaping a request for one endpoint, and giving way where the endpoint refuses a part of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    ResponseSchema,
)
from inspect_ai.util import JSONSchema

from tourbench.models.journal import Message
from tourbench.models.schemas import Dialect, Schema, portable

Mode = Literal["schema", "plain_schema", "prompt"]

_ABOUT_SCHEMA = re.compile(
    r"schema|response.?format|output.?(format|config)|structured|grammar|guided|json mode"
    r"|(min|max)(items|length|imum)\b|pattern|anyof|additionalproperties"
)
_ABOUT_SYSTEM = re.compile(
    r"system (role|message|prompt|instruction)|developer instruction|'system'"
)
_ABOUT_PARAMETER = {
    "temperature": re.compile("temperature"),
    "seed": re.compile(r"\bseed\b"),
    "reasoning_effort": re.compile(r"reasoning.effort|thinking"),
    "max_tokens": re.compile(r"max_(completion_|output_|new_)?tokens"),
}


@dataclass
class Manners:
    """What an endpoint has been found to take. Everything that calls it shares one."""

    mode: Mode = "schema"
    system_role: bool = True
    dropped: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Request:
    """One try at a call, made to the endpoint's manners as they were then."""

    messages: list[ChatMessage]
    config: GenerateConfig
    mode: Mode

    @classmethod
    def build(
        cls,
        messages: Sequence[Message],
        schema: Schema | None,
        parameters: dict[str, Any],
        dialect: Dialect,
        manners: Manners,
    ) -> "Request":
        config = {name: value for name, value in parameters.items() if name not in manners.dropped}
        mode = manners.mode if schema else "prompt"
        if schema and mode != "prompt":
            config |= _schema_config(schema, dialect, mode)
        # The adapter does its own retrying: inspect's ignores Retry-After and never gives up.
        return cls(_chat(messages, manners), GenerateConfig(max_retries=0, **config), mode)

    def give_way(self, complaint: str, dialect: Dialect, manners: Manners) -> str | None:
        """Change `manners` to avoid what `complaint` names. Returns the cause, if there is one."""
        complaint = complaint.lower()
        for name, pattern in _ABOUT_PARAMETER.items():
            if getattr(self.config, name) is not None and pattern.search(complaint):
                manners.dropped.add(name)
                return f"{name}_refused"
        if self.messages[0].role == "system" and _ABOUT_SYSTEM.search(complaint):
            manners.system_role = False
            return "system_refused"
        if self.mode != "prompt" and _ABOUT_SCHEMA.search(complaint):
            if manners.mode == self.mode:  # else a call beside this one has given way already
                plainer = self.mode == "schema" and dialect == "server"
                manners.mode = "plain_schema" if plainer else "prompt"
            return "schema_refused"
        return None


def _schema_config(schema: Schema, dialect: Dialect, mode: Mode) -> dict[str, Any]:
    if dialect == "hosted":
        shape = JSONSchema.model_validate(portable(schema))
        return {"response_schema": ResponseSchema(name="reply", json_schema=shape, strict=True)}
    # inspect's `response_schema` would lose the bounds on the way. `extra_body` arrives intact.
    body = {"schema": schema} if mode == "schema" else {"schema": portable(schema), "strict": True}
    reply_format = {"type": "json_schema", "json_schema": {"name": "reply", **body}}
    return {"extra_body": {"response_format": reply_format}}


def _chat(messages: Sequence[Message], manners: Manners) -> list[ChatMessage]:
    """At most one system message, then roles that alternate, with no `name` fields."""
    if not manners.system_role:
        messages = [m._replace(role="user") if m.role == "system" else m for m in messages]
    chat: list[ChatMessage] = []
    for role, run in groupby(messages, key=lambda message: message.role):
        content = "\n\n".join(message.content for message in run)
        if role == "system":
            chat.append(ChatMessageSystem(content=content))
        elif role == "user":
            chat.append(ChatMessageUser(content=content))
        else:
            chat.append(ChatMessageAssistant(content=content))
    return chat
