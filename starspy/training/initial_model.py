"""This module opens the model of -initModel or -pretrained, from which a run takes its first rows."""

import os
from dataclasses import replace

import numpy as np

from starspy._native import lookup
from starspy.config.schema import Overrides
from starspy.errors import ModelError, SettingError
from starspy.formats.loading import open_model
from starspy.formats.overrides import check_agreement
from starspy.model.embeddings import Embeddings
from starspy.system.reporting import Reporter
from starspy.text.tokeniser import label_prefix

# A model's rows lose their meaning if one of these settings changes.
SHAPE = ("dim", "share_emb", "ngrams", "bucket", "subwords", "label", "tokenizer", "normalize_text")


def open_initial_model(path: str | None, overrides: Overrides, report: Reporter) -> Embeddings | None:
    """Open the model, if there is one, and refuse any flag that would change the meaning of its rows."""
    if path is None:
        if not overrides.get("pretrained"):
            return None
        if os.path.isfile(name := overrides["pretrained"]):
            raise SettingError(f"{name} is a file, but -pretrained takes a name or a folder; a model needs -initModel")
        from starspy.training.pretrained import pretrained_model

        return pretrained_model(name, overrides)
    if _is_like_an_encoder(path):
        raise ModelError(f"found no model file at {path}; if it is a Hugging Face encoder, that needs -pretrained")
    opened = open_model(path, overrides, report)
    model, vocabulary, own = opened.model, opened.model.vocabulary, opened.model.settings
    model.check_intact()
    may_change = {"bucket": own.ngrams == 1, "subwords": not own.subwords, "tokenizer": not vocabulary.labels}
    if not vocabulary.labels and "label" in overrides:  # No word may turn into a label.
        prefix = label_prefix(replace(own, label=overrides["label"]))
        may_change["label"] = not lookup.start_with(vocabulary.names, prefix).any()
    for name in (*SHAPE, *model.encoder.shape_settings, "pretrained"):
        if name in opened.stored and name in overrides and not may_change.get(name):
            check_agreement(model, name, overrides[name])
    labels = vocabulary.names_of(np.arange(vocabulary.words, vocabulary.entries)[:1]).as_bytes()
    if labels and not labels[0].startswith(label_prefix(own)):
        raise SettingError(f"the labels of {path} do not start with {own.label}; give their prefix with -label")
    return model


def _is_like_an_encoder(path: str) -> bool:
    """Return whether the path is a folder, or has the form OWNER/NAME where there is no such folder."""
    owner = os.path.dirname(path)
    return os.path.isdir(path) or (bool(owner) and "/" not in owner and not os.path.exists(owner))
