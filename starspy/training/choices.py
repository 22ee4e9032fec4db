"""This module decides which settings a run has.

Each of these overrides those before it: the defaults, the settings of -initModel, the defaults of the encoder and of
the loss, the preset, and the flags that the user gave.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from starspy._native import lookup
from starspy.config.flags import Section, show, spell
from starspy.config.modes import Mode
from starspy.config.schema import SETTINGS, Overrides, Settings
from starspy.errors import SettingError
from starspy.formats.loading import open_model
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import ENCODERS
from starspy.system.reporting import Reporter
from starspy.text.tokeniser import label_prefix

WARP_DRAWS = 1000
# A model's rows lose their meaning if one of these settings changes.
SHAPE = ("dim", "share_emb", "ngrams", "bucket", "subwords", "label", "normalize_text")
TASK = ("train_mode", "encoder")


def choose_settings(overrides: Overrides, initial: Embeddings | None, preset: bool = False) -> Settings:
    """Combine the defaults, the settings of the initial model and the user's flags, and check that they agree."""
    values = _inherited(initial.settings, overrides, preset) if initial else {}
    if initial:
        same_task = _same_task(initial, overrides)
        if overrides.get("update") and not same_task:
            raise SettingError("-update true needs the model's own mode, format and encoder, and its labels")
        values["update"] = same_task
    elif overrides.get("update"):
        raise SettingError("-update true needs -initModel, the model to update")
    if overrides.get("encoder", values.get("encoder")) != values.get("encoder"):
        values |= ENCODERS[overrides["encoder"]].defaults
    if overrides.get("loss") == "warp" != values.get("loss"):
        values["neg_search_limit"] = WARP_DRAWS
    settings = Settings(**values | dict(overrides))
    _check_meaning(settings, overrides, preset)
    return settings


def _same_task(initial: Embeddings, overrides: Overrides) -> bool:
    """Return whether the run continues the model's task, and does not just borrow its rows as pretrained vectors."""
    old = initial.settings
    if any(overrides.get(name, getattr(old, name)) != getattr(old, name) for name in (*TASK, "file_format")):
        return False
    return old.documents or old.train_mode == Mode.CONTEXT_TO_WORD or initial.vocabulary.labels > 0


def _inherited(old: Settings, overrides: Overrides, preset: bool) -> dict[str, Any]:
    """Return the settings that a run takes over from its initial model.

    The time limit is never inherited. Nor are the training flags under a preset, or if the mode or the encoder changes.
    """
    afresh = preset or any(overrides.get(name, value) != value for name, value in vars(old).items() if name in TASK)
    training_flags = [
        name
        for name, flag in SETTINGS.items()
        if flag.section in (Section.EXAMPLES, Section.LOSS, Section.SCHEDULE) and name not in TASK
    ]
    values = {
        name: value
        for name, value in vars(old).items()
        if name not in (training_flags if afresh else ["max_train_time"])
    }
    return {**ENCODERS[old.encoder].defaults, **values}


def _check_meaning(settings: Settings, overrides: Overrides, preset: bool) -> None:
    """Raise SettingError for a flag that has no meaning with the chosen loss, encoder or mode."""
    loss = overrides.get("loss", "softmax" if preset else settings.loss)
    encoder = ENCODERS[settings.encoder]
    if overrides.get("step_rule") == "projected" and (loss != "softmax" or not encoder.sums_rows):
        raise SettingError("-stepRule projected is for -loss softmax with the bag encoder")
    for name, value in overrides.items():
        if (
            SETTINGS[name].section == Section.CONVOLUTION
            and value != SETTINGS[name].default
            and settings.encoder != "conv"
        ):
            raise SettingError(f"{spell(name)} has no meaning without -encoder conv")
    if encoder.reads_order:
        _check_one_text_in_order(settings)
    if overrides.get("subsample") and not settings.word_pairs:
        raise SettingError("-subsample thins out word pairs, so it needs -trainMode 5 or -trainWord true")


def _check_one_text_in_order(settings: Settings) -> None:
    """Refuse what would give an encoder that reads order anything but the words of one text."""
    flag, mode = f"-encoder {settings.encoder}", settings.train_mode
    if settings.ngrams > 1 or settings.subwords:
        name = "-ngrams" if settings.ngrams > 1 else "-subwords"
        raise SettingError(f"{flag} reads words in order, and the features of {name} have no place there")
    if settings.word_pairs:
        raise SettingError(f"{flag} embeds a whole text, so it has no use for word pairs (mode 5, -trainWord)")
    if mode == Mode.OTHERS_TO_LABEL or (mode != Mode.INPUT_TO_LABEL and not settings.documents):
        raise SettingError(f"{flag} reads one text in order, but mode {mode}'s left side is a set of labels")


def open_initial_model(path: str, overrides: Overrides, report: Reporter) -> Embeddings:
    """Open the model of -initModel, and refuse any flag that would change the meaning of its rows."""
    model, _, stored, _ = open_model(path, overrides, report)
    own = vars(model.settings)
    may_change = {"bucket": own["ngrams"] == 1, "subwords": not own["subwords"]}
    may_change["ngrams"] = own["ngrams"] == 1 and overrides.get("ngrams") == 0  # Both mean none.
    if not model.vocabulary.labels and "label" in overrides:  # No word may turn into a label.
        prefix = label_prefix(replace(model.settings, label=overrides["label"]))
        may_change["label"] = not lookup.start_with(model.vocabulary.names, prefix).any()
    for name in (*SHAPE, *model.encoder.shape_settings):
        if name in stored and overrides.get(name, own[name]) != own[name] and not may_change.get(name):
            raise SettingError(
                f"{spell(name)} {show(overrides[name])} contradicts {path}, which has {spell(name)} {show(own[name])}; "
                "leave the flag out"
            )
    vocabulary = model.vocabulary
    labels = vocabulary.names_of(np.arange(vocabulary.words, vocabulary.entries)[:1]).as_bytes()
    if labels and not labels[0].startswith(label_prefix(model.settings)):
        raise SettingError(f"the labels of {path} do not start with {own['label']}; give their prefix with -label")
    return model
