"""This module computes a translator's loss on pairs of a source and a target."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from starspy.neural.translator import Translator
from starspy.text.corpus import Bags


def padded(bags: Bags, end: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the texts as a matrix, each followed by the `end` mark, and a mask of the texts with those marks."""
    places, sizes = np.arange(bags.sizes.max() + 1), bags.sizes[:, None]
    tokens = np.full((len(bags), len(places)), end, np.int64)
    tokens[places < sizes] = bags.ids[bags.starts[0] : bags.starts[-1]]
    return torch.from_numpy(tokens).to(device), torch.from_numpy(places <= sizes).to(device)


def losses(
    translator: Translator, rows: Tensor, sources: Bags, targets: Bags, hiding: float = 0
) -> tuple[Tensor, Tensor]:
    """Return the negative log likelihood of all target tokens, and that of evenly spread ones, for label smoothing.

    A word past the vocabulary keeps a number of its own, by which a pointer can find it. A share `hiding` of the words
    that a pair has on both sides is treated as unknown too, so that the pointer learns to copy such words.
    """
    end, unknown = len(rows) - 2, len(rows) - 1
    (source, source_mask), (target, mask) = (padded(bags, end, rows.device) for bags in (sources, targets))
    same = (target[:, :, None] == source[:, None]) & (source != end)[:, None]
    if hiding:
        chosen = same & (torch.rand(source.shape, device=rows.device) < hiding)[:, None]
        hidden = same & chosen.any(2, keepdim=True)
        source, target = source.masked_fill(hidden.any(1), unknown), target.masked_fill(hidden.any(2), unknown)
    earlier = torch.cat([target.new_full((len(target), 1), end), target[:, :-1]], 1)
    outputs, scores, _ = translator.decode(rows, earlier, translator.read(rows, source, source_mask), [])
    outputs, target, same = outputs[mask], target[mask].clamp(max=unknown)[:, None], same[mask]
    vocabulary, pointer = translator.distributions(rows, outputs, scores[mask])
    likelihoods = vocabulary.gather(1, target)
    # Log probabilities differ as their scores do, so their mean takes no pass over all of them.
    spread = likelihoods.sum() + (outputs * (rows.mean(0) - functional.embedding(target[:, 0], rows))).sum()
    if pointer is not None:  # An unknown word that the source has can only be copied.
        ways = torch.cat([same, (target != unknown) | ~same.any(1, keepdim=True)], 1)
        terms = torch.cat([pointer[:, :-1], pointer[:, -1:] + likelihoods], 1)
        likelihoods = terms.masked_fill(~ways, -torch.inf).logsumexp(1)
    return -likelihoods.sum(), -spread
