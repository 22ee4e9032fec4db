"""This module learns a sparse term from lines, afresh or on top of an earlier one."""

from dataclasses import replace

import numpy as np

from starspy._native import classifier, matrices
from starspy.config.modes import Mode
from starspy.config.schema import Settings
from starspy.errors import ModelError
from starspy.evaluation.ranking import split_lines
from starspy.model.embeddings import Embeddings
from starspy.model.sparse import FeatureTable, Kind, SparseTerm
from starspy.system.arrays import Doubles, Floats, Indices, distinct, group_ids, spread
from starspy.system.threads import for_each, slices
from starspy.text.corpus import Bags, Corpus
from starspy.text.spill import concatenate
from starspy.text.vocabulary import Vocabulary

LETTER_TOKENS = 1_000_000  # In a longer text, most words are frequent enough to need no help from their letters.
MAX_FEATURES = 500_000  # Beyond these, features that only one line has are dropped.
MOST_LABELS, MOST_ITEMS = 96, 128  # A feature keeps weights for this many.
LONGEST_HISTORY = 500  # More of a user's items say little about any two of them, and cost their square.
POPULARITY_POWER = 0.15
EPOCHS = 3  # Dropout adds some.
MOST_DROPOUT = 0.5
RATE = 0.75  # One step removes about this much of a line's error.
PRIOR_LINES = 4  # A feature's labels are smoothed by this many average lines.
EVEN_SHARE = 0.6  # This much of a step is the same for all features.
FREQUENCY_POWER = 0.05  # A feature's steps shrink with its frequency to this power.
LEAST_WEIGHT = 0.025  # Smaller weights of labels change next to no answer, and would slow every query.
SHORT_LIST = 20
BLOCK_LINES = 4096


def learn_term(
    corpus: Corpus,
    vocabulary: Vocabulary,
    settings: Settings,
    earlier: SparseTerm | None,
    threads: int,
    old_lines: Corpus | None = None,
) -> SparseTerm:
    """Return the term that these lines give, with all that an `earlier` one of the same vocabulary has learnt.

    That one has counted the `old_lines` already, so they only show the new lines' features where they do not belong.
    """
    if old_lines and not earlier:
        corpus, old_lines = concatenate([corpus, old_lines]), None
    kind = Kind.of(settings)
    is_text = kind == Kind.LABELS and settings.train_mode == Mode.INPUT_TO_LABEL and not settings.use_weight
    none = np.empty(0, np.int32)
    letters = is_text and len(corpus.bags.ids) <= LETTER_TOKENS
    start = earlier or SparseTerm(kind, is_text, letters, FeatureTable.of(none), none, 0)

    def features_of(texts: Bags) -> list[Bags]:
        blocks = slices(len(texts), BLOCK_LINES)
        return for_each(lambda part: start.count(texts.part(part), vocabulary).bags, blocks, threads)

    texts, answers = _texts_and_answers(corpus, vocabulary, settings, kind)
    parts = features_of(texts)
    term, new_frequencies = _with_features(start, parts)
    if kind == Kind.DOCUMENTS:
        length = sum(float(np.abs(part.weights).sum()) for part in parts if part.weights is not None)
        return replace(term, mean_length=max((start.mean_length * start.lines + length) / term.lines, 1e-6))
    if old_lines and kind == Kind.LABELS:
        texts, old_answers = _texts_and_answers(old_lines, vocabulary, settings, kind)
        parts, answers = parts + features_of(texts), Bags.joined([answers, old_answers])
    values = Bags.joined(for_each(lambda part: _known(term.values(part, term.table)), parts, threads))
    del parts
    old = _at_places(start, term.table)
    share = (new_frequencies / term.frequencies).astype(np.float32)
    if kind == Kind.ITEMS:
        return replace(term, lists=_walks(term, values, answers, old, share, vocabulary, threads))
    return replace(term, lists=_label_weights(term, values, answers, old, share, vocabulary.labels, settings, threads))


def carried_over(initial: Embeddings, vocabulary: Vocabulary) -> SparseTerm | None:
    """Return a model's term with its labels numbered as they are in a larger vocabulary."""
    term, old = initial.sparse, initial.vocabulary
    if term:
        # Queries only look a few features up, but an update relies on the whole table.
        keys, guide = term.table.keys, term.table.buckets.guide
        is_sorted = (np.diff(keys.astype(np.int64), prepend=-1) > 0).all()
        if not (is_sorted and np.array_equal(guide, FeatureTable.of(keys).buckets.guide)):
            raise ModelError(f"{old.origin} is damaged: its sparse term's features are out of order")
    if not term or term.lists is None:
        return term
    labels = vocabulary.find(old.names_of(np.arange(old.words, old.entries)), b"") - np.int32(vocabulary.words)
    renumbering = Bags(labels, np.ones(len(labels), np.float32), np.arange(len(labels) + 1))
    return replace(term, lists=Bags(*matrices.multiply(term.lists, renumbering, vocabulary.labels, vocabulary.labels)))


def _texts_and_answers(corpus: Corpus, vocabulary: Vocabulary, settings: Settings, kind: Kind) -> tuple[Bags, Bags]:
    """Return the bags whose features count and the labels of each, numbered from 0. Documents have no labels."""
    is_label = np.ones(len(corpus.bags), bool)
    is_label[corpus.line_starts[:-1]] = False
    if kind == Kind.DOCUMENTS:
        is_whole = settings.train_mode == Mode.LABEL_TO_OTHERS
        return corpus.merged(is_label) if is_whole else corpus.bags.only(is_label), Bags.singles(np.empty(0, np.int32))
    if kind == Kind.ITEMS:
        labels = corpus.merged(is_label)
        kept = np.ones(len(labels.ids), bool)
        kept[spread(labels.starts[:-1], np.maximum(labels.sizes - LONGEST_HISTORY, 0))] = False
        texts = labels = labels.filtered(kept)
    else:
        batch = split_lines(corpus, settings.train_mode, False, 0)
        texts, labels = batch.left, corpus.merged(batch.on_right)
    # The native loop trusts the labels' numbers, and an update's sample comes from a file that may be damaged.
    labels = labels.filtered((labels.ids >= vocabulary.words) & (labels.ids < vocabulary.entries))
    return texts, Bags(labels.ids - np.int32(vocabulary.words), np.ones(len(labels.ids), np.float32), labels.starts)


def _with_features(term: SparseTerm, parts: list[Bags]) -> tuple[SparseTerm, Indices]:
    """Return the term with the features of more lines in its table, and how many of those lines have each."""
    found = np.concatenate([part.ids for part in parts])
    found.sort()
    firsts = np.flatnonzero(np.concatenate([[True], found[1:] != found[:-1]])[: len(found)])
    keys, counts = found[firsts], np.diff(firsts, append=len(found))
    if len(keys) + len(term.table.keys) > MAX_FEATURES and term.pairs:
        # The features of a small update are all kept, or it could learn nothing from a single line.
        kept = (counts > 1) | (term.table.places(keys) >= 0) | (len(keys) < MAX_FEATURES // 10)
        keys, counts = keys[kept], counts[kept]
    table = FeatureTable.of(distinct(np.concatenate([term.table.keys, keys])))
    new, old = np.zeros((2, len(table.keys)), np.int64)
    new[table.places(keys)], old[table.places(term.table.keys)] = counts, np.maximum(term.frequencies, 1)
    frequencies = np.minimum(new + old, 2**31 - 1).astype(np.int32)
    return replace(term, table=table, frequencies=frequencies, lines=term.lines + sum(map(len, parts))), new


def _known(values: Bags) -> Bags:
    return values.filtered(values.ids >= 0)


def _at_places(earlier: SparseTerm, table: FeatureTable) -> Bags | None:
    """Return an earlier term's postings, with a bag for each feature of a larger table."""
    if earlier.lists is None:
        return None
    sizes = np.zeros(len(table.keys) + 1, np.int64)
    sizes[table.places(earlier.table.keys) + 1] = earlier.lists.sizes
    return Bags(earlier.lists.ids, earlier.lists.weights, np.cumsum(sizes))


def _product(left: Bags, right: Bags, columns: int, most: int, threads: int) -> Bags:
    """Return the product of two sparse matrices, with the `most` largest entries of each row."""

    def rows(part: slice) -> Bags:
        return Bags(*matrices.multiply(left.part(part), right, columns, most))

    return Bags.joined(for_each(rows, slices(len(left), len(left) // (16 * threads) + 1), threads))


def _sum(first: Bags, second: Bags, factors: tuple[Floats, Floats], columns: int, most: int, threads: int) -> Bags:
    """Return the sum of two sparse matrices, whose rows are each scaled by a factor."""
    rows = np.arange(len(first), dtype=np.int32)
    ids, weights = np.column_stack([rows, rows + len(rows)]).ravel(), np.column_stack(factors).ravel()
    return _product(
        Bags(ids, weights, 2 * np.arange(len(rows) + 1)), Bags.joined([first, second]), columns, most, threads
    )


def _walks(
    term: SparseTerm, users: Bags, items: Bags, old: Bags | None, share: Floats, vocabulary: Vocabulary, threads: int
) -> Bags:
    """Return the chance of going from an item to one of its users and on to each other item, less for popular ones."""

    def equal_chances(starts: Indices) -> Floats:
        sizes = np.diff(starts)
        return np.repeat((1 / np.maximum(sizes, 1)).astype(np.float32), sizes)

    popularity = (np.maximum(vocabulary.counts[vocabulary.words :], 1) ** -POPULARITY_POWER).astype(np.float32)
    steps = popularity[items.ids] * equal_chances(items.starts)
    ids, _, starts = matrices.transpose(users, len(term.table.keys))
    to_users = Bags(ids, equal_chances(starts), starts)
    new = _product(to_users, Bags(items.ids, steps, items.starts), vocabulary.labels, MOST_ITEMS, threads)
    return new if old is None else _sum(old, new, (1 - share, share), vocabulary.labels, MOST_ITEMS, threads)


def _label_weights(
    term: SparseTerm,
    values: Bags,
    answers: Bags,
    old: Bags | None,
    share: Floats,
    labels: int,
    settings: Settings,
    threads: int,
) -> Bags:
    """Learn a weight for each feature and each of the labels that it occurs with most."""
    occurrences = Bags(*matrices.transpose(Bags(values.ids, None, values.starts), len(share)))
    lists = _product(occurrences, answers, labels, MOST_LABELS, threads)
    scales = _informativeness(lists, answers, values) * np.sqrt(share) * term.frequencies**-FREQUENCY_POWER
    if old is not None:  # The old pairs stay, with their weights, and the new ones join them at 0.
        lists = _sum(old, lists, (np.ones_like(share), np.zeros_like(share)), labels, 2 * MOST_LABELS, threads)
    elif lists.weights is not None:
        lists.weights[:] = 0
    scales = scales.astype(np.float32)
    # Dropout keeps rare names from deciding. A text that is short enough for letters has no features to spare.
    dropout = min(settings.dropout_lhs, 0 if term.letters else MOST_DROPOUT)
    random = np.random.default_rng(settings.seed)
    order = np.concatenate([random.permutation(len(values)) for _ in range(round(EPOCHS / (1 - dropout)))])
    parts = slices(len(order), min(BLOCK_LINES, len(order) // 64 + 1))
    assert values.weights is not None
    assert lists.weights is not None
    squares = float(np.einsum("i,i", values.weights, values.weights))
    rate = RATE * len(values) / max(squares, 1e-9)

    def learn(part: slice) -> None:
        first_rate, last_rate = (rate * (1 - step / len(order)) for step in (part.start, part.stop))
        seed = (settings.seed + part.start) % 2**64
        classifier.learn(values, answers, lists, scales, order[part], labels, first_rate, last_rate, dropout, seed)

    for_each(learn, parts, threads)
    return _pruned(lists)


def _pruned(lists: Bags) -> Bags:
    """Return the lists without their smallest weights. A long list takes most of a query's time, so it loses more."""
    assert lists.weights is not None
    sizes, owners = np.abs(lists.weights), group_ids(lists.starts)
    lengths = np.bincount(owners[sizes >= LEAST_WEIGHT], minlength=len(lists))
    return lists.filtered(sizes >= (LEAST_WEIGHT * np.clip(lengths / SHORT_LIST, 1, 3)).astype(np.float32)[owners])


def _informativeness(counts: Bags, answers: Bags, values: Bags) -> Doubles:
    """Return how far each feature's labels diverge from those of all lines, where the text's mean is 1.

    Steps are scaled by this, so that a line's error is put down to its telling features, as in NBSVM.
    """
    assert counts.weights is not None
    assert values.weights is not None
    owners, prior = group_ids(counts.starts), (np.bincount(answers.ids) / max(len(answers.ids), 1))[counts.ids]
    totals = np.bincount(owners, counts.weights, len(counts))[owners]
    ratios = (counts.weights / prior + PRIOR_LINES) / (totals + PRIOR_LINES)
    divergences = np.bincount(owners, counts.weights / totals * np.log(ratios), len(counts)).clip(0)
    mass = np.bincount(values.ids, np.square(values.weights), len(counts))
    mean = np.einsum("i,i", divergences, mass) / max(mass.sum(), 1e-9)
    result: Doubles = EVEN_SHARE + (1 - EVEN_SHARE) * divergences / max(mean, 1e-9)
    return result
