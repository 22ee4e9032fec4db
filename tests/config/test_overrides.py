"""A typed flag or keyword is obeyed, refused or reported, and never silently ignored."""

import warnings

import numpy as np
import pytest

import starspy
from starspy.config.schema import SETTINGS
from starspy.errors import SettingError
from starspy.training.losses import LOSSES
from tests.helpers import Topics, refusal, run


def test_a_typed_temperature_is_obeyed(model):
    scores = np.array([score for _, score in starspy.load(model).predict("w1_1", k=8)])
    expected = np.exp(scores / 0.2) / np.exp(scores / 0.2).sum()
    printed = run("predict", model, "-K", 8, "-prob", "true", "-temperature", 0.2, input="w1_1").stdout.split()[1::2]
    assert np.float64(printed) == pytest.approx(expected, rel=1e-4)
    for loaded, keywords in [(starspy.load(model), {"temperature": 0.2}), (starspy.load(model, temperature=0.2), {})]:
        assert [it for _, it in loaded.predict("w1_1", k=8, prob=True, **keywords)] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "words",
    [
        ["predict", "-temperature", 0.2],
        ["predict", "-label", "#"],
        ["nearest", "-similarity", "dot"],
        ["embed", "-dim", 3],
        ["embed", "-lr", 0.3],
        ["embed", "-json", "true", "-output", "x.npy"],
        ["info", "-trainMode", 1],
        ["quantize", "out", "-ngrams", 2],
    ],
    ids=str,
)
def test_a_flag_that_cannot_be_obeyed_is_refused(model, tmp_path, words):
    flag = next(word for word in words if word.startswith("-"))
    assert flag in refusal(words[0], model, *words[1:], status=2, cwd=tmp_path)


def test_flags_that_repeat_the_models_own_are_accepted(model):
    assert run("predict", model, "-dim", 12, "-lr", 0.05, input="w1_1").stdout.startswith("__label__1")
    assert "opened" in run("embed", model, "-verbose", "true").stderr


def test_a_keyword_that_cannot_be_obeyed_is_refused(model, tagged):
    loaded = starspy.load(model)
    for name, call in [
        ("label", lambda: starspy.load(model, label="#")),
        ("thread", lambda: starspy.load(model, thread=1)),
        ("dim", lambda: starspy.load(f"{model}.tsv", dim=3)),
        ("shareEmb", lambda: starspy.load(f"{model}.tsv", share_emb=False)),
        ("lr", lambda: loaded.test(tagged, lr=0.05)),
        ("similarity", lambda: loaded.test(tagged, similarity="dot")),
        ("holdOut", lambda: loaded.test(tagged, hold_out="last")),
        ("temperature", lambda: loaded.predict("w1_1", temperature=2)),
        ("basedoc", lambda: starspy.train(tagged, basedoc=tagged)),
        ("tsv", lambda: starspy.train(tagged, tsv=True)),
        ("stepRule", lambda: starspy.train(tagged, step_rule="projected")),
        ("negPower", lambda: starspy.train(Topics().passages(9), file_format="labelDoc", neg_power=0.5)),
    ]:
        with pytest.raises(SettingError, match=name):
            call()


def test_starspaces_flags_without_effect_are_named(tagged, tmp_path):
    flags = ["train", "-trainFile", tagged, "-model", tmp_path / "m"]
    notes = run(*flags, "-loss", "softmax", "-margin", 1, "-ws", 2, "-testFile", tagged).stderr
    assert all(words in notes for words in ["-margin has no effect", "-ws has no effect", "no use for -testFile"])
    assert "-perLabel" in refusal(*flags, "-perLabel", "true", status=2)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        starspy.train(tagged, margin=1, bucket=2_000_000)


def test_each_loss_is_described_and_trains_in_its_own_way(tagged):
    assert set(LOSSES) == set(SETTINGS["loss"].choices)
    ranking = [name for name, loss in LOSSES.items() if loss.native]
    matrices = [starspy.train(tagged, loss=loss, neg_search_limit=9, epoch=1, thread=1).left for loss in ranking]
    assert len({matrix.tobytes() for matrix in matrices}) == len(ranking)
