"""One try at a request through inspect's provider, with its outcome as a value."""

import asyncio
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import GenerateConfig, Model, ModelAPI, ModelOutput, get_model
from inspect_ai.util import LimitExceededError

from tourbench.errors import TokenLimitError
from tourbench.models.faults import Failure, diagnose
from tourbench.models.redaction import redacted, secrets_in
from tourbench.models.request import Request
from tourbench.models.schemas import dialect_of

NOT_SENT = "not_sent"
"""The key in an output's metadata for parameters that the provider left out by itself."""

_FROM_PROVIDER = "raised by the provider"
_INSPECTS_TIMEOUTS = ("AttemptTimeoutError", "StreamIdleTimeoutError")
# None stands for the model itself, which would keep its own entry alive.
_BY_LOOP: WeakKeyDictionary[ModelAPI, dict[asyncio.AbstractEventLoop, Model | None]] = (
    WeakKeyDictionary()
)


async def attempt(model: Model, request: Request) -> ModelOutput | Failure:
    """An exception that is not the provider's is a bug, so it is raised and never retried."""
    if dialect_of(request.model) != "embedded":  # which has no client, and names its own faults
        model = _for_this_loop(model)
    try:
        output = await model.generate(request.chat(), config=request.config())
    except LimitExceededError as error:
        raise TokenLimitError(error.message) from error
    except Exception as error:
        for cause in _causes(error):
            if _FROM_PROVIDER in getattr(cause, "__notes__", ()):
                return diagnose(cause, request.text)
            if type(cause).__name__ in _INSPECTS_TIMEOUTS:
                return Failure("connection", str(cause))
        raise
    if not output.choices:
        return Failure("bad_reply", "it held no choices")
    if _is_an_error(output) and output.stop_reason == "model_length":
        return Failure("overflow", output.completion, output.completion.lower())
    return output


def _is_an_error(output: ModelOutput) -> bool:
    """inspect hands back an overflow or a blocked prompt as a reply, whose text is the error."""
    generated = output.usage and output.usage.output_tokens
    stops = (choice.stop_reason for choice in output.choices)
    return not generated and any(stop in ("model_length", "content_filter") for stop in stops)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _for_this_loop(model: Model) -> Model:
    """`model`, or a twin of it: a client's connections belong to the loop that opened them."""
    loop = asyncio.get_running_loop()
    if model.api not in _BY_LOOP:
        _watch(model.api)
        _BY_LOOP[model.api] = {loop: None}
    known = _BY_LOOP[model.api]
    if loop not in known and hasattr(model.api, "client"):
        for ended in [other for other in list(known) if other.is_closed()]:
            known.pop(ended, None)
        twin = known[loop] = get_model(
            str(model),
            config=model.config,
            base_url=model.explicit_base_url,
            api_key=model.api.api_key,
            memoize=False,
            **model.model_args,
        )
        _watch(twin.api)
    return known.get(loop) or model


def _watch(api: Any) -> None:
    """Stand between inspect and its provider, since inspect logs whatever the provider gives it."""
    generate, initialize = api.generate, api.initialize

    def stop_hidden_retries() -> None:
        # The OpenAI and Anthropic clients retry twice by themselves, unseen and uncounted.
        if getattr(getattr(api, "client", None), "max_retries", 0):
            api.client.max_retries = 0

    def watched_initialize() -> None:  # vLLM makes its client only inside the first call
        initialize()
        stop_hidden_retries()

    async def watched_generate(input: Any, tools: Any, tool_choice: Any, config: Any) -> Any:
        try:
            result = await generate(input, tools, tool_choice, config)
        except Exception as error:
            _note_refusal(api, error)
            raise
        output, call = result if isinstance(result, tuple) else (result, None)
        if isinstance(output, Exception) or _is_an_error(output):
            _note_refusal(api, output, call)
        elif call and (left_out := _left_out(config, call.request)):
            output.metadata = (output.metadata or {}) | {NOT_SENT: left_out}
        return result

    stop_hidden_retries()
    api.generate, api.initialize = watched_generate, watched_initialize


def _note_refusal(api: ModelAPI, refusal: Exception | ModelOutput, call: Any = None) -> None:
    client = getattr(api, "client", None)
    key = api.api_key or getattr(client, "api_key", None) or getattr(client, "auth_token", None)
    address = getattr(client, "base_url", None) or api.base_url
    logged = (event.call for event in transcript().pending_events if isinstance(event, ModelEvent))
    replies = [each.response for each in (call, *logged) if each]
    redacted([refusal, replies], secrets_in(key, str(address)))
    if isinstance(refusal, Exception):
        refusal.add_note(_FROM_PROVIDER)


def _left_out(config: GenerateConfig, sent: dict[str, Any]) -> list[str]:
    """Providers drop these for reasoning models, with no more than a line in their log."""
    asked = config.model_dump(include={"temperature", "seed"}, exclude_none=True)
    names = [*sent, *(name for part in sent.values() if isinstance(part, dict) for name in part)]
    return [wanted for wanted in asked if not any(name.endswith(wanted) for name in names)]
