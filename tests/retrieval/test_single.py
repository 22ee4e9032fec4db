"""One text in a call takes a way of its own, which must give the very answers of a block."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import starspy
from starspy.errors import InputError, SettingError
from tests.helpers import Topics

ODD = [
    "unseen",
    "W1_1",
    "w1_1,",
    "caf\xe9",
    "cafe\u0301",
    "__label__1",
    "__label__none",
    "#2",
    "\u5468\u672b",
    "\ufeffw2_1",
]
SPACES = [" "] * 12 + ["  ", "\t", "\n", "\r\n", "\xa0", "\u3000"]
MODELS = {
    "plain": {},
    "dot": {"similarity": "dot", "share_emb": False, "dim": 37},
    "n-grams": {"ngrams": 3},
    "preset": {"preset": "strong", "sparse": True},
    "raw text": {"sparse": True, "tokenizer": "words", "ngrams": 2},
    "items": {"train_mode": 1},
    "pairs": {"train_mode": 4, "sparse": True},
    "documents": {"train_mode": 2, "file_format": "labelDoc", "sparse": True},
}


def texts(count):
    draw, words = random.Random(0), " ".join(Topics().tagged(40)).split() + ODD * 10
    return ["", "\t", "unseen", "__weight__:2 w1_1", "w1_1 " * 510, "w1_1\t" * 600] + [
        "".join(draw.choice(words) + draw.choice(SPACES) for _ in range(draw.randrange(9)))[: draw.choice([-1, None])]
        for _ in range(count)
    ]


@pytest.mark.parametrize("quantized", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_one_text_gets_the_answer_that_it_gets_among_many(tmp_path, name, quantized):
    topics, asked = Topics(), texts(300)
    lines = [f"caf\xe9 {line} __label__{n % 3}" for n, line in enumerate(topics.tagged(300))]
    model = starspy.train(topics.passages(200) if name == "documents" else lines, thread=1, **MODELS[name])
    (model.quantize if quantized else model.save)(tmp_path / "m")
    model = starspy.load(tmp_path / "m")
    assert sum(model._single_embedder.embed(text) is not None for text in asked) > 100
    assert np.array_equal([model.embed(text) for text in asked], model.embed(asked))
    for keywords in [{"k": 1, "prob": True}, {}, {"k": 99, "prob": True}] if name != "documents" else []:
        assert sum(model._single_predictor.predict(text, 1, False) is not None for text in asked) > 100
        assert [model.predict(text, **keywords) for text in asked] == list(model.predict(asked, **keywords))


def test_one_text_is_checked_as_many_are(model):
    model = starspy.load(model)
    for text in "w1_1 \0", "w1_1 \ud800", "__weight__:x w1_1":
        with pytest.raises(InputError):
            model.predict(text)
    for keywords in {"k": -1}, {"k": 1.5}, {"prob": "maybe"}, {"colour": True}:
        with pytest.raises(SettingError):
            model.predict("w1_1", **keywords)
    assert pickle.loads(pickle.dumps(model)).predict("w1_1") == model.predict("w1_1")


def test_threads_can_share_a_model():
    model, asked = starspy.train(Topics().tagged(300), sparse=True, tokenizer="words"), texts(5000)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict, asked)) == list(model.predict(asked))
