import random
import sys

import numpy as np
import pytest

import starspy
from starspy.formats.loading import load_model

pytestmark = pytest.mark.unsanitized
WORDS = {"food": ["sourdough", "cinnamon", "croissant"], "sky": ["telescope", "andromeda", "созвездие"]}
LINES = [
    f"{' '.join(random.Random(n).sample(WORDS[label], 2))} __label__{label}" for n in range(100) for label in WORDS
]


def test_misspelt_words_get_vectors_without_the_library(tmp_path, monkeypatch):
    starspy.train(LINES, subwords=200, ngrams=2, model=tmp_path / "m")
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    found = starspy.load(tmp_path / "m").predict(["sourdouhg", "telescopes", "созвездия", "qqq"], k=1)
    assert [[name for name, _ in row] for row in found] == [["__label__food"], ["__label__sky"], ["__label__sky"], []]
    with pytest.raises(starspy.StarspyError, match="pip install"):
        starspy.train(LINES, subwords=200)


def test_a_word_is_its_row_and_those_of_the_pieces_in_it(tmp_path):
    model = starspy.train(LINES, subwords=40, model=tmp_path / "m", similarity="dot", p=0)
    inner = load_model(str(tmp_path / "m"), {})
    pieces = inner.vocabulary.pieces.names.as_strings()
    assert len(pieces) == 40
    rows = [len(model.vocabulary) + place for place, piece in enumerate(pieces) if piece in " telescope"]
    expected = model.left[model.vocabulary.index("telescope")] + inner.left[rows, :100].sum(axis=0) / len(rows) ** 0.5
    assert np.allclose(model.embed("telescope"), expected, atol=1e-6)
    assert np.allclose(starspy.load(tmp_path / "m.tsv", similarity="dot").embed("telescope"), expected, atol=1e-5)


def test_word_pairs_train_the_pieces():
    model = starspy.train(LINES, subwords=200, train_mode=5)
    start = starspy.train(LINES, subwords=200, train_mode=5, epoch=0)
    assert not np.allclose(model.embed("cinamon"), start.embed("cinamon"), atol=0.05)
    assert model.nearest("cinamon", k=1)[0][0] == "cinnamon"


def test_a_warm_start_keeps_the_pieces(tmp_path):
    old = starspy.train(LINES, subwords=100, model=tmp_path / "m")
    new = starspy.train(["new __label__a", "newer __label__b"], init_model=tmp_path / "m", epoch=0)
    assert np.allclose(new.embed("telescopes"), old.embed("telescopes"))
