"""`local/<hub id or folder>`: a model that runs in this process, with no key, server or GPU."""

import asyncio
import json
import os
import threading
from itertools import takewhile
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    ModelAPI,
    ModelOutput,
    ModelUsage,
    modelapi,
)
from inspect_ai.tool import ToolChoice, ToolInfo

from tourbench.errors import EndpointError
from tourbench.models.weights import Weights, weights_of

# Without settings of its own, the engine would sample from the whole vocabulary.
TEMPERATURE, TOP_K, TOP_P = 0.7, 40, 0.9
MAX_TOKENS = 2048
# Free whitespace in the grammar lets a small model spend its tokens on nothing.
_FIXED_SPACING = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}

# One call at a time: a CPU gains nothing from more, and each then finds the last one's prefix.
_ENGINE = threading.Lock()


@modelapi(name="local")
class EmbeddedModel(ModelAPI):
    """`precision` is `F16`, `BF16`, `F32` or a mistral.rs quantisation such as `Q8_0`."""

    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        config: GenerateConfig | None = None,
        precision: str | None = None,
    ) -> None:
        super().__init__(model_name, base_url, api_key, [], config or GenerateConfig())
        self.precision = precision
        # The engine reads these as it is imported.
        os.environ.setdefault("RUST_LOG", "off")
        os.environ.setdefault("RUST_LIB_BACKTRACE", "0")

    def max_connections(self) -> int:
        return 1

    def canonical_name(self) -> str:
        """The name under which inspect looks up the window."""
        return f"local/{self.model_name}"

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        if tools:
            raise EndpointError("the embedded model does not call tools", fatal=True)
        given_up = threading.Event()
        try:
            return await asyncio.to_thread(self._generate, input, config, given_up)
        finally:
            given_up.set()  # a thread cannot be cancelled, and the process would wait for it

    def _generate(
        self, messages: list[ChatMessage], config: GenerateConfig, given_up: threading.Event
    ) -> ModelOutput:
        from mistralrs import ChatCompletionRequest

        grammar = grammar_in(config)
        request = ChatCompletionRequest(
            model="default",
            messages=[{"role": message.role, "content": message.text} for message in messages],
            max_tokens=config.max_tokens or MAX_TOKENS,
            temperature=TEMPERATURE if config.temperature is None else config.temperature,
            top_k=config.top_k or TOP_K,
            top_p=config.top_p or TOP_P,
            stream=True,
            stop_seqs=config.stop_seqs,
            grammar=grammar,
            grammar_type="json_schema" if grammar else None,
        )
        with _ENGINE:
            weights = weights_of(self.model_name, self.precision)
            try:
                chunks = _chunks(weights, request, given_up)
            except ValueError as error:
                if "sequence length is greater" not in str(error):
                    raise EndpointError(f"local/{self.model_name}: {error}") from error
                return ModelOutput.from_content(self.model_name, str(error), "model_length")
            if chunks and chunks[-1].usage:
                weights.note_cached(chunks[-1].usage.total_tokens)
        if given_up.is_set():
            return ModelOutput()
        text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        cut_off, used = chunks[-1].choices[0].finish_reason == "length", chunks[-1].usage
        output = ModelOutput.from_content(
            self.model_name, text, "max_tokens" if cut_off else "stop"
        )
        cached = used.prompt_tokens_details.cached_tokens if used.prompt_tokens_details else 0
        output.usage = ModelUsage(
            input_tokens=used.prompt_tokens - cached,
            input_tokens_cache_read=cached,
            output_tokens=used.completion_tokens,
            total_tokens=used.total_tokens,
        )
        return output


def _chunks(weights: Weights, request: Any, given_up: threading.Event) -> list[Any]:
    runner = weights.runner()
    try:
        stream = () if given_up.is_set() else runner.send_chat_completion_request(request)
        return list(takewhile(lambda _: not given_up.is_set(), stream))
    except ValueError as error:
        if "NaN" in str(error) and weights.widen():
            return _chunks(weights, request, given_up)
        raise


def grammar_in(config: GenerateConfig) -> str | None:
    """The schema that a reply is held to, as llguidance takes it."""
    schema = _schema_in(config)
    return json.dumps({"x-guidance": _FIXED_SPACING, **schema}) if schema else None


def _schema_in(config: GenerateConfig) -> dict[str, Any] | None:
    if config.response_schema:
        return config.response_schema.json_schema.model_dump(exclude_none=True)
    reply_format = (config.extra_body or {}).get("response_format")
    return reply_format["json_schema"]["schema"] if reply_format else None
