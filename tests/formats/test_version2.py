"""Each kind of model that was saved in format version 2 still gives the answers that it gave then."""

import json
import re

import pytest

from tests.helpers import FIXTURES, ROOT, run

VERSION_2 = FIXTURES.with_name("version2")
NUMBER = r"-?\d+\.\d+(?:e-?\d+)?"
NETWORK = pytest.mark.unsanitized


@pytest.mark.parametrize(
    "name",
    [
        *("sparse", "quantized", "documents", "graph", "lm", "grammar", "coref"),
        *(pytest.param(name, marks=NETWORK) for name in ("transformer", "seq2seq")),
    ],
)
def test_a_saved_model_answers_as_it_did(name):
    query = json.loads((VERSION_2 / "answers.json").read_text("utf-8"))[name]
    words = [word.replace("FOLDER", str(VERSION_2)) for word in query["command"].split()]
    found, expected = run(*words, input=query["input"], cwd=ROOT).stdout, query["output"]
    assert re.split(NUMBER, found) == re.split(NUMBER, expected)
    numbers = [list(map(float, re.findall(NUMBER, text))) for text in (found, expected)]
    assert numbers[0] == pytest.approx(numbers[1], rel=1e-3, abs=1e-4)
