"""This module decides which settings a run has.

Each of these overrides those before it: the defaults, the settings of -initModel, the defaults of the encoder and of
the loss, the preset, and the flags that the user gave.
"""

from typing import Any

from starspy.config.flags import Section, as_flags, show, spell
from starspy.config.modes import Mode
from starspy.config.schema import SETTINGS, Overrides, Settings
from starspy.errors import SettingError
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import ENCODERS, encoder_for
from starspy.training.losses import LOSSES
from starspy.training.parameters import trains_network

TASK = ("train_mode", "encoder")
NOT_FOR_GLOVE = (
    *("ngrams", "subwords", "use_weight", "share_emb", "subsample", "dropout_lhs", "dropout_rhs", "adagrad"),
    "freeze",
)
NOT_FOR_TRIPLES = (
    *("encoder", "ngrams", "subwords", "tokenizer", "normalize_text", "use_weight", "label", "share_emb"),
    *("dropout_lhs", "train_word", "neg_label"),
)


def choose_settings(overrides: Overrides, initial: Embeddings | None, preset: bool = False) -> Settings:
    """Combine the defaults, the settings of the initial model and the user's flags, and check that they agree."""
    values: dict[str, Any] = {}
    if initial:
        change = _change_of_task(initial, overrides)
        if initial.settings.freeze == "encoder" and not change and overrides.get("update", True):
            overrides = {"freeze": "encoder", **overrides}  # Fine-tuning would take a hundred times as long.
        values = _inherited(initial.settings, overrides, preset)
        if overrides.get("update") and change:
            raise SettingError(f"-update true continues a model's own task, but {change}; leave it out")
        values["update"] = not change
    elif overrides.get("freeze") not in (None, "encoder"):
        raise SettingError("-freeze needs -initModel, the model whose vectors are to be kept")
    elif overrides.get("update"):
        raise SettingError("-update true needs -initModel, the model to update")
    if overrides.get("encoder", values.get("encoder")) != values.get("encoder"):
        values |= ENCODERS[overrides["encoder"]].defaults
        values |= {"dim": initial.settings.dim} if initial else {}
    if overrides.get("loss", values.get("loss")) != values.get("loss"):
        values |= LOSSES[overrides["loss"]].defaults
    if initial and not values["update"]:
        values["sparse"] = False  # Only the rows are borrowed.
    if overrides.get("loss", values.get("loss")) == "glove":
        values["update"] = False  # Its counts are those of one text.
    settings = Settings(**values | dict(overrides))
    _check_meaning(settings, overrides, initial, preset)
    return settings


def _change_of_task(initial: Embeddings, overrides: Overrides) -> str | None:
    """Return why the run only borrows the model's rows as pretrained vectors, or None if it continues its task."""
    old, path = initial.settings, initial.vocabulary.origin
    for name in (*TASK, "file_format"):
        if overrides.get(name, getattr(old, name)) != getattr(old, name):
            return f"{path} has {spell(name)} {show(getattr(old, name))}"
    if old.documents or old.train_mode == Mode.CONTEXT_TO_WORD or initial.vocabulary.labels:
        return None
    return f"{path} has no labels"


def _inherited(old: Settings, overrides: Overrides, preset: bool) -> dict[str, Any]:
    """Return the settings that a run takes over from its initial model.

    The time limit, -calibrate and -freeze are not among them. Nor are the training flags under a preset, or if the
    mode or the encoder changes, or the encoder is frozen in only one of the runs.
    """
    afresh = preset or any(overrides.get(name, value) != value for name, value in vars(old).items() if name in TASK)
    afresh |= (old.freeze == "encoder") != (overrides.get("freeze") == "encoder")
    training_flags = [
        name
        for name, flag in SETTINGS.items()
        if flag.section in (Section.EXAMPLES, Section.LOSS, Section.SCHEDULE) and name not in TASK
    ]
    values = {
        name: value
        for name, value in vars(old).items()
        if name not in ("max_train_time", "calibrate", "freeze", *(training_flags if afresh else ()))
    }
    return {**ENCODERS[old.encoder].defaults, **values}


def _check_meaning(settings: Settings, overrides: Overrides, initial: Embeddings | None, preset: bool) -> None:
    """Raise SettingError for a flag that has no meaning with the chosen loss, encoder or mode."""
    loss = overrides.get("loss", "softmax" if preset else settings.loss)
    encoder = encoder_for(settings)
    if overrides.get("step_rule") == "projected" and (loss != "softmax" or not encoder.sums_rows):
        raise SettingError("-stepRule projected is for -loss softmax with the bag encoder")
    for name, value in overrides.items():
        users = [choice for choice, kind in ENCODERS.items() if name in kind.flags]
        if users and value != SETTINGS[name].default and name not in encoder.flags:
            raise SettingError(f"{spell(name)} has no meaning without -encoder {' or '.join(users)}")
    _check_network(settings, initial)
    _check_graph(settings)
    _check_glove(settings)
    if overrides.get("neg_label") and settings.train_mode == Mode.CONTEXT_TO_WORD:
        raise SettingError("mode 5 has no labels, so it has no use for -negLabel")
    if overrides.get("sparse") and (settings.train_mode == Mode.CONTEXT_TO_WORD or settings.triples):
        raise SettingError("-sparse is for labels, items and documents; word vectors and triples have no such term")
    if encoder.reads_order:
        _check_one_text_in_order(settings)
    if overrides.get("subsample") and not settings.word_pairs:
        raise SettingError("-subsample thins out word pairs, so it needs -trainMode 5 or -trainWord true")


def _check_network(settings: Settings, initial: Embeddings | None) -> None:
    """Refuse what an encoder needs an initial model for, and what a network cannot do."""
    if settings.encoder == "pretrained" and not settings.network:
        raise SettingError("-encoder pretrained needs -pretrained, with the name or the folder of the encoder")
    if settings.channels > 1 and not initial:
        raise SettingError("-channels 2 needs -initModel, whose word vectors are the frozen channel")
    if settings.freeze == "encoder" and not (initial and initial.encoder.is_network and settings.share_emb):
        raise SettingError("-freeze encoder needs -pretrained, or an -initModel that has a network and -shareEmb true")
    if trains_network(settings) and not settings.adagrad:
        raise SettingError("a network's rows are stepped by AdaGrad, so leave out -adagrad false")
    for name in ("tokenizer", "normalize_text", "use_weight") if settings.pretrained else ():
        if (value := getattr(settings, name)) != SETTINGS[name].default:
            raise SettingError(f"a pretrained encoder has its own tokeniser, so leave out {as_flags({name: value})}")


def _check_glove(settings: Settings) -> None:
    """Refuse all that a matrix of words' counts has no place for."""
    if settings.loss != "glove":
        return
    if settings.train_mode != Mode.CONTEXT_TO_WORD:
        raise SettingError("-loss glove learns word vectors, so it needs -trainMode 5")
    if settings.update:
        raise SettingError("-loss glove fits the counts of one text, so it cannot -update a model")
    for name in NOT_FOR_GLOVE:
        if (value := getattr(settings, name)) != SETTINGS[name].default:
            raise SettingError(f"{as_flags({name: value})} has no meaning with -loss glove; leave it out")


def _check_graph(settings: Settings) -> None:
    """Refuse the flags of graphs without triples, and with triples all that would change a relation or an entity."""
    if not settings.triples and (settings.operator or settings.penalty or settings.self_negative):
        raise SettingError("-operator, -penalty and -selfNegative need a graph: -fileFormat triples, or -headColumn")
    needed = {name: SETTINGS[name].default for name in NOT_FOR_TRIPLES} | {"train_mode": Mode.FIRST_TO_SECOND}
    for name, value in needed.items() if settings.triples else ():
        if getattr(settings, name) != value:
            raise SettingError(f"{as_flags({name: getattr(settings, name)})} has no meaning for triples; leave it out")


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
