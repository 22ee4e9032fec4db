"""Triples, and the operators of their relations."""

import random

import numpy as np
import pandas as pd
import pytest

import starspy
from starspy.errors import InputError, SettingError
from tests.helpers import figures, refusal, run, write

GRAPH = {"file_format": "triples", "thread": 1}
OPERATORS = ["translation", "diagonal", "complex"]


def apply(operator, relation, entity):
    if operator != "complex":
        return entity + relation if operator == "translation" else entity * relation
    product = (relation[:3] + 1j * relation[3:]) * (entity[:3] + 1j * entity[3:])
    return np.r_[product.real, product.imag]


@pytest.mark.parametrize("similarity", ["dot", "cosine"])
@pytest.mark.parametrize("operator", OPERATORS)
def test_a_step_follows_the_true_gradient(kernel, operator, similarity):
    """One batch holds the fact's two directions. Its answers are each other's negatives, and one more is drawn."""
    keywords = GRAPH | {"operator": operator, "similarity": similarity, "p": 0, "norm": 99, "dim": 6, "preset": "none"}
    keywords |= {"loss": "softmax", "temperature": 0.5, "penalty": 0.1, "adagrad": False, "calibrate": False}
    keywords |= {"batch_negatives": True, "neg_search_limit": 1, "init_rand_sd": 0.7, "lr": 1e-3, "term_lr": 1e-3}
    before, after = (starspy.train(["a\tr\tb"], epoch=epochs, **keywords).left.astype(float) for epochs in (0, 1))

    def unit(vector):
        return vector / np.linalg.norm(vector) if similarity == "cosine" else vector

    def cubes(row):
        return np.sum((np.hypot(row[:3], row[3:]) if operator == "complex" else np.abs(row)) ** 3)

    def loss(rows, drawn):
        forward, inverse, a, b = rows
        total = 0
        for relation, entity, answer, own in [(forward, a, b, 1), (inverse, b, a, 0)]:
            query = unit(apply(operator, relation, entity))
            logits = np.array([query @ unit(it) for it in [answer, *[entity] * (1 + (drawn != own))]]) / 0.5
            total += np.logaddexp.reduce(logits) - logits[0] + 0.1 * (cubes(relation) + 2 * cubes(entity))
        return total

    def gradient(drawn):
        nudges = 1e-6 * np.eye(before.size).reshape(-1, *before.shape)
        return np.array([loss(before + it, drawn) - loss(before - it, drawn) for it in nudges]).reshape(4, 6) / 2e-6

    assert min(np.abs((before - after) / 1e-3 - gradient(drawn)).max() for drawn in (0, 1)) < 5e-3


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    """A graph with a relation that is symmetric and one that is not. The test facts follow from the others."""
    folder, draw = tmp_path_factory.mktemp("graph"), random.Random(0)
    pairs = [(f"person {2 * n}", f"person {2 * n + 1}") for n in range(150)]
    bosses = [(f"person {n}", f"person {draw.randrange(n + 1, 301)}") for n in range(300)]
    stated = [f"{a}\tmarried to\t{b}" for a, b in pairs] + [f"{a}\tworks for\t{b}" for a, b in bosses]
    implied = [f"{b}\tmarried to\t{a}" for a, b in pairs] + [f"{b}\temploys\t{a}" for a, b in bosses]
    draw.shuffle(implied)
    write(folder / "train.tsv", stated + implied[50:])
    write(folder / "test.tsv", implied[:50])
    run("train", "-trainFile", folder / "train.tsv", "-model", folder / "m", "-fileFormat", "triples", "-thread", 1)
    return folder


def filtered(folder, test, model="m"):
    filters = [word for name in ("train.tsv", "test.tsv") for word in ("-filterFile", folder / name)]
    return figures("-testFile", test, "-model", folder / model, *filters)


def test_triples_default_to_a_model_that_completes_the_graph(family):
    model, metrics = starspy.load(family / "m"), filtered(family, family / "test.tsv")
    assert (model.settings.operator, len(model.labels), len(model.words)) == ("complex", 301, 6)
    assert (metrics["examples"], metrics["candidates"]) == (100, 301)
    assert metrics["mrr"] > 0.9


@pytest.mark.parametrize("operator", OPERATORS[:2])
def test_the_other_operators_learn_their_facts(family, operator):
    model = starspy.train(family / "train.tsv", operator=operator, **GRAPH)
    assert model.test(family / "train.tsv", filter_file=family / "train.tsv")["hit@10"] > 0.95


def test_an_unseen_entity_or_relation_is_a_miss(family, tmp_path):
    lines = ["person 0\tmarried to\tperson 1", "nobody\tmarried to\tperson 1", "", "person 0\tknows\tperson 1"]
    metrics = filtered(family, write(tmp_path / "t.tsv", lines))
    assert (metrics["examples"], metrics["unranked"], metrics["mrr"]) == (6, 4, pytest.approx(1 / 3))


def test_predict_completes_either_end(family):
    questions = "person 4\tmarried to\t?\n?\tmarried to\tperson 7\nnobody\tmarried to\t?\n"
    lines = run("predict", family / "m", "-K", 1, input=questions).stdout.splitlines()
    assert [line.split("\t")[0] for line in lines] == ["person 5", "person 6", ""]
    model = starspy.load(family / "m")
    [(name, score)] = model.predict("person 4\tmarried to\t?", k=1)
    assert float(run("score", family / "m", input=f"person 4\tmarried to\t{name}").stdout) == pytest.approx(score, 1e-5)
    assert np.array_equal(model.embed("person 4"), model.left[model.vocabulary.index("person 4")])
    assert "line 1: a question is head<TAB>" in refusal("predict", family / "m", input="a\tb\tc\n")


def test_a_table_gives_the_same_model(family):
    frame = pd.read_csv(family / "train.tsv", sep="\t", names=["h", "r", "t"])[["t", "h", "r"]]
    model = starspy.train(frame, head_column="h", relation_column="r", tail_column="t", thread=1)
    assert np.array_equal(model.left, starspy.load(family / "m").left)
    asked = pd.DataFrame({"h": ["person 4", None], "r": "married to", "t": ["?", "person 7"]})
    assert [matches[0][0] for matches in model.predict(asked)] == ["person 5", "person 6"]


def test_a_graph_can_be_updated_and_quantized(family):
    starspy.train(["newcomer\tmarried to\tperson 300"] * 5, init_model=family / "m", thread=1).quantize(family / "q")
    assert filtered(family, family / "test.tsv", "q")["mrr"] > 0.85
    assert starspy.load(family / "q").predict("newcomer\tmarried to\t?")[0][0] == "person 300"


@pytest.mark.parametrize(("line", "fields"), [("a\tb", 2), ("Exported: 3 May", 1)])
def test_a_line_that_is_no_triple_is_named(line, fields):
    with pytest.raises(InputError, match=f"line 2: a triple is .* not {fields} field"):
        starspy.train(["a\tr\tb", line], **GRAPH)


@pytest.mark.parametrize(
    "lines",
    [
        ['ann\tborn\t"1984"', "ann\tlikes\tbob"],
        ['ann born "1984"', "ann likes bob"],
        ["Subject\tPredicate\tObject", 'ann\tborn\t"1984"', "ann\tlikes\tbob"],
        ['"head"\t"relation"\t"tail"', '"ann"\t"born"\t"""1984"""', '"ann"\t"likes"\t"bob"'],
        ["head_id\trelation\ttail_id", '"ann"\t"born"\t"""1984"""', '"ann"\t"likes"\tbob'],
    ],
    ids=["clean", "spaces", "header", "quoted", "partly quoted"],
)
def test_triples_as_they_are_saved_give_the_same_names(lines):
    model = starspy.train(lines, **GRAPH)
    assert (sorted(model.labels), len(model.words)) == (['"1984"', "ann", "bob"], 4)


@pytest.mark.parametrize(
    "keywords", [{"operator": "complex"}, GRAPH | {"dim": 5}, GRAPH | {"ngrams": 2}, GRAPH | {"train_mode": 1}], ids=str
)
def test_flags_that_do_not_suit_are_refused(keywords):
    with pytest.raises(SettingError):
        starspy.train(["a\tr\tb"], **keywords)


def test_only_three_headings_make_a_header():
    model = starspy.train(["source\trelation\tspring", "subject\tpredicate\tverb"], **GRAPH)
    assert sorted(model.labels) == ["source", "spring", "subject", "verb"]
    assert model.predict("source\trelation\t?")
    with pytest.raises(InputError, match="has the columns head, tail, relation"):
        starspy.train(["head\ttail\trelation", "ann\tbob\tlikes"], **GRAPH)


def test_a_fact_with_any_unknown_name_gets_no_score(tmp_path):
    starspy.train(["ann\tlikes\tbob c", "bob c\tlikes\tann"], model=tmp_path / "m", **GRAPH)
    facts = "ann\tlikes\tbob c\nzed\tlikes\tann\nann\thates\tann\nann\tlikes\tzed\n"
    result = run("score", tmp_path / "m", input=facts)
    assert [bool(line) for line in result.stdout.splitlines()] == [True, False, False, False]
    assert "3 pairs" in result.stderr
    assert starspy.load(tmp_path / "m").predict("ann\tlikes\t?", basedoc=["bob c"])[0][0] == "bob c"


def test_a_filter_with_its_columns_in_another_order_is_named(family, tmp_path):
    facts = [line.split("\t") for line in (family / "train.tsv").read_text("utf-8").splitlines()]
    swapped = write(tmp_path / "swapped", [f"{head}\t{tail}\t{relation}" for head, relation, tail in facts])
    with pytest.warns(starspy.StarspyWarning, match="many lines of .*swapped have no known answer"):
        starspy.load(family / "m").test(family / "test.tsv", filter_file=swapped)
