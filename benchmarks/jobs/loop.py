"""loop FLAG...: the seconds of training alone."""

import sys
import time
from dataclasses import replace

from starspy.cli.commands.train import COMMAND
from starspy.system.reporting import Reporter
from starspy.training.job import train


class Stopwatch(Reporter):
    def start(self) -> None:
        self._began = time.perf_counter()

    def stop(self) -> None:
        print(time.perf_counter() - self._began)


call = COMMAND.parse([*sys.argv[1:], "-model", "unused"])
train(call.options.train_file or "", call.settings, replace(call.options, model=None), Stopwatch())
