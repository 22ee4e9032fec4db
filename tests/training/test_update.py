"""Going on from a model learns the new lines and keeps the old ones."""

import random
import warnings
from dataclasses import replace

import numpy as np
import pytest

import starspy
from starspy.errors import ModelError, SettingError, StarspyWarning
from starspy.formats import container, model_file
from starspy.formats.loading import load_model
from starspy.system.reporting import Reporter
from tests.helpers import Topics, posts, refusal, run, write

OLD, OLD_TEST = posts(4000, range(4)), posts(2000, range(4), seed=1)
RECIPES = [
    {},
    {"preset": "strong"},
    {"adagrad": False, "similarity": "dot", "init_rand_sd": 0.01, "lr": 0.05},
    {"ngrams": 2, "share_emb": False},
    {"encoder": "conv", "conv_filters": 30, "conv_width": 1, "dim": 16},
]


def hits(model, lines, **keywords):
    return model.test(lines, **keywords)["hit@1"]


def sample_of(path):
    model = load_model(str(path), {}, Reporter())
    names, sample = model.vocabulary.all_names().as_strings(), model.summary.sample
    bags = sample.merged()
    return [[names[row] for row in bags.ids[slice(*bags.starts[line : line + 2])]] for line in range(sample.lines)]


@pytest.mark.parametrize("keywords", RECIPES, ids=str)
@pytest.mark.parametrize("labels", [[4], [4, 5]])
def test_new_labels_are_learnt_and_old_ones_kept(tmp_path, keywords, labels):
    old = starspy.train(OLD, model=tmp_path / "m", thread=1, **keywords)
    new = starspy.train(posts(800, labels, seed=2), init_model=tmp_path / "m", thread=1)
    assert hits(new, OLD_TEST) > hits(old, OLD_TEST) - 0.03
    assert hits(new, posts(500, labels, seed=3)) > 0.75


def test_without_protection_the_old_labels_are_lost(tmp_path):
    old = starspy.train(OLD, model=tmp_path / "m", thread=1)
    new = starspy.train(posts(800, [4, 5], seed=2), init_model=tmp_path / "m", thread=1, update=False)
    assert hits(new, OLD_TEST) < hits(old, OLD_TEST) - 0.03


@pytest.mark.parametrize("form", ["tsv", "starspace", "quantized", "no sample"])
def test_a_model_without_a_sample_rehearses_generated_lines(tmp_path, form):
    old, path = starspy.train(OLD, thread=1, keep_sample=form != "no sample"), tmp_path / "m"
    {"quantized": old.quantize, "no sample": old.save}.get(form, lambda path: old.export(path, form))(path)
    with pytest.warns(StarspyWarning, match="no sample of its lines"):
        new = starspy.train(posts(800, [4], seed=2), init_model=path, thread=1)
    assert hits(new, OLD_TEST) > hits(old, OLD_TEST) - 0.03
    assert hits(new, posts(500, [4], seed=3)) > 0.75


def baskets(count, seed):
    """Each holds items that lie near one another on a ring."""
    draw = random.Random(seed)
    centres = [draw.randrange(1000) for _ in range(count)]
    return [" ".join({f"P{round(draw.gauss(centre, 8)) % 1000}": 0 for _ in range(8)}) for centre in centres]


@pytest.mark.parametrize("keywords", [{"lr": 0.1, "margin": 0.3, "epoch": 20}, {"preset": "strong"}], ids=str)
@pytest.mark.parametrize("thread", [1, 4])
def test_a_days_events_are_learnt_at_no_cost(many_cores, tmp_path, keywords, thread):
    def score(model, lines):
        return model.test(lines, hold_out="last", exclude_lhs=True)["hit@10"]

    old = starspy.train(baskets(5000, 0), train_mode=1, label="P", model=tmp_path / "m", thread=1, **keywords)
    day = [*baskets(95, 1), *["P500 P502 P498 Pnew"] * 5]
    new, test = starspy.train(day, init_model=tmp_path / "m", thread=thread), baskets(10_000, 2)
    assert score(new, test) > score(old, test) - (0.005 if thread == 1 else 0.015)  # Threads race, which adds noise.
    assert score(new, day[-1:]) == 1


def test_new_answers_are_ranked_against_old_documents(tmp_path):
    def as_documents(lines):
        return [f"{line[11:]}\tanswer{line[9]} text{line[9]}" for line in lines]

    answers = [f"answer{label} text{label}" for label in range(5)]
    old = starspy.train(as_documents(OLD), file_format="labelDoc", model=tmp_path / "m", thread=1)
    new = starspy.train(as_documents(posts(800, [4], seed=2)), init_model=tmp_path / "m", thread=1)
    before = hits(old, as_documents(OLD_TEST), basedoc=answers[:4])
    assert hits(new, as_documents(OLD_TEST), basedoc=answers) > before - 0.03
    assert hits(new, as_documents(posts(500, [4], seed=3)), basedoc=answers) > 0.75


def test_a_chain_of_updates_keeps_a_fair_sample(tmp_path, monkeypatch):
    monkeypatch.setattr("starspy.training.continual.summary.SAMPLE_TOKENS", 11_000)
    path = tmp_path / "m"
    first = starspy.train(OLD, model=path, thread=1)
    for label in (4, 5, 6):
        last = starspy.train(posts(1000, [label], seed=label), init_model=path, model=path, thread=1)
    shares = np.bincount([int(line[-1][-1]) for line in sample_of(path)])
    assert shares == pytest.approx([1000 / 7] * 7, rel=0.3)
    assert hits(last, posts(1000, range(7), seed=9)) > hits(first, OLD_TEST) - 0.07


def test_the_sample_gives_no_word_order_or_baskets_away(tmp_path):
    path = tmp_path / "m"
    starspy.train(["a b c __label__x", "c b a __label__y"], model=path)
    assert [line[:3] for line in sample_of(path)] == [["a", "b", "c"]] * 2
    starspy.load(path).quantize(tmp_path / "small")
    starspy.train(OLD, model=tmp_path / "none", keep_sample=False)
    starspy.train(Topics().baskets(50), train_mode=1, model=tmp_path / "items")
    for name in ("small", "none", "items"):
        assert "sample_lines: 0\n" in run("info", tmp_path / name).stdout


@pytest.mark.parametrize("array", ["sample.ids", "sample.starts", "sample.line_starts"])
@pytest.mark.parametrize("value", [-5, 2**31 - 1])
def test_a_damaged_sample_is_refused(model, tmp_path, array, value):
    metadata, arrays = model_file.contents_of(load_model(str(model), {}, Reporter()))
    arrays[array] = arrays[array].copy()
    arrays[array][3] = value
    with pytest.raises(ModelError, match="damaged"):
        starspy.train(
            OLD, init_model=write(tmp_path / "bad", b"".join(container.serialise("embeddings", metadata, arrays)))
        )


def test_word_vectors_only_lend_their_rows_to_a_classifier(tmp_path):
    starspy.train(OLD, train_mode=5, epoch=1, model=tmp_path / "words").export(tmp_path / "words.vec")
    lent = starspy.train(OLD, init_model=tmp_path / "words", train_mode=0)
    assert replace(lent.settings, update=None) == starspy.train(OLD, epoch=5).settings
    assert lent.settings.update is False
    with pytest.raises(SettingError, match="has -trainMode 5"):
        starspy.train(OLD, init_model=tmp_path / "words", train_mode=0, update=True)
    flags = ["-trainFile", write(tmp_path / "t", OLD), "-model", tmp_path / "m", "-update", "true"]
    assert "needs -initModel" in refusal("train", *flags, status=2)


@pytest.mark.filterwarnings("ignore:.*no sample")
@pytest.mark.parametrize("keep_sample", [True, False])
@pytest.mark.parametrize("ordinary", [400, 0])
def test_one_huge_line_does_not_lift_the_protection(tmp_path, keep_sample, ordinary):
    old = starspy.train(OLD, model=tmp_path / "m", thread=1, keep_sample=keep_sample)
    huge = " ".join(line[11:] for line in posts(50_000, range(2), seed=4)) + " __label__4"
    new = starspy.train([*posts(ordinary, [4], seed=2), huge], init_model=tmp_path / "m", thread=1)
    assert hits(new, OLD_TEST) > hits(old, OLD_TEST) - 0.03


@pytest.mark.parametrize(("start", "keywords"), [("m", {"subwords": 100}), ("m.tsv", {"ngrams": 2})])
def test_features_that_an_update_adds_do_not_ruin_the_old_lines(tmp_path, start, keywords):
    def loss(seed):
        old = starspy.train(OLD, model=tmp_path / "m", thread=1, seed=seed)
        new = starspy.train(posts(200, [4], seed=2), init_model=tmp_path / start, thread=1, seed=seed, **keywords)
        return hits(old, OLD_TEST) - hits(new, OLD_TEST)

    assert sum(map(loss, range(8))) / 8 < 0.03  # One seed alone can be 0.005 off.


@pytest.mark.parametrize("keywords", [{"similarity": "dot"}, {"loss": "softmax"}, {"preset": "strong"}], ids=str)
def test_an_update_that_scores_in_another_way_says_so(model, keywords):
    with pytest.warns(StarspyWarning, match="will change its old answers"):
        starspy.train(OLD[:99], init_model=model, **keywords)


def test_a_batch_of_one_old_label_is_rehearsed_against_too(tmp_path):
    old = starspy.train(OLD, model=tmp_path / "m", thread=1, keep_sample=False)
    with pytest.warns(StarspyWarning, match="no sample"):
        new = starspy.train(posts(2000, [1], seed=2), init_model=tmp_path / "m", thread=1)
    assert hits(new, OLD_TEST) > hits(old, OLD_TEST) - 0.01


def test_word_vectors_can_start_a_classifier_with_another_prefix(tmp_path):
    lines = [line.replace("__label__", "#") for line in OLD]
    starspy.train([line[3:] for line in lines], train_mode=5, epoch=1, model=tmp_path / "words")
    for name in ("words", "words.tsv"):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            assert len(starspy.train(lines, init_model=tmp_path / name, train_mode=0, label="#").labels) == 4
    with pytest.raises(SettingError, match="contradicts"):
        starspy.train(lines, init_model=tmp_path / "words", train_mode=0, label="w")
