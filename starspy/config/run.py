"""The options of a run as a whole: its files, and the machines that it uses. No model keeps them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from starspy.config.flags import COUNT, Section, flag
from starspy.system.machine import Runtime


class Frame(Protocol):
    """A table in memory, such as a DataFrame of pandas or Polars, or an Arrow table."""

    @property
    def columns(self) -> Any: ...


Source = str | os.PathLike[str] | Iterable[str] | Frame  # A string is a path, or "-".


@dataclass(frozen=True, init=False, eq=False, repr=False)
class RunOptions:
    """The options that say what `train` reads and writes, and on what it runs. Other commands share some."""

    train_file: Source | None = flag(
        None, "The text to learn from; - is standard input.", Section.FILES, metavar="FILE"
    )
    model: str | None = flag(
        None, "The file that training saves the model to, or that a test reads it from.", Section.FILES, metavar="FILE"
    )
    validation_file: Source | None = flag(
        None,
        "Measure the loss on this text after each epoch, and keep the best epoch's model.",
        Section.FILES,
        metavar="FILE",
    )
    init_model: str | None = flag(
        None, "Start from this model, and add the new words and labels to it.", Section.FILES, metavar="FILE"
    )
    tsv: bool | None = flag(
        None, "Also write the vectors as text, to MODEL.tsv. The default is true, except for a network.", Section.FILES
    )

    compress_file: str = flag(
        "", "Read FILE00.gz, FILE01.gz, ... in place of FILE.", Section.INPUT, choices=("gzip", "none")
    )
    num_gz_file: int = flag(1, "How many numbered files -compressFile reads.", Section.INPUT, least=1, most=100_000)

    save_every_epoch: bool = flag(False, "Save the model and a checkpoint after each epoch.", Section.SCHEDULE)
    save_temp_model: bool = flag(
        False, "Name the models of -saveEveryEpoch MODEL_epoch1, MODEL_epoch2, ...", Section.SCHEDULE
    )
    resume: bool = flag(False, "Continue an interrupted run from MODEL.checkpoint, if there is one.", Section.SCHEDULE)

    preset: str | None = flag(
        None,
        "With strong, the default for tables, pick the training flags that you have not given from the data's shape.",
        Section.TUNING,
        choices=("none", "strong"),
    )
    autotune: float | None = flag(None, "Search for good flags, for this many seconds in all.", Section.TUNING, above=0)

    cache_dir: str | None = flag(
        None, "Keep the parsed text in this folder, so that later runs can reuse it.", Section.SCALE, metavar="DIR"
    )
    ray: str | None = flag(
        None, "Train on this Ray cluster; local starts a private one.", Section.SCALE, metavar="ADDRESS"
    )
    workers: int = flag(2, "How many Ray workers share the text.", Section.SCALE, least=1, most=4096)
    rounds: int | None = flag(
        None,
        "How often in an epoch the Ray workers merge their changes: by default twice, or once for each worker.",
        Section.SCALE,
        least=1,
        most=100_000,
    )

    thread: int | None = flag(
        None, "How many threads to use. The default, and the most, is one for each usable core.", Section.OTHER, **COUNT
    )
    device: str = flag("cpu", "Where a neural network runs; cuda is a GPU.", Section.OTHER, choices=("cpu", "cuda"))
    verbose: bool = flag(False, "Say more about the progress.", Section.OTHER)
    debug: bool = flag(False, "Print internal detail too.", Section.OTHER)

    @property
    def runtime(self) -> Runtime:
        return Runtime(self.device, self.thread)

    @property
    def parts(self) -> int:
        """How many numbered gzip files stand for each input, or 0."""
        return self.num_gz_file if self.compress_file == "gzip" else 0
