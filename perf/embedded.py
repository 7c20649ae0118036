"""Whether the embedded engine gains from taking several meetings' calls at once.

It goes to mistral.rs directly, since tourbench's provider makes one call at a time.
"""

import os
import random
import time
from collections.abc import Iterable

from perf.figures import Figure
from perf.script import WORDS
from tourbench.models.weights import weights_of

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT_WORDS = (12, 18, 24, 30)
"""Short, so that the measurement is. No two meetings' prompts are equally long."""
REPLY_TOKENS = 10


def measure(quick: bool) -> list[Figure]:
    # One thread, since threads that wait for each other on a busy machine burn CPU time.
    os.environ.update(RAYON_NUM_THREADS="1", CANDLE_NUM_THREADS="1", RUST_LOG="off")
    from mistralrs import ChatCompletionRequest

    runner, dice = weights_of(MODEL, None).runner(), random.Random(0)
    lengths = PROMPT_WORDS[: 2 if quick else None]

    def send(words: int) -> Iterable[object]:
        """The engine starts on a streamed request as soon as it is sent."""
        prompt = " ".join(dice.choices(WORDS, k=words))
        request = ChatCompletionRequest(
            model="default",
            messages=[{"role": "user", "content": prompt}],
            max_tokens=REPLY_TOKENS,
            stream=True,
            ignore_eos=True,
        )
        return runner.send_chat_completion_request(request)

    list(send(1))
    started = time.process_time()
    for words in lengths:
        list(send(words))
    in_turn = time.process_time() - started
    for stream in [send(words) for words in lengths]:
        list(stream)
    at_once = time.process_time() - started - in_turn
    name = f"Embedded 135M model, {len(lengths)} calls at once over one at a time"
    return [Figure(name, at_once / in_turn, f"{at_once:.1f} / {in_turn:.1f} s of CPU")]
