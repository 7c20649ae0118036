"""`local/<hub id or folder>`: a model that runs in this process, with no key, server or GPU."""

import asyncio
import json
import os
import threading
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    ModelAPI,
    ModelInfo,
    ModelOutput,
    ModelUsage,
    modelapi,
    set_model_info,
)
from inspect_ai.tool import ToolChoice, ToolInfo

from tourbench.errors import EndpointError

# Without settings of its own, the engine would sample from the whole vocabulary.
TEMPERATURE, TOP_K, TOP_P = 0.7, 40, 0.9
MAX_TOKENS = 2048
QUANTISE_ABOVE_BYTES = 2 * 2**30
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

        schema = _schema_in(config)
        request = ChatCompletionRequest(
            model="default",
            messages=[{"role": message.role, "content": message.text} for message in messages],
            max_tokens=config.max_tokens or MAX_TOKENS,
            temperature=TEMPERATURE if config.temperature is None else config.temperature,
            top_k=config.top_k or TOP_K,
            top_p=config.top_p or TOP_P,
            stream=True,
            stop_seqs=config.stop_seqs,
            grammar=json.dumps({"x-guidance": _FIXED_SPACING, **schema}) if schema else None,
            grammar_type="json_schema" if schema else None,
        )
        with _ENGINE:
            runner = _load(self.model_name, self.precision)
            try:
                stream = () if given_up.is_set() else runner.send_chat_completion_request(request)
                chunks = list(takewhile(lambda _: not given_up.is_set(), stream))
            except ValueError as error:
                if "sequence length is greater" not in str(error):
                    raise EndpointError(f"local/{self.model_name}: {error}") from error
                return ModelOutput.from_content(self.model_name, str(error), "model_length")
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


def _schema_in(config: GenerateConfig) -> dict[str, Any] | None:
    if config.response_schema:
        return config.response_schema.json_schema.model_dump(exclude_none=True)
    reply_format = (config.extra_body or {}).get("response_format")
    return reply_format["json_schema"]["schema"] if reply_format else None


@lru_cache(maxsize=3)
def _load(name: str, precision: str | None) -> Any:
    from mistralrs import ModelDType, Runner, Which

    try:
        folder = _folder(name)
        if precision is None:
            size = sum(file.stat().st_size for file in folder.glob("*.safetensors"))
            precision = "Q4K" if size > QUANTISE_ABOVE_BYTES else "F16"
        dtype = getattr(ModelDType, precision, None)
        runner = Runner(
            Which.Plain(model_id=str(folder), dtype=dtype or ModelDType.Auto),  # type: ignore[arg-type]
            in_situ_quant=None if dtype else precision,
            token_source="none",
        )
    except Exception as error:  # the hub's errors have no common base
        cause = " ".join(str(error).split())[:400]
        raise EndpointError(f"local/{name}: cannot be loaded ({cause})", fatal=True) from error
    set_model_info(f"local/{name}", ModelInfo(context_length=runner.max_sequence_length()))
    return runner


def _folder(name: str) -> Path:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        # The engine's own downloader does not use the system's certificates.
        from huggingface_hub import snapshot_download

        wanted = ["*.json", "*.safetensors", "*.jinja", "tokenizer.model"]
        folder = Path(snapshot_download(name, allow_patterns=wanted, ignore_patterns=["*/*"]))
    if not any(folder.glob("*.safetensors")):
        raise FileNotFoundError("it holds no .safetensors weights")
    return folder
