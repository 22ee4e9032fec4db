"""A text encoder reads the rows of a text's words in order, pools what it has read, and maps that to a vector."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from starspy.config.model import MOST_TOKENS
from starspy.config.schema import Settings
from starspy.neural.layers import AlignmentScores, Dropout, Module, reader
from starspy.system.arrays import row_width


class TextEncoder(Module):
    """This is the base of the encoders. Calling one on a batch gives each text's pooled states."""

    most_tokens = MOST_TOKENS

    def __init__(self, dim: int) -> None:
        super().__init__()
        # Its rows are padded like a word's, so that the native loop can train it when the rest is frozen.
        self.projection = nn.Parameter(torch.eye(dim, row_width(dim)))

    def project(self, features: Tensor) -> Tensor:
        return features @ self.projection[:, : len(self.projection)]


class AttentionEncoder(TextEncoder):
    """An LSTM, a GRU or a Transformer reads the text, and attention weighs its positions."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.dim)
        self.reader = reader(settings.encoder, settings.dim, settings.layers, settings.heads, settings.dropout_hidden)
        self.scores, self.query = AlignmentScores("additive", settings.dim), nn.Parameter(torch.zeros(settings.dim))
        self.dropout = Dropout(settings.dropout_hidden)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        states = self.reader(words * math.sqrt(words.shape[2]), mask)
        weights = functional.softmax(self.scores(self.query[None, None], self.scores.key(states), mask), 2)
        result: Tensor = self.dropout((weights @ states)[:, 0])
        return result
