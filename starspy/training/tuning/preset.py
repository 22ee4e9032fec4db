"""-preset strong picks training flags from the mode and the shape of the data. docs/quality.md gives the reasons."""

import math
from typing import Any

from starspy.config.modes import Mode
from starspy.config.schema import Overrides, Settings
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import encoder_for
from starspy.text.characters import is_mostly_unspaced
from starspy.text.names import decode
from starspy.text.sources import Input
from starspy.text.vocabulary import Vocabulary
from starspy.training.corpus_stats import CorpusStats
from starspy.training.token_weights import may_normalise

MANY_LABELS = 5000  # Among so many, the answers of a batch's other pairs are good negatives, and cost nothing.


def strong(
    stats: CorpusStats,
    vocabulary: Vocabulary,
    settings: Settings,
    overrides: Overrides,
    initial: Embeddings | None = None,
) -> dict[str, Any]:
    """Return the flags that the preset chooses, except those that the user gave."""
    chosen: dict[str, Any] = {"loss": "softmax", "temperature": 0.1, "step_rule": "projected"}
    chosen |= {"neg_power": 0.5, "batch_size": 64}
    has_own_defaults = bool(encoder_for(settings).defaults)
    if settings.triples:
        chosen, has_own_defaults = _for_triples(stats, vocabulary, settings, initial), True
    elif has_own_defaults:
        chosen = _for_tuned_encoder(stats)
    elif settings.train_mode == Mode.CONTEXT_TO_WORD:
        chosen |= _for_words(stats, settings)
    elif settings.documents or settings.train_mode == Mode.LABEL_TO_OTHERS:
        chosen |= _for_documents(stats, vocabulary.labels, settings)
    elif settings.train_mode == Mode.OTHERS_TO_LABEL:
        chosen |= _for_items(stats, vocabulary)
    else:
        chosen |= _for_labels(stats, vocabulary, settings)
    if not (has_own_defaults or settings.use_weight or settings.update or settings.train_mode == Mode.CONTEXT_TO_WORD):
        chosen.setdefault("sparse", True)
    if "batch_size" in chosen:
        chosen["batch_size"] = min(
            chosen["batch_size"], max(stats.lines // 16, 2) if settings.train_mode != Mode.CONTEXT_TO_WORD else 64
        )
    if not settings.cosine and not has_own_defaults:
        chosen |= {"temperature": 0.05, "lr": max(chosen["lr"], 0.02)}  # Without cosines, rows must grow to score.
    if settings.train_word and settings.train_mode != Mode.CONTEXT_TO_WORD:
        chosen |= {"word_weight": 0.2, "subsample": 1e-4}  # The many word pairs would outweigh the others.
    if overrides.get("loss", "softmax") != "softmax":
        chosen |= {"temperature": None, "step_rule": None, "neg_power": None, "margin": 0.3}
        chosen |= {"neg_search_limit": None} if overrides["loss"] == "warp" else {}
    if (settings.use_weight or stats.scales.weighted) and may_normalise(settings, overrides, initial):
        chosen["normalize_weights"] = True  # The preset's rates suit weights of about 1.
    if not settings.adagrad:
        chosen["lr"] = None  # The preset's rates are meant for AdaGrad.
    return {name: value for name, value in chosen.items() if name not in overrides and value is not None}


def before_reading(source: Input, settings: Settings, overrides: Overrides) -> dict[str, Any]:
    """Return the flags that the preset must choose before the text is encoded, by a look at its start."""
    if settings.tokenizer != "words" or "ngrams" in overrides or encoder_for(settings).reads_order:
        return {}
    if settings.train_mode == Mode.CONTEXT_TO_WORD or not settings.bucket:
        return {}
    # In a script without spaces a token is one character, and most words are two.
    return {"ngrams": 2} if is_mostly_unspaced(decode(source.head()), settings.label) else {}


def _epochs(work: float, per_epoch: float, least: int, most: int) -> int:
    """Return the number of epochs that does about that much work, within the bounds."""
    return max(least, min(round(work / per_epoch), most))


def _for_words(stats: CorpusStats, settings: Settings) -> dict[str, Any]:
    """Return the flags for word vectors, which mode 5 trains."""
    documents = stats.labels / stats.lines if settings.documents else 1
    words = (stats.label_tokens if settings.documents else stats.input_tokens) / documents
    chosen: dict[str, Any] = {
        "temperature": 0.06,
        "batch_size": 32,
        "neg_search_limit": 64,
        "lr": 0.05,
        "ws": 12,
        "dropout_lhs": 0.4,
        "subsample": max(5e-5, float(f"{50 / words:.0e}")) if words > 5000 else None,
        "epoch": _epochs(5e7, words, 3, 100),
    }
    if words >= 2e6:  # So large a text can spare more of its frequent words, and learns as much from cheaper steps.
        chosen |= {"temperature": 0.07, "ws": 10, "dropout_lhs": 0.5, "subsample": 2e-5}
        chosen["epoch"] = _epochs(3.5e7, words, 3, 100)
    return chosen


def _for_documents(stats: CorpusStats, labels: int, settings: Settings) -> dict[str, Any]:
    """Return the flags for right sides that are documents or sets of labels.

    The other pairs of a batch serve as negatives at no cost. An epoch uses only one of a line's many pairs, so lines
    with more pairs get more epochs.
    """
    per_line = stats.labels / stats.lines
    pairs = {Mode.LABEL_TO_LABEL: per_line**2 / 2, Mode.FIRST_TO_SECOND: 1}.get(settings.train_mode, per_line)
    chosen: dict[str, Any] = {
        "neg_power": None,
        "batch_negatives": True,
        "batch_size": 256,
        "neg_search_limit": 1,
        "lr": 0.01,
        "epoch": _epochs(3e5 + 3.5 * pairs * min(stats.lines, 25_000), stats.lines, 10, 120),
    }
    if not settings.documents:  # Sets of a few labels overlap, and long training only tells such sets apart.
        enough = _epochs(max(300, labels / 4) * labels, stats.labels, max(5, 5000 // stats.lines), 120)
        return chosen | {"epoch": min(chosen["epoch"], enough), "dropout_rhs": 0.4}
    if settings.train_mode == Mode.INPUT_TO_LABEL and settings.cosine and stats.label_tokens <= 3 * stats.labels:
        return chosen | {"adagrad": False, "lr": 0.002}  # Such short documents are labels, and some may be rare.
    if pairs * stats.lines < 25_000:  # So few pairs would be memorised by their rare words.
        chosen |= {"temperature": 0.25, "dropout_lhs": 0.2, "dropout_rhs": 0.2}
    elif pairs * stats.lines >= 150_000 and pairs > 1:  # So many pairs teach as much in fewer and smaller batches.
        chosen |= {"batch_size": 128, "epoch": max(round(0.78 * chosen["epoch"]), 10)}
        chosen |= {"dropout_rhs": 0.5} if settings.train_mode == Mode.LABEL_TO_OTHERS else {"lr": 0.007}
    return chosen


def _for_items(stats: CorpusStats, vocabulary: Vocabulary) -> dict[str, Any]:
    """Return the flags for recommendation. An epoch predicts one item per line, so long lines need more epochs."""
    chosen: dict[str, Any] = {"neg_search_limit": min(256, 2 * vocabulary.labels), "lr": 0.002}
    passes = 9.0
    if vocabulary.labels >= MANY_LABELS:
        chosen |= {"batch_negatives": True, "batch_size": 128, "neg_search_limit": 128, "neg_power": 0.75}
        chosen["temperature"], passes = 0.08, 4.6
    return chosen | {
        "dropout_lhs": 0.4 if stats.labels >= 15 * stats.lines else None,
        "epoch": min(_epochs(passes * stats.labels, stats.lines, 20, 300), _enough_for_items(stats, vocabulary)),
    }


def _enough_for_items(stats: CorpusStats, vocabulary: Vocabulary) -> int:
    """Return the epochs in which an item is predicted about 500 times, after which training only fits the noise."""
    return _epochs(500 * vocabulary.labels, stats.lines, 5, 300)


def _for_labels(stats: CorpusStats, vocabulary: Vocabulary, settings: Settings) -> dict[str, Any]:
    """Return the flags for single labels: for a graph, dense features, imbalanced classes or ordinary text."""
    bag = stats.input_tokens / stats.lines + (settings.train_mode != Mode.INPUT_TO_LABEL)
    negatives = min(128, 4 * vocabulary.labels)
    if bag <= 3 and stats.lines >= 10 * vocabulary.labels >= 1000:
        # This is a graph. A high rate brings all rows to the same length, so that each of a bag's few tokens counts.
        epochs = _epochs(1e7, stats.lines, 5, 100) * (1 if settings.train_mode != Mode.LABEL_TO_LABEL else 3)
        return {
            "temperature": 0.05,
            "batch_negatives": True,
            "neg_search_limit": negatives,
            "lr": 0.2,
            "epoch": epochs,
            "sparse": None,
        }
    # The correction of -negPower lowers the scores of rare labels, so that they would seldom rank first.
    chosen: dict[str, Any] = {"temperature": 0.14, "neg_power": None, "batch_size": 16, "lr": 0.002}
    counts, few = vocabulary.counts[vocabulary.words :], vocabulary.labels < 8
    most, fewest = counts.max(initial=0), counts.min(initial=stats.lines)
    imbalanced = most >= max(stats.lines / 3, 1.5 * fewest)
    chosen["neg_search_limit"] = 128 if imbalanced else negatives  # With fewer, most batches would miss a rare label.
    if bag > vocabulary.words / 20 and vocabulary.words and settings.use_weight:  # The features are dense.
        # A low temperature resolves small angles and small classes. A high one averages over many noisy features.
        many = vocabulary.labels >= 50
        temperature = 0.03 if bag < 16 or most >= 3 * fewest else 0.25 if few else 0.05 if many else 0.1
        # All pairs of a batch step the same rows, and would overshoot labels that lie close together.
        chosen |= {"batch_size": 4, "lr": 0.001} if many else {"lr": 0.005}
        return chosen | {"temperature": temperature, "epoch": _epochs(7e5, stats.lines, 10, 100)}
    if imbalanced and settings.train_mode == Mode.INPUT_TO_LABEL:
        # Most words occur only with the frequent labels. AdaGrad would make their rows as long as an informative one's.
        # Without it, the commonest words of long texts take many steps at once, so those need a lower rate.
        rate = (0.01 if bag < 15 else 0.002) if settings.cosine else 0.05
        chosen |= {"adagrad": False, "lr": rate, "temperature": 0.2, "batch_size": 8}
        passes = _epochs(3e5, stats.lines, 5, 50 if bag < 30 else 20) * min(stats.labels / stats.lines, 10)
        return chosen | {"dropout_lhs": 0.2 if bag >= 30 else None, "epoch": round(passes)}
    passes = _epochs(2e6, stats.lines, 5, 20) * min(stats.labels / stats.lines, 10)
    if settings.train_mode != Mode.INPUT_TO_LABEL:
        passes = min(passes, _enough_for_items(stats, vocabulary))
    if bag < 30:  # Short texts soon tell a few labels apart, and are then only memorised.
        passes *= min(1, max(0.2, math.log2(max(vocabulary.labels, 1)) / 9))
    if bag >= 15:  # A label should follow from any ten or so of a text's words. Dropping the rest takes more epochs.
        kept = max(10 / bag, 0.5 if few else 0.2)
        chosen |= {"dropout_lhs": round(1 - kept, 1), "temperature": 0.2, "lr": 0.0005 if bag >= 30 else 0.002}
        passes *= 0.8 / kept
    elif settings.subwords:
        chosen["dropout_lhs"] = 0.3  # Dropout lets pieces learn to stand in for their words.
    elif settings.train_mode == Mode.INPUT_TO_LABEL and 8 <= vocabulary.labels <= 200 and stats.labels == stats.lines:
        # These are classes such as intents, which differ by a word or two, so the closest negatives matter most.
        chosen |= {"temperature": 0.09, "dropout_lhs": 0.2} if bag >= 5 else {}
    least = min(
        30_000 // stats.lines,
        50,
        _enough_for_items(stats, vocabulary) if settings.train_mode != Mode.INPUT_TO_LABEL else 50,
    )
    return chosen | {"epoch": max(round(passes), 3, least)}


def _for_triples(
    stats: CorpusStats, vocabulary: Vocabulary, settings: Settings, initial: Embeddings | None
) -> dict[str, Any]:
    """Return the flags for a graph."""
    entities = vocabulary.labels
    dim = 64 if entities < 1000 else 384 if entities < 200_000 else 128  # A large graph's rows must fit in memory.
    chosen: dict[str, Any] = {"loss": "softmax", "neg_power": 0.75, "batch_size": 128, "dim": None if initial else dim}
    chosen |= {"neg_search_limit": min(256, 2 * entities), "epoch": _epochs(5.5e6, stats.lines, 5, 100)}
    if settings.operator == "translation":
        return chosen | {"temperature": 0.1, "lr": 0.03}
    if stats.lines >= 12 * entities:
        if entities < MANY_LABELS:
            return chosen | {"lr": 0.3, "penalty": 0.03}
        chosen |= {"batch_negatives": True, "batch_size": 256, "neg_search_limit": 128, "neg_power": 0.5}
        return chosen | {"lr": 0.3, "penalty": 0.04, "epoch": _epochs(6.5e6, stats.lines, 5, 100)}
    # An entity with few facts comes to resemble its neighbours, and would be the best answer to its own questions.
    return chosen | {"lr": 0.3, "penalty": 0.05, "neg_power": 0.5, "self_negative": True}


def _for_tuned_encoder(stats: CorpusStats) -> dict[str, Any]:
    """Return the few flags for an encoder whose own defaults are already tuned."""
    return {"neg_power": 0.5, "epoch": round(_epochs(1e5, stats.lines, 3, 15) * min(stats.labels / stats.lines, 3))}
