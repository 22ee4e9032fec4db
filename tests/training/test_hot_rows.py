"""Each thread's copies of the busiest rows, and how they are merged into the shared ones."""

import numpy as np
import pytest

from starspy._native import hogwild
from starspy.config.schema import Settings
from starspy.text.reading import read_training
from starspy.text.sources import Input
from starspy.training.backends.hot_rows import find_hot_rows
from starspy.training.backends.threads import _work
from starspy.training.parameters import allocate, initialise
from starspy.training.worker_config import make_worker_config
from tests.helpers import Topics


def planned(**keywords):
    settings = Settings(dim=9, margin=2, init_rand_sd=0.1, norm=99, epoch=1, **keywords)
    lines = [f"rare{n} {line}" for n, line in enumerate(Topics().tagged(3000))]
    dataset, vocabulary = read_training(Input(lines), settings, 1)
    return make_worker_config(dataset.corpus, vocabulary, settings, 1), vocabulary


def trained(plan, vocabulary, hot, turns=1):
    """The change of the shared rows, and AdaGrad's state, after workers have taken the epoch's chunks in turn."""
    parameters = allocate(vocabulary, plan.settings, turns * hot.rows_per_thread if hot else 0)
    initialise(parameters, 1, None)
    before, rows = parameters.shared.copy(), len(parameters.shared)
    workers = [plan.new_worker(parameters) for _ in range(turns)]
    for number, worker in enumerate(workers):
        if hot:
            worker.keep_copies(hot, rows + number * hot.rows_per_thread, vocabulary.rows)
    for chunk in range(plan.chunks):
        control = np.zeros(hogwild.CONTROL_SIZE, np.int64)
        control[[hogwild.NEXT_CHUNK, hogwild.END_CHUNK]] = chunk, chunk + 1
        _work(workers[chunk % turns], control, np.zeros((1, 3)), 0)
    return parameters.shared - before, None if parameters.accumulators is None else parameters.accumulators[:, :rows]


def test_the_busiest_rows_are_copied():
    plan, vocabulary = planned()
    names = vocabulary.names_of(find_hot_rows(plan, vocabulary.rows, 2).rows.astype(np.int64)).as_strings()
    assert {"the", *(f"__label__{n}" for n in range(8))} == set(names[:9])
    assert not any(name.startswith("rare") for name in names)


@pytest.mark.parametrize("keywords", [{}, {"adagrad": False}, {"share_emb": False}], ids=str)
def test_merged_copies_equal_steps_on_the_rows_themselves(kernel, keywords):
    plan, vocabulary = planned(**keywords)
    hot = find_hot_rows(plan, vocabulary.rows * (1 if plan.settings.share_emb else 2), 2)
    (direct, direct_sums), (merged, merged_sums) = trained(plan, vocabulary, None), trained(plan, vocabulary, hot, 3)
    assert np.abs(direct[hot.rows]).max(axis=1).min() > 0.01
    assert np.allclose(merged, direct, atol=1e-3)
    assert direct_sums is None or np.allclose(merged_sums, direct_sums, rtol=1e-3, atol=1e-5)
