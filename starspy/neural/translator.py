"""A translator reads a source, and gives the probability of each next token of the target.

The last two rows of its vocabulary are marks: the end of a text, which also starts a target, and the unknown word.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from starspy.config.schema import Settings
from starspy.neural.layers import (
    AlignmentScores,
    Dropout,
    Module,
    MultiHeadAttention,
    TransformerLayer,
    positions,
    reader,
)
from starspy.neural.precision import linear

State = list[Tensor]  # what a decoder remembers of the target so far; each tensor has an item for each hypothesis


class Source(NamedTuple):
    """This is all that a decoder needs of the sources. Each tensor has an item for each source."""

    states: Tensor
    mask: Tensor
    keys: Tensor  # for the alignment
    by_layer: list[Tensor]

    def only(self, kept: Tensor) -> Source:
        return Source(self.states[kept], self.mask[kept], self.keys[kept], [each[kept] for each in self.by_layer])


class RecurrentDecoder(nn.Module):
    """An LSTM reads the target, starting from a summary of the source."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        dim, self.layers = settings.dim, settings.layers
        self.bridge, self.dropout = nn.Linear(dim, dim * self.layers), Dropout(settings.dropout_hidden)
        between = settings.dropout_hidden if self.layers > 1 else 0
        self.lstm = nn.LSTM(dim, dim, self.layers, batch_first=True, dropout=between)

    def prepare(self, states: Tensor, mask: Tensor) -> list[Tensor]:
        mean = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return [self.bridge(mean).tanh().unflatten(1, (self.layers, -1))]

    def forward(self, words: Tensor, source: Source, state: State) -> tuple[Tensor, State]:
        state = state or source.by_layer * 2
        outputs, last = self.lstm(self.dropout(words), tuple(each.transpose(0, 1).contiguous() for each in state))
        return outputs, [each.transpose(0, 1) for each in last]


class DecoderLayer(TransformerLayer):
    """A decoder's layer also attends to the source."""

    def __init__(self, dim: int, heads: int, dropout: float) -> None:
        super().__init__(dim, heads, dropout)
        self.source_norm, self.source_attention = nn.LayerNorm(dim), MultiHeadAttention(dim, heads)


class TransformerDecoder(nn.Module):
    """A Transformer reads the target. Its state is the keys and values of each layer."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        layers = [DecoderLayer(settings.dim, settings.heads, settings.dropout_hidden) for _ in range(settings.layers)]
        self.layers, self._layers = nn.ModuleList(layers), layers
        self.dropout, self.norm = Dropout(settings.dropout_hidden), nn.LayerNorm(settings.dim)

    def prepare(self, states: Tensor, mask: Tensor) -> list[Tensor]:
        return [each for layer in self._layers for each in layer.source_attention.keys(states)]

    def forward(self, words: Tensor, source: Source, state: State) -> tuple[Tensor, State]:
        states, following = self.dropout(words + positions(state[0].shape[2] if state else 0, words)), State()
        for at, layer in zip(range(0, len(source.by_layer), 2), self._layers, strict=True):
            states, keys = layer.attend(states, None, (state[at], state[at + 1]) if state else None)
            found = layer.source_attention(layer.source_norm(states), source.by_layer[at : at + 2], source.mask)
            states = layer.feed(states + layer.dropout(found))
            following += keys
        return self.norm(states), following


class Translator(Module):
    """The rows of the vocabulary are given to each call. They embed both sides, and also score the next token."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        dim, kind = settings.dim, settings.architecture or ""
        self.reader = reader(kind, dim, settings.layers, settings.heads, settings.dropout_hidden)
        self.decoder = (TransformerDecoder if kind == "transformer" else RecurrentDecoder)(settings)
        self.alignment = AlignmentScores(settings.attention, dim)
        self.combine, self.norm = nn.Linear(2 * dim, dim), nn.LayerNorm(dim)
        self.dropout = Dropout(settings.dropout_hidden)
        self.sentinel = nn.Linear(dim, 1) if settings.copy else None

    def read(self, rows: Tensor, sources: Tensor, mask: Tensor) -> Source:
        states = self.reader(_words(rows, sources), mask)
        return Source(states, mask, self.alignment.key(states), self.decoder.prepare(states, mask))

    def decode(self, rows: Tensor, tokens: Tensor, source: Source, state: State) -> tuple[Tensor, Tensor, State]:
        """Read more tokens of each hypothesis. Return for each an output and alignment scores, and the new state.

        A source may have several consecutive hypotheses, and its outputs are then those of all of them.
        """
        states, state = self.decoder(_words(rows, tokens), source, state)
        states = states.reshape(len(source.states), -1, states.shape[2])
        scores = self.alignment(states, source.keys, source.mask)
        context = scores.softmax(2) @ source.states
        return self.norm(states + self.combine(self.dropout(torch.cat([states, context], 2)))), scores, state

    def distributions(self, rows: Tensor, outputs: Tensor, scores: Tensor) -> tuple[Tensor, Tensor | None]:
        """Return the log probability of each row of the vocabulary and, if there is a pointer, that pointer's.

        It points at a position of the source or, in its last column, at the sentinel, which defers to the vocabulary.
        """
        vocabulary = linear(outputs, rows).log_softmax(-1)
        if self.sentinel is None:
            return vocabulary, None
        return vocabulary, torch.cat([scores, self.sentinel(outputs)], -1).log_softmax(-1)


def _words(rows: Tensor, tokens: Tensor) -> Tensor:
    """Embed the tokens. Any number past the vocabulary is an unknown word."""
    return functional.embedding(tokens.clamp(max=len(rows) - 1), rows) * math.sqrt(rows.shape[1])
