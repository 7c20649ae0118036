from importlib.util import find_spec

import pytest

from support import ROOT

TEMPLATE = (
    "{% for message in messages %}<|start|>{{ message.role }}\n{{ message.content }}<|end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a random two-layer Qwen3, whose tokenizer knows the planner's words."""
    if not find_spec("trl"):
        pytest.skip("needs the train extra: make train")
    import tokenizers
    import torch
    import transformers

    torch.set_num_threads(1)  # more only slow a model this small
    words = tokenizers.ByteLevelBPETokenizer()
    texts = [*ROOT.glob("planner/prompts/*"), *ROOT.glob("planner/invented/**/*.csv")]
    words.train(
        sorted(map(str, texts)), 2000, special_tokens=["<|start|>", "<|end|>"], show_progress=False
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(words.to_str()),
        eos_token="<|end|>",
        chat_template=TEMPLATE,
    )
    torch.manual_seed(0)
    config = transformers.Qwen3Config(
        vocab_size=len(tokenizer),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        head_dim=16,
        initializer_range=0.1,
        tie_word_embeddings=True,
    )
    folder = tmp_path_factory.mktemp("tiny")
    transformers.Qwen3ForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
