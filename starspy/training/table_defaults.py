"""A table's columns say what the job is, and so do triples. This module gives the settings that follow from them."""

from typing import Any

from starspy.config.modes import Mode
from starspy.config.schema import Overrides, Settings
from starspy.config.tables import Columns
from starspy.errors import SettingError
from starspy.model.embeddings import Embeddings
from starspy.text.vocabulary import Vocabulary

JOB_FLAGS = {"text_column", "label_column", "item_column"}


def table_defaults(columns: Columns, overrides: Overrides, initial: Embeddings | None) -> dict[str, Any]:
    """Return the settings for a table with these columns, over which the user's own flags win."""
    if "head_column" in columns:
        return {"columns": dict(columns), **triple_defaults(overrides, initial)}
    named = JOB_FLAGS.intersection(columns)
    has_labels = bool(named - {"text_column"})
    if has_labels and overrides.get("label", Settings.label) != (initial.settings if initial else Settings).label:
        raise SettingError("a column's labels need no prefix, so leave out -label")
    if "label_column" in named and overrides.get("train_mode") == Mode.CONTEXT_TO_WORD:
        raise SettingError("-trainMode 5 learns from the text alone, so leave out -labelColumn")
    chosen: dict[str, Any] = {"columns": dict(columns)}
    chosen |= {"neg_label": "__wrong__"} if "negative_column" in columns else {}
    if initial and JOB_FLAGS.intersection(initial.settings.columns or ()) == named:
        return chosen  # The run goes on with the model's own job.
    if has_labels:
        mode = Mode.INPUT_TO_LABEL if "text_column" in named else Mode.OTHERS_TO_LABEL
        chosen |= {"file_format": "fastText", "train_mode": mode}
    elif "label" not in overrides and overrides.get("train_mode") != Mode.CONTEXT_TO_WORD:
        chosen |= {"file_format": "labelDoc", "train_mode": Mode.LABEL_TO_OTHERS}
    if initial and (initial.vocabulary.labels or (initial.settings.documents and not has_labels)):
        return chosen  # Its entries must go on being found.
    is_raw = "text_column" in named and not overrides.get("use_weight") and overrides.get("label") != ""
    is_raw &= not (initial and initial.vocabulary.splitter)
    chosen |= {"tokenizer": "words"} if is_raw else {}
    if has_labels and overrides.get("file_format") != "labelDoc":
        chosen |= {"bare_labels": True, "label": Settings.label}
    return chosen


def column_warnings(lines: int, vocabulary: Vocabulary) -> list[str]:
    """Return a warning if the labels look like texts or ids."""
    is_odd = lines >= 100 and lines <= vocabulary.counts[vocabulary.words :].sum() < 1.1 * vocabulary.labels
    return ["nearly every row has a label of its own; is -labelColumn the right column?"] if is_odd else []


def triple_defaults(overrides: Overrides, initial: Embeddings | None) -> dict[str, Any]:
    """Return the settings for a graph's facts. They hold with any preset, as the others would not learn."""
    if initial and initial.settings.triples:
        return {}
    chosen = {"file_format": "triples", "train_mode": Mode.FIRST_TO_SECOND, "bare_labels": True, "operator": "complex"}
    if overrides.get("operator") == "translation":  # Among vectors of length 1, the best cosine is the least distance.
        return chosen
    return chosen | {"similarity": "dot", "p": 0.0, "norm": 1000.0, "init_rand_sd": 0.03, "lr": 0.1, "margin": 1.0}
