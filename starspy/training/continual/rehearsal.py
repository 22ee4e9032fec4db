"""An update rehearses old lines beside the new ones, so that a new label learns where it does not belong."""

import numpy as np

from starspy.config.modes import Mode
from starspy.config.schema import Settings
from starspy.errors import ModelError
from starspy.model.embeddings import Embeddings
from starspy.retrieval.candidates import Entries
from starspy.retrieval.scorer import Scorer
from starspy.retrieval.search import lines_per_block
from starspy.system.arrays import Ids, Indices, starts_of
from starspy.system.threads import slices
from starspy.text.corpus import Bags, Corpus
from starspy.training.corpus_stats import longest_ordinary

OLD_LINES_PER_NEW = 10
MIN_LINES = 20_000
MAX_TOKENS = 1 << 24
DROPOUT = 0.25  # The model knows its sample by heart. With words missing, those lines are as hard as unseen ones.
MAX_SCORES = 1 << 30  # of generated lines against labels
BEST_LABELS = 32


def lines_wanted(new_lines: int, old_lines: float) -> int:
    """Return the number of old lines to rehearse."""
    return int(min(max(OLD_LINES_PER_NEW * new_lines, MIN_LINES), old_lines))


def checked(sample: Corpus, model: Embeddings) -> Corpus:
    """Return the sample if it is whole. The native loop trusts a corpus, and this one comes from a file."""
    bags, settings = sample.bags, model.settings
    whole = (
        sample.lines > 0
        and len(bags.starts) > 1
        and (sample.line_starts[0], sample.line_starts[-1]) == (0, len(bags))
        and (bags.starts[0], bags.starts[-1]) == (0, len(bags.ids))
        and (np.diff(sample.line_starts) >= (3 if settings.train_mode != Mode.INPUT_TO_LABEL else 2)).all()
        and (bags.sizes >= 0).all()
        and (np.delete(bags.sizes, sample.line_starts[:-1]) > 0).all()
        and ((bags.ids >= 0) & (bags.ids < model.vocabulary.rows)).all()
    )
    if not whole:
        raise ModelError(f"{model.vocabulary.origin} is damaged: its sample of lines does not fit together")
    return sample


def renumbered(corpus: Corpus, row_of: Ids) -> Corpus:
    return corpus._replace(bags=Bags(row_of[corpus.bags.ids], corpus.bags.weights, corpus.bags.starts))


def from_sample(sample: Corpus, count: int, dropout: float, seed: int) -> Corpus:
    """Repeat the sample up to `count` lines, and drop other words from each copy of an input."""
    rng = np.random.default_rng(seed)
    count = max(1, min(count, MAX_TOKENS * sample.lines // len(sample.bags.ids)))
    corpus = sample.take(np.resize(rng.permutation(sample.lines), count))
    bags, droppable = corpus.bags, np.zeros(len(corpus.bags), bool)
    droppable[corpus.line_starts[:-1]] = True
    droppable &= bags.sizes > 3  # In a graph's line each token is needed.
    kept = ~np.repeat(droppable, bags.sizes) | (rng.random(len(bags.ids), np.float32) >= dropout)
    kept[bags.starts[:-1][droppable]] |= ~bags.any(kept)[droppable]
    return corpus._replace(bags=bags.filtered(kept))


def can_generate(model: Embeddings, settings: Settings) -> bool:
    return (
        settings.train_mode == Mode.INPUT_TO_LABEL
        and not settings.documents
        and 0 < model.vocabulary.words < model.vocabulary.entries
    )


def from_model(model: Embeddings, new: Corpus, count: int, seed: int) -> Corpus:
    """Make up lines for a model that has no sample: frequent words, with the label that the model gives them.

    They are as long as the `new` lines, unless the old ones were far shorter, and take their weights from those.
    """
    rng, vocabulary, inputs = np.random.default_rng(seed), model.vocabulary, new.inputs()
    old_size = vocabulary.counts[: vocabulary.words].sum() // max(int(vocabulary.counts[vocabulary.words :].sum()), 1)
    sizes = np.minimum(inputs.sizes, min(longest_ordinary(inputs.sizes), longest_ordinary(np.array([old_size]))))
    count = max(1, min(count, MAX_SCORES // vocabulary.labels, int(MAX_TOKENS / sizes.mean())))
    sizes = rng.choice(sizes, count)
    weights = None if inputs.weights is None else rng.choice(inputs.weights, sizes.sum())
    bags = Bags(_random_words(model, sizes, rng), weights, starts_of(sizes))
    ids = np.insert(bags.ids, bags.starts[1:], _labels_for(model, bags, rng))
    weights = None if weights is None else np.insert(weights, bags.starts[1:], 1)
    starts = starts_of(np.column_stack([sizes, np.ones_like(sizes)]).ravel())
    return Corpus(Bags(ids, weights, starts), np.arange(0, 2 * count + 1, 2), None)


def _random_words(model: Embeddings, sizes: Indices, rng: np.random.Generator) -> Ids:
    """Draw words by frequency. Half of the lines get a label as a topic, and take the nearer to it of two words."""
    words, counts = model.vocabulary.words, np.maximum(model.vocabulary.counts, 1)
    ids, others = rng.choice(words, (2, sizes.sum()), p=counts[:words] / counts[:words].sum()).astype(np.int32)
    topics = np.repeat(
        words + rng.choice(len(counts) - words, len(sizes), p=counts[words:] / counts[words:].sum()), sizes
    )
    topical = np.flatnonzero(np.repeat(rng.random(len(sizes)) < 0.5, sizes))
    for part in slices(len(topical), 1 << 13):
        some = topical[part]
        gains = np.einsum("ij,ij->i", model.left[others[some]] - model.left[ids[some]], model.right[topics[some]])
        ids[some[gains > 0]] = others[some[gains > 0]]
    result: Ids = ids
    return result


def _labels_for(model: Embeddings, bags: Bags, rng: np.random.Generator) -> Indices:
    """Return the model's label for each bag. Under a softmax it is drawn, as always the best would sharpen it."""
    labels, settings, found = Entries(model, "right", "labels"), model.settings, []
    for part in slices(len(bags), lines_per_block(settings, len(labels), BEST_LABELS)):
        queries = model.embed_left(Bags(bags.ids, bags.weights, bags.starts[part.start : part.stop + 1]))
        indices, scores, _, _ = Scorer(labels).rank(queries, BEST_LABELS)
        noise = rng.gumbel(size=scores.shape) * settings.temperature if settings.loss == "softmax" else 0
        found.append(indices[np.arange(len(indices)), (scores + noise).argmax(axis=1)])
    rows: Indices = np.concatenate(found) + model.vocabulary.words
    return rows
