"""The docstrings are enough to use the library, and their examples run."""

import doctest
import inspect
import pydoc

import pytest

import starspy
from starspy.api.keywords import TrainKeywords
from starspy.config.schema import FLAGS

METHODS = [method for name, method in inspect.getmembers(starspy.Model, inspect.isfunction) if name[0] != "_"]
CALLS = [starspy.train, starspy.load, *METHODS]


def run_example(subject, names):
    """Run the example in a docstring, and return the names that it has defined."""
    example = doctest.DocTestParser().get_doctest(subject.__doc__, names, subject.__name__, None, None)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example, clear_globs=False)
    assert attempted
    assert not failed
    return example.globs


@pytest.mark.unsanitized
@pytest.mark.parametrize("subject", [starspy, *CALLS], ids=lambda subject: subject.__name__)
def test_the_example_runs(subject, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_example(subject, run_example(starspy.Model, {}) if subject in METHODS else {})


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.__name__)
def test_a_call_explains_its_parameters_and_errors(call):
    names = inspect.signature(call).parameters.keys() - {"self"}
    assert [name for name in [*names, "Raises"] if f"{name}:" not in call.__doc__] == []


def test_help_lists_each_keyword_of_train():
    text = pydoc.render_doc(starspy.train, renderer=pydoc.plaintext)
    assert [name for name in TrainKeywords.__annotations__ if f" {name}=" not in text] == []
    assert all(words in text for words in ["dim=100", FLAGS["dim"].help, "train_mode=0", "one of 'cosine', 'dot'"])
    assert "-initModel" not in text


def test_a_query_does_not_show_the_default_of_training():
    assert "temperature (by default, the model's)" in starspy.Model.predict.__doc__
