"""This module finds the given flags that a run's other settings leave without effect."""

from collections.abc import Callable

from starspy.config.flags import spell
from starspy.config.modes import Mode
from starspy.config.schema import SETTINGS, Options, Overrides, Settings
from starspy.errors import SettingError
from starspy.training.corpus_stats import CorpusStats
from starspy.training.losses import LOSSES


def unused_flags(
    overrides: Overrides, settings: Settings, options: Options, stats: Callable[[], CorpusStats]
) -> list[str]:
    """Return a warning for each flag without effect.

    StarSpace's flags only warn, since its scripts must go on working. An inapplicable -negPower raises SettingError.
    """
    word_pairs = settings.word_pairs
    for_labels = overrides.get("neg_power") is not None and not word_pairs
    if for_labels and (settings.train_mode == Mode.LABEL_TO_OTHERS or stats().label_tokens > stats().labels):
        raise SettingError("-negPower cannot apply: documents and mode 2's sets are drawn as they occur; leave it out")
    needs = {
        **_needs_of_loss_flags(settings.loss),
        "p": (not settings.cosine, "-similarity dot"),
        "bucket": (settings.ngrams > 1, "-ngrams 2 or more"),
        "ws": (word_pairs, "-trainMode 5 or -trainWord true"),
        "word_weight": (
            settings.train_word and settings.train_mode != Mode.CONTEXT_TO_WORD,
            "-trainWord true beside another mode",
        ),
        "validation_patience": (options.validation_file is not None, "-validationFile"),
    }
    unused = {
        name: need
        for name, (met, need) in needs.items()
        if not met and overrides.get(name, SETTINGS[name].default) != SETTINGS[name].default
    }
    if options.save_temp_model and not options.save_every_epoch:
        unused["save_temp_model"] = "-saveEveryEpoch true"
    if options.num_gz_file > 1 and not options.parts:
        unused["num_gz_file"] = "-compressFile gzip"
    return [f"{spell(name)} has no effect without {need}" for name, need in unused.items()]


def _needs_of_loss_flags(chosen: str) -> dict[str, tuple[bool, str]]:
    """Return, for each flag that only some losses use, whether the chosen one does, and which do."""
    users: dict[str, list[str]] = {}
    for name, loss in LOSSES.items():
        for flag in loss.flags:
            users.setdefault(flag, []).append(name)
    return {flag: (chosen in names, f"-loss {' or '.join(names)}") for flag, names in users.items()}
