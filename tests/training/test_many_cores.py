"""Each kind of workload learns as well on 16 and on 64 simulated cores as on one."""

import numpy as np
import pytest

import starspy
from tests.simulation import simulate_cores

PLAIN_DOT = {"adagrad": False, "similarity": "dot"}
DOCUMENTS = {"file_format": "labelDoc", "init_rand_sd": 0.01, "lr": 0.05, "neg_search_limit": 5}


def bags(rng, topics, length, share, prefix="w"):
    """Tokens by Zipf's law, of which that share is ranked in the topic's own order."""
    ranks = (2001 ** rng.random((len(topics), length))).astype(int) - 1
    tokens = np.where(rng.random(ranks.shape) < share, (ranks + 97 * (topics[:, None] + 1)) % 2000, ranks)
    return [" ".join(f"{prefix}{token}" for token in row) for row in tokens.tolist()]


def labelled(rng, count, labels=14, length=15):
    topics = ((labels + 1) ** rng.random(count)).astype(int)
    return [f"{bag} __label__{topic}" for bag, topic in zip(bags(rng, topics, length, 0.3), topics, strict=True)]


def features(rng, count):
    kinds = rng.integers(10, size=count)
    values = np.random.default_rng(0).random((10, 24))[kinds] + 0.6 * rng.normal(size=(count, 24))
    rows = (" ".join(f"d{place}:{value:.2f}" for place, value in enumerate(row)) for row in values.tolist())
    return [f"{row} __label__{kind}" for row, kind in zip(rows, kinds, strict=True)]


def baskets(rng, count):
    return bags(rng, rng.integers(20, size=count), 8, 0.8, "__label__")


def passages(rng, count):
    topics = rng.integers(20, size=count)
    return list(map("\t".join, zip(*(bags(rng, topics, 8, 0.5) for _ in range(3)), strict=True)))


WORKLOADS = {
    "topics": (labelled, PLAIN_DOT | {"init_rand_sd": 0.01, "neg_search_limit": 5}),
    "tags": (lambda rng, count: labelled(rng, count, 200, 9), {"lr": 0.05, "margin": 0.3}),
    "graph": (lambda rng, count: labelled(rng, count, 300, 2), PLAIN_DOT | {"lr": 0.01, "epoch": 2}),
    "features": (features, PLAIN_DOT | {"use_weight": True, "lr": 0.0001, "init_rand_sd": 0.1, "epoch": 3}),
    "preset": (labelled, {"preset": "strong", "sparse": False, "epoch": 5}),
    "recommend": (baskets, {"train_mode": 1, "lr": 0.1, "margin": 0.3}),
    "search": (passages, DOCUMENTS | {"train_mode": 2, "dropout_rhs": 0.5}),
    "match": (passages, DOCUMENTS | {"train_mode": 3}),
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", WORKLOADS)
def test_many_cores_learn_as_well_as_one(monkeypatch, name):
    (make, keywords), rng = WORKLOADS[name], np.random.default_rng(1)
    lines, held = make(rng, 40_000), make(rng, 5000)

    def score(threads):
        models = (starspy.train(lines, thread=threads, dim=16, seed=seed, **keywords) for seed in range(2))
        if "file_format" not in keywords:
            return np.mean([model.test(held, thread=1)["mrr"] for model in models])
        pairs = [line.split("\t")[:2] for line in held]  # Many documents are alike, so the whole ranking counts.
        flags = {"train_mode": 0, "basedoc": [answer for _, answer in pairs], "thread": 1}
        return np.mean([1 - model.test(map("\t".join, pairs), **flags)["mean_rank"] / len(pairs) for model in models])

    alone = score(1)
    simulate_cores(monkeypatch, 64)
    assert min(score(16), score(64)) > alone - 0.01
