"""All groups of settings together. The command line, the API, the model file and docs/flags.md derive from here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from starspy.config.flags import Flag, Section, flags_of, suggestion
from starspy.config.language import LanguageOptions
from starspy.config.model import ModelSettings
from starspy.config.modes import Mode
from starspy.config.query import QueryOptions
from starspy.config.run import RunOptions
from starspy.config.tables import TableOptions, merged_columns
from starspy.config.text import TextSettings
from starspy.config.training import TrainingSettings
from starspy.errors import SettingError

Overrides = Mapping[str, Any]  # These are the flags or keywords that the user gave, by their Python names.


@dataclass(frozen=True)
class Settings(TrainingSettings, ModelSettings, TextSettings):
    """The settings that a model keeps, as attributes with the names of the keywords: `dim`, `lr`, `label`, ..."""

    def __post_init__(self) -> None:
        _check_values(self, SETTINGS)
        TextSettings.__post_init__(self)
        ModelSettings.__post_init__(self)

    @property
    def word_pairs(self) -> bool:
        """Whether training predicts words from their contexts, alone or beside another mode."""
        return self.train_mode == Mode.CONTEXT_TO_WORD or self.train_word


@dataclass(frozen=True, eq=False, repr=False)
class Options(LanguageOptions, QueryOptions, TableOptions, RunOptions):
    """The options of one command or call."""

    def __post_init__(self) -> None:
        _check_values(self, OPTIONS)


SETTINGS = flags_of(Settings)
OPTIONS = flags_of(Options)
FLAGS = {name: flag for name, flag in (SETTINGS | OPTIONS).items() if flag.section != Section.INTERNAL}
FOR_TEST = {"test_file", "basedoc", "prediction_file"} | {name for name in FLAGS if FLAGS[name].section == Section.TEST}
FOR_LANGUAGE = flags_of(LanguageOptions).keys()
FOR_TABLES = tuple(name for name in FLAGS if FLAGS[name].section == Section.TABLES)
# A StarSpace model or a file of vectors may lack these, so the commands that open one show them in their help.
MAY_BE_MISSING = (
    *("label", "tokenizer", "normalize_text", "use_weight", "weight_sep", "normalize_weights", "file_format"),
    *("similarity", "p", "train_mode"),
)
# A model from another program has these settings, unless its file says otherwise.
IMPORTED_DEFAULTS: Overrides = {"encoder": "bag", "subwords": 0, "share_emb": True, "operator": None, "sparse": False}


def split(overrides: Overrides) -> tuple[dict[str, Any], Options]:
    """Check the overrides, and return a dict of those that are settings, and the others as Options."""
    for name in overrides:
        if name not in FLAGS:
            raise SettingError(f"there is no setting {name!r}{suggestion(name, FLAGS)}")
    settings = {name: SETTINGS[name].checked(value) for name, value in overrides.items() if name in SETTINGS}
    return settings, Options(**{name: value for name, value in overrides.items() if name in OPTIONS})


def with_event_defaults(options: Options, settings: Settings) -> Options:
    """Return the options with the defaults for a table of events: a user's own items are out, and the last is asked."""
    if not (settings.columns or options.item_column):
        return options
    columns, defaults = merged_columns(settings.columns, options.given_columns), dict[str, Any]()
    if "item_column" in columns and options.exclude_lhs is None:
        defaults["exclude_lhs"] = True
    if "time_column" in columns and options.hold_out is None:
        defaults["hold_out"] = "last"
    return replace(options, **defaults)


def _check_values(values: Settings | Options, flags: Mapping[str, Flag]) -> None:
    """Check each value that is not its flag's default, and replace it by a plain Python object."""
    for name, value in vars(values).items():
        if value is not flags[name].default:
            object.__setattr__(values, name, flags[name].checked(value))
