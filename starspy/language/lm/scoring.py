"""This module scores sentences, measures a model on a text, and finds the likeliest next words."""

from collections import deque
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypedDict

import numpy as np

from starspy._native.ngrams import ABSENT, LOG
from starspy.language.lm.model import Found, Model
from starspy.language.lm.sentences import Sentences, no_words, sentences_of
from starspy.system.arrays import Doubles, Floats, Ids, Indices
from starspy.system.threads import ordered_map
from starspy.text.lines import Block
from starspy.text.sources import Input

BLOCK_LINES = 4096


class LineScore(NamedTuple):
    """This is how likely one sentence is."""

    log10: float
    perplexity: float  # This is per token, and the sentence's end counts as one.
    unknown: int  # This is the number of its words that the model does not know.


class LineScores(NamedTuple):
    """These are the scores of a block's lines."""

    log10: Doubles
    perplexity: Doubles
    unknown: Indices


class Scores(TypedDict):
    """These are the figures of a test. A perplexity is infinite if some token has a probability of 0."""

    perplexity: float
    perplexity_known: float  # This leaves out the unknown words' own probabilities.
    sentences: int
    tokens: int  # Each sentence's end counts as one.
    unknown: int


def score_lines(model: Model, block: Block) -> LineScores:
    """Score each line. A blank one is a sentence without words."""
    tokens, starts = sentences = sentences_of(block, model)
    log10 = np.add.reduceat(_logs(model, sentences), starts[:-1], dtype=np.float64)
    unknown = np.add.reduceat(tokens == model.marks.unknown, starts[:-1], dtype=np.int64)
    return LineScores(log10, _perplexity(log10, np.diff(starts) - 1), unknown)


def expects_unknown_words(model: Model) -> bool:
    """Return whether an unknown word is likelier than most known ones, as it is if training has seen some."""
    logs = model.tables[0].floats[:, LOG]
    return bool(logs[model.marks.unknown] > np.median(logs))


def evaluate(model: Model, source: Input, threads: int) -> Scores:
    """Measure the model on the lines that are not blank."""
    sums = sum(ordered_map(partial(_sums, model), source.blocks(), threads), np.zeros(5))
    known_log10, unknown_log10, tokens, unknown, sentences = sums
    if not sentences:
        raise no_words(source)
    return Scores(
        perplexity=round(float(_perplexity(known_log10 + unknown_log10, tokens)), 4),
        perplexity_known=round(float(_perplexity(known_log10, tokens - unknown)), 4),
        sentences=int(sentences),
        tokens=int(tokens),
        unknown=int(unknown),
    )


def next_words(model: Model, block: Block, k: int) -> list[list[tuple[str, float]]]:
    """Take each line as the start of a sentence, and return the `k` likeliest next words with their probabilities."""
    tokens, starts = sentences_of(block, model)
    answers = []
    for first, end in pairwise(starts):
        logs = next_logs(model, tokens[first : end - 1][-len(model.tables) :])
        logs[model.marks.unknown] = -np.inf
        least = np.partition(logs, -min(k, len(logs)))[-min(k, len(logs))]
        best = np.flatnonzero((logs >= least) & (logs > -np.inf))
        best = best[np.argsort(-logs[best], kind="stable")[:k]]
        chances = (10 ** logs[best].astype(np.float64)).tolist()
        answers.append(list(zip(model.vocabulary.names_of(best).as_strings(), chances, strict=True)))
    return answers


def next_logs(model: Model, context: Ids) -> Floats:
    """Return the log10 probability of every word after these tokens."""
    words, logs = np.arange(model.vocabulary.words, dtype=np.int32), model.tables[0].floats[:, LOG].copy()
    for table, found in zip(model.tables[1:], model.orders(context, np.empty(len(context), np.float32)), strict=False):
        if found.rows[-1] != ABSENT:
            table.look_up(Found(*(np.full(len(words), each[-1]) for each in found)), words, logs)
    return logs


def _logs(model: Model, sentences: Sentences) -> Floats:
    """Return each token's log10 probability, which is 0 for a sentence's start."""
    deque(model.orders(sentences.tokens, logs := np.empty(len(sentences.tokens), np.float32)), 0)
    logs[sentences.starts[:-1]] = 0
    return logs


def _sums(model: Model, block: Block) -> Doubles:
    tokens, starts = sentences = sentences_of(block, model)
    logs, is_unknown, is_blank = _logs(model, sentences), tokens == model.marks.unknown, np.diff(starts) == 2
    logs[starts[:-1][is_blank] + 1] = 0
    log10s = [logs[chosen].sum(dtype=np.float64) for chosen in (~is_unknown, is_unknown)]
    return np.array([*log10s, len(tokens) - len(is_blank) - is_blank.sum(), is_unknown.sum(), (~is_blank).sum()])


def _perplexity(log10: Doubles, tokens: Indices) -> Doubles:
    with np.errstate(over="ignore"):
        return 10 ** (-log10 / tokens)
