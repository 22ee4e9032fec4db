"""-initModel: which settings come from the model, and which from the flags."""

from dataclasses import replace

from starspy.config import Settings, Typed
from starspy.errors import SettingError
from starspy.flags import show, spell
from starspy.formats.loading import open_model
from starspy.model import Embeddings
from starspy.tokens import label_prefix

SHAPE = ("dim", "share_emb", "ngrams", "bucket", "label", "normalize_text")


def open_start(path: str, typed: Typed) -> tuple[Embeddings, Settings]:
    """Typed flags win, unless the model's rows would lose their meaning."""
    model, _, stored, _ = open_model(path, typed)
    for name in SHAPE:
        own = getattr(model.settings, name)
        if name in stored and typed.get(name, own) != own and (name != "bucket" or model.settings.ngrams > 1):
            raise SettingError(
                f"{spell(name)} {show(typed[name])} contradicts {path}, which has {spell(name)} {show(own)}; "
                "leave the flag out"
            )
    settings, vocabulary = replace(model.settings, **typed), model.vocabulary
    labels = vocabulary.all_names().as_bytes()[vocabulary.words :][:1]
    if labels and not labels[0].startswith(label_prefix(settings)):
        raise SettingError(f"the labels of {path} do not start with {settings.label}; give their prefix with -label")
    return model, settings
