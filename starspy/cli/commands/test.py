"""`starspy test` measures how well a model ranks the answers of held-out lines."""

import math

from starspy.cli.flag_sets import COMMON, TRAIN_AND_TEST
from starspy.cli.grammar import Command, Invocation
from starspy.cli.output import emit, to_json
from starspy.config.flags import Section, as_flags
from starspy.config.schema import FLAGS, FOR_TABLES, MAY_BE_MISSING
from starspy.evaluation.metrics import Metrics, evaluate
from starspy.evaluation.ranking import CUTOFFS
from starspy.formats.loading import LoadedModel, open_model
from starspy.formats.overrides import with_overrides, with_runtime
from starspy.system.reporting import Console


def run(call: Invocation) -> None:
    """Rank each test line's answer among the labels, or among documents.

    The model knows its settings. A -trainMode or -fileFormat that you give wins; the other input and model
    flags are for files that lack them.
    """
    options = call.options
    console = Console(options.verbose, options.debug)
    metrics = evaluate(open_for_test(call, console).model, options.test_file or "", options, console)
    if options.json:
        emit(to_json(metrics))
    else:
        emit(f"{per_label_table(metrics)}MRR: {metrics['mrr']:g}\n{starspace_summary(metrics)}")


def open_for_test(call: Invocation, console: Console) -> LoadedModel:
    """Open the model, and warn if it overrules a given setting that would have changed the metrics.

    No setting is refused, because StarSpace's scripts pass train's flags to test.
    """
    path = call.options.model or ""
    loaded = open_model(path, call.settings, console)
    model = with_runtime(with_overrides(loaded.model, call.settings), call.options.runtime)
    own = vars(model.settings)
    decisive = (*MAY_BE_MISSING, "sparse", "operator")
    if overruled := {name: own[name] for name in decisive if call.settings.get(name, own[name]) != own[name]}:
        console.warn(f"{path} was trained with {as_flags(overruled)}, which holds over what was typed")
    return loaded._replace(model=model)


def per_label_table(metrics: Metrics) -> str:
    """Return the three tables that -perLabel asks for, each followed by a blank line, or an empty string."""
    if "per_label" not in metrics:
        return ""
    tables = [
        (
            ("label", "precision", "recall", "f1", "support"),
            [{"label": name} | row for name, row in metrics["per_label"].items()],
        ),
        (("label", "predicted", "count"), metrics["confusions"]),
        (("threshold", "coverage", "accuracy"), metrics["thresholds"]),
    ]
    lines = []
    for heads, rows in tables:
        lines += ["\t".join(heads), *("\t".join(_cell(row[head]) for head in heads) for row in rows), ""]
    return "\n".join([*lines, f"calibration error: {metrics['calibration_error']:g}\n"])


def _cell(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else "" if value is None else str(value).replace("\t", " ")


def starspace_summary(metrics: Metrics) -> str:
    """Return the two lines with which StarSpace ends a test. Scripts read them, so they must stay last."""
    hits = " ".join(f"hit@{cutoff}: {metrics[f'hit@{cutoff}']:g}" for cutoff in CUTOFFS)
    totals = f"mean ranks : {metrics['mean_rank'] or math.nan:g} Total examples : {metrics['examples']}"
    return f"Evaluation Metrics : \n{hits} {totals}\n"


COMMAND = Command(
    run,
    example="starspy test -testFile held_out.txt -model tags -json true",
    shown=(
        *("test_file", "model", "basedoc", "prediction_file"),
        *(name for name, flag in FLAGS.items() if flag.section == Section.TEST),
        *(*FOR_TABLES, *MAY_BE_MISSING, "compress_file", "num_gz_file", *COMMON),
    ),
    hidden=TRAIN_AND_TEST,
    required=("test_file", "model"),
)
