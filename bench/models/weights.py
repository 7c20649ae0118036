"""An embedded model's weights: finding them, loading them, and bounding the memory beside them."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import psutil
from inspect_ai.model import ModelInfo, set_model_info

from tourbench.errors import EndpointError

QUANTISE_ABOVE_BYTES = 2 * 2**30
CACHE_SHARE = 0.2
"""Of the machine's memory, that the prefix cache may fill."""


class Weights:
    """On a CPU, mistral.rs keeps every finished sequence and evicts none, whatever it is told.

    So the model is loaded afresh whenever that cache has filled its share of memory.
    """

    def __init__(self, name: str, precision: str | None) -> None:
        self.name, self.precision = name, precision
        self._runner: Any = None
        self._room = 0.0
        """Tokens that the cache may still take."""

    def runner(self) -> Any:
        if self._runner is None:
            try:
                self._load()
            except Exception as error:  # the hub's errors have no common base
                cause = " ".join(str(error).split())[:400]
                message = f"local/{self.name}: cannot be loaded ({cause})"
                raise EndpointError(message, fatal=True) from error
        return self._runner

    def note_cached(self, tokens: int) -> None:
        self._room -= tokens
        if self._room < 0:
            self._runner = None

    def _load(self) -> None:
        from mistralrs import ModelDType, Runner, Which

        folder = _folder(self.name)
        self._room = CACHE_SHARE * psutil.virtual_memory().total / _bytes_a_token(folder)
        size = sum(file.stat().st_size for file in folder.glob("*.safetensors"))
        precision = self.precision or ("Q4K" if size > QUANTISE_ABOVE_BYTES else "F16")
        dtype = getattr(ModelDType, precision, None)
        self._runner = Runner(
            Which.Plain(model_id=str(folder), dtype=dtype or ModelDType.Auto),  # type: ignore[arg-type]
            in_situ_quant=None if dtype else precision,
            token_source="none",
        )
        window = self._runner.max_sequence_length()
        set_model_info(f"local/{self.name}", ModelInfo(context_length=window))


weights_of = lru_cache(maxsize=3)(Weights)


def _bytes_a_token(folder: Path) -> int:
    """A key and a value in 16 bits, for each head of each layer."""
    config = json.loads((folder / "config.json").read_bytes())
    config = config.get("text_config", config)
    heads = config["num_attention_heads"]
    width = config.get("head_dim") or config["hidden_size"] // heads
    return int(4 * config["num_hidden_layers"] * config.get("num_key_value_heads", heads) * width)


@lru_cache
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
