"""-negLabel and -freeze."""

import numpy as np
import pandas as pd
import pytest

import starspy
from starspy.errors import SettingError
from tests.helpers import Topics, write

# One drawn negative would hardly ever be the line's own, among so many labels.
OTHERS = [f"w{n} __label__{n}" for n in range(3000)]
FEW_DRAWS = {"dim": 16, "thread": 1, "neg_search_limit": 1, "batch_size": 1, "lr": 0.05, "calibrate": False}


def gap(model, query, right, wrong):
    return float(np.subtract(*model.score([(query, right), (query, wrong)])))


@pytest.mark.parametrize(
    "keywords",
    [
        {"margin": 1.9, "max_neg_samples": 1},
        {"loss": "warp", "margin": 1.9},
        {"loss": "softmax"},
        {"loss": "softmax", "neg_power": 0.0},
    ],
    ids=str,
)
def test_a_line_s_own_negative_is_always_pushed_away(keywords):
    def trained(mark):
        lines = [*OTHERS, *["apple fruit __label__food", f"apple phone __label__tech {mark}"] * 20]
        return starspy.train(lines, neg_label="!", **FEW_DRAWS | keywords)

    gaps = [
        gap(trained(mark), "apple phone", "__label__tech", "__label__food") for mark in ("", "!food", "!__label__food")
    ]
    assert gaps[1] == gaps[2] > gaps[0] + 0.3


def test_the_hinge_takes_a_pair_s_own_negative_before_all_others():
    lines = [f"w{n} __label__{n} !only{n}" for n in range(200)]
    keywords = {"neg_label": "!", "margin": 9, "max_neg_samples": 1, "batch_size": 20, "thread": 1, "calibrate": False}
    before, after = (starspy.train(lines, epoch=epochs, **keywords) for epochs in (0, 1))
    assert (before.right != after.right).any(axis=1).all()
    assert not any(name.startswith("!") for name in after.vocabulary)


def test_a_negative_is_no_answer_in_a_test():
    model = starspy.train(["a __label__x !y", "b __label__y"] * 50, neg_label="!", thread=1)
    assert model.test(["a __label__y !x"])["hit@1"] == 0


@pytest.mark.parametrize("keywords", [{}, {"ngrams": 2, "cache_dir": "cache"}], ids=["plain", "cached"])
def test_a_document_can_be_a_negative(tmp_path, monkeypatch, keywords):
    monkeypatch.chdir(tmp_path)
    keywords = FEW_DRAWS | keywords | {"file_format": "labelDoc", "neg_label": "NOT:", "loss": "softmax"}

    def trained(mark):
        lines = [
            *(f"q{n}\td{n}" for n in range(3000)),
            "\tunusable",
            *[f"python\tsome code{mark}"] * 20,
            "zoo\tlong snake",
        ]
        path = write(tmp_path / f"{len(mark)}.txt", lines)
        starspy.train(path, **keywords)
        return gap(starspy.train(path, **keywords), "python", "some code", "long snake")

    assert trained("\tNOT:long snake") == trained("\t NOT: long snake") > trained("") + 0.3


def test_a_table_has_a_column_of_negatives():
    rows = [(f"w{n}", str(n), None) for n in range(3000)] + [
        ("apple", "big tech", "fresh food;0"),
        ("apple pie", "fresh food", ""),
    ] * 20
    frame, columns = (
        pd.DataFrame(rows, columns=["text", "label", "wrong"]),
        {"text_column": "text", "label_column": "label"},
    )
    keywords = FEW_DRAWS | columns | {"label_sep": ";", "preset": "none", "loss": "softmax"}
    with_own, without = (starspy.train(frame, **keywords, **more) for more in ({"negative_column": "wrong"}, {}))
    assert gap(with_own, "apple", "big tech", "fresh food") > gap(without, "apple", "big tech", "fresh food") + 0.3
    assert with_own.test(frame[["text", "label"]])["examples"] == 3040


@pytest.mark.parametrize("freeze", ["words", "labels", "known"])
@pytest.mark.parametrize(
    "keywords",
    [{}, {"share_emb": False, "ngrams": 2}, {"encoder": "conv", "conv_filters": 8}],
    ids=["bag", "two", "conv"],
)
def test_frozen_rows_keep_every_bit(tmp_path, many_cores, freeze, keywords):
    old = starspy.train(
        Topics().tagged(500), dim=8, lr=0.5, norm=5, margin=2, epoch=2, model=tmp_path / "m", **keywords
    )
    lines = [*Topics(1).tagged(3000), *["fresh w1_1 __label__new"] * 99]
    new = starspy.train(lines, init_model=tmp_path / "m", freeze=freeze, norm=0.1, thread=3, update=False)
    rows = [new.vocabulary.index(name) for name in old.vocabulary]
    is_same = (old.left == new.left[rows]).all(axis=1) & (old.right == new.right[rows]).all(axis=1)
    assert is_same.tolist() == [freeze != "labels"] * len(old.words) + [freeze != "words"] * len(old.labels)
    assert (freeze == "labels") != np.array_equal(
        old.embed("w1_1 w2_2"), new.embed("w1_1 w2_2")
    ) or "encoder" in keywords
    assert new.settings.freeze == freeze


def test_a_frozen_model_still_learns_new_labels(tmp_path):
    starspy.train([line for line in Topics().tagged(900) if line[-1] != "7"], lr=0.05, model=tmp_path / "m", thread=1)
    model = starspy.train(Topics(1).tagged(900), init_model=tmp_path / "m", freeze="known", thread=1)
    assert model.test(Topics(2).tagged(200))["hit@1"] > 0.97


def test_freezing_needs_rows_to_freeze(tmp_path):
    with pytest.raises(SettingError, match="needs -initModel"):
        starspy.train(Topics().tagged(50), freeze="words")
    starspy.train(["a b c"], train_mode=5, model=tmp_path / "m")
    with pytest.raises(SettingError, match="has no labels to freeze"):
        starspy.train(Topics().tagged(50), init_model=tmp_path / "m", train_mode=0, freeze="labels")
