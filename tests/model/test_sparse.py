"""The sparse term."""

import json
import math
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import starspy
from starspy._native import classifier, matrices
from starspy.errors import ModelError, SettingError, StarspyWarning
from starspy.model.sparse import FeatureTable
from starspy.text.corpus import Bags
from starspy.training.sparse import _informativeness, _pruned
from tests.helpers import ROOT, Topics, peak_megabytes, run, write

SMALL = {"dim": 8, "thread": 1, "sparse": True}


def ordered(count, seed=0):
    """Lines in which only the order of two words tells the label, which a bag cannot see."""
    draw = random.Random(seed)

    def line():
        first, second = draw.sample(range(6), 2)
        return f"n{draw.randrange(50)} k{first} k{second} n{draw.randrange(50)} __label__{first}"

    return [line() for _ in range(count)]


def partners(count, seed=0):
    """Baskets in which each item comes with its one partner, among too many for eight numbers to tell apart."""
    draw = random.Random(seed)
    chosen = (draw.sample(range(400), 2) for _ in range(count))
    return [f"__label__a{other} __label__b{other} __label__a{last} __label__b{last}" for other, last in chosen]


def dense_part(model):
    return starspy.Model(replace(model._model, sparse=None))


@pytest.fixture(scope="module")
def models():
    return {
        "labels": starspy.train(ordered(3000), **SMALL),
        "items": starspy.train(partners(3000), train_mode=1, **SMALL),
        "documents": starspy.train(Topics().passages(3000), train_mode=2, file_format="labelDoc", **SMALL),
    }


DOCUMENTS = [f"{line} name{number}" for number, line in enumerate(Topics(1).passages(900))]
QUERIES = {
    "labels": (["n1 k2 k4 unseen", "k5 k0"], {}),
    "items": (["__label__a7 __label__b9", "__label__a1"], {"exclude_lhs": True}),
    "documents": (["w1_1 w1_2 name17", "name250"], {"basedoc": DOCUMENTS}),
}


def test_labels_gain_from_pairs_of_words(models):
    model, held = models["labels"], ordered(500, 1)
    assert model.test(held)["hit@1"] > 0.98 > 0.7 > dense_part(model).test(held)["hit@1"]


def test_a_misspelt_word_is_known_by_its_letters():
    words = ["passport", "mortgage", "overdraft"]
    model = starspy.train([f"my {word} __label__{word}" for word in words] * 40, **SMALL)
    assert [it[0][0] for it in model.predict(["pasport", "morgage", "overdrafts"])] == [
        f"__label__{it}" for it in words
    ]
    assert model.predict("zzzz") == []


def test_a_word_at_the_opening_counts_apart():
    """Both classes have the same words, and the same pairs around the one that decides."""
    lines = ["so " * 2 + "why " + "so " * 8 + "__label__early", "so " * 8 + "why " + "so " * 2 + "__label__late"]
    for seed in range(5):  # The vectors alone give both labels nearly the same score, which must not shrink the term.
        model = starspy.train(lines * 100, seed=seed, **SMALL)
        assert model.test(lines)["hit@1"] == 1
        (_, best), (_, other) = model.predict(lines[1])
        assert best - other > 1e-4


def test_items_gain_from_those_that_they_occur_with(models):
    model, keywords = models["items"], {"hold_out": "last", "exclude_lhs": True}
    assert model.test(partners(300, 1), **keywords)["hit@1"] > 0.98
    assert dense_part(model).test(partners(300, 1), **keywords)["hit@1"] < 0.7
    in_stock = ["__label__b3", "__label__b7", "__label__a9"]
    assert dict(model.predict("__label__a7", basedoc=in_stock)) == pytest.approx(
        {name: score for name, score in model.predict("__label__a7", k=800) if name in in_stock}, abs=1e-5
    )


def test_a_search_finds_a_name_that_training_never_saw(models):
    model = models["documents"]
    assert model.predict("name250", basedoc=DOCUMENTS)[0][0] == DOCUMENTS[250]
    assert model.predict("stranger", basedoc=DOCUMENTS) == []
    twins = ["w1_1 ann", "w1_1 bob"]
    assert model.test(["ann\tw1_1 ann", "bob\tw1_1 ann"], train_mode=0, basedoc=twins)["hit@1"] == 0.5


def test_the_term_of_documents_is_bm25():
    lines = Topics().passages(60)
    model = starspy.train(lines, train_mode=2, file_format="labelDoc", **SMALL)
    query, document = "w1_1 w1_2 rare w2_2", "w1_1 rare w1_1 w5_5 w1_2"
    idf = {word: sum(word in line.split() for line in lines) for word in query.split()}
    idf = {word: math.log1p((60 - count + 0.5) / (count + 0.5)) for word, count in idf.items()}
    counts, known = Counter(document.split()), [value for word, value in idf.items() if word != "rare"]
    expected = sum(idf[word] * counts[word] / (counts[word] + 1.2 * (0.25 + 0.75 * 5 / 12)) for word in idf)
    found = (model.score([(query, document)]) - dense_part(model).score([(query, document)]))[0]
    assert found == pytest.approx(model._model.sparse.weight * expected / math.hypot(*known), rel=1e-4)


@pytest.mark.parametrize("kind", QUERIES)
def test_all_queries_share_the_one_score(models, kernel, kind):
    model, (queries, keywords) = models[kind], QUERIES[kind]
    for query, matches in zip(queries, model.predict(queries, k=200, explain=True, **keywords), strict=True):
        pairs = {(query, name): score for name, score, _ in matches if score}
        assert model.score(pairs).tolist() == list(pairs.values())
        for _, score, tokens in matches[:3]:
            assert sum(weight for _, weight in tokens) == pytest.approx(score, abs=2e-3)


@pytest.mark.parametrize("kind", QUERIES)
def test_a_saved_quantized_or_indexed_model_answers_alike(models, tmp_path, kind):
    model, (queries, keywords) = models[kind], QUERIES[kind]
    model.save(tmp_path / "m")
    model.quantize(tmp_path / "q")
    loaded, expected = starspy.load(tmp_path / "m"), model.predict(queries, k=1, **keywords)
    assert loaded.predict(queries, k=1, **keywords) == expected
    assert not loaded._model.sparse.frequencies.flags.writeable  # It is mapped.
    for [(name, score)], [found] in zip(
        expected, starspy.load(tmp_path / "q").predict(queries, k=1, **keywords), strict=True
    ):
        assert found == (name, pytest.approx(score, rel=0.03))
    loaded.index(tmp_path / "index", keywords.get("basedoc"))
    assert loaded.predict(queries, k=1, index=tmp_path / "index", effort=2, **keywords) == expected


def test_a_size_limit_covers_the_term(models, tmp_path):
    models["labels"].quantize(tmp_path / "q", max_size=0.02)
    assert (tmp_path / "q").stat().st_size <= 20_000
    assert starspy.load(tmp_path / "q").test(ordered(500, 1))["hit@1"] > 0.95


def test_an_update_keeps_the_old_weights_and_learns_new_ones(models, tmp_path):
    for kind in ("labels", "items"):
        models[kind].save(tmp_path / kind)
    new = ["k8 k9 __label__new", "k9 k8 __label__0"] * 100
    updated = starspy.train(new, init_model=tmp_path / "labels", thread=1)
    assert min(updated.test(lines)["hit@1"] for lines in (new, ordered(500, 1))) > 0.97
    updated = starspy.train(["__label__x __label__y"] * 50 + partners(20, 2), init_model=tmp_path / "items", thread=1)
    answers = updated.predict(["__label__x", "__label__a7"], k=1, exclude_lhs=True)
    assert [matches[0][0] for matches in answers] == ["__label__y", "__label__b7"]


def test_an_update_leaves_the_features_that_its_lines_lack(models, tmp_path):
    """Rehearsed lines must not be counted and learnt again, or each small update would wear the term down."""
    models["labels"].save(tmp_path / "m")
    old = models["labels"]._model.sparse
    new = starspy.train(["zebra __label__0"], init_model=tmp_path / "m", thread=1)._model.sparse
    places = new.table.places(old.table.keys[1:])  # The first is the bias, which every line has.
    assert (new.lines, new.frequencies[places].tolist()) == (old.lines + 1, old.frequencies[1:].tolist())
    assert np.array_equal(new.lists.take(places).weights, old.lists.part(slice(1, len(old.lists))).weights)


def test_a_few_documents_keep_the_term():
    model = starspy.train(["q one\tright doc", "q two\tother doc"], file_format="labelDoc", preset="strong", thread=1)
    assert model.predict("zed", basedoc=["right doc", "doc zed"])[0][0] == "doc zed"


def test_a_new_name_outweighs_the_common_words_of_its_question(tmp_path):
    articles = ROOT / "data/articles.csv"
    model = starspy.train(articles, text_column="title,body", id_column="id", thread=1)
    more = write(tmp_path / "more.csv", articles.read_text("utf-8") + "Z1,Contact,Ask Kowalczyk in accounts.\n")
    assert model.predict("how do I reach Kowalczyk", basedoc=more)[0][0] == "Z1"


def test_the_test_command_says_that_it_cannot_leave_the_term_out(models, tmp_path):
    models["labels"].save(tmp_path / "m")
    flags = ["-model", tmp_path / "m", "-testFile", write(tmp_path / "t", ordered(5)), "-sparse", "false"]
    assert "was trained with -sparse true" in run("test", *flags).stderr


def test_an_update_refuses_a_damaged_term(models, tmp_path):
    model = models["items"]._model
    table = FeatureTable(replace(model.sparse.table.buckets, numbers=~model.sparse.table.keys))
    starspy.Model(replace(model, sparse=replace(model.sparse, table=table))).save(tmp_path / "m")
    with pytest.raises(ModelError, match="is damaged"):
        starspy.train(partners(20), init_model=tmp_path / "m")


def test_a_feature_of_one_label_takes_larger_steps_than_one_of_all():
    steps = _informativeness(
        Bags(np.array([0, 1, 0], np.int32), np.array([50, 50, 50], np.float32), np.array([0, 2, 3])),
        Bags.singles(np.array([0, 1], np.int32)),
        Bags(np.array([0, 1], np.int32), np.ones(2, np.float32), np.array([0, 2])),
    )
    assert steps.tolist() == pytest.approx([0.6, 1.4])


@pytest.mark.parametrize(("dropout", "weight"), [(0, 0.25), (0.5, 0.5)])
def test_under_dropout_each_feature_learns_to_decide_alone(dropout, weight):
    """Four features of value 1 share a score of 1. Dropout doubles the values, and sometimes leaves only one."""
    line, ones = Bags(np.arange(4, dtype=np.int32), np.ones(4, np.float32), np.array([0, 4])), np.ones(4, np.float32)
    lists, answer = Bags(np.zeros(4, np.int32), 0 * ones, np.arange(5)), Bags.singles(np.zeros(1, np.int32))
    classifier.learn(line, answer, lists, ones, np.zeros(5000, np.int64), 1, 0.05, 0.05, dropout, 0)
    assert lists.weights == pytest.approx(weight, abs=0.01)


def test_a_long_list_loses_larger_weights_than_a_short_one():
    weights = np.array([0.01, -0.03, 0.5, *[0.03] * 47, -0.5], np.float32)
    kept = _pruned(Bags(np.arange(len(weights), dtype=np.int32), weights, np.array([0, 3, len(weights)])))
    assert (kept.ids.tolist(), kept.starts.tolist()) == ([1, 2, 50], [0, 2, 3])


def test_a_resumed_or_tuned_run_has_the_term(models, tmp_path, autotune):
    lines, keywords = ordered(3000), SMALL | {"model": tmp_path / "m"}
    starspy.train(lines, max_train_time=1e-9, **keywords)
    assert starspy.train(lines, resume=True, **keywords).predict(lines[:9]) == models["labels"].predict(lines[:9])
    assert starspy.train(lines, autotune=autotune, thread=1).test(ordered(500, 1))["hit@1"] > 0.98


def test_the_preset_keeps_the_term_only_where_it_helps(tmp_path):
    def features(lines, *flags):
        run("train", "-trainFile", write(tmp_path / "t", lines), "-model", tmp_path / "m", "-preset", "strong", *flags)
        return json.loads(run("info", tmp_path / "m", "-json", "true").stdout)["sparse_features"]

    assert features(ordered(3000), "-sparse", "false") == 0 < features(ordered(3000))
    assert "lack the model's sparse term" in run("embed", tmp_path / "m", input="k1").stderr
    with pytest.warns(StarspyWarning, match="lacks the sparse term"):
        starspy.load(tmp_path / "m").export(tmp_path / "m.vec")
    unseen = write(
        tmp_path / "v", [f"k{label} k{(label + 1) % 6} __label__{(label + 1) % 6}" for label in range(6)] * 50
    )
    assert features(ordered(3000), "-validationFile", unseen) == 0


def test_word_vectors_have_no_term():
    with pytest.raises(SettingError, match="-sparse is for"):
        starspy.train(["a b"], train_mode=5, sparse=True)


@pytest.mark.unsanitized
def test_the_size_follows_the_text_and_not_labels_times_features(tmp_path):
    lines = (f"the w{n % 50_021} v{n % 40_009} __label__{n % 100_000}" for n in range(200_000))
    flags = ["-trainFile", write(tmp_path / "t", lines), "-model", tmp_path / "m", "-dim", 4, "-sparse", "true"]
    assert peak_megabytes("train", *flags, "-epoch", 1) < 600
    model = starspy.load(tmp_path / "m")  # After so little training, its vectors are still noise.
    whole, dense = (dict(it.predict("the w7 v7", k=100_000)) for it in (model, dense_part(model)))
    assert max(whole, key=lambda label: whole[label] - dense[label]) == "__label__7"


@pytest.mark.parametrize("most", [1, 3, 40, 500])
def test_a_product_keeps_the_largest_entries_of_each_row(most):
    random = np.random.default_rng(most)
    a, b = (random.normal(size=shape) * (random.random(shape) < 0.2) for shape in [(30, 20), (20, 200)])

    def bags(matrix):
        rows, columns = np.nonzero(matrix)
        return Bags(
            columns.astype(np.int32),
            matrix[rows, columns].astype(np.float32),
            np.searchsorted(rows, np.arange(len(matrix) + 1)),
        )

    product = a @ b
    product[np.abs(product) < np.sort(np.abs(product))[:, -min(most, 200), None]] = 0
    ids, weights, starts = matrices.multiply(bags(a), Bags(*matrices.transpose(bags(b.T), 20)), 200, most)
    assert (ids.tolist(), starts.tolist()) == (bags(product).ids.tolist(), bags(product).starts.tolist())
    assert weights == pytest.approx(bags(product).weights, abs=1e-5)
