"""This module turns documents into lines with their own negatives, and lets the engine learn them.

A line has a mention, and its nearest right candidate or else "none". The wrong ones of those are its negatives.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from starspy.config.schema import Options, Overrides, Settings
from starspy.errors import InputError, counted
from starspy.language.coref.conll import Document
from starspy.language.coref.features import FEATURES
from starspy.language.coref.mentions import analyse
from starspy.language.coref.pairs import Pairs, comparison_names
from starspy.language.coref.ranker import DIM, NONE, Problem, Ranker, bags_of, candidate_rows
from starspy.system.arrays import Ids, Mask, starts_of
from starspy.system.machine import thread_count
from starspy.system.reporting import Reporter
from starspy.text.corpus import Bags, Corpus
from starspy.text.names import Names, encode
from starspy.text.spill import SpillArray
from starspy.text.vocabulary import Vocabulary
from starspy.training.backends.threads import ThreadBackend
from starspy.training.trainer import Trainer
from starspy.training.worker_config import make_worker_config

# The negatives of a batch are shared, and one mention's candidates say nothing about another's.
ENGINE = {"file_format": "labelDoc", "batch_size": 1, "loss": "softmax", "step_rule": "projected", "norm": 100}
ENGINE |= {"dim": DIM, "similarity": "dot", "p": 0, "share_emb": False, "init_rand_sd": 0.005}
ENGINE |= {"dropout_lhs": 0.2, "dropout_rhs": 0.2}
MIN_COUNT = 10
LEAST_EPOCHS, MOST_EPOCHS, LEAST_STEPS = 6, 100, 200_000


class Example(NamedTuple):
    """This is a document's problem with its answers. Features are numbered as they were first met."""

    features: Ids
    pairs: Pairs
    comparisons: Ids
    is_right: Mask


def learn(documents: Iterable[Document], name: str, overrides: Overrides, options: Options, report: Reporter) -> Ranker:
    """Return a ranker that has learnt the clusters of the documents, whose text has that name."""
    numbers = defaultdict[str, int](count().__next__)
    examples = [_example(document, numbers) for document in documents]
    if not any(example.is_right.any() for example in examples):
        raise InputError(f"{name} links no two pronouns or noun phrases; its last column must mark them, as in (3)")
    counts = np.bincount(np.concatenate([example.features.ravel() for example in examples]))
    is_kept = counts >= overrides.get("min_count", MIN_COUNT)
    fixed = ["none", *comparison_names()]
    names = Names.of(map(encode, [*fixed, *(name for name, kept in zip(numbers, is_kept, strict=True) if kept)]))
    vocabulary = Vocabulary.of(names, np.concatenate([np.zeros(len(fixed), np.int64), counts[is_kept]]), len(names))
    corpus = _corpus(examples, np.where(is_kept, len(fixed) + np.cumsum(is_kept) - 1, -1).astype(np.int32))
    epochs = min(max(LEAST_STEPS // corpus.lines, LEAST_EPOCHS), MOST_EPOCHS)
    settings, threads = Settings(**{**ENGINE, "epoch": epochs, **overrides}), thread_count(options.thread)
    history = {
        "documents": len(examples),
        "mentions": sum(len(it.features) for it in examples),
        "epochs": settings.epoch,
    }
    report.note(f"training on {counted(len(examples), 'document')} and {counted(history['mentions'], 'mention')}")
    config = make_worker_config(corpus, vocabulary, settings, threads)._replace(draws_negatives=False)
    model = Trainer(ThreadBackend.for_training(config, threads), None, Options(thread=threads), report).train()
    return Ranker(vocabulary, model.left[:], model.right[:], history)


def _example(document: Document, numbers: dict[str, int]) -> Example:
    problem = Problem.of(analyse(document.sentences))
    cluster_of = {span: number for number, cluster in enumerate(document.clusters) for span in cluster}
    later, earlier = np.array([cluster_of.get(span, -1) for span in problem.spans])[np.array(problem.pairs)]
    features = np.array([numbers[name] for name in problem.features], np.int32).reshape(-1, FEATURES)
    return Example(features, problem.pairs, problem.comparisons, (later == earlier) & (later >= 0))


def _corpus(examples: list[Example], rows: Ids) -> Corpus:
    """Return the lines of all documents. `rows` has each feature's row, or -1."""
    sides = [[SpillArray(dtype, None) for dtype in (np.int32, np.int64, np.int64)] for _ in range(2)]
    for example in examples:
        for (ids, sizes, counts), lines in zip(sides, _lines(example, rows[example.features]), strict=True):
            ids.append(lines.bags.ids)
            sizes.append(lines.bags.sizes)
            counts.append(np.diff(lines.line_starts))
    lines, negatives = (
        Corpus(Bags(ids.array(), None, starts_of(sizes.array())), starts_of(counts.array()), None)
        for ids, sizes, counts in sides
    )
    return lines._replace(negatives=negatives)


def _lines(example: Example, mentions: Ids) -> Iterator[Corpus]:
    """Yield the lines of the mentions that have candidates, and then their negatives, which follow an empty bag."""
    (later, earlier), is_right = example.pairs, example.is_right
    candidates = bags_of(candidate_rows(mentions, earlier, example.comparisons + np.int32(NONE + 1)))
    parts = [candidates, bags_of(mentions), bags_of(np.array([[NONE], [-1]], np.int32))]
    bags = Bags(np.concatenate([it.ids for it in parts]), None, starts_of(np.concatenate([it.sizes for it in parts])))
    none, empty = len(bags) - 2, len(bags) - 1
    asking, line_of = np.unique(later, return_inverse=True)
    linked, nearest = np.unique(line_of[is_right], return_index=True)
    answers = np.full(len(asking), none)
    answers[linked] = np.flatnonzero(is_right)[nearest]
    chosen = np.column_stack([len(candidates) + asking, answers]).ravel()
    yield Corpus(bags.take(chosen), np.arange(0, len(chosen) + 1, 2), None)
    lines = np.concatenate([np.arange(len(asking)), linked, line_of[~is_right]])
    chosen = np.concatenate([np.full(len(asking), empty), np.full(len(linked), none), np.flatnonzero(~is_right)])
    yield Corpus(bags.take(chosen[np.argsort(lines, kind="stable")]), starts_of(np.bincount(lines)), None)
