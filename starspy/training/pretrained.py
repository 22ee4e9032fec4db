"""-pretrained gives a run its initial model: a Hugging Face encoder, with a row for each piece of its tokeniser."""

import json
from functools import partial

import numpy as np

from starspy.config.schema import Overrides, Settings
from starspy.errors import SettingError
from starspy.formats.overrides import check_agreement
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import PretrainedEncoder
from starspy.system.arrays import new_matrix
from starspy.text.splitter import Splitter
from starspy.text.vocabulary import Vocabulary


def pretrained_model(name: str, overrides: Overrides) -> Embeddings:
    """Return the encoder as a model without labels, and refuse any flag that would change what it reads."""
    from starspy.neural.devices import run
    from starspy.neural.networks import PREFIX
    from starspy.neural.pretrained import open_pretrained

    if not (label := overrides.get("label", Settings.label)):
        raise SettingError("-pretrained reads words, and -label '' would leave it none")
    parts = run(partial(open_pretrained, name))
    own = {"encoder": "pretrained", "pretrained": name, "network": json.dumps(parts.description._asdict())}
    settings = Settings(**{**PretrainedEncoder.defaults, **own, "dim": parts.rows.shape[1], "label": label})
    names = (splitter := Splitter(parts.tokenizer.encode(), settings)).names()
    vocabulary = Vocabulary.of(names, np.zeros(len(names), np.int64), len(names), splitter=splitter, origin=name)
    rows = new_matrix(len(names), settings.dim)
    rows[: len(parts.rows), : settings.dim] = parts.rows[: len(names)]
    model = Embeddings(settings, vocabulary, rows, rows, {PREFIX + key: it for key, it in parts.weights.items()})
    for setting in overrides.keys() & {"dim", "share_emb", "encoder"}:
        check_agreement(model, setting, overrides[setting])
    return model
