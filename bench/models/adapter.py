"""The one way to call a model: for seats, judges and generators alike."""

import asyncio
import random
import re
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from inspect_ai.model import Model, ModelAPI, ModelOutput, ModelUsage, get_model, get_model_info
from inspect_ai.util import LimitExceededError

from tourbench.errors import (
    ContextOverflowError,
    EndpointError,
    InputError,
    TokenLimitError,
    UnreadableReplyError,
)
from tourbench.events import Usage
from tourbench.models import embedded  # noqa: F401  (registers the `local` provider)
from tourbench.models.faults import ADVICE, Failure, diagnose
from tourbench.models.journal import Journal, Message, Reply
from tourbench.models.replies import read_object, without_reasoning
from tourbench.models.request import Manners, Request
from tourbench.models.schemas import Schema, dialect_of
from tourbench.settings import SeatSpec

T = TypeVar("T")

FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 60
LONGEST_RETRY_AFTER_SECONDS = 600
RETRIES = {"rate_limit": 12, "server_error": 5, "connection": 5}
CHECK_RETRIES = 3
ROOM_TO_THINK = 16_384
NOTICEABLE_GROWTH = 400
"""Characters by which a prompt must grow before a token count that does not is suspect."""

_MANNERS: WeakKeyDictionary[ModelAPI, Manners] = WeakKeyDictionary()


def open_model(name: str, base_url: str | None = None, **model_args: Any) -> Model:
    """inspect's model of that name, or an `InputError` that says what is missing."""
    try:
        return get_model(name, base_url=base_url, **model_args)
    except Exception as error:  # inspect's PrerequisiteError is not public
        cause = re.sub(
            r"\[/?(bold|blue)[a-z ]*\]|ERROR:", "", str(getattr(error, "message", error))
        )
        raise InputError(f"model {name!r}: {' '.join(cause.split())}") from None


class Adapter:
    """One caller's line to a model. `scope` keeps its replies apart from others' in a journal."""

    def __init__(
        self,
        model: str | Model,
        options: SeatSpec | None = None,
        journal: Journal | None = None,
        scope: str = "",
    ) -> None:
        self.model = open_model(model) if isinstance(model, str) else model
        self.name = model_name(self.model)
        self.dialect = dialect_of(self.name)
        self.options = options or SeatSpec()
        self.journal = journal
        self.scope = scope
        self._manners = _MANNERS.setdefault(self.model.api, Manners())
        self._last_prompts: dict[str, tuple[Sequence[Message], int]] = {}
        if self.dialect == "embedded":
            self._manners.dropped |= {"seed", "reasoning_effort"}

    @property
    def window(self) -> int | None:
        """The model's context window in tokens, if it is known."""
        if self.options.context_window:
            return self.options.context_window
        info = get_model_info(self.model)
        return info.context_length if info else None

    async def check(self) -> None:
        """One cheap call, so that a wrong key, name or address shows before a run starts."""
        await self._send(
            [Message("user", "Reply with OK.")], None, {"max_tokens": 16}, CHECK_RETRIES
        )

    async def call(self, messages: Sequence[Message], schema: Schema | None = None) -> Reply:
        """One reply. Raises `EndpointError` once waiting and giving way have not helped."""
        if self.journal is None:
            return await self._send(messages, schema, self._parameters())
        key = Journal.key(self.scope, self.name, messages, schema)
        reply = self.journal.get(key)
        if reply is None:
            reply = await self._send(messages, schema, self._parameters())
            self.journal.put(key, reply)
        return reply

    async def ask(
        self,
        messages: Sequence[Message],
        schema: Schema,
        read: Callable[[dict[str, Any]], T],
        *,
        retries: int = 3,
        on_reply: Callable[[Reply], None] | None = None,
    ) -> T:
        """What `read` makes of a reply's JSON object, asking again with the fault named.

        `read` refuses a reply by raising `UnreadableReplyError`, which is passed on after the
        last try. Seats do not use this, because the engine counts and records their retries.
        """
        while True:
            reply = await self.call(messages, schema)
            if on_reply:
                on_reply(reply)
            try:
                return read(reply_object(reply))
            except UnreadableReplyError as fault:
                if not retries:
                    raise
                retries -= 1
                messages = [
                    *messages,
                    Message("assistant", reply.text or "(no reply)"),
                    Message("user", f"That could not be used: {fault}. Reply again, in JSON."),
                ]

    def _parameters(self) -> dict[str, Any]:
        """Only what was asked for, since reasoning models refuse much else."""
        names = {"temperature", "seed", "max_tokens", "reasoning_effort"}
        parameters = self.options.model_dump(include=names, exclude_none=True)
        # Some of inspect's providers cap replies at 2,048 tokens, which cuts thinking short.
        cap = self.model.config.max_tokens is None and self.model.api.max_tokens()
        if cap and cap < ROOM_TO_THINK and "max_tokens" not in parameters:
            info = get_model_info(self.model)
            parameters["max_tokens"] = min(ROOM_TO_THINK, (info and info.output_tokens) or 10**9)
        return parameters

    async def _send(
        self,
        messages: Sequence[Message],
        schema: Schema | None,
        parameters: dict[str, Any],
        most_retries: int | None = None,
    ) -> Reply:
        started = time.perf_counter()
        retries: list[str] = []
        while True:
            request = Request.build(messages, schema, parameters, self.dialect, self._manners)
            outcome = await self._generate(request)
            if isinstance(outcome, ModelOutput):
                break
            if outcome.kind in ("bad_request", "server_error") and (
                cause := request.give_way(outcome.message, self.dialect, self._manners)
            ):
                retries.append(cause)
                continue
            waits = retries.count(outcome.kind)
            patience = (most_retries or RETRIES[outcome.kind]) if outcome.passing else 0
            if waits >= patience or (outcome.retry_after or 0) > LONGEST_RETRY_AFTER_SECONDS:
                raise self._error(outcome)
            retries.append(outcome.kind)
            backoff = min(LONGEST_WAIT_SECONDS, FIRST_WAIT_SECONDS * 2**waits)
            await asyncio.sleep(max(outcome.retry_after or 0, backoff * random.uniform(0.5, 1)))

        used = outcome.usage or ModelUsage()
        cached = used.input_tokens_cache_read or 0
        prompt_tokens = used.input_tokens + cached + (used.input_tokens_cache_write or 0)
        usage = Usage(
            model=self.name,
            input_tokens=prompt_tokens,
            cached_tokens=cached,
            output_tokens=used.output_tokens,
            reasoning_tokens=used.reasoning_tokens or 0,
            seconds=round(time.perf_counter() - started, 3),
            mode=request.mode,
            retries=tuple(retries),
            dropped=tuple(sorted(self._manners.dropped & parameters.keys())),
            truncated=self._seems_cut(messages, f"{request.mode}{schema}", prompt_tokens),
        )
        text = without_reasoning(outcome.completion).encode(errors="replace").decode()
        stop = outcome.stop_reason if outcome.choices else "stop"
        if stop in ("max_tokens", "model_length"):
            return Reply(text="", stop="truncated", usage=usage)  # it may be all reasoning
        if stop == "content_filter":
            return Reply(text="", stop="refused", usage=usage)  # the text is the provider's own
        return Reply(text=text, usage=usage)

    async def _generate(self, request: Request) -> ModelOutput | Failure:
        # The OpenAI and Anthropic clients retry twice by themselves, unseen and uncounted.
        client: Any = getattr(self.model.api, "client", None)
        if getattr(client, "max_retries", 0):
            client.max_retries = 0
        try:
            output = await self.model.generate(request.messages, config=request.config)
        except LimitExceededError as error:
            raise TokenLimitError(error.message) from error
        except (InputError, EndpointError):
            raise
        except Exception as error:
            return diagnose(error)
        # inspect hands back an overflow as a reply, whose text is the error.
        generated = output.usage and output.usage.output_tokens
        if output.choices and output.stop_reason == "model_length" and not generated:
            return Failure("overflow", output.completion)
        return output

    def _error(self, failure: Failure) -> EndpointError:
        said = failure.message
        if (key := self.model.api.api_key) and len(key) >= 8:
            said = said.replace(key, "[key]")
        message = f"{self.name}: {ADVICE[failure.kind]} ({' '.join(said.split())[:400]})"
        if failure.kind == "overflow":
            return ContextOverflowError(message)
        return EndpointError(message, fatal=failure.fatal)

    def _seems_cut(self, messages: Sequence[Message], form: str, tokens: int) -> bool:
        """Whether a prompt that extends an earlier one was counted as no longer.

        Only prompts with the same schema compare, because some servers count the schema too.
        """
        before, tokens_before = self._last_prompts.get(form, ((), 0))
        extends = bool(before) and list(messages[: len(before)]) == list(before)
        growth = sum(len(message.content) for message in messages[len(before) :])
        if extends and growth < NOTICEABLE_GROWTH:
            return False
        self._last_prompts[form] = (messages, tokens)
        return extends and 0 < tokens <= tokens_before


def model_name(model: Model) -> str:
    """As the user wrote it. inspect puts the package before a provider from outside its own."""
    return str(model).removeprefix("tourbench/")


def reply_object(reply: Reply) -> dict[str, Any]:
    """The JSON object in a reply. Nothing is ever taken from one that was cut off."""
    if reply.stop == "truncated":
        raise UnreadableReplyError("truncated", "the reply was cut off; make it shorter")
    if reply.stop == "refused":
        raise UnreadableReplyError("refused", "the reply was blocked by a content filter")
    if not reply.text:
        raise UnreadableReplyError("empty", "the reply was empty")
    return read_object(reply.text)
