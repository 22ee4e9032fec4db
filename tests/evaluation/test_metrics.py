"""Filtered ranking, the figures for each label, and tests that can rank nothing."""

import pytest

from tests.helpers import figures, run, vectors_file, write


@pytest.fixture
def line(tmp_path):
    rows = {"q": [1, 0], "r": [-1, 0], "__label__a": [3, 0], "__label__b": [2, 0], "__label__c": [1, 0]}
    return ["-model", vectors_file(tmp_path / "m.tsv", rows), "-similarity", "dot"]


def test_filters_leave_out_the_other_answers_to_the_same_query(line, tmp_path):
    flags = [*line, "-testFile", write(tmp_path / "t", ["q __label__c"])]
    first = ["-filterFile", write(tmp_path / "a", ["q __label__a", "r __label__b", "q __label__c"])]
    second = ["-filterFile", write(tmp_path / "b", ["q __label__b"])]
    assert [figures(*flags, *more)["mean_rank"] for more in ([], first, first + second)] == [3, 2, 1]


def test_a_filter_with_few_known_answers_is_named(line, tmp_path):
    useful, other = (
        write(tmp_path / "useful", ["q __label__a"]),
        write(tmp_path / "other", ["q __label__z", "r __label__y", "r __label__a"]),
    )
    log = run("test", *line, "-testFile", useful, "-filterFile", useful, "-filterFile", other).stderr
    assert f"many lines of {other} have no known answer" in log
    assert f"many lines of {useful}" not in log


def test_figures_for_each_label(line, tmp_path):
    lines = ["q __label__a", "q __label__b", "r __label__c __label__a", "unheard __label__c"]
    flags = [*line, "-testFile", write(tmp_path / "t", lines), "-perLabel", "true"]
    assert figures(*flags)["per_label"] == {
        "__label__a": {"precision": 0.5, "recall": 0.5, "f1": 0.5, "support": 2},
        "__label__b": {"precision": 0, "recall": 0, "f1": 0, "support": 1},
        "__label__c": {"precision": 1, "recall": 0.5, "f1": 2 / 3, "support": 2},
    }
    table = run("test", *flags, "-K", 2).stdout.splitlines()
    assert "__label__b\t0.333333\t1\t0.5\t1" in table
    assert table[-2] == "Evaluation Metrics : "


def test_queries_that_differ_in_unknown_words_are_not_filtered_alike(line, tmp_path):
    known = write(tmp_path / "known", ["q this __label__a", "q that __label__b"])
    test = write(tmp_path / "t", ["this q __label__c"])
    assert figures(*line, "-testFile", test, "-filterFile", known)["mean_rank"] == 2


def test_nothing_ranked_is_no_mean_rank(model, tmp_path):
    flags = ["-model", model, "-testFile", write(tmp_path / "t", ["unheard __label__1"])]
    assert figures(*flags)["mean_rank"] is None
    assert "mean ranks : nan " in run("test", *flags).stdout
