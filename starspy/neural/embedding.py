"""This module runs a text encoder on bags, whose ids are the words of a text in their order."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from starspy.config.model import ModelSettings
from starspy.neural.devices import run
from starspy.neural.encoders import TextEncoder
from starspy.system.arrays import Floats, Ids, Indices, group_ids, starts_of
from starspy.system.machine import Runtime
from starspy.system.reporting import Warner
from starspy.system.threads import slices
from starspy.text.corpus import Bags

GROUP_TOKENS = 1024  # A pass over this many keeps its states in the cache.
SPARE_TOKENS = 96  # A pass costs about as much as reading this many, so so much padding is worth saving one.
PART_TOKENS = 1 << 15


def report_long_texts(encoder: TextEncoder, bags: Bags) -> None:
    """Warn if a text has to be read in parts. The message is always the same, so that it is shown once."""
    if bags.sizes.max(initial=0) > encoder.most_tokens:
        Warner().warn(
            f"a text is longer than the {encoder.most_tokens} tokens that the encoder reads at once, "
            "so it is read in parts, whose vectors are averaged"
        )


def features_of(encoder: TextEncoder, rows: Tensor, bags: Bags) -> Tensor:
    """Return the pooled states of each text, at length 1. A long text is read in parts, and gets their mean."""
    sizes, device = bags.sizes, rows.device
    counts = -(-sizes // encoder.most_tokens)
    owners = group_ids(starts := starts_of(counts))
    numbers = np.arange(len(owners)) - starts[owners]
    firsts, ends = (bags.starts[owners] + sizes[owners] * at // counts[owners] for at in (numbers, numbers + 1))
    sums = rows.new_zeros(len(bags), rows.shape[1])
    for group in _groups(ends - firsts, GROUP_TOKENS * (1 if device.type == "cpu" else 32)):
        places = firsts[group, None] + np.arange((ends - firsts)[group].max())
        mask = torch.from_numpy(places < ends[group, None]).to(device)
        places = np.minimum(places, ends[group, None] - 1)
        words = functional.embedding(torch.from_numpy(bags.ids[places]).to(device), rows)
        if bags.weights is not None:
            words = words * torch.from_numpy(bags.weights[places]).to(device)[..., None]
        pooled = functional.normalize(encoder(words, mask))
        sums = sums.index_add(0, torch.from_numpy(owners[group]).to(device), pooled)
    return functional.normalize(sums)


def _groups(lengths: Indices, most_tokens: int) -> Iterator[Indices]:
    """Yield the indices of texts that are alike in length, so that little of a pass is spent on padding."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        padding = np.cumsum(longest - lengths[order[: max(most_tokens // longest, 1)]])
        count = np.searchsorted(padding, SPARE_TOKENS * most_tokens // GROUP_TOKENS, "right")
        yield order[:count]
        order = order[count:]


def vectors_of(encoder: TextEncoder, rows: Tensor, bags: Bags, settings: ModelSettings) -> Tensor:
    """Return the vector of each text, which is zero if it has no word."""
    vectors = encoder.project(features_of(encoder, rows, bags))
    return functional.normalize(vectors) if settings.cosine else vectors


def compacted(bags: Bags) -> tuple[Ids, Bags]:
    """Return the rows that the bags use, and the bags with ids that are places among those."""
    used, places = np.unique(bags.ids, return_inverse=True)
    return used, Bags(places.astype(np.int32), bags.weights, bags.starts)


def fill(
    out: Floats, compute: Callable[[Tensor, Bags], Tensor], fetch: Callable[[Ids], Floats], bags: Bags, runtime: Runtime
) -> None:
    """Write into `out` what `compute` gives for each bag, a bounded number at a time. `fetch` gives rows by id."""

    @torch.inference_mode()
    def computed(used: Ids, some: Bags) -> Floats:
        return compute(torch.from_numpy(fetch(used)).to(runtime.device), some).cpu().numpy()

    for part in slices(len(bags), PART_TOKENS * len(bags) // (len(bags.ids) + 1) + 1):
        out[part] = run(partial(computed, *compacted(bags.part(part))), runtime)
