"""A type checker knows what the public calls take and return."""

import re

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.unsanitized

PROGRAM = """
from pathlib import Path
import starspy

model = starspy.train(Path("t"), dim=10, lr=1, loss="warp", train_mode=1, model=Path("m"), conv_width=[3, 4])
model = starspy.load("m", label="#", train_mode=starspy.Mode.LABEL_TO_LABEL)
matches: list[starspy.Match] = model.predict("a", 3, basedoc=model.documents(["b"]), prob=True, index=Path("i"))
metrics: starspy.Metrics = model.test(["a #b"], k=3, filter_file=[Path("f"), ["a #c"]], hold_out="last")
per_label: dict[str, starspy.LabelMetrics] = metrics["per_label"]
history: list[starspy.EpochRecord] = model.history
settings: starspy.Settings = model.settings
documents: starspy.Documents = model.documents(Path("d"))
problems: list[type[Exception]] = [starspy.StarspyError, starspy.StarspyWarning]
model.export(Path("v"), "vec")
"""
REVEALED = {
    "model": "Model",
    "model.predict('a')": "list[tuple[str, float]]",
    "model.nearest(['a'], among='words')": "Answers[tuple[str, float]]",
    "model.embed('a', side='rhs').dtype": "dtype[float32]",
    "model.settings.train_mode": "Mode",
    "metrics['hit@1']": "float",
    "metrics[f'recall@{3}']": "float",
    "metrics['mean_rank']": "float | None",
    "metrics['examples']": "int",
    "metrics['per_label']['#b']['support']": "int",
}
MISTAKES = {
    "starspy.trian": "attr-defined",
    "starspy.train('t', dimm=3)": "call-arg",
    "starspy.train('t', lr='fast')": "arg-type",
    "starspy.train('t', loss='hing')": "arg-type",
    "starspy.train('t', per_label=True)": "call-arg",
    "starspy.load('m', thread=2)": "call-arg",
    "starspy.load(3)": "arg-type",
    "model.embed('a', side='left')": "arg-type",
    "model.predict('a', among='words')": "call-overload",
    "model.nearest('a', among='tags')": "call-overload",
    "model.test('t', epoch=3)": "call-arg",
    "model.export('v', 'csv')": "arg-type",
    "model.settings.dimm": "attr-defined",
    "metrics['mean_rank'] + 1": "operator",
}
CORRECT = [*PROGRAM.splitlines(), *(f"reveal_type({expression})" for expression in REVEALED)]


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    """Run mypy once, and return its messages by the line of code that they are about."""
    from mypy import api

    lines, folder = [*CORRECT, *MISTAKES], tmp_path_factory.mktemp("typing")
    (folder / "program.py").write_text("\n".join(lines))
    (folder / "mypy.ini").write_text(f"[mypy]\nmypy_path = {ROOT}\ncache_dir = {ROOT}/.mypy_cache/program")
    flags = ["--strict", "--follow-imports=silent", f"--config-file={folder}/mypy.ini"]
    output, errors, _ = api.run([*flags, str(folder / "program.py")])
    assert not errors
    found = dict.fromkeys(lines, "")
    for number, message in re.findall(r"program\.py:(\d+): (.*)", output):
        found[lines[int(number) - 1]] += message
    return found


def test_a_correct_program_passes(messages):
    assert {line: messages[line] for line in CORRECT if "error:" in messages[line]} == {}


@pytest.mark.parametrize("expression", REVEALED)
def test_a_result_has_its_type(messages, expression):
    without_modules = re.sub(r"\w+\.", "", messages[f"reveal_type({expression})"])
    assert without_modules == f'note: Revealed type is "{REVEALED[expression]}"'


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_flagged(messages, mistake):
    assert f"[{MISTAKES[mistake]}]" in messages[mistake]
