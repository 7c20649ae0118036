"""Finding the model that training starts from."""

from pathlib import Path

from transformers import AutoConfig

from tourbench.errors import InputError
from tourbench.models.weights import folder_of


def find_base_model(name: str) -> Path:
    """A model's folder, unless `attention.py` would get its attention wrong."""
    try:
        folder = folder_of(name)
        config = AutoConfig.from_pretrained(folder)
    except Exception as error:  # the hub's errors have no common base
        cause = " ".join(str(error).split())[:400]
        raise InputError(f"--model: {name} cannot be loaded ({cause})") from None
    layers = set(getattr(config, "layer_types", None) or ())
    windowed = getattr(config, "sliding_window", None) and not layers
    if windowed or layers - {"full_attention"} or config.get_text_config() is not config:
        raise InputError(
            f"--model: {name} cannot be trained; choose a text model with full attention in"
            " every layer, such as Llama, Qwen3 or SmolLM"
        )
    return folder
