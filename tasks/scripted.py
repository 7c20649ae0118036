"""Lets inspect take `scripted/<policy>` where it wants a model."""

from typing import Any

from inspect_ai.model import ModelAPI, ModelOutput, modelapi

from tourbench.errors import InputError


@modelapi(name="scripted")
class ScriptedModel(ModelAPI):
    """Only a name. The meeting seats the policy, and never calls this."""

    async def generate(self, *args: Any, **kwargs: Any) -> ModelOutput:
        raise InputError(f"scripted/{self.model_name} can hold a seat, but cannot write text")
