import numpy as np
import pytest

import starspy
from starspy._native import dispatch, sampling
from starspy.config.schema import Settings
from starspy.errors import InputError
from starspy.text.reading import read_training
from starspy.text.sources import Input
from starspy.training.negatives import negatives_for
from tests.helpers import Topics


def topic_of(name):
    return name.removeprefix("__label__").removeprefix("w")[0]


def purity(model, names):
    """How often a name's three nearest neighbours share its topic."""
    among = "labels" if names[0].startswith("__label__") else "words"
    found = model.nearest(names, k=3, among=among, exclude_lhs=True)
    return np.mean(
        [topic_of(name) == topic_of(other) for name, row in zip(names, found, strict=True) for other, _ in row]
    )


@pytest.mark.parametrize("thread", [1, 4])
@pytest.mark.parametrize("file_format", ["fastText", "labelDoc"])
@pytest.mark.parametrize("mode", range(6))
def test_each_mode_learns_a_planted_structure(many_cores, mode, file_format, thread):
    topics = Topics()
    documents, items = file_format == "labelDoc", file_format == "fastText" and mode in (1, 2, 3, 4)
    lines = topics.passages(800) if documents else topics.baskets(800) if items else topics.tagged(800)
    keywords = {"train_mode": mode, "file_format": file_format, "dim": 20, "thread": thread, "margin": 0.5, "lr": 0.05}
    model = starspy.train(lines, **keywords)
    names = list(model.labels) if items else [word for word in model.words if word != "the"]
    assert purity(model, names) > 0.8  # Runs on several threads differ, and give from 0.92 to 1.
    assert purity(starspy.train(lines, **keywords, epoch=0), names) < 0.3


@pytest.mark.parametrize(
    "keywords",
    [
        {"loss": "softmax"},
        {"similarity": "dot", "adagrad": False, "lr": 0.1},
        {"share_emb": False},
        {"ngrams": 3, "bucket": 1000},
        {"train_word": True},
        {"train_word": True, "subsample": 0.001},
        {"dropout_lhs": 0.8, "epoch": 10},
        {"batch_size": 1},
        {"batch_size": 256, "epoch": 20},
        {"batch_negatives": True, "neg_search_limit": 1},
        {"loss": "softmax", "temperature": 0.1, "neg_power": 0.5, "batch_negatives": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("thread", [1, 16])
def test_settings_learn(many_cores, keywords, thread):
    model = starspy.train(Topics().tagged(1000), dim=16, thread=thread, margin=0.4, **keywords)
    assert model.test(Topics(1).tagged(200))["hit@1"] > 0.95


def test_dropout_always_leaves_a_token():
    model = starspy.train(Topics().tagged(1000), dim=16, thread=1, margin=0.4, dropout_lhs=0.99, epoch=20)
    assert model.history[0]["examples"] == 1000
    assert model.test(Topics(1).tagged(200))["hit@1"] > 0.95


@pytest.mark.parametrize("dim", [5, 37, 131])
@pytest.mark.parametrize("loss", ["hinge", "softmax"])
def test_each_kernel_trains_as_the_portable_one_does(kernel, dim, loss):
    keywords = {"dim": dim, "loss": loss, "thread": 1, "epoch": 1, "batch_size": 13, "margin": 3, "init_rand_sd": 0.05}
    fast = starspy.train(Topics().passages(60), file_format="labelDoc", **keywords)
    dispatch.use("portable")
    portable = starspy.train(Topics().passages(60), file_format="labelDoc", **keywords)
    assert np.allclose(fast.left, portable.left, atol=1e-4)


def test_ngrams_see_word_order():
    lines = ["up down __label__fall", "down up __label__rise"] * 50
    assert starspy.train(lines, ngrams=2, thread=1).test(lines)["hit@1"] == 1
    assert starspy.train(lines, thread=1).test(lines)["hit@1"] == 0.5


def test_a_seed_repeats_a_run():
    first, again, other = (
        starspy.train(Topics().tagged(99), thread=1, seed=seed, dropout_lhs=0.3) for seed in (5, 5, 6)
    )
    assert np.array_equal(first.left, again.left)
    assert not np.array_equal(first.left, other.left)


@pytest.mark.parametrize("lines", [2, 17, 1000, 4097])
def test_an_epoch_visits_each_line_once(many_cores, lines):
    text = [f"w{line} __label__{line % 2}" for line in range(lines)]
    keywords = {"dim": 4, "thread": 3, "margin": 9, "adagrad": False, "neg_search_limit": 64}
    model = starspy.train(text, epoch=1, **keywords)
    assert model.history[0]["examples"] == lines
    assert (model.left != starspy.train(text, epoch=0, **keywords).left).any(axis=1).all()


def test_a_line_of_a_million_tokens_is_not_cut():
    model = starspy.train(
        [" ".join(f"w{n % 997}" for n in range(10**6))], train_mode=5, dim=4, epoch=1, ws=1, neg_search_limit=2
    )
    assert model.history[0]["examples"] == 10**6


def test_rows_start_as_normal_noise_within_the_norm():
    text = [f"w{line} __label__{line % 2}" for line in range(500)]
    noise = starspy.train(text, epoch=0, init_rand_sd=0.01, dim=103).left
    assert noise.std() == pytest.approx(0.01, rel=0.04)
    assert np.mean(np.abs(noise) < 0.01) == pytest.approx(0.683, abs=0.02)
    assert np.linalg.norm(starspy.train(text, epoch=0, init_rand_sd=1, norm=2).left, axis=1) == pytest.approx(2)


def test_word_weight_applies_beside_another_mode_only():
    lines = Topics().tagged(50)

    def rows(**keywords):
        return starspy.train(lines, thread=1, **keywords).left

    assert np.array_equal(rows(train_mode=5, word_weight=0.1), rows(train_mode=5, word_weight=1))
    assert not np.allclose(rows(train_word=True, word_weight=0.1), rows(train_word=True, word_weight=1))


def test_subsampling_thins_frequent_words():
    lines = [f"the w{line} the v{line}" for line in range(2000)]
    examples = starspy.train(lines, train_mode=5, subsample=0.005, epoch=1, dim=4).history[0]["examples"]
    assert examples == pytest.approx(4000 + 4000 * 0.11, rel=0.03)


def chances_of(table, size):
    chances = np.zeros(size)
    kept = table[:, 0].astype(np.uint32) / 2**32
    np.add.at(chances, table[:, 1], kept)
    np.add.at(chances, table[:, 2], 1 - kept)
    return chances / len(table)


@pytest.mark.parametrize("size", [1, 2, 7, 20_000])
def test_the_alias_table_is_exact(size):
    for chances in (np.ones(size), 1 / np.arange(1, size + 1), np.random.default_rng(0).random(size) ** 8):
        assert chances_of(sampling.alias_table(chances), size) == pytest.approx(chances / chances.sum(), abs=1e-8)


@pytest.mark.parametrize(("power", "weights"), [(None, [1.5, 0.5]), (0.5, [1.5**0.5, 0.5**0.5]), (0, [1, 1])])
def test_a_label_is_drawn_by_its_share_of_its_lines(power, weights):
    settings = Settings(neg_power=power)
    dataset, vocabulary = read_training(Input(["a __label__x", "a __label__x __label__y"]), settings, 1)
    negatives = negatives_for(dataset.corpus, vocabulary, settings, False, 1)
    assert chances_of(negatives.alias, 3)[1:] == pytest.approx(np.array(weights) / sum(weights))


@pytest.mark.parametrize("batch_negatives", [False, True])
def test_the_sampling_correction_recovers_the_labels_frequencies(batch_negatives):
    lines = ["a __label__x"] * 700 + ["a __label__y"] * 200 + ["a __label__z"] * 100
    keywords = {
        "loss": "softmax",
        "temperature": 0.2,
        "step_rule": "projected",
        "batch_negatives": batch_negatives,
        "epoch": 30,
    }
    model = starspy.train(lines, neg_power=0.5, thread=1, **keywords)
    assert [chance for _, chance in model.predict("a", prob=True)] == pytest.approx([0.7, 0.2, 0.1], abs=0.06)


def test_validation_keeps_the_best_epoch_and_stops_after_patience(tmp_path):
    lines = Topics().tagged(300)
    wrong = [line[:-1] + str((int(line[-1]) + 1) % 8) for line in lines]
    model = starspy.train(
        lines, validation_file=wrong, validation_patience=2, epoch=50, thread=1, loss="softmax", model=tmp_path / "m",
        save_every_epoch=True, save_temp_model=True,
    )  # fmt: skip
    losses = [record["validation_loss"] for record in model.history]
    best = int(np.argmin(losses)) + 1
    assert len(losses) == best + 3
    assert np.array_equal(model.left, starspy.load(tmp_path / f"m_epoch{best}").left)


def test_validation_draws_the_same_each_time_and_changes_nothing():
    lines = Topics().tagged(300)
    model = starspy.train(lines, validation_file=lines, lr=0, dropout_lhs=0.5, epoch=3, thread=1)
    assert len({record["validation_loss"] for record in model.history}) == 1
    assert len({record["loss"] for record in model.history}) == 3
    assert np.array_equal(model.left, starspy.train(lines, epoch=0).left)


def test_a_warm_start_keeps_old_rows_and_adds_new_ones(tmp_path):
    old = starspy.train(Topics().tagged(99), ngrams=2, dim=9, share_emb=False, model=tmp_path / "m")
    texts = Topics().tagged(3)
    new = starspy.train(["fresh word __label__new", "w1_1 __label__1"], init_model=tmp_path / "m", epoch=0)
    assert set(new.vocabulary) == {*old.vocabulary, "fresh", "word", "__label__new"}
    assert "__label__new" in new.labels
    for side in ("lhs", "rhs"):
        assert np.allclose(new.embed(texts, side), old.embed(texts, side), atol=1e-6)
    with pytest.raises(starspy.StarspyError, match="-dim 10 contradicts"):
        starspy.train(texts, init_model=tmp_path / "m", dim=10)


@pytest.mark.parametrize("keywords", [{"subwords": 50}, {"subwords": 50, "file_format": "labelDoc"}], ids=str)
def test_one_word_a_line_gives_no_word_pairs(keywords):
    with pytest.raises(InputError, match="two known words"):
        starspy.train([f"word{n}" for n in range(99)], train_mode=5, **keywords)


def test_a_run_that_drew_no_pair_is_an_error():
    with pytest.raises(InputError, match="no pair"):
        starspy.train(["a b"] * 9, train_mode=5, subsample=1e-30)
