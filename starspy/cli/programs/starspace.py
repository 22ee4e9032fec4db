"""`starspace train` and `starspace test` run our commands, and print what StarSpace would have printed."""

from contextlib import suppress

from starspy.cli import app
from starspy.cli.commands import test, train
from starspy.cli.grammar import Invocation, wants_help
from starspy.cli.output import emit
from starspy.cli.programs import banners
from starspy.config.schema import Options, Settings
from starspy.evaluation.metrics import evaluate
from starspy.system.reporting import Console, EpochRecord
from starspy.training import job


class StarSpaceConsole(train.TrainConsole):
    """A console that prints StarSpace's training log to standard output, beside our notes on standard error."""

    def __init__(self, settings: Settings, options: Options) -> None:
        super().__init__(options.verbose, options.debug)
        self._settings, self._options = settings, options

    def print(self, text: str) -> None:
        """Write to standard output. If its reader has left, training goes on."""
        with suppress(BrokenPipeError):
            emit(text)

    def read(self, lines: int, words: int, labels: int) -> None:
        super().read(lines, words, labels)
        self.print(_loading_banner(self._options.train_file, lines))

    def epoch(self, record: EpochRecord, epochs: int) -> None:
        number, lr_decay = int(record["epoch"]) - 1, (self._settings.lr - self._settings.term_lr) / epochs
        self.print(
            f"Training epoch {number}: {self._settings.lr - number * lr_decay:g} {lr_decay:g}\n"
            f"\n ---+++ {'Epoch':>20} {number:4} Train error : {record['loss']:3.8f} +++--- \u2603\n"
        )
        if "validation_loss" in record:
            self.print(f"\nValidation error: {record['validation_loss']:g}\n")


def main(arguments: list[str]) -> None:
    """Run `starspace train` or `starspace test`, and leave help and any other command to `starspy`."""
    name, words = "".join(arguments[1:2]), arguments[2:]
    if name == "train" and not wants_help(words):
        _train(train.COMMAND.parse(words))
    elif name == "test" and not wants_help(words):
        _test(test.COMMAND.parse(words))
    else:
        app.main(arguments[1:])


def _loading_banner(path: object, lines: float) -> str:
    return f"Loading data from file : {path}\nTotal number of examples loaded : {lines}\n"


def _train(call: Invocation) -> None:
    settings, options = Settings(**call.settings), call.options
    console = StarSpaceConsole(settings, options)
    console.warn_of_test_flags(options)
    with suppress(BrokenPipeError):
        banners.print_arguments(settings, options)
    console.print(f"Start to initialize starspace model.\nBuild dict from input file : {options.train_file}\n")
    model = job.train(options.train_file or "", call.settings, options, console)
    console.print(f"Saving model to file : {options.model}\n")
    if options.tsv or (options.tsv is None and not model.encoder.is_network):
        console.print(f"Saving model in tsv format : {options.model}.tsv\n")


def _test(call: Invocation) -> None:
    options = call.options
    banners.print_arguments(Settings(**call.settings), options)
    console = Console(options.verbose, options.debug)
    loaded = test.open_for_test(call, console)
    model = loaded.model
    banners.print_loading(loaded, options.model or "", call.settings)
    metrics = evaluate(model, options.test_file or "", options, console)
    emit(_loading_banner(options.test_file, metrics["examples"]))
    if loaded.format != "vectors":
        banners.print_loaded_arguments(model, options)
    banners.print_candidates(int(metrics["candidates"]), options)
    emit(test.per_label_table(metrics) + test.starspace_summary(metrics))
