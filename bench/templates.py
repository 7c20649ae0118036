"""Prompts are template files, in a `prompts` folder beside the code that sends them."""

import json
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tourbench.money import figure


def quoted(value: Any) -> str:
    """As JSON, so that no text from a seat can pass for a line of the prompt."""
    return json.dumps(value, ensure_ascii=False)


@cache
def prompts_of(package: str) -> Environment:
    environment = Environment(
        loader=PackageLoader(package, "prompts"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"quoted": quoted, "figure": figure}
    return environment
