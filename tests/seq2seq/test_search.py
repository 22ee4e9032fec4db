"""Beam search against a search of all targets, each scored by the loss that training uses."""

import itertools

import numpy as np
import pytest
import torch

from starspy.config.schema import Settings
from starspy.neural.beam import search
from starspy.neural.likelihood import losses
from starspy.neural.networks import new_network
from starspy.system.arrays import starts_of
from starspy.text.corpus import Bags

pytestmark = pytest.mark.unsanitized
UNKNOWN = 1_000_000_007
SOURCES = [[0, UNKNOWN, 1, UNKNOWN], [2], [1, 1, 0]]
NETWORKS = [("transformer", "multiplicative"), ("lstm", "dot"), ("lstm", "multiplicative"), ("lstm", "additive")]


def bags(texts):
    return Bags(
        np.array([id for text in texts for id in text], np.int32), None, starts_of(np.array(list(map(len, texts))))
    )


def tiny(architecture, attention, copy):
    """A translator with three words, and its rows."""
    settings = Settings(architecture=architecture, attention=attention, copy=copy, dim=8, heads=2, layers=2)
    rows = torch.randn(5, 8, generator=torch.Generator().manual_seed(1)) * 0.4
    return new_network(settings).eval().requires_grad_(False), rows


def all_targets(translator, rows, source, longest, penalty, copy):
    words = [0, 1, 2, *([UNKNOWN] if copy and UNKNOWN in source else [])]
    targets = [list(each) for size in range(1, longest + 1) for each in itertools.product(words, repeat=size)]
    totals = [-losses(translator, rows, bags([source]), bags([target]))[0].item() for target in targets]
    return sorted(
        ((total / (len(it) + 1) ** penalty, it) for total, it in zip(totals, targets, strict=True)), reverse=True
    )


@pytest.mark.parametrize(("copy", "penalty"), [(False, 0), (True, 1)])
@pytest.mark.parametrize(("architecture", "attention"), NETWORKS)
def test_a_wide_beam_finds_every_target_in_order(architecture, attention, copy, penalty):
    (translator, rows), limits = tiny(architecture, attention, copy), [3, 2, 3]
    found = search(translator, rows, bags(SOURCES), limits, 300, penalty)
    for source, limit, hypotheses in zip(SOURCES, limits, found, strict=True):
        expected = all_targets(translator, rows, source, limit, penalty, copy)
        assert [it.score for it in hypotheses] == pytest.approx([score for score, _ in expected], abs=1e-4)
        assert hypotheses[0].tokens == expected[0][1]
        assert all(it.is_cut == (len(it.tokens) == limit) and max(it.alignment) < len(source) for it in hypotheses)


@pytest.mark.parametrize("architecture", ["transformer", "lstm"])
def test_a_beam_of_one_takes_the_likeliest_token_at_each_step(architecture):
    translator, rows = tiny(architecture, "dot", False)
    for source, [found] in zip(SOURCES, search(translator, rows, bags(SOURCES), [6] * 3, 1, 1), strict=True):
        words, target = torch.tensor([[*source, 3]]), []
        read = translator.read(rows, words, words >= 0)
        while len(target) < 6:
            outputs = translator.decode(rows, torch.tensor([[3, *target]]), read, [])[0]
            if (best := int((outputs[0, -1] @ rows.T)[: 4 if target else 3].argmax())) == 3:
                break
            target.append(best)
        assert found.tokens == target


def test_the_smoothing_term_is_the_mean_over_the_vocabulary():
    translator, rows = tiny("lstm", "dot", False)
    words = torch.tensor([[2, 3]])
    outputs = translator.decode(rows, torch.tensor([[3, 1, 0]]), translator.read(rows, words, words >= 0), [])[0]
    expected = -(outputs @ rows.T).log_softmax(2).mean(2).sum()
    assert losses(translator, rows, bags([[2]]), bags([[1, 0]]))[1].item() == pytest.approx(expected.item(), abs=1e-5)
