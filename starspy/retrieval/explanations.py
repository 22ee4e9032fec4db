"""This module says how much each token of a query adds to its score of a candidate."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from starspy._native import rows
from starspy._native.assembly import UNKNOWN_LABEL
from starspy._native.explaining import strongest_sums
from starspy._native.features import HASHES
from starspy.model.embeddings import Embeddings
from starspy.retrieval.queries import Queries
from starspy.retrieval.scorer import Scorer
from starspy.system.arrays import Doubles, Floats, Indices, spread, starts_of
from starspy.text.assembly import Trace
from starspy.text.corpus import Bags
from starspy.text.labels import without_prefixes

Explanation = list[tuple[str, float]]  # These are tokens and what each adds to a score, from most to least.
SHOWN = 5  # So many tokens are given that raise a score, and so many that lower it.
MAX_LEFT_OUT = 256  # Each token that is left out costs a pass through the encoder, so later ones are not tried.


class Explanations(NamedTuple):
    """Each match has some tokens, in falling order of what they add to its score."""

    tokens: list[str]
    weights: Doubles  # to four significant digits
    starts: Indices

    def as_lists(self) -> list[Explanation]:
        pairs = list(zip(self.tokens, self.weights.tolist(), strict=True))
        return [pairs[start:end] for start, end in pairwise(self.starts.tolist())]


def explain(scorer: Scorer, queries: Queries, lines: Indices, indices: Indices) -> Explanations:
    """Explain each match, which is the candidate indices[i] of the query lines[i]."""
    model, trace = scorer.candidates.model, queries.encoded.trace
    assert trace
    effects = _shares if model.encoder.sums_rows else _losses_without
    found = [effects(scorer, queries, lines, indices)]
    found += [_exact_matches(scorer, queries, lines, indices)] if queries.features else []
    matches, types, terms = map(np.concatenate, zip(*found, strict=True))
    order, starts = np.argsort(matches, kind="stable"), starts_of(np.bincount(matches, minlength=len(lines)))
    types, sums, counts = strongest_sums(starts, types[order], terms[order], len(trace.token_types), SHOWN)
    tokens = without_prefixes(trace.token_types.take(types), model.settings).as_strings()
    return Explanations(tokens, _four_digits(sums), starts_of(counts))


def _four_digits(values: Doubles) -> Doubles:
    """Round values other than zero. Powers of ten are exact where their inverses are not, so only those are used."""
    places = 3 - np.floor(np.log10(np.abs(values)))
    up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
    rounded: Doubles = np.rint(values * up / down) * down / up
    return rounded


def _shares(scorer: Scorer, queries: Queries, lines: Indices, indices: Indices) -> tuple[Indices, Indices, Doubles]:
    """Return a match, a token type and a weight for each term of the scores, which are sums under the bag encoder.

    A word gets the terms of its pieces, and the words of an n-gram share its term.
    """
    model, trace = scorer.candidates.model, queries.encoded.trace
    assert trace
    bags, sources = _dense_part(model, queries)
    dim, sizes = model.settings.dim, bags.sizes[lines]
    sums = model.sum_rows(model.left, bags)
    scales = np.sqrt(rows.squared_lengths(queries.vectors, dim)) * rows.inverse_lengths(sums, dim)
    terms, matches = spread(bags.starts[lines], sizes), np.repeat(np.arange(len(lines)), sizes)
    used, places = np.unique(bags.ids, return_inverse=True)
    weights = scorer.score(model.left[used], places[terms], indices[matches]) * scales[lines[matches]]
    weights = weights if bags.weights is None else weights * bags.weights[terms]
    return _shared_out(matches, terms, weights, _words_of(model, trace, sources))


def _words_of(model: Embeddings, trace: Trace, sources: Indices) -> Bags:
    """Return a bag of token types for each of these ids of the corpus: its own, or the words of its n-gram."""
    firsts, lasts = trace.origins[sources].T
    sizes = lasts - firsts + 1
    types = trace.numbers[spread(firsts, sizes)]
    # A label or a line's weight may stand between the words of an n-gram.
    type_rows = trace.rows[np.clip(types, 0, len(trace.rows) - 1)]
    is_word = (
        (types >= 0)
        & (types < len(trace.rows))
        & ((type_rows < model.vocabulary.words) | (type_rows >= HASHES))
        & (type_rows != UNKNOWN_LABEL)
    )
    return Bags(types, None, starts_of(sizes)).filtered(is_word | np.repeat(sizes == 1, sizes))


def _shared_out(matches: Indices, terms: Indices, weights: Floats, owners: Bags) -> tuple[Indices, Indices, Doubles]:
    """Split the weight of each term evenly among the token types in the bag owners[term]."""
    own = owners.take(terms)
    sizes = own.sizes
    return np.repeat(matches, sizes), own.ids.astype(np.int64), np.repeat(weights / np.maximum(sizes, 1), sizes)


def _losses_without(
    scorer: Scorer, queries: Queries, lines: Indices, indices: Indices
) -> tuple[Indices, Indices, Doubles]:
    """Return what `_shares` does for an encoder that is no sum: by how much a score falls without each token."""
    model, trace = scorer.candidates.model, queries.encoded.trace
    assert trace
    (bags, sources), scores = _dense_part(model, queries), scorer.score(queries.vectors, lines, indices)
    all_types = trace.numbers[trace.origins[sources, 0]].astype(np.int64)
    found: list[tuple[np.ndarray, ...]] = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    for line in np.unique(lines).tolist():
        span, own = slice(bags.starts[line], bags.starts[line + 1]), np.flatnonzero(lines == line)
        types = np.array(list(dict.fromkeys(all_types[span].tolist()))[:MAX_LEFT_OUT], np.int64)
        kept = all_types[span] != types[:, None]
        tokens = span.start + np.nonzero(kept)[1]
        without = Bags(
            bags.ids[tokens], None if bags.weights is None else bags.weights[tokens], starts_of(kept.sum(axis=1))
        )
        variants, matches = np.tile(np.arange(len(types)), len(own)), np.repeat(own, len(types))
        lower = scorer.score(model.embed_left(without), variants, indices[matches])
        found.append((matches, types[variants], scores[matches] - lower.astype(np.float64)))
    matches, types, weights = map(np.concatenate, zip(*found, strict=True))
    return matches, types, weights


def _exact_matches(
    scorer: Scorer, queries: Queries, lines: Indices, indices: Indices
) -> tuple[Indices, Indices, Doubles]:
    """Return what `_shares` does for the sparse term. The words of a pair share its term, and all words the bias."""
    features, trace = queries.features, queries.encoded.trace
    assert trace
    assert features
    assert features.origins is not None
    bags, origins, sizes = features.bags, features.origins.copy(), features.bags.sizes[lines]
    if features.has_bias:
        filled = bags.sizes > 0
        origins[bags.starts[1:][filled] - 1, 0] = queries.bags.starts[:-1][filled]
    terms, matches = spread(bags.starts[lines], sizes), np.repeat(np.arange(len(lines)), sizes)
    singles = Bags(bags.ids, bags.weights, np.arange(len(bags.ids) + 1))
    weights = scorer.add_sparse(np.zeros(len(terms), np.float32), singles, terms, indices[matches])
    firsts, lengths = origins[:, 0], origins[:, 1] - origins[:, 0] + 1
    types = trace.numbers[trace.origins[queries.sources()[spread(firsts, lengths)], 0]]
    return _shared_out(matches, terms, weights, Bags(types, None, starts_of(lengths)))


def _dense_part(model: Embeddings, queries: Queries) -> tuple[Bags, Indices]:
    """Return the queries' bags of rows, and where each of their ids stands in the corpus."""
    return model.with_rows(queries.bags), queries.sources()[queries.bags.ids < HASHES]
