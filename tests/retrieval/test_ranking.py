import numpy as np
import pytest

import starspy
from tests.helpers import Topics, figures, run, vectors_file, write


def random_model(tmp_path, labels, dim, **keywords):
    rows = np.random.default_rng(dim).normal(size=(70 + labels, dim)).astype(np.float32)
    names = [f"w{n}" for n in range(70)] + [f"__label__{n}" for n in range(labels)]
    model = starspy.load(vectors_file(tmp_path / "m.tsv", dict(zip(names, rows, strict=True))), **keywords)
    if model.settings.cosine:
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return model, rows[:70].astype(float) @ rows[70:].T


@pytest.mark.parametrize(("labels", "dim", "k"), [(3, 2, 5), (97, 17, 1), (500, 50, 20), (200, 131, 200)])
@pytest.mark.parametrize("similarity", ["cosine", "dot"])
def test_predictions_agree_with_numpy(tmp_path, kernel, labels, dim, k, similarity):
    model, scores = random_model(tmp_path, labels, dim, similarity=similarity, temperature=0.7)
    chances = np.exp(scores / 0.7) / np.exp(scores / 0.7).sum(axis=1, keepdims=True)
    for values, prob in [(scores, False), (chances, True)]:
        for row, matches in zip(values, model.predict(model.words, k=k, prob=prob), strict=True):
            best = np.sort(row)[::-1][:k]
            assert [score for _, score in matches] == pytest.approx(best, abs=3e-5)
            assert [row[int(name[9:])] for name, _ in matches] == pytest.approx(best, abs=3e-5)


def test_figures_agree_with_numpy(tmp_path, kernel):
    model, scores = random_model(tmp_path, 120, 9)
    rng = np.random.default_rng(0)
    answers = [rng.choice(120, rng.integers(1, 9), replace=False) for _ in scores]
    lines = [f"w{n} " + " ".join(f"__label__{label}" for label in [*row, row[0]]) for n, row in enumerate(answers)]
    hits = np.array([np.isin(np.argsort(-row), wanted) for row, wanted in zip(scores, answers, strict=True)])
    ranks, gains = hits.argmax(axis=1) + 1, 1 / np.log2(np.arange(6) + 2)
    expected = {f"hit@{cutoff}": np.mean(ranks <= cutoff) for cutoff in (1, 10, 20, 50)} | {
        "mean_rank": ranks.mean(),
        "mrr": np.mean(1 / ranks),
        "precision@6": hits[:, :6].mean(),
        "recall@6": np.mean(hits[:, :6].sum(axis=1) / hits.sum(axis=1)),
        "ndcg@6": np.mean([row[:6] @ gains / gains[: row.sum()].sum() for row in hits]),
    }
    assert model.test(lines, k=6) == pytest.approx(expected | {"examples": 70, "unranked": 0, "candidates": 120})


@pytest.fixture
def plane(tmp_path):
    rows = {"east": [1, 0], "north": [0, 1], "west": [-1, 0]}
    rows |= {"__label__a": [1, 0], "__label__b": [1, 0.5], "__label__c": [0, 1], "__label__twin": [0, 1]}
    return vectors_file(tmp_path / "plane.tsv", rows)


def test_a_tie_counts_against_the_model(plane):
    result = starspy.load(plane).test(["north __label__c", "north __label__twin"], k=1)
    assert (result["hit@1"], result["mean_rank"], result["precision@1"]) == (0, 2, 0)


def test_lines_that_cannot_be_ranked_are_misses(plane, tmp_path):
    lines = write(tmp_path / "t", ["east __label__a", "", "unheard __label__a", "east __label__new", "east"])
    result = run("test", "-model", plane, "-testFile", lines)
    assert result.stdout.endswith(
        "hit@1: 0.25 hit@10: 0.25 hit@20: 0.25 hit@50: 0.25 mean ranks : 1 Total examples : 4\n"
    )
    assert "3 of 4 lines" in result.stderr
    assert "line 3" in result.stderr


def test_exclude_lhs_changes_the_ranks(plane, tmp_path):
    lines = write(tmp_path / "t", ["__label__a __label__b"])
    flags = ["-model", plane, "-testFile", lines, "-trainMode", 1, "-holdOut", "last"]
    assert figures(*flags)["mean_rank"] == 2
    assert figures(*flags, "-excludeLHS", "true")["mean_rank"] == 1


def test_an_unknown_last_label_is_a_miss(plane):
    result = starspy.load(plane).test(["__label__a __label__b __label__new"], train_mode=1, hold_out="last")
    assert (result["hit@50"], result["unranked"]) == (0, 1)


def test_the_answer_is_the_document_with_its_rows_or_joins_the_documents(plane):
    model = starspy.load(plane, file_format="labelDoc")
    assert model.test(["east\teast north"], basedoc=["north east", "east north unheard", "west"])["mean_rank"] == 1
    assert model.test(["east\teast north"], basedoc=["east", "west"])["mean_rank"] == 2


@pytest.mark.parametrize("mode", [1, 2, 3])
def test_random_picks_are_the_same_in_every_run(mode, monkeypatch):
    lines = Topics().baskets(300)
    model = starspy.train(lines, train_mode=mode, epoch=1)
    whole = model.test(lines, thread=1)
    monkeypatch.setattr("starspy.retrieval.search.BLOCK_MATCHES", 35)
    assert model.test(lines) == pytest.approx(whole)


def test_documents_come_back_as_written(plane):
    model = starspy.load(plane)
    documents = model.documents(["West?  west", "", "north\teast"])
    assert [name for name, _ in model.predict("east", basedoc=documents)] == ["north\teast", "West?  west"]
    assert [name for name, _ in model.predict("east north", basedoc=documents, exclude_lhs=True)] == ["West?  west"]


def test_labels_on_a_line_do_not_leak_into_a_prediction(plane):
    model = starspy.load(plane)
    assert model.predict("east __label__c") == model.predict("east")


def test_nearest_searches_the_entries_asked_for(plane):
    def names(**keywords):
        return [name for name, _ in starspy.load(plane).nearest("east", k=2, **keywords)]

    assert names() == ["east", "__label__a"]
    assert names(among="words") == ["east", "north"]
    assert names(among="labels") == ["__label__a", "__label__b"]
    assert names(among="words", exclude_lhs=True) == ["north", "west"]


def test_the_threshold_cuts_on_the_printed_value(plane):
    model = starspy.load(plane)
    assert model.predict("east")[1][1] < 0.8944273
    assert len(model.predict("east", threshold=0.894427)) == 2
    assert len(model.predict("east", threshold=0.8944271)) == 1
