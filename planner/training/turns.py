"""A reply as tokens, and which of them the policy wrote."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Choice(NamedTuple):
    """A token that the policy wrote. Only these carry loss."""

    at: int
    """Its place in the turn's tokens."""
    allowed: bytes | None = None
    """A bit for each token that the schema allowed there. None stands for all."""
    log_probability: float | None = None
    """When it was sampled, if it was."""


class Turn(NamedTuple):
    tokens: list[int]
    """The prompt, then the reply."""
    prompt_length: int
    choices: list[Choice]
    """Tokens of the reply that the schema forced are not among them."""


def unpacked(allowed: bytes, vocabulary: int) -> NDArray[np.bool_]:
    bits = np.frombuffer(allowed, np.uint8)
    return np.unpackbits(bits, count=vocabulary, bitorder="little").view(np.bool_)
