"""The one way to call a model: for seats, judges and generators alike."""

import asyncio
import random
import re
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from inspect_ai.model import (
    ChatMessage,
    Model,
    ModelAPI,
    ModelOutput,
    ModelUsage,
    get_model,
    get_model_info,
)

from tourbench.errors import ContextOverflowError, EndpointError, InputError, UnreadableReplyError
from tourbench.events import Usage
from tourbench.models import embedded  # noqa: F401  (registers the `local` provider)
from tourbench.models.faults import ADVICE, Failure
from tourbench.models.journal import Journal, Keys, Message, Reply
from tourbench.models.line import NOT_SENT, attempt
from tourbench.models.redaction import redacted
from tourbench.models.replies import reply_object, without_reasoning
from tourbench.models.request import Manners, Request
from tourbench.models.schemas import Schema, dialect_of
from tourbench.settings import SeatSpec

T = TypeVar("T")

FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 60
LONGEST_RETRY_AFTER_SECONDS = 600
RETRIES = {"rate_limit": 12, "server_error": 5, "connection": 5, "bad_reply": 3}
CHECK_RETRIES = 3
WAITS_BEFORE_GIVING_WAY = 2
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
        raise InputError(f"model {name!r}: {redacted(' '.join(cause.split()))}") from None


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
        self._keys = Keys(scope, self.name)
        self._last_prompts: dict[str, tuple[Sequence[Message], int]] = {}
        self._chat: list[ChatMessage] = []
        ignored = {"seed", "reasoning_effort"} if self.dialect == "embedded" else ()
        _MANNERS.setdefault(self.model.api, Manners(dropped=frozenset(ignored)))

    @property
    def window(self) -> int | None:
        """The most tokens that a prompt may hold, if that is known. inspect caches the look-up."""
        if self.options.context_window:
            return self.options.context_window
        # inspect would guess from a name that the server's owner chose. Only vLLM is asked.
        if self.dialect == "server" and not self.name.startswith("vllm/"):
            return None
        info = get_model_info(self.model)
        return info.input_tokens if info else None

    async def check(self) -> None:
        """One cheap call, so that a wrong key, name or address shows before a run starts."""
        messages = [Message("user", "Reply with OK.")]
        await self._insist(
            Request(self.name, messages, None, {"max_tokens": 16}, Manners()), CHECK_RETRIES
        )

    async def call(self, messages: Sequence[Message], schema: Schema | None = None) -> Reply:
        """One reply. Raises `EndpointError` once waiting and giving way have not helped."""
        if self.journal is None:
            return await self._send(messages, schema)
        key = self._keys.of(messages, schema)
        return await self.journal.fetch(key, self.name, lambda: self._send(messages, schema))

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

    async def _send(self, messages: Sequence[Message], schema: Schema | None) -> Reply:
        started = time.perf_counter()
        parameters = self._parameters()
        outcome, request, learnt, retries = await self._insist(
            Request(self.name, messages, schema, parameters, _MANNERS[self.model.api], self._chat)
        )
        _MANNERS[self.model.api] |= learnt
        dropped = request.manners.dropped.union((outcome.metadata or {}).get(NOT_SENT, ()))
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
            dropped=tuple(sorted(dropped & parameters.keys())),
            truncated=self._seems_cut(messages, f"{request.mode}{schema}", prompt_tokens),
        )
        text = without_reasoning(outcome.completion).encode(errors="replace").decode()
        stop = outcome.stop_reason
        if stop in ("max_tokens", "model_length"):
            return Reply(text="", stop="truncated", usage=usage)  # it may be all reasoning
        if stop == "content_filter":
            return Reply(text="", stop="refused", usage=usage)  # the text is the provider's own
        return Reply(text=text, usage=usage)

    async def _insist(
        self, request: Request, most_retries: int | None = None
    ) -> tuple[ModelOutput, Request, Manners, list[str]]:
        """An output, the request that got it, the manners to keep, and each failed try's cause.

        Only an outright refusal changes later calls. A server error may be a passing one whatever
        its words, so giving way to it lasts for one try.
        """
        settled = request
        retries: list[str] = []
        while isinstance(outcome := await attempt(self.model, request), Failure):
            waits = retries.count(outcome.kind)
            too_soon = outcome.kind == "server_error" and waits < WAITS_BEFORE_GIVING_WAY
            if not too_soon and (concession := request.give_way(outcome)):
                lasts = outcome.kind == "bad_request" and request is settled
                cause, request = concession
                settled = request if lasts else settled
                retries.append(cause)
                continue
            patience = (most_retries or RETRIES[outcome.kind]) if outcome.passing else 0
            if waits >= patience or (outcome.retry_after or 0) > LONGEST_RETRY_AFTER_SECONDS:
                raise self._error(outcome)
            retries.append(outcome.kind)
            backoff = min(LONGEST_WAIT_SECONDS, FIRST_WAIT_SECONDS * 2**waits)
            await asyncio.sleep(max(outcome.retry_after or 0, backoff * random.uniform(0.5, 1)))
            request = settled
        return outcome, request, settled.manners, retries

    def _error(self, failure: Failure) -> EndpointError:
        said = " ".join(failure.message.split())[:400]
        message = f"{self.name}: {ADVICE[failure.kind]} ({said})"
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
