"""GloVe: its counts, its fit, and its place among the other runs."""

import random
from collections import Counter

import numpy as np
import pytest

import starspy
from starspy._native import glove
from starspy.config.schema import split
from starspy.errors import InputError, SettingError
from starspy.system.arrays import starts_of
from starspy.system.reporting import Reporter
from starspy.text import spill
from starspy.text.corpus import Bags
from starspy.training import cooccurrence, job
from tests.helpers import Topics, run, write

GLOVE = {"train_mode": 5, "loss": "glove", "dim": 12}
# GloVe learns nothing from pairs that never occur, so each line has a stray word too.
LINES = [f"{Topics(seed).words(seed % 8, 12)} {Topics(-seed).words(seed // 8 % 8, 1)}" for seed in range(1600)]


@pytest.mark.parametrize("is_tight", [False, True])
def test_pairs_count_one_over_their_distance(is_tight, monkeypatch):
    if is_tight:
        monkeypatch.setattr(cooccurrence, "RUN_PAIRS", 50)
        monkeypatch.setattr(cooccurrence, "RANGE_PAIRS", 40)
        monkeypatch.setattr(spill, "MEMORY_BYTES", 64)
    draw, expected = random.Random(0), Counter()
    lines = [draw.choices(range(22), k=draw.randrange(9)) for _ in range(200)]
    for line in lines:
        for at, word in enumerate(line):
            for distance, other in enumerate(line[at + 1 : at + 4], 1):
                if max(word, other) < 20:
                    expected[min(word, other), max(word, other)] += 1 / distance
    bags = Bags(np.concatenate(lines).astype(np.int32), None, starts_of(np.array(list(map(len, lines)))))
    parts = list(cooccurrence.count_pairs(bags, 20, 3, 2, None))
    found = [(tuple(pair), total) for it in parts for pair, total in zip(it.pairs().tolist(), it.sums, strict=True)]
    assert (len(found), dict(found), len(parts) > 1) == (len(expected), pytest.approx(expected), is_tight)


def test_the_first_loss_is_the_weighted_squared_log_count():
    model = starspy.train(["a b"] * 3 + ["c c"] * 4, **GLOVE, x_max=6, epoch=1, lr=0, thread=1)
    # The biases are 0 at each cell's first step, and the vectors are tiny. The diagonal counts both ways.
    expected = (2 * 0.5**0.75 * np.log(3) ** 2 + np.log(8) ** 2) / 2 / 3
    assert (model.history[0]["examples"], model.history[0]["loss"]) == (3, pytest.approx(expected, rel=0.02))


@pytest.mark.parametrize("thread", [1, 2])
def test_words_of_a_topic_come_together(thread, tmp_path):
    text, flags = write(tmp_path / "t", LINES), ["-trainMode", 5, "-loss", "glove", "-dim", 12, "-epoch", 40]
    run("train", "-trainFile", text, "-model", tmp_path / "m", *flags, "-thread", thread)
    model = starspy.load(tmp_path / "m")
    losses = [record["loss"] for record in model.history]
    assert losses[-1] < max(losses) / 3  # An epoch is one chunk here, so a late thread may end the first one last.
    for topic in range(8):
        assert {word[:3] for word, _ in model.nearest(f"w{topic}_0", k=5)} == {f"w{topic}_"}
    tagger = starspy.train(Topics().tagged(400), init_model=tmp_path / "m", train_mode=0, preset="strong", thread=1)
    assert tagger.test(Topics(1).tagged(50))["hit@1"] > 0.9


def test_both_vectors_step_from_where_they_were():
    state, draw = np.zeros((2, 2, 16 + glove.EXTRA), np.float32), np.random.default_rng(0)
    word, context = state[0, 0, :5], state[1, 1, :5] = draw.random((2, 5))
    glove.train(state, 5, np.array([[0, 1]], np.int32), np.array([[9, 0.5]], np.float32), 0.1)
    step = 0.1 * 0.5 * (9 - word @ context)
    assert np.allclose([state[0, 0, :5], state[1, 1, :5]], [word + step * context, context + step * word], atol=1e-5)


def test_a_high_rate_does_not_diverge():
    history = starspy.train(LINES, **GLOVE, lr=1, thread=1).history
    assert history[-1]["loss"] < history[0]["loss"]


class InterruptsAfterAnEpoch(Reporter):
    def epoch(self, record, epochs):
        if record["epoch"] == 2:
            raise KeyboardInterrupt


def test_an_interrupted_run_resumes_to_the_same_model(tmp_path):
    keywords = GLOVE | {"model": tmp_path / "m", "thread": 1, "epoch": 4, "save_every_epoch": True}
    whole = starspy.train(LINES, **keywords | {"save_every_epoch": False})
    with pytest.raises(KeyboardInterrupt):
        job.train(LINES, *split(keywords), InterruptsAfterAnEpoch())
    assert np.array_equal(starspy.train(LINES, resume=True, **keywords).left, whole.left)


def test_words_that_a_new_text_lacks_keep_their_rows(tmp_path):
    old = starspy.train(LINES, **GLOVE, model=tmp_path / "m")
    with pytest.warns(starspy.StarspyWarning, match="starting point"):
        new = starspy.train(["x y", "y w0_0"], init_model=tmp_path / "m")
    assert np.allclose(new.left[new.words.index("w1_1")], old.left[old.words.index("w1_1")], atol=1e-6)


@pytest.mark.parametrize(
    "keywords",
    [{"train_mode": 0}, {"ngrams": 2}, {"share_emb": False}, {"validation_file": LINES}, {"ray": "local"}, {"ws": 256}],
    ids=lambda keywords: next(iter(keywords)),
)
def test_flags_that_cannot_apply_are_refused(keywords):
    with pytest.raises(SettingError, match="-loss glove"):
        starspy.train(LINES, **GLOVE | keywords)


def test_a_text_without_pairs_is_refused():
    with pytest.raises(InputError, match="two words"):
        starspy.train(["a", "b"], **GLOVE)
