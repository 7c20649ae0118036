"""The script as an ordinary AutoGen group chat.

Each agent has the system message of tourbench's seat, word for word. A function picks the next
speaker, so AutoGen pays for no selector model. It sends no schema and keeps no log.
"""

import asyncio
import json

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import MaxMessageTermination
from autogen_agentchat.teams import SelectorGroupChat
from autogen_core.models import ChatCompletionClient, ModelInfo
from autogen_ext.models.openai import OpenAIChatCompletionClient
from autogen_ext.models.replay import ReplayChatCompletionClient

from perf.endpoint import Endpoint
from perf.script import Script

_PLAIN_CHAT = ModelInfo(
    vision=False,
    function_calling=False,
    json_output=False,
    structured_output=False,
    family="unknown",
)


def chat(script: Script, endpoint: Endpoint) -> None:
    client = OpenAIChatCompletionClient(
        model="scripted", base_url=endpoint.url, api_key="unused", model_info=_PLAIN_CHAT
    )
    asyncio.run(_hold(script, client))


def replay(script: Script) -> None:
    """In process, with AutoGen's own stand-in for a model."""
    replies = [json.dumps(line.reply) for line in script.lines]
    asyncio.run(_hold(script, ReplayChatCompletionClient(replies)))


async def _hold(script: Script, client: ChatCompletionClient) -> None:
    # An agent's name must be a Python identifier.
    agents = {
        name: AssistantAgent(f"seat{at}", client, system_message=briefing)
        for at, (name, briefing) in enumerate(zip(script.names, script.briefings, strict=True))
    }
    speakers = (agents[line.seat].name for line in script.lines)
    team = SelectorGroupChat(
        list(agents.values()),
        client,
        selector_func=lambda _: next(speakers),
        termination_condition=MaxMessageTermination(1 + len(script.lines)),
    )
    result = await team.run(task="The meeting is open.")
    await client.close()
    said = [json.loads(message.to_text()) for message in result.messages[1:]]
    if said != [line.reply for line in script.lines]:
        raise RuntimeError("the group chat left the script")
