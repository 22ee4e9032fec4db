"""Text that outgrows memory, the cache, and the approximate index."""

import os

import numpy as np
import pytest

import starspy
from tests.helpers import Topics, refusal, run, vectors_file, write


@pytest.mark.parametrize("keywords", [{}, {"ngrams": 2, "use_weight": True}])
def test_text_that_overflows_to_disk_gives_the_same_model(tmp_path, monkeypatch, keywords):
    text = write(tmp_path / "t", [*Topics().tagged(900), "__weight__:2 a:3 __label__1", *Topics().tagged(99)])
    expected = starspy.train(text, thread=1, **keywords)
    monkeypatch.setattr("starspy.text.spill.MEMORY_BYTES", 2000)
    monkeypatch.setattr("starspy.text.sources.BLOCK_SIZE", 999)
    assert np.array_equal(starspy.train(text, thread=1, model=tmp_path / "m", **keywords).left, expected.left)
    assert sorted(os.listdir(tmp_path)) == ["m", "m.tsv", "t"]


@pytest.fixture
def windows(monkeypatch):
    for name, value in [("LARGE_BYTES", 0), ("SEGMENT_BYTES", 700), ("WINDOW_SEGMENTS", 40)]:
        monkeypatch.setattr(f"starspy.training.shuffle.{name}", value)


def test_windows_visit_every_line_and_mix_a_sorted_file(windows):
    lines = sorted((f"own{n} {line}" for n, line in enumerate(Topics().tagged(3001))), key=lambda line: line[-1])
    model = starspy.train(lines, epoch=1, margin=2, dim=8)
    assert model.history[0]["examples"] == 3001
    assert (model.left != starspy.train(lines, epoch=0, dim=8).left).any(axis=1).all()
    assert starspy.train(lines).test(Topics(1).tagged(300))["hit@1"] > 0.97


def test_windows_with_documents_and_long_lines(windows):
    lines = [*Topics().passages(500), "\t".join([Topics().words(1, 3000)] * 2)]
    model = starspy.train(lines, file_format="labelDoc", train_mode=3, train_word=True, epoch=3, margin=0.5)
    assert model.history[0]["examples"] == 501 + 500 * 4 + 3000
    assert model.nearest("w2_1", k=2)[1][0].startswith("w2_")


def test_a_cache_is_reused_only_while_it_is_right(tmp_path):
    text = write(tmp_path / "t", [*Topics().tagged(99), "no label"])

    def train(*flags):
        notes = run("train", "-trainFile", text, "-model", tmp_path / "m", "-thread", 1, "-ngrams", 2, *flags).stderr
        assert "skipped 1 of" in notes
        return "reusing" in notes, (tmp_path / "m").read_bytes()

    cached, (_, plain) = ["-cacheDir", tmp_path / "cache"], train()
    assert [train(*cached), train(*cached)] == [(False, plain), (True, plain)]
    assert train(*cached, "-dim", 7)[0]
    [cache] = (tmp_path / "cache").iterdir()
    write(cache, cache.read_bytes()[:-1] + b"?")
    assert train(*cached) == (False, plain)
    times = text.stat()
    write(text, text.read_text().replace("w1_1", "w9_9"))
    os.utime(text, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert not train(*cached)[0]
    assert list((tmp_path / "cache").iterdir()) == [cache]
    assert not train(*cached, "-minCount", 2)[0]


@pytest.mark.unsanitized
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


@pytest.mark.unsanitized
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


@pytest.mark.unsanitized
def test_an_index_knows_which_rows_were_labels(tmp_path):
    vectors = vectors_file(tmp_path / "m.tsv", {"a": [1, 0], "#b": [0, 1]})
    run("index", vectors)
    assert "another model" in refusal("predict", vectors, "-label", "#", "-index", f"{vectors}.index")
