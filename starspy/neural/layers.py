"""The encoders and the translator are built of these modules.

A batch is a tensor of texts by positions by numbers, padded at the end. Its mask is true where a text has a token.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

Keys = tuple[Tensor, Tensor]  # the keys and the values of some positions, split by head


class Module(nn.Module):
    """A module that says that calling it gives a tensor."""

    def __call__(self, *arguments: Any) -> Tensor:
        result: Tensor = super().__call__(*arguments)
        return result


class Dropout(Module):
    """This cuts each random number into four. PyTorch's own dropout would take a quarter of a step on the CPU."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return values
        draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64, device=values.device).random_(-(2**63), None)
        kept = draws.view(torch.int16)[: values.numel()].view(values.shape) >= int(self.rate * 2**16) - 2**15
        return values * kept.to(values.dtype).div_(1 - self.rate)


class RecurrentReader(Module):
    """LSTMs or GRUs read a text in both directions, and each gives half of a position's numbers."""

    def __init__(self, cell: str, dim: int, layers: int, dropout: float) -> None:
        super().__init__()
        kind = nn.LSTM if cell == "lstm" else nn.GRU
        # PyTorch's own two-way layers need packed batches, for which it has no fast kernels on the CPU.
        self.forwards = nn.ModuleList(kind(dim, dim // 2, batch_first=True) for _ in range(layers))
        self.backwards = nn.ModuleList(kind(dim, dim // 2, batch_first=True) for _ in range(layers))
        self.dropout = Dropout(dropout)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        places = torch.arange(mask.shape[1], device=mask.device)
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)[..., None]
        for forwards, backwards in zip(self.forwards, self.backwards, strict=True):
            words = self.dropout(words)
            from_end = backwards(words.take_along_dim(mirrored, 1))[0].take_along_dim(mirrored, 1)
            words = torch.cat([forwards(words)[0], from_end], 2)
        return words


def positions(first: int, like: Tensor) -> Tensor:
    """Return the sines and cosines that mark the positions of a batch, counted from `first`."""
    length, dim = like.shape[1:]
    speeds = torch.exp(torch.arange(dim // 2, device=like.device) * (-2 * math.log(10_000) / dim))
    angles = torch.arange(first, first + length, device=like.device)[:, None] * speeds
    return torch.cat([angles.sin(), angles.cos()], 1)


class MultiHeadAttention(Module):
    """This projects to and from PyTorch's attention. Keys are made apart, so that a decoder can keep them."""

    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key_value, self.output = nn.Linear(dim, dim), nn.Linear(dim, 2 * dim), nn.Linear(dim, dim)

    def keys(self, states: Tensor) -> Keys:
        keys, values = self.key_value(states).unflatten(2, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return keys, values

    def forward(self, states: Tensor, keys: Keys, mask: Tensor | None) -> Tensor:
        """Attend to the keys that `mask` has or, without one, to those up to each state's own position.

        Consecutive texts of `states` may share one of `keys`, as the hypotheses of a beam share their source.
        """
        queries = self.query(states).reshape(len(keys[0]), -1, self.heads, keys[0].shape[3]).transpose(1, 2)
        allowed, causal = None if mask is None else mask[:, None, None], mask is None and states.shape[1] > 1
        found = functional.scaled_dot_product_attention(queries, *keys, allowed, is_causal=causal)
        result: Tensor = self.output(found.transpose(1, 2).reshape(states.shape))
        return result


class FeedForward(Module):
    """A Transformer layer ends with this step, which treats each position by itself."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.norm, self.widen, self.narrow = nn.LayerNorm(dim), nn.Linear(dim, 2 * dim), nn.Linear(2 * dim, dim)

    def forward(self, states: Tensor) -> Tensor:
        result: Tensor = self.narrow(self.widen(self.norm(states)).relu())
        return result


class TransformerLayer(Module):
    """Each step normalises its input, and adds its result to the states. That needs only a short warm-up."""

    def __init__(self, dim: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(dim), MultiHeadAttention(dim, heads)
        self.feed_forward, self.dropout = FeedForward(dim), Dropout(dropout)

    def attend(self, states: Tensor, mask: Tensor | None, earlier: Keys | None = None) -> tuple[Tensor, Keys]:
        """Return the states after self-attention, and the keys of their positions and of any earlier ones."""
        keys = self.attention.keys(normed := self.norm(states))
        if earlier:
            keys = torch.cat([earlier[0], keys[0]], 2), torch.cat([earlier[1], keys[1]], 2)
        return states + self.dropout(self.attention(normed, keys, mask)), keys

    def feed(self, states: Tensor) -> Tensor:
        result: Tensor = states + self.dropout(self.feed_forward(states))
        return result

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return self.feed(self.attend(states, mask)[0])


class TransformerReader(Module):
    """A Transformer reads a text by marking the positions, and then applying its layers."""

    def __init__(self, dim: int, layers: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(TransformerLayer(dim, heads, dropout) for _ in range(layers))
        self.dropout, self.norm = Dropout(dropout), nn.LayerNorm(dim)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        states = self.dropout(words + positions(0, words))
        for layer in self.layers:
            states = layer(states, mask)
        result: Tensor = self.norm(states)
        return result


def reader(kind: str, dim: int, layers: int, heads: int, dropout: float) -> Module:
    """Return the module that gives each position of a text a state: "lstm", "gru" or "transformer"."""
    if kind == "transformer":
        return TransformerReader(dim, layers, heads, dropout)
    return RecurrentReader(kind, dim, layers, dropout)


class AlignmentScores(Module):
    """This scores how well each query suits each state of a text, in the "dot", "multiplicative" or "additive" way."""

    def __init__(self, kind: str, dim: int) -> None:
        super().__init__()
        self.key = nn.Identity() if kind == "dot" else nn.Linear(dim, dim, bias=False)
        self.additive = kind == "additive"
        if self.additive:
            self.query, self.score = nn.Linear(dim, dim), nn.Linear(dim, 1, bias=False)

    def forward(self, queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        """Return the scores, by text, query and position. The `keys` are `key(states)`, which a decoder keeps."""
        if self.additive:
            scores = self.score((self.query(queries)[:, :, None] + keys[:, None]).tanh())[..., 0]
        else:
            scores = queries @ keys.mT / math.sqrt(keys.shape[2])
        result: Tensor = scores.masked_fill(~mask[:, None], -math.inf)
        return result
