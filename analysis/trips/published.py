"""Final pass rates in percent, as their papers give them. None is of tourbench's making."""

from typing import NamedTuple


class Published(NamedTuple):
    system: str
    queries: str
    final_pass: float
    turns: int = 1


_DEEPTRAVEL, _HIMAP = "DeepTravel (sequential, Qwen3-8B)", "HiMAP-Travel (Qwen3-8B)"
PUBLISHED = (
    Published(_DEEPTRAVEL, "validation", 45.56),
    Published(_HIMAP, "validation", 52.78),
    Published("GPT-4 with tools", "test", 0.6),
    Published(_DEEPTRAVEL, "test", 43.98),
    Published(_HIMAP, "test", 52.65),
    Published("Planner-R1 (32B)", "test", 56.9),
    Published("An LLM with an SMT solver (Hao et al.)", "test", 93.9),
    Published(_HIMAP, "FlexTravelBench, 2 turns", 44.34, turns=2),
    Published(_HIMAP, "FlexTravelBench, 3 turns", 37.42, turns=3),
)
