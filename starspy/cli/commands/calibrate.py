"""`starspy calibrate` fits a model's probabilities to labelled lines."""

from starspy.cli.flag_sets import MODEL, SETTINGS_AND_COMMON
from starspy.cli.grammar import Argument, Command, Invocation
from starspy.cli.models import QUERY_SETTINGS
from starspy.config.schema import FOR_TABLES, MAY_BE_MISSING
from starspy.evaluation.calibration import calibrate
from starspy.formats.calibrations import calibration_path, save_calibration
from starspy.formats.loading import open_model
from starspy.formats.overrides import check_overrides, with_overrides
from starspy.system.outputs import check_outputs
from starspy.system.reporting import Console
from starspy.text.inputs import Wanted, open_only_input


def run(call: Invocation) -> None:
    """Fit the probabilities of -prob to labelled lines that the model was not trained on.

    The result is kept in the model or, for another program's, beside it in MODEL.calibration.
    """
    (path, lines), options, console = call.arguments, call.options, Console()
    loaded = open_model(path, call.settings, console)
    check_overrides(loaded.model, loaded.stored, call.settings, QUERY_SETTINGS)
    model, target = with_overrides(loaded.model, call.settings), path if loaded.contents else calibration_path(path)
    source = open_only_input(Wanted(lines, "examples"), model.settings, options)
    check_outputs([target], source.paths)
    save_calibration(calibrate(model, source, options.thread, console), loaded.model, loaded.contents, target)
    console.note(f"saved {target}")


COMMAND = Command(
    run,
    example="starspy calibrate tags held_out.txt",
    arguments=(MODEL, Argument("FILE", "Lines or a table with their answers, as for test; - is standard input.")),
    shown=(*FOR_TABLES, *MAY_BE_MISSING, "thread", "device"),
    hidden=SETTINGS_AND_COMMON,
)
