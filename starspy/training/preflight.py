"""Before a run does any work, this module checks that its options agree and that its files can be written."""

import os
from importlib import import_module

from starspy.config.flags import spell
from starspy.config.schema import Options, Settings
from starspy.errors import OutputError, SettingError, explained
from starspy.formats.overrides import check_device
from starspy.formats.saving import model_paths
from starspy.model.encoders import encoder_for
from starspy.system.outputs import check_outputs
from starspy.training.checkpoint import checkpoint_path


def check_run(options: Options) -> None:
    """Raise an error if the options contradict each other, or an output is unwritable."""
    if options.autotune and (options.ray or options.resume):
        raise SettingError("-autotune runs afresh on one machine; tune first, then train with the flags it prints")
    if options.autotune and options.init_model and options.validation_file is None:
        raise SettingError("-autotune with -initModel needs a -validationFile: the model may have seen these lines")
    if options.ray is None and (options.rounds or options.workers != Options.workers):
        raise SettingError("-workers and -rounds need -ray; on one machine, use -thread")
    check_files(options, [])


def check_encoder(settings: Settings, options: Options) -> None:
    """Raise an error if the encoder or the loss cannot run as the options ask, or its extra is missing."""
    check_device(settings, options.runtime)
    for name in ("ray", "autotune", "validation_file") if settings.loss == "glove" else ():
        if getattr(options, name) is not None:
            raise SettingError(f"-loss glove fits the counts of one text on one machine, so leave out {spell(name)}")
    if encoder_for(settings).is_network:
        if options.ray or options.autotune:
            raise SettingError(f"{'-ray' if options.ray else '-autotune'} is for the bag and conv encoders")
        import_module("starspy.neural")


def check_files(options: Options, inputs: list[str]) -> None:
    """Check that each file that the run may write, such as its checkpoint, can be written and is none of the inputs."""
    if options.model is None:
        if options.resume or options.save_every_epoch:
            raise SettingError("-resume and -saveEveryEpoch need -model, the file to save to")
        return
    if options.model == "-":
        raise SettingError("-model must name a file; a model cannot go to standard output")
    check_outputs([options.model], inputs)
    inputs = [*inputs, *filter(None, [options.init_model])]  # Only the model itself may replace -initModel.
    if os.path.exists(options.model) and not os.path.isfile(options.model):
        raise SettingError(f"-model must name an ordinary file, which {options.model} is not")
    check_outputs([*model_paths(options.model, bool(options.tsv))[:-1], checkpoint_path(options.model)], inputs)
    if options.save_every_epoch and options.save_temp_model:
        prefix = os.path.realpath(options.model) + "_epoch"
        check_outputs([path for path in inputs if os.path.realpath(path).startswith(prefix)], inputs)


def spill_folder(options: Options) -> str | None:
    """Return the folder into which a large corpus spills, or None for the system's default.

    It is -cacheDir, which is created here, or else the model's folder, since /tmp is often held in memory.
    """
    if options.cache_dir is not None:
        with explained(OutputError, f"cannot use the folder {options.cache_dir}"):
            os.makedirs(options.cache_dir, exist_ok=True)
        check_outputs([os.path.join(options.cache_dir, "corpus")], [])
        return options.cache_dir
    return None if options.model is None else os.path.dirname(os.path.abspath(options.model))
