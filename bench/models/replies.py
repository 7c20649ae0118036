"""Finding the one JSON object in a model's reply. Seats, judges and generators all use this."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import json_repair
from pydantic import ValidationError

from tourbench.errors import UnreadableReplyError
from tourbench.models.journal import Reply
from tourbench.shapes import Shape, faults, keyword

MAX_REPLY_CHARS = 200_000
MAX_NESTING = 30

_OPENS_THOUGHT = re.compile(r"<think(?:ing)?>|\[THINK\]|<\|channel\|>analysis", re.IGNORECASE)
_ENDS_THOUGHT = re.compile(
    r"</think(?:ing)?>|\[/THINK\]|<\|channel\|>final.{0,40}?<\|message\|>", re.IGNORECASE
)
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}]', re.DOTALL)


def without_reasoning(text: str) -> str:
    """What follows the model's notes to itself, whether or not their opening tag was sent."""
    with suppress(UnreadableReplyError):  # which reading it will raise again
        if _parsed(text) is not None:  # a tag inside a JSON string is only text
            return text.strip()
    return _OPENS_THOUGHT.split(_ENDS_THOUGHT.split(text)[-1])[0].strip()


def reply_object(reply: Reply) -> dict[str, Any]:
    """The JSON object in a reply. Nothing is ever taken from one that was cut off."""
    if reply.stop == "truncated":
        raise UnreadableReplyError("truncated", "the reply was cut off; make it shorter")
    if reply.stop == "refused":
        raise UnreadableReplyError("refused", "the reply was blocked by a content filter")
    if not reply.text:
        raise UnreadableReplyError("empty", "the reply was empty")
    return read_object(reply.text)


def read_object(text: str) -> dict[str, Any]:
    """The reply's JSON object, with its keys in lower case.

    It may be fenced, or have words before or after it. With words on both sides it may be a
    draft that the model went on to reject, so it is refused, as are two objects that differ.
    """
    if len(text) > MAX_REPLY_CHARS:
        raise UnreadableReplyError("too_long", "the reply was far too long")
    found = _parsed(text)
    if found is None:
        spans = list(_object_spans(text))
        objects = [_parsed(text[start:end]) or _repaired(text[start:end]) for start, end in spans]
        distinct = {json.dumps(item, sort_keys=True) for item in objects if item}
        if len(distinct) > 1:
            raise UnreadableReplyError("ambiguous", "the reply held several JSON objects", text)
        for (start, end), item in zip(spans, objects, strict=True):
            before, after = text[:start].strip(), text[end:].strip()
            if item and (not before or not after or after.startswith("```")):
                found = item
    if not isinstance(found, dict):
        raise UnreadableReplyError("not_json", "the reply was not one JSON object", text)
    return {keyword(key): value for key, value in found.items()}


def as_shape(shape: type[Shape], data: Any, reply: str = "") -> Shape:
    """`data` as a `shape`, or an error that tells the model which field to put right."""
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise UnreadableReplyError("bad_field", faults(error), reply) from None


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text, strict=False, object_pairs_hook=_one_value_each)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _one_value_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    last = {key.lower(): value for key, value in pairs}
    if any(last[key.lower()] not in [value] for key, value in pairs):  # `in`, as NaN != NaN
        raise UnreadableReplyError("ambiguous", "the reply gave one field two values")
    return dict(pairs)


def _repaired(text: str) -> dict[str, Any] | None:
    """Mends quotes and commas. Only a span whose braces close gets here, never a cut-off one."""
    try:
        value = json_repair.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _object_spans(text: str) -> Iterator[tuple[int, int]]:
    start = text.find("{")
    while start >= 0:
        depth = 0
        for token in _STRING_OR_BRACE.finditer(text, start):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth > MAX_NESTING:
                raise UnreadableReplyError("not_json", "the reply was nested too deeply", text)
            if not depth:
                yield start, token.end()
                start = text.find("{", token.end())
                break
        else:
            raise UnreadableReplyError("not_json", "the JSON object was never closed", text)
