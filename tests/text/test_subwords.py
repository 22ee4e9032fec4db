import random
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest

import starspy
from starspy.formats.loading import load_model
from starspy.system.reporting import Reporter
from starspy.text import subwords
from starspy.text.names import Names

WORDS = {"food": ["sourdough", "cinnamon", "croissant"], "sky": ["telescope", "andromeda", "созвездие"]}
LINES = [
    f"{' '.join(random.Random(n).sample(WORDS[label], 2))} __label__{label}" for n in range(100) for label in WORDS
]


def test_misspelt_words_get_vectors_without_the_library(tmp_path, monkeypatch):
    starspy.train(LINES, subwords=200, ngrams=2, model=tmp_path / "m", thread=1)
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    found = starspy.load(tmp_path / "m").predict(["sourdouhg", "telescopes", "созвездия", "qqq"], k=1)
    assert [[name for name, _ in row] for row in found] == [["__label__food"], ["__label__sky"], ["__label__sky"], []]
    with pytest.raises(starspy.StarspyError, match="pip install"):
        starspy.train(LINES, subwords=200)


def test_a_word_is_its_row_and_those_of_the_pieces_in_it(tmp_path):
    model = starspy.train(LINES, subwords=40, model=tmp_path / "m", similarity="dot", p=0)
    inner = load_model(str(tmp_path / "m"), {}, Reporter())
    pieces = inner.vocabulary.pieces.names.as_strings()
    assert len(pieces) == 40
    rows = [len(model.vocabulary) + place for place, piece in enumerate(pieces) if piece in " telescope"]
    expected = model.left[model.vocabulary.index("telescope")] + inner.left[rows, :100].sum(axis=0) / len(rows) ** 0.5
    assert np.allclose(model.embed("telescope"), expected, atol=1e-6)
    assert np.allclose(starspy.load(tmp_path / "m.tsv", similarity="dot").embed("telescope"), expected, atol=1e-5)


def test_word_pairs_train_the_pieces():
    model = starspy.train(LINES, subwords=200, train_mode=5, thread=1)
    start = starspy.train(LINES, subwords=200, train_mode=5, epoch=0)
    assert not np.allclose(model.embed("cinamon"), start.embed("cinamon"), atol=0.05)
    assert model.nearest("cinamon", k=1)[0][0] == "cinnamon"


def test_a_warm_start_keeps_the_pieces(tmp_path):
    old = starspy.train(LINES, subwords=100, model=tmp_path / "m")
    new = starspy.train(["new __label__a", "newer __label__b"], init_model=tmp_path / "m", epoch=0)
    assert np.allclose(new.embed("telescopes"), old.embed("telescopes"))


@pytest.mark.parametrize("length", [40, 3000])
def test_pieces_are_learnt_and_found_at_the_end_of_a_long_token(length):
    def token(seed, label):
        return (
            "".join(random.Random(seed).choices("今天我们这个", k=length))
            + {"sport": "球队冠军", "bank": "贷款利率"}[label]
        )

    lines = [f"{token(n, label)} __label__{label}" for n in range(50) for label in ("sport", "bank")]
    model = starspy.train(lines, subwords=2000, epoch=0, similarity="dot")
    assert model.embed("球队冠军").any()
    assert np.array_equal(*model.embed(["?" * length * 3 + "球队冠军", "?球队冠军"]))


def test_a_very_long_token_has_each_piece_once(tmp_path):
    starspy.train(
        [*LINES, "cinnamon" * 100_000 + " __label__food"], subwords=100, train_word=True, model=tmp_path / "m"
    )
    words = Names.of([b"cinnamon" * 100_000, b"cinnamon" * 5, b"cinnamon" * 200])
    rows, _, starts = load_model(str(tmp_path / "m"), {}, Reporter()).vocabulary.pieces_in(words, 0)
    longest, short, long = (rows.tolist() for rows in np.split(rows, starts[1:-1]))
    assert sorted(longest) == sorted(long) == sorted(set(short)) != sorted(short)


def test_pieces_are_learnt_on_a_daemon_thread(monkeypatch):
    trainer, threads = subwords.import_sentencepiece().SentencePieceTrainer, []
    train = trainer.train
    monkeypatch.setattr(trainer, "train", lambda **given: (threads.append(threading.current_thread()), train(**given)))
    starspy.train(LINES, subwords=40, epoch=0)
    assert [thread.daemon for thread in threads] == [True]


@pytest.mark.parametrize("split_bytes", [0, 96])
def test_a_model_splits_as_much_of_a_word_as_it_was_trained_to(tmp_path, split_bytes):
    word = "?" * 96 + "cinnamon"
    starspy.train([*LINES, f"{word} __label__food"], subwords=200, similarity="dot", p=0, model=tmp_path / "m")
    inner = load_model(str(tmp_path / "m"), {}, Reporter())
    model = starspy.Model(replace(inner, settings=replace(inner.settings, split_bytes=split_bytes)))
    assert np.array_equal(*model.embed(["!" * 96 + "cinnamon", "!"])) == bool(split_bytes)
    model.export(tmp_path / "out.tsv")
    assert np.allclose(starspy.load(tmp_path / "out.tsv", similarity="dot").embed(word), model.embed(word), atol=1e-5)
