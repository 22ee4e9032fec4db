"""The approximate index, where vectors repeat, and when it is interrupted."""

import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import starspy
from starspy.formats.mapping import open_container
from tests.helpers import COMMAND, Topics, refusal, run, vectors_file, write


def model_of(tmp_path, rows, **keywords):
    return starspy.load(vectors_file(tmp_path / "m.tsv", {f"w{n}": row for n, row in enumerate(rows)}), **keywords)


@pytest.mark.parametrize("similarity", ["cosine", "dot"])
@pytest.mark.parametrize("noise", [0, 0.002, 0.03])
@pytest.mark.parametrize("documents", [False, True])
def test_repeats_hide_no_match(tmp_path, similarity, noise, documents):
    random = np.random.default_rng(0)
    distinct = random.normal(size=(300, 16))
    repeats = np.repeat(distinct[:8], 400, axis=0) + noise * random.normal(size=(3200, 16))
    rows = random.permutation(np.concatenate([distinct, repeats, np.zeros((300, 16))]))
    model, index = model_of(tmp_path, rows, similarity=similarity), tmp_path / "index"
    names = [f"w{n}" for n in range(len(rows))]
    basedoc = {"basedoc": [*names, *names[:1] * 300, *["unknown"] * 50]} if documents else {}
    model.index(index, **basedoc)
    search = model.predict if documents else model.nearest
    for keywords in ({"k": 10}, {"k": 10, "exclude_lhs": True}, {"k": 600, "exclude_lhs": True}, {"k": 10_000}):
        queries = names[:: 40 if keywords["k"] == 10 else 400]
        assert search(queries, index=index, **basedoc, **keywords) == search(queries, **basedoc, **keywords)


def test_zeros_are_found_when_all_else_scores_less(tmp_path):
    rows = [*np.random.default_rng(0).uniform(0, 1, (1500, 100)), *np.zeros((3, 100)), -np.ones(100)]
    model = model_of(tmp_path, rows, similarity="dot")
    model.index(tmp_path / "index")
    found = model.nearest("w1503", k=3, exclude_lhs=True, index=tmp_path / "index")
    assert found == [("w1500", 0), ("w1501", 0), ("w1502", 0)]


def test_a_large_group_is_expanded_in_bounded_memory(tmp_path):
    model = model_of(tmp_path, 1 + np.random.default_rng(0).normal(0, 0.001, (200, 64)))
    lines, index = [f"w{a} w{b}" for a in range(200) for b in range(200)], tmp_path / "index"
    model.index(index, basedoc=lines)
    documents = model.documents(lines)
    tracemalloc.start()
    found = model.predict(lines[:100], basedoc=documents, index=index, thread=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == model.predict(lines[:100], basedoc=documents)
    assert peak < 20e6


def test_distinct_vectors_make_an_index_without_groups(tmp_path):
    model_of(tmp_path, np.eye(20)).index(tmp_path / "index")
    contents = open_container(str(tmp_path / "index"), "index")
    assert list(contents.arrays) == ["words"]
    assert len(contents.metadata["index_of"]) == 3


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "m.tsv"
    rows = np.random.default_rng(0).integers(-9, 10, (6000, 40))
    run("index", vectors_file(path, {f"w{n}": row for n, row in enumerate(rows)}))
    return path


# The signal comes from within, once USearch has been at work for a moment.
SIGNALLED = """
import os, sys, threading, usearch.index
def signalling(method):
    def call(*arguments, **keywords):
        if first.acquire(blocking=False):
            threading.Timer(0.005, os.kill, [os.getpid(), number]).start()
        return method(*arguments, **keywords)
    return call
number, first, Index = int(sys.argv.pop(1)), threading.Lock(), usearch.index.Index
Index.add, Index.search = signalling(Index.add), signalling(Index.search)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("building", [True, False])
def test_a_signal_stops_the_command_quietly(large, tmp_path, number, building):
    program = [COMMAND[0], "-c", SIGNALLED + "from starspy.__main__ import main; main()", str(number.value)]
    flags = ["index", "-output", tmp_path / "index"] if building else ["nearest", "-index", f"{large}.index"]
    run(flags[0], large, *flags[1:], "-thread", 1, input="w1\n" * 20_000, program=program, status=-number)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "call",
    ["index(path + '.other')", *(f"nearest(['w1'] * 20_000, index=path + '.index', thread={n})" for n in (1, 2))],
)
def test_ctrl_c_is_a_keyboard_interrupt_in_python(large, call):
    script = f"import starspy\npath = sys.argv[1]\ntry: starspy.load(path).{call}\n"
    script += "except KeyboardInterrupt: print('stopped')"
    command = [sys.executable, "-c", SIGNALLED + script, str(signal.SIGINT.value), large]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "stopped\n", "")


@pytest.mark.parametrize("similarity", ["cosine", "dot"])
def test_the_index_finds_what_exact_search_does(tmp_path, similarity):
    names = [f"w{n}" for n in range(900)] + [f"__label__{n}" for n in range(1100)]
    rows = np.random.default_rng(0).normal(size=(2000, 10))
    model = starspy.load(vectors_file(tmp_path / "m.tsv", dict(zip(names, rows, strict=True))), similarity=similarity)
    model.index(tmp_path / "index")
    queries = [*names[::50], ""]
    for search, keywords in [
        (model.predict, {}),
        (model.nearest, {"exclude_lhs": True}),
        (model.nearest, {"among": "words"}),
    ]:
        exact, rough = search(queries, k=10, **keywords), search(queries, k=10, index=tmp_path / "index", **keywords)
        assert np.mean([one == other for one, other in zip(exact, rough, strict=True)]) > 0.95
        assert search("w1", index=tmp_path / "index", **keywords) == search("w1", **keywords)


def test_an_index_serves_only_what_it_was_built_for(model, tagged, tmp_path):
    documents, index = write(tmp_path / "docs", Topics(1).tagged(50)), tmp_path / "index"
    run("index", model, "-basedoc", documents, "-output", index)
    exact = ["predict", model, "-basedoc", documents]
    assert run(*exact, "-index", index, input="w1_1").stdout == run(*exact, input="w1_1").stdout
    assert "other documents" in refusal("predict", model, "-basedoc", tagged, "-index", index)
    assert "other documents" in refusal("nearest", model, "-index", index)
    assert "another model" in refusal("predict", f"{model}.tsv", "-basedoc", documents, "-index", index)
    assert "no index" in refusal("predict", model, "-index", model)
    assert "-prob" in refusal(*exact, "-index", index, "-prob", "true", status=2)
    write(index, index.read_bytes()[:-1] + b"?")
    assert "damaged" in refusal(*exact, "-index", index)


def test_an_index_knows_which_rows_were_labels(tmp_path):
    vectors = vectors_file(tmp_path / "m.tsv", {"a": [1, 0], "#b": [0, 1]})
    run("index", vectors)
    assert "another model" in refusal("predict", vectors, "-label", "#", "-index", f"{vectors}.index")
