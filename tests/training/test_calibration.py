"""Probabilities mean what they say."""

import json
import random
import shutil
import warnings

import numpy as np
import pytest

import starspy
from starspy.errors import InputError, ModelError, StarspyWarning
from starspy.training import trainer
from tests.helpers import FIXTURES, Topics, refusal, run, write

SMALL = {"dim": 24, "thread": 1}


def noisy(count, seed=0, extra_labels=0):
    """Lines whose label can be told about two times in three."""
    draw = random.Random(seed)

    def line():
        labels = draw.sample(range(12), draw.randint(1, 1 + extra_labels))
        words = [
            f"t{draw.choice(labels)}_{draw.randrange(30)}" for _ in labels for _ in range(5) if draw.random() < 0.4
        ]
        words += [f"t{draw.randrange(12)}_{draw.randrange(30)}" for _ in range(draw.randint(1, 6))]
        return " ".join([*words, *(f"__label__{label}" for label in labels)])

    return [line() for _ in range(count)]


def calibration_error(model, lines, rank=0):
    answers = [matches[rank] for matches in model.predict(lines, k=rank + 1, prob=True)]
    chances = np.array([chance for _, chance in answers])
    right = np.array([name in line.split() for (name, _), line in zip(answers, lines, strict=True)])
    return np.abs(np.bincount(np.minimum(chances * 10, 9).astype(int), chances - right)).sum() / len(lines)


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"preset": "strong"},
        {"similarity": "dot", "lr": 0.1},
        {"encoder": "conv", "conv_filters": 32, "conv_width": 1, "epoch": 3},
        {"validation_file": noisy(2000, 2)},
    ],
    ids=["defaults", "preset", "dot", "conv", "validated"],
)
def test_the_best_answer_is_right_as_often_as_it_says(keywords):
    model, held = starspy.train(noisy(16_000), **SMALL | keywords), noisy(6000, 1)
    assert calibration_error(model, held) < 0.05
    assert sum(chance for _, chance in model.predict(held[0], k=12, prob=True)) == pytest.approx(1, abs=1e-4)


def test_several_labels_each_get_their_own_probability():
    model, held = starspy.train(noisy(16_000, extra_labels=2), preset="strong", **SMALL), noisy(6000, 1, 2)
    assert max(calibration_error(model, held, rank) for rank in range(3)) < 0.05
    found = model.predict("t1_1 t1_2 t1_3 t7_1 t7_2 t7_3", prob=True, threshold=0.6)
    assert {name for name, _ in found} == {"__label__1", "__label__7"}


@pytest.mark.parametrize("lines", [100, 5000])
def test_a_model_that_is_always_right_says_so(lines):
    model = starspy.train(Topics().tagged(lines), **SMALL)
    assert np.mean([matches[0][1] for matches in model.predict(Topics(1).tagged(100), prob=True)]) > 0.85


def test_a_small_text_gives_up_no_lines():
    lines = noisy(500)
    assert np.array_equal(starspy.train(lines, **SMALL).left, starspy.train(lines, calibrate=False, **SMALL).left)


def test_the_held_out_lines_are_learnt_too():
    lines = [f"own{number} __label__{number % 4}" for number in range(4000)]
    model = starspy.train(lines, preset="strong", **SMALL)
    assert model.test(lines)["hit@1"] > 0.99


@pytest.mark.parametrize(
    ("lines", "keywords"),
    [
        (Topics().baskets(3000), {"train_mode": 1}),
        (Topics().baskets(3000), {"train_mode": 2}),
        (Topics().baskets(3000), {"train_mode": 4, "share_emb": False}),
        (Topics().passages(3000), {"train_mode": 2, "file_format": "labelDoc"}),
        (Topics().passages(40), {"train_mode": 0, "file_format": "labelDoc"}),
    ],
    ids=range(5),
)
def test_every_kind_of_job_is_calibrated(tmp_path, lines, keywords):
    starspy.train(lines, model=tmp_path / "m", **SMALL | keywords)
    assert json.loads(run("info", tmp_path / "m", "-json", "true").stdout)["calibrated"] is True


def test_an_interrupt_after_catching_up_leaves_an_exact_checkpoint(tmp_path, monkeypatch):
    lines, keywords = noisy(3000), SMALL | {"model": tmp_path / "m"}
    whole = starspy.train(lines, **SMALL)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "save_model", interrupt)
        with pytest.raises(KeyboardInterrupt):
            starspy.train(lines, **keywords)
    resumed = starspy.train(lines, resume=True, **keywords)
    assert np.array_equal(resumed.left, whole.left)
    assert resumed.predict(lines[:5], prob=True) == whole.predict(lines[:5], prob=True)


def test_a_small_update_and_a_quantized_copy_keep_the_calibration(tmp_path):
    starspy.train(noisy(16_000), model=tmp_path / "m", **SMALL).quantize(tmp_path / "q")
    updated = starspy.train(noisy(30, 3), init_model=tmp_path / "m", thread=1)
    assert max(calibration_error(model, noisy(6000, 1)) for model in (updated, starspy.load(tmp_path / "q"))) < 0.05


@pytest.mark.parametrize("kind", ["own", "quantized", "tsv", "starspace"])
def test_calibrate_mends_a_model_that_says_it_needs_it(tmp_path, kind):
    model, path = starspy.train(noisy(16_000), calibrate=False, **SMALL), tmp_path / "m"
    {"own": model.save, "quantized": model.quantize}.get(kind, lambda path: model.export(path, kind))(path)
    before = path.read_bytes()
    assert "run starspy calibrate" in run("predict", path, "-prob", "true", input="w1\n").stderr
    run("calibrate", path, write(tmp_path / "held.txt", noisy(2000, 2)))
    assert run("predict", path, "-prob", "true", input="t1_1\n").stderr == ""
    assert calibration_error(starspy.load(path), noisy(6000, 1)) < 0.05
    assert (
        path.read_bytes() == before if kind in ("tsv", "starspace") else abs(len(path.read_bytes()) - len(before)) < 200
    )


def test_a_calibration_beside_other_vectors_is_ignored(tmp_path):
    path, held = tmp_path / "m.tsv", write(tmp_path / "held.txt", noisy(300, 2))
    starspy.train(noisy(500), **SMALL).export(path)
    run("calibrate", path, held)
    starspy.train(noisy(500, 5), **SMALL).export(path)
    assert "is ignored" in run("predict", path, input="w1\n").stderr
    write(tmp_path / "m.tsv.calibration", "{")
    assert "calibration is damaged" in refusal("predict", path)


def test_a_version_1_model_is_calibrated_in_place_and_keeps_its_index(tmp_path):
    old = FIXTURES.parent / "version1"
    path = shutil.copy(old / "plain.model", tmp_path / "m")
    with pytest.warns(StarspyWarning, match="is not calibrated"):
        starspy.load(path).predict("goal", prob=True)
    words = starspy.load(path).words
    held = [f"{word} {matches[0][0]}" for word, matches in zip(words, starspy.load(path).predict(words), strict=True)]
    run("calibrate", path, write(tmp_path / "held.txt", held))
    with warnings.catch_warnings(action="error"):
        assert starspy.load(path).predict(held[0], prob=True)[0][1] > 0.6
    assert starspy.load(path).predict(held[0], index=old / "plain.index")


def test_calibrate_needs_answers(model):
    with pytest.raises(InputError, match="no label"):
        starspy.load(model).calibrate(["w1_1"])
    with pytest.raises(InputError, match="known answer"):
        starspy.load(model).calibrate(["w1_1 __label__new"])
    with pytest.raises(ModelError, match="mode 5"):
        starspy.train(Topics().tagged(50), train_mode=5, dim=4).calibrate(["a"])


@pytest.mark.parametrize("extra_labels", [0, 2])
def test_per_label_reports_what_predict_would_give(extra_labels):
    model, held = starspy.train(noisy(3000, 0, extra_labels), **SMALL), noisy(800, 1, extra_labels)
    metrics = model.test([*held, "unknown __label__1"], per_label=True)
    best = [(*matches[0], line.split()) for matches, line in zip(model.predict(held, prob=True), held, strict=True)]
    for row in metrics["thresholds"][:9]:
        kept = [name in words for name, chance, words in best if chance >= row["threshold"]]
        assert (row["coverage"], row["accuracy"]) == pytest.approx((len(kept) / 801, np.mean(kept)), abs=0.003)
    assert metrics["calibration_error"] == pytest.approx(calibration_error(model, held), abs=0.003)
    mistakes = [(word, name) for name, _, words in best if name not in words for word in words if word[0] == "_"]
    counts = [(mistakes.count((it["label"], it["predicted"])), it["count"]) for it in metrics["confusions"]]
    assert counts == [(count, count) for count in sorted(map(mistakes.count, set(mistakes)), reverse=True)[:10]]
