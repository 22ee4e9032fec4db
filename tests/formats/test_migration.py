"""Checkpoints and indexes of format version 1 still work, and a file of the wrong kind is refused clearly."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import starspy
from starspy.errors import ModelError, TrainingError
from starspy.formats.loading import load_model
from starspy.system.reporting import Reporter
from tests.helpers import FIXTURES, refusal

VERSION_1 = FIXTURES.with_name("version1")
TEXT = FIXTURES / "tags.train.txt"
CONVOLUTION = {"epoch": 8, "encoder": "conv", "conv_width": "2,3", "conv_filters": 3}
RUNS = {
    "plain": {"epoch": 8},
    "conv": CONVOLUTION | {"validation_file": FIXTURES / "tags.test.txt"},
    # This run's best epoch lies before its checkpoint, so the final model comes from the stored best rows.
    "past_best": CONVOLUTION | {"validation_file": VERSION_1 / "mislabelled.txt"},
}
PRESET_CHOICES = {
    "loss": "softmax",
    "temperature": 0.14,
    "step_rule": "projected",
    "neg_power": 0.5,
    "batch_size": 16,
    "neg_search_limit": 20,
    "lr": 0.002,
    "epoch": 50,
}


def resume(name, folder, text=TEXT, **keywords):
    """Resume from a copy of a fixture, and return the path of the finished model."""
    checkpoint = shutil.copy(VERSION_1 / f"{name}.checkpoint", folder / "resumed.checkpoint")
    starspy.train(text, model=folder / "resumed", resume=True, dim=8, thread=1, **keywords)
    assert not checkpoint.exists()
    return folder / "resumed"


def train_uninterrupted(folder, **keywords):
    starspy.train(TEXT, model=folder / "whole", dim=8, thread=1, calibrate=False, **keywords)
    return folder / "whole"


def assert_same_model(*paths):
    """Compare within a tolerance, because the fixtures' first epochs may have run on another instruction set."""
    resumed, whole = (load_model(str(path), {}, Reporter()) for path in paths)
    assert "\u3000" in resumed.settings.kept_spaces  # The run goes on with version 1's tokenisation.
    assert replace(resumed.settings, kept_spaces="") == whole.settings
    assert resumed.history == [pytest.approx(record, rel=1e-3) for record in whole.history]
    for name, matrix in whole.named_parameters().items():
        assert np.allclose(resumed.named_parameters()[name], matrix, rtol=0, atol=1e-3 * np.abs(matrix).max()), name


@pytest.mark.parametrize("name", RUNS)
def test_a_version_1_checkpoint_resumes_to_the_uninterrupted_model(tmp_path, kernel, name):
    assert_same_model(resume(name, tmp_path, **RUNS[name]), train_uninterrupted(tmp_path, **RUNS[name]))


def test_a_version_1_preset_run_keeps_its_own_choices(tmp_path, kernel):
    assert_same_model(resume("preset", tmp_path, preset="strong"), train_uninterrupted(tmp_path, **PRESET_CHOICES))


def test_a_version_1_checkpoint_refuses_other_text(tmp_path):
    with pytest.raises(TrainingError, match="from other data"):
        resume("plain", tmp_path, TEXT.read_text("utf-8").splitlines()[::-1], **RUNS["plain"])


def test_a_version_1_checkpoint_answers_as_a_model():
    model = starspy.load(VERSION_1 / "plain.checkpoint")
    assert len(model.history) == 3
    assert model.predict("goal match", k=1)[0][0] == "__label__sport"


def test_a_version_1_index_gives_the_exact_answers():
    model = starspy.load(VERSION_1 / "plain.model")
    # With so few results and so little effort, the stored graph is searched instead of every row.
    keywords = {"index": VERSION_1 / "plain.index", "effort": 16}
    for word in list(model.vocabulary)[:5]:
        assert model.nearest(word, k=2, **keywords) == model.nearest(word, k=2)
        assert model.predict(word, k=2, **keywords) == model.predict(word, k=2)


def test_an_index_is_refused_as_a_model(model, tmp_path):
    starspy.load(model).index(tmp_path / "index")
    for index in (tmp_path / "index", VERSION_1 / "plain.index"):
        assert "is no model of embeddings, but an index, which nearest and predict take as -index" in refusal(
            "predict", index
        )


@pytest.mark.parametrize("name", ["plain.model", "plain.checkpoint"])
def test_another_kind_is_refused_as_an_index(name):
    with pytest.raises(ModelError, match="is no index; make one with starspy index"):
        starspy.load(VERSION_1 / "plain.model").predict("goal", index=VERSION_1 / name)


@pytest.mark.parametrize("name", ["plain.model", "plain.index"])
def test_another_kind_is_refused_as_a_checkpoint(tmp_path, name):
    checkpoint = shutil.copy(VERSION_1 / name, tmp_path / "m.checkpoint")
    with pytest.raises(ModelError, match="no checkpoint; remove it to start again"):
        starspy.train(TEXT, model=tmp_path / "m", resume=True)
    assert checkpoint.read_bytes() == (VERSION_1 / name).read_bytes()


def test_the_modes_have_starspaces_numbers():
    """Model files store these numbers, so they can never change."""
    assert {mode.name: mode for mode in starspy.Mode} == {
        "INPUT_TO_LABEL": 0,
        "OTHERS_TO_LABEL": 1,
        "LABEL_TO_OTHERS": 2,
        "LABEL_TO_LABEL": 3,
        "FIRST_TO_SECOND": 4,
        "CONTEXT_TO_WORD": 5,
    }
