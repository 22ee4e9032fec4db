"""This module says which flags a run on pairs takes, and chooses the settings that the user has not given."""

from typing import Any

from starspy.config.flags import Section
from starspy.config.schema import FLAGS, Overrides, Settings
from starspy.config.tables import Columns
from starspy.config.text import NO_LABEL
from starspy.errors import SettingError

TABLE_FLAGS = ("text_column", "label_column", "id_column", "table", "encoding")
TRAINING_FLAGS = (
    *("validation_file", *TABLE_FLAGS, "tokenizer", "subwords", "min_count", "dim", "layers", "heads"),
    *("dropout_hidden", "warmup", *(name for name, flag in FLAGS.items() if flag.section == Section.SEQUENCES)),
    *("batch_size", "lr", "term_lr", "epoch", "max_train_time", "validation_patience", "seed"),
    *("save_every_epoch", "save_temp_model", "resume", "thread", "device", "verbose", "debug"),
)
SEARCH_FLAGS = ("beam", "length_penalty", "max_length")
DEFAULTS: Overrides = {
    "architecture": "transformer",
    "dim": 256,
    "lr": 0.002,
    "batch_size": 64,
    "warmup": 0.1,
    "subwords": 6000,
}
BY_ARCHITECTURE = {"transformer": {"layers": 2, "dropout_hidden": 0.1}, "lstm": {"layers": 1, "dropout_hidden": 0.2}}
STEPS, LEAST_EPOCHS, MOST_EPOCHS = 2700, 5, 30


def choose_settings(overrides: Overrides, columns: Columns) -> Settings:
    """Return the settings that do not depend on the text."""
    values: dict[str, Any] = dict(DEFAULTS) | BY_ARCHITECTURE[overrides.get("architecture") or DEFAULTS["architecture"]]
    if overrides.get("copy"):  # A whole word is copied in one step, and a rare one teaches the pointer its job.
        values |= {"subwords": 0, "min_count": 2}
    values |= {name: value for name, value in overrides.items() if value is not None}
    if "heads" in overrides and values["architecture"] != "transformer":
        raise SettingError("-heads has no meaning without -architecture transformer")
    if "min_count" in overrides and values["subwords"]:
        raise SettingError("-minCount is for whole words, so it needs -subwords 0")
    if columns and "label_column" not in columns and columns.get("text_column", "").count(",") != 1:
        raise SettingError("a table of pairs needs its two columns, as in -textColumn source,target")
    fixed = {"file_format": "labelDoc", "label": NO_LABEL, "init_rand_sd": values["dim"] ** -0.5, "norm": 1000.0}
    values.setdefault("term_lr", values["lr"] / 10)
    return Settings(**values | fixed, columns=dict(columns) or None, calibrate=False, keep_sample=False)


def by_data(pairs: int, settings: Settings, overrides: Overrides) -> dict[str, Any]:
    """Return a batch size and a number of epochs that give so many pairs enough steps."""
    batch_size = overrides.get("batch_size", min(settings.batch_size, max(pairs // 32, 4)))
    epochs = max(LEAST_EPOCHS, min(round(STEPS * batch_size / pairs), MOST_EPOCHS))
    return {"batch_size": batch_size, "epoch": overrides.get("epoch", epochs)}
