import string

import pytest
import torch
import transformers

WORDS = ["bread", "oven", "cake", "moon", "star", "sky", "the", "a"]
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, "#", "!", "##s", *string.ascii_lowercase[1:]]


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """A tiny encoder with random weights stands in for those of the Hub, so no test needs a network."""
    path = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.BertConfig(vocab_size=len(PIECES), max_position_embeddings=16, initializer_range=0.2, **sizes)
    transformers.BertModel(config).save_pretrained(path)
    transformers.BertTokenizer({piece: id for id, piece in enumerate(PIECES)}).save_pretrained(path)
    return path
