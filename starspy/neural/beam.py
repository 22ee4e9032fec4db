"""Beam search finds a translator's likeliest targets, for many sources at once."""

from bisect import insort
from typing import NamedTuple

import torch
from torch import Tensor

from starspy.neural.likelihood import padded
from starspy.neural.translator import State, Translator
from starspy.text.corpus import Bags


class Hypothesis(NamedTuple):
    """This is one target for a source."""

    tokens: list[int]  # A word that was copied, and has no row, has its number in the source.
    score: float  # its log probability, divided by its length with the end mark to the power of the penalty
    alignment: list[int]  # for each token, the position of the source that it attended to most
    is_cut: bool  # It had reached the greatest length.


@torch.inference_mode()
def search(
    translator: Translator, rows: Tensor, sources: Bags, limits: list[int], beam: int, length_penalty: float
) -> list[list[Hypothesis]]:
    """Return up to `beam` targets for each source, best first, each with no more tokens than the source's limit.

    A hypothesis is finished when its end mark is among the `beam` best continuations. A source is done when it has
    that many finished ones, and no unfinished one has a better score so far than any of them.
    """
    end, unknown, device = len(rows) - 2, len(rows) - 1, rows.device
    words, mask = padded(sources, end, device)
    source, state = translator.read(rows, words, mask), State()
    # An unknown word is continued as the column after the vocabulary that stands for its first position.
    firsts = (words[:, :, None] == words[:, None]).int().argmax(2)
    columns = torch.where(words < len(rows), words, len(rows) + firsts).masked_fill(words == end, unknown)
    found: list[list[Hypothesis]] = [[] for _ in limits]
    active, room = torch.arange(len(limits), device=device), torch.tensor(limits, device=device)
    totals = rows.new_zeros(len(limits), 1)
    paths = words.new_full((len(limits), 1, 2, 1), end)  # by source and hypothesis: the tokens, and their alignment
    while len(active):
        width, length = paths.shape[1], paths.shape[3]
        outputs, scores, state = translator.decode(rows, paths[:, :, 0, -1].reshape(-1, 1), source, state)
        following = _next_tokens(*translator.distributions(rows, outputs, scores), columns[active])
        ending = following[..., end].clone()
        following[..., unknown] = following[room[active] < length] = -torch.inf
        following[..., end] = ending if length > 1 else -torch.inf  # No target is empty.
        # Each hypothesis has one end mark, so twice the beam leaves enough others.
        own, tokens = following.topk(min(2 * beam, following.shape[2]))
        totals, places = (totals[..., None] + own).flatten(1).topk(min(2 * beam, own[0].numel()))
        parents, tokens = places // own.shape[2], tokens.flatten(1).gather(1, places)
        for at, rank in ((tokens == end) & totals.isfinite())[:, :beam].nonzero().tolist():
            number, (path, alignment) = int(active[at]), paths[at, parents[at, rank], :, 1:].tolist()
            score = float(totals[at, rank]) / length**length_penalty
            insort(found[number], Hypothesis(path, score, alignment, length > limits[number]), key=lambda it: -it.score)
        totals, places = totals.masked_fill(tokens == end, -torch.inf).topk(min(beam, totals.shape[1]))
        parents, tokens = parents.gather(1, places), tokens.gather(1, places)
        copied = words[active].gather(1, (tokens - len(rows)).clamp(min=0))
        looked_at = scores.masked_fill((words[active] == end)[:, None], -torch.inf).argmax(2).gather(1, parents)
        last = torch.stack([torch.where(tokens < len(rows), tokens, copied), looked_at], 2)
        paths = torch.cat([paths.take_along_dim(parents[..., None, None], 1), last[..., None]], 3)
        parents = parents + width * torch.arange(len(active), device=device)[:, None]
        to_beat = [found[at][beam - 1].score if len(found[at]) >= beam else -torch.inf for at in active.tolist()]
        goes_on = totals[:, 0] / length**length_penalty > totals.new_tensor(to_beat)
        if not goes_on.all():
            active, totals, paths, parents = (each[goes_on] for each in (active, totals, paths, parents))
            source = source.only(goes_on)
        state = [each.index_select(0, parents.flatten()) for each in state]
    return [each[:beam] for each in found]


def _next_tokens(vocabulary: Tensor, pointer: Tensor | None, columns: Tensor) -> Tensor:
    """Return the log probability of each row and, with a pointer, of each further column."""
    if pointer is None:
        return vocabulary
    chances = torch.cat([(vocabulary + pointer[..., -1:]).exp(), torch.zeros_like(pointer[..., :-1])], 2)
    return chances.scatter_add(2, columns[:, None].expand(-1, pointer.shape[1], -1), pointer[..., :-1].exp()).log()
