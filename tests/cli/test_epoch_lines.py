"""Which epochs the console writes to a log."""

import pytest

from starspy.system.reporting import Console


def logged(capsys, numbers, epochs, verbose=False, **figures):
    console = Console(verbose)
    console.start()
    for number in numbers:
        console.epoch({"epoch": number, "loss": 0.5, "examples": 9, **figures}, epochs)
    console.stop()
    return [int(line.removeprefix("epoch ").split("/")[0]) for line in capsys.readouterr().err.splitlines()]


def test_a_long_run_logs_its_first_epoch_and_each_tenth_of_the_way(capsys):
    assert logged(capsys, range(1, 51), 50) == [1, *range(5, 51, 5)]
    assert logged(capsys, range(1, 20), 19) == [1, *range(2, 19, 2), 19]


def test_a_run_that_resumes_and_stops_early_logs_its_own_first_and_last_epochs(capsys):
    assert logged(capsys, range(7, 24), 100) == [7, 10, 20, 23]


@pytest.mark.parametrize(("epochs", "keywords"), [(10, {}), (50, {"verbose": True}), (50, {"validation_loss": 0.7})])
def test_short_verbose_and_validated_runs_log_every_epoch(capsys, epochs, keywords):
    assert logged(capsys, range(1, epochs + 1), epochs, **keywords) == list(range(1, epochs + 1))
