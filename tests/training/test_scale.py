"""Text that outgrows memory, and the cache."""

import os

import numpy as np
import pytest

import starspy
from tests.helpers import Topics, run, write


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
