"""One training step against the NumPy statement of it."""

import itertools

import numpy as np
import pytest

import starspy
from tests import reference
from tests.helpers import vectors_file

NAMES = ["a", "b", "c", "d", "e", "__label__x", "__label__y", "__label__z"]
LINES = ["a b:0.5 __label__x", "__weight__:2 c:-1.5 __label__y", "d e:2 __label__z"]
PAIRS = [([(0, 1), (1, 0.5)], [(5, 1)], 1), ([(2, -1.5)], [(6, 1)], 2), ([(3, 1), (4, 2)], [(7, 1)], 1)]


def one_step(tmp_path, dim, lines=LINES, **keywords):
    start = np.random.default_rng(dim).normal(size=(len(NAMES), dim))
    start *= 0.9 / np.linalg.norm(start, axis=1, keepdims=True)
    path = vectors_file(tmp_path / "start.tsv", dict(zip(NAMES, start, strict=True)))
    keywords = {"lr": 0.1, "term_lr": 0.1, "neg_search_limit": 4, "margin": 0.7, "use_weight": True, **keywords}
    model = starspy.train(lines, init_model=path, update=False, epoch=1, thread=1, **keywords)
    order = [model.vocabulary.index(name) for name in NAMES]
    return start, model, model.left[order], model.right[order]


def explained(start, model, left, right, pairs, possible):
    """Whether some draw of negatives leads to these rows and this loss."""
    losses = []
    step = reference.projected_step if model.settings.step_rule == "projected" else reference.step
    for negatives in itertools.product(possible, repeat=model.settings.neg_search_limit):
        expected_left = start.copy()
        expected_right = expected_left if model.settings.share_emb else start.copy()
        loss = step(expected_left, expected_right, pairs, negatives, model.settings)
        if np.allclose(left, expected_left, atol=2e-5) and np.allclose(right, expected_right, atol=2e-5):
            losses.append(loss)
    return any(loss == pytest.approx(model.history[0]["loss"], abs=1e-5) for loss in losses)


@pytest.mark.parametrize("loss", ["hinge", "softmax"])
@pytest.mark.parametrize("adagrad", [False, True])
@pytest.mark.parametrize("similarity", ["cosine", "dot"])
@pytest.mark.parametrize("share_emb", [True, False])
def test_a_step_follows_the_rules(tmp_path, loss, adagrad, similarity, share_emb):
    for seed in range(3):
        start, model, left, right = one_step(
            tmp_path, 7, loss=loss, adagrad=adagrad, similarity=similarity, share_emb=share_emb, max_neg_samples=2,
            p=0.3, seed=seed,
        )  # fmt: skip
        assert np.abs(left - start).max() > 0.01
        assert explained(start, model, left, right, PAIRS, [right_bag for _, right_bag, _ in PAIRS])


@pytest.mark.parametrize("dim", [1, 3, 17, 33, 65, 100, 129, 301])
@pytest.mark.parametrize("loss", ["hinge", "softmax"])
def test_each_kernel_steps_alike_at_odd_dimensions(tmp_path, kernel, dim, loss):
    start, model, left, right = one_step(tmp_path, dim, loss=loss, similarity="dot")
    assert explained(start, model, left, right, PAIRS, [right_bag for _, right_bag, _ in PAIRS])


@pytest.mark.parametrize("loss", ["hinge", "softmax"])
def test_documents_as_labels_and_negatives(tmp_path, loss):
    lines = ["a\t__weight__:2 b c:0.5", "d\te __label__x:3"]
    pairs = [([(0, 1)], [(1, 2), (2, 1)], 1), ([(3, 1)], [(4, 1), (5, 3)], 1)]
    start, model, left, right = one_step(
        tmp_path, 9, lines, loss=loss, file_format="labelDoc", adagrad=False, norm=9, margin=2
    )
    assert np.abs(left - start).max() > 0.01
    assert explained(start, model, left, right, pairs, [right_bag for _, right_bag, _ in pairs])


def test_the_window_holds_ws_words_on_both_sides(tmp_path):
    pairs = [([(other, 1) for other in range(5) if 0 < abs(other - word) <= 2], [(word, 1)], 1) for word in range(5)]
    start, model, left, right = one_step(
        tmp_path, 9, ["a b c d e"], train_mode=5, ws=2, adagrad=False, norm=9, margin=2, neg_search_limit=2
    )
    assert explained(start, model, left, right, pairs, [right_bag for _, right_bag, _ in pairs])


def test_the_rate_falls_to_term_lr():
    lines = ["a __label__x", "b __label__y"] * 50
    keywords = {"adagrad": False, "similarity": "dot", "margin": 9, "lr": 1e-5, "init_rand_sd": 0.05, "thread": 1}
    start = starspy.train(lines, epoch=0, **keywords).left
    moved = [np.linalg.norm(starspy.train(lines, term_lr=end, **keywords).left - start) for end in (0, 1e-5)]
    assert moved[0] / moved[1] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("step_rule", ["starspace", "projected"])
@pytest.mark.parametrize("temperature", [0.3, 1])
@pytest.mark.parametrize("similarity", ["cosine", "dot"])
def test_the_step_rule_alone_chooses_the_softmaxs_step(tmp_path, step_rule, temperature, similarity):
    keywords = {"step_rule": step_rule, "temperature": temperature, "similarity": similarity}
    start, model, left, right = one_step(tmp_path, 7, loss="softmax", **keywords)
    assert explained(start, model, left, right, PAIRS, [right_bag for _, right_bag, _ in PAIRS])


def test_no_limit_on_the_negatives_takes_them_all(tmp_path):
    start, model, left, right = one_step(tmp_path, 7, max_neg_samples=0, margin=3)
    assert np.abs(left - start).max() > 0.01
    assert explained(start, model, left, right, PAIRS, [right_bag for _, right_bag, _ in PAIRS])


@pytest.mark.parametrize(("other", "equal"), [("c b:2", True), ("b:2 c", True), ("b c", False), ("b:2", False)])
def test_a_negative_is_skipped_if_a_test_would_take_it_for_the_answer(other, equal):
    lines = ["a\tb:2 c", f"d\t{other}"]
    keywords = {"file_format": "labelDoc", "use_weight": True, "loss": "softmax", "lr": 0, "epoch": 1}
    model = starspy.train(
        [*lines, "e\tf"], batch_size=3, **keywords, batch_negatives=True, neg_search_limit=1, similarity="dot"
    )
    others = np.exp(3 * model.history[0]["loss"])  # All scores are about 0, so this is a product of counts of rivals.
    assert round(others) in ({2 * 2 * 4, 3 * 3 * 3} if equal else {3 * 4 * 4})
    assert model.test(lines[:1], basedoc=[other], per_label=True)["per_label"].get(other, {}).get("support", 0) == equal
