import itertools
import random
from dataclasses import replace

import numpy as np
import pytest

import starspy
from starspy.formats.loading import load_model
from starspy.system.reporting import Reporter
from tests.helpers import Topics, refusal

LINES = ["a b:0.5 c a d __label__x", "e __label__y:2"]
SMALL = {"encoder": "conv", "dim": 5, "conv_filters": 3, "init_rand_sd": 0.5, "use_weight": True, "thread": 1}


def forward(rows, network, bag, settings):
    """Look up, pad, convolve, squash, take the maxima, squash, map."""
    activate = np.tanh if settings.activation == "tanh" else lambda values: np.maximum(values, 0)
    words, filters, maxima = np.array([weight * rows[row] for row, weight in bag]), settings.conv_filters, []
    for width in settings.widths:
        bank, network = network[: width * filters].reshape(filters, -1), network[width * filters :]
        padded = np.pad(words, (((width - 1) // 2, width // 2), (0, 0)))
        windows = np.array([padded[start : start + width].ravel() for start in range(len(words))])
        maxima.append(activate(windows @ bank.T).max(axis=0))
    hidden = activate(np.concatenate(maxima))
    return normalised(hidden @ network[: len(hidden)], settings)


def normalised(vector, settings):
    return vector / np.linalg.norm(vector) if settings.cosine else vector


def trained(tmp_path, lines, **keywords):
    """The model, and its rows followed by its network."""
    model = starspy.train(lines, model=tmp_path / "m", **keywords)
    inner = load_model(str(tmp_path / "m"), {}, Reporter())
    return model, np.concatenate([inner.left, *inner.encoder_parameters.values()])[:, : model.settings.dim].astype(
        float
    )


@pytest.mark.parametrize(
    "keywords",
    [{"conv_width": 5}, {"conv_width": (1, 2, 4), "activation": "relu", "conv_filters": 70}, {"dim": 131}],
    ids=str,
)
def test_the_forward_pass(tmp_path, kernel, keywords):
    model, matrix = trained(tmp_path, LINES, epoch=0, **SMALL | keywords)
    rng = random.Random(0)
    bags = [[(rng.randrange(5), rng.choice([1, -0.5])) for _ in range(size)] for size in [1, 2, 7, 150] * 10]
    vectors = model.embed(
        [*(" ".join(f"{model.words[row]}:{weight}" for row, weight in bag) for bag in bags), "unheard"]
    )
    assert np.allclose(vectors[:-1], [forward(matrix, matrix[7:], bag, model.settings) for bag in bags], atol=1e-5)
    assert not vectors[-1].any()


@pytest.mark.parametrize("loss", ["softmax", "hinge", "warp"])
@pytest.mark.parametrize("similarity", ["dot", "cosine"])
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_gradients_agree_with_finite_differences(tmp_path, loss, similarity, activation):
    keywords = SMALL | {"conv_width": "2,3", "loss": loss, "similarity": similarity, "activation": activation}
    keywords |= {"adagrad": False, "lr": 0.1, "term_lr": 0.1, "margin": 9, "neg_search_limit": 3, "temperature": 0.5}
    lines = [line.removesuffix(":2") for line in LINES]
    model, before = trained(tmp_path, lines, epoch=0, dropout_hidden=0, **keywords)
    steps = trained(tmp_path, lines, epoch=1, dropout_hidden=0, **keywords)[1] - before
    bags, settings = [[(0, 1), (1, 0.5), (2, 1), (0, 1), (3, 1)], [(4, 1)]], model.settings

    def total_loss(matrix, draws):
        total = 0
        for own, bag in enumerate(bags):
            scores = [forward(matrix, matrix[7:], bag, settings) @ normalised(row, settings) for row in matrix[5:7]]
            gap = scores[1 - own] - scores[own]
            total += np.log1p(draws[1 - own] * np.exp(gap / 0.5)) if loss == "softmax" else gap * bool(draws[1 - own])
        return total

    def gradient(draws):
        nudges = 1e-6 * np.eye(before.size).reshape(-1, *before.shape)
        slopes = [total_loss(before + nudge, draws) - total_loss(before - nudge, draws) for nudge in nudges]
        return np.reshape(slopes, before.shape) / 2e-6

    assert np.abs(steps[7:]).max() > 1e-3
    assert any(np.allclose(steps, -0.1 * gradient((x, 3 - x)), atol=2e-5) for x in range(4))


def shuffled_lines(count, seed):
    """The label says which of two words comes first."""
    rng, lines = random.Random(seed), []
    for _ in range(count):
        words, pair = [f"w{rng.randrange(30)}" for _ in range(8)], rng.sample(["dog", "man"], 2)
        words.insert(rng.randrange(9), " bites ".join(pair))
        lines.append(f"{' '.join(words)} __label__{pair[0]}")
    return lines


@pytest.mark.parametrize(("loss", "thread"), list(itertools.product(["softmax", "hinge", "warp"], [1, 3])))
def test_only_the_convolution_sees_word_order(many_cores, loss, thread):
    train, test = shuffled_lines(1000, 0), shuffled_lines(1000, 1)
    assert (
        starspy.train(train, encoder="conv", conv_filters=50, dim=16, loss=loss, thread=thread).test(test)["hit@1"]
        > 0.95
    )
    assert starspy.train(train, loss=loss, thread=1).test(test)["hit@1"] == pytest.approx(0.5, abs=0.06)


def test_it_starts_from_a_bag_model_and_goes_on_from_itself(tmp_path):
    lines = Topics().tagged(1500)
    bag = starspy.train(lines, dim=8, model=tmp_path / "bag", thread=1)
    conv = starspy.train(lines, init_model=tmp_path / "bag", encoder="conv", conv_filters=20, epoch=0)
    assert np.array_equal(conv.left, bag.left)
    assert (
        replace(conv.settings, epoch=10, update=None)
        == starspy.train(lines, dim=8, encoder="conv", conv_filters=20).settings
    )
    conv = starspy.train(
        lines, init_model=tmp_path / "bag", encoder="conv", conv_filters=20, model=tmp_path / "conv", thread=1
    )
    unmoved, moved = (
        starspy.train(lines, init_model=tmp_path / "conv", epoch=epoch, seed=1, thread=1) for epoch in (0, 2)
    )
    assert np.allclose(unmoved.embed(lines), conv.embed(lines), atol=1e-5)
    assert not np.allclose(moved.embed(lines), conv.embed(lines), atol=1e-3)
    assert min(it.test(lines)["hit@1"] for it in (moved, conv)) > 0.8
    assert all(name.startswith("__label__") for name, _ in conv.nearest("w1_1"))


@pytest.mark.parametrize(
    "flags",
    [
        ["-encoder", "conv", "-ngrams", 2],
        ["-encoder", "conv", "-trainMode", 5],
        ["-encoder", "conv", "-trainMode", 1],
        ["-encoder", "conv", "-convWidth", "3,0"],
        ["-convWidth", 3],
    ],
)
def test_combinations_without_meaning_are_refused(tagged, tmp_path, flags):
    assert "conv" in refusal("train", "-trainFile", tagged, "-model", tmp_path / "m", *flags, status=2)


def test_warp_is_one_hinge_step_on_the_first_violation():
    lines = Topics().tagged(100)
    warp = starspy.train(lines, loss="warp", thread=1)
    assert np.array_equal(warp.left, starspy.train(lines, max_neg_samples=1, neg_search_limit=1000, thread=1).left)


def test_a_document_on_the_right_is_a_bag_in_training_as_in_queries():
    lines, keywords = ["a b\tc d e", "f\tg h"], {"encoder": "conv", "conv_filters": 3, "dim": 5, "init_rand_sd": 0.5}
    model = starspy.train(
        lines, file_format="labelDoc", loss="warp", margin=9, lr=0, epoch=1, dropout_hidden=0, **keywords
    )
    scores = model.embed(lines) @ model.embed(["c d e", "g h"], side="rhs").T
    assert model.history[0]["loss"] == pytest.approx(9 + (scores.sum() - 2 * scores.trace()) / 2, abs=1e-4)


def test_static_rows_stay_as_they_were_while_the_filters_learn(model, tagged):
    bag = starspy.load(model)
    network = starspy.train(tagged, init_model=model, encoder="conv", conv_filters=20, freeze="words", lr=0.1, thread=1)
    assert np.array_equal(network.left[: len(bag.words)], bag.left[: len(bag.words)])
    assert network.test(Topics(1).tagged(100))["hit@1"] > 0.9


@pytest.mark.parametrize("thread", [1, 2])
def test_a_second_channel_is_a_frozen_copy_that_the_filters_read_too(model, tagged, tmp_path, thread):
    keywords = {"encoder": "conv", "conv_width": "1,2,5", "conv_filters": 7, "channels": 2, "thread": thread}
    network = starspy.train(tagged, init_model=model, model=tmp_path / "m", **keywords)
    inner, dim, first = load_model(str(tmp_path / "m"), {}, Reporter()), 12, starspy.load(model).left
    own = {name: matrix[:, :dim] for name, matrix in inner.encoder_parameters.items()}
    static = own.pop("static")
    assert np.array_equal(static, first)
    assert not np.allclose(network.left[0], first[0], atol=1e-3)
    assert network.test(Topics(1).tagged(100))["hit@1"] > 0.6  # Two threads give from 0.87 to 1, and chance an eighth.
    # Two channels are one of twice the length, whose filters have half as many rows.
    output, both = own.pop("encoder.output"), np.hstack([network.left, static])
    weights = np.concatenate(
        [*(bank.reshape(-1, 2 * dim) for bank in own.values()), np.pad(output, ((0, 0), (0, dim)))]
    )
    bags = [[(row % 90, 1) for row in range(size)] for size in (1, 3, 120)]
    texts = [" ".join(network.words[row] for row, _ in bag) for bag in bags]
    expected = [forward(both, weights, bag, network.settings)[:dim] for bag in bags]
    assert np.allclose(network.embed(texts), expected, atol=1e-4)
    network.quantize(tmp_path / "small", max_size=0.014)
    small = starspy.load(tmp_path / "small")
    assert len(small.words) < len(network.words)
    assert np.allclose(small.embed(small.words[-1]), network.embed(small.words[-1]), atol=0.05)


def test_a_second_channel_needs_vectors_to_copy(tagged):
    with pytest.raises(starspy.StarspyError, match="needs -initModel"):
        starspy.train(tagged, encoder="conv", channels=2)
