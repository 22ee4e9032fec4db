"""StarSpace's programs, against what the originals printed."""

import re

import numpy as np
import pytest

import starspy
from starspy.formats.loading import load_model
from starspy.system.reporting import Reporter
from tests import reference
from tests.helpers import FIXTURES, refusal, run, vectors_file

NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]\d+)?")


@pytest.fixture(scope="module")
def shims(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shims") / "a bin"
    run("shims", folder)
    return lambda name, *arguments, **options: run(*arguments, program=[folder / name], cwd=FIXTURES, **options).stdout


def assert_as_recorded(output, name):
    recorded = (FIXTURES / name).read_text("utf-8")
    assert NUMBER.sub("0", output) == NUMBER.sub("0", recorded)
    assert np.allclose(*(np.float64(NUMBER.findall(text)) for text in (output, recorded)), rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", ["cosine", "ngrams", "unshared", "docs"])
def test_queries(shims, name):
    model, queries = f"{name}.model", (FIXTURES / "queries.txt").read_bytes()
    assert_as_recorded(shims("embed_doc", model, "queries.txt"), f"{name}.embed_doc.out")
    assert_as_recorded(shims("query_nn", model, 3, input=queries), f"{name}.query_nn.out")
    basedoc = ["basedoc.txt"] if name == "docs" else []
    assert_as_recorded(shims("query_predict", model, 3, *basedoc, input=queries), f"{name}.query_predict.out")


@pytest.mark.parametrize(("name", "data"), [("cosine", "tags"), ("ngrams", "tags"), ("unshared", "weights")])
def test_test(shims, tmp_path, name, data):
    flags = ["-model", f"{name}.model", "-testFile", f"{data}.test.txt", "-thread", 1]
    assert_as_recorded(
        shims("starspace", "test", *flags, "-K", 2, "-predictionFile", tmp_path / "p"), f"{name}.test.out"
    )
    if name == "cosine":
        assert_as_recorded((tmp_path / "p").read_text("utf-8"), "cosine.predictions.out")


def test_train_then_embed_as_geniml_does(shims, tmp_path):
    log = shims("starspace", "train", "-trainFile", "tags.train.txt", "-model", tmp_path / "m", "-dim", 5, "-epoch", 2)
    assert log.count("Train error") == 2
    lines = shims("embed_doc", tmp_path / "m", "queries.txt").splitlines()[5::2]
    expected = starspy.load(tmp_path / "m").embed((FIXTURES / "queries.txt").read_text("utf-8").splitlines())
    assert np.allclose(np.loadtxt(lines), expected, atol=1e-5)


def test_a_blank_line_does_not_end_a_query(shims):
    assert shims("embed_doc", "cosine.model", input="\nsoup\n").splitlines()[5:8] == ["", "0 " * 8, "soup"]


def test_print_ngrams_prints_the_row_that_training_used(shims):
    model = load_model(str(FIXTURES / "ngrams.model"), {}, Reporter())
    [bucket] = reference.buckets_of(["soup", "борщ"], 2, 499)
    rows = [model.vocabulary.names.as_strings().index("soup"), model.vocabulary.entries + 1 + bucket]
    lines = [
        line.split("\t") for line in shims("print_ngrams", "ngrams.model", input="soup\nsoup борщ\n").splitlines()[4:]
    ]
    assert [line[0] for line in lines] == ["soup", "soup борщ"]
    assert np.allclose(np.float32([line[1:] for line in lines]), model.left[rows, :8])


def test_a_real_program_is_not_replaced(tmp_path):
    (tmp_path / "query_nn").write_bytes(b"\x7fELF")
    assert "no shim" in refusal("shims", tmp_path)


def test_embed_doc_reads_weights_as_starspaces_does(tmp_path):
    vectors = vectors_file(tmp_path / "m.tsv", {"a": [1, 0], "b": [0, 1]})
    run("shims", tmp_path)
    assert run(vectors, program=[tmp_path / "embed_doc"], input="a:3 b:4").stdout.endswith("0.6 0.8 \n")
