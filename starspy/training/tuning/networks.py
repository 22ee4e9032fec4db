"""A network has no flags of StarSpace's to keep to, so those that depend on the data are always chosen from it."""

from typing import Any

from starspy.config.modes import Mode
from starspy.config.schema import Overrides, Settings
from starspy.text.vocabulary import Vocabulary
from starspy.training.corpus_stats import CorpusStats

MOST_NEGATIVES = 256
FINE_TUNING_TOKENS = 500_000  # A small encoder reads about so many in ten minutes on two cores.


def for_network(stats: CorpusStats, vocabulary: Vocabulary, settings: Settings, given: Overrides) -> dict[str, Any]:
    """Return the negatives, the epochs and the rates that suit the data, except those that are `given`."""
    chosen: dict[str, Any]
    if settings.documents:  # Each document costs a pass through the network, so the batch's own are the negatives.
        chosen = {"batch_negatives": True, "neg_search_limit": 1, "temperature": 0.05, "batch_size": 64}
    else:
        negatives = min(max(4 * vocabulary.labels, 32), MOST_NEGATIVES)
        chosen = {"neg_search_limit": negatives, "neg_power": 0.0 if vocabulary.labels <= MOST_NEGATIVES else 0.5}
    chosen |= {"neg_power": None} if given.get("loss", "softmax") != "softmax" else {}
    batch_size = given.get("batch_size", chosen.get("batch_size", settings.batch_size))
    if settings.freeze == "encoder":
        chosen |= _for_frozen(settings, given)
        steps, least, most = 10_000, 5, 100.0
    elif settings.pretrained:
        steps, least, most = 1000, 2, min(FINE_TUNING_TOKENS / (stats.input_tokens + stats.label_tokens), 15)
    else:
        steps, least, most = 2000, 5, 60
    answers = min(stats.labels / stats.lines, 3) if settings.train_mode == Mode.INPUT_TO_LABEL else 1
    chosen["epoch"] = round(answers * max(least, min(steps * batch_size / stats.lines, most)))
    return {name: value for name, value in chosen.items() if name not in given and value is not None}


def _for_frozen(settings: Settings, given: Overrides) -> dict[str, Any]:
    """Return the flags for fixed features. Those blur rare words, which the sparse term keeps apart."""
    chosen: dict[str, Any] = {"sparse": None if settings.update else True}
    if settings.documents:
        return chosen | {"lr": 0.001}
    # This is logistic regression. AdaGrad would spend a label's steps on the direction that all features share.
    similarity = given.get("similarity", settings.similarity if settings.update else "dot")
    return chosen | {"similarity": similarity, "adagrad": similarity != "dot", "lr": 0.03}
