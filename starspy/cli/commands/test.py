import math

from starspy.cli.flag_sets import OTHER, TRAIN_AND_TEST
from starspy.cli.grammar import Command, Invocation
from starspy.cli.output import emit, to_json
from starspy.config.flags import Section, as_flags
from starspy.config.schema import FLAGS, FOREIGN
from starspy.evaluation.metrics import Metrics, evaluate
from starspy.evaluation.ranking import CUTOFFS
from starspy.formats.loading import LoadedModel, open_model
from starspy.formats.overrides import with_overrides
from starspy.system.reporting import Console
from starspy.text.sources import Input


def run(call: Invocation) -> None:
    """Rank each test line's answer among the labels, or among documents.

    The model knows its settings. A typed -trainMode or -fileFormat wins; the other input and model flags are
    for files that lack them.
    """
    options = call.options
    source = Input(options.test_file or "", options.parts)
    console = Console(options.verbose, options.debug)
    figures = evaluate(open_for_test(call, console).model, source, options, console)
    if options.json:
        emit(to_json(figures))
    else:
        emit(f"{per_label_table(figures)}MRR: {figures['mrr']:g}\n{starspace_summary(figures)}")


def open_for_test(call: Invocation, console: Console) -> LoadedModel:
    """Scripts pass train's flags to test, so none is refused; but one that would have changed the figures is named."""
    path = call.options.model or ""
    loaded = open_model(path, call.settings, console)
    model = with_overrides(loaded.model, call.settings)
    own = vars(model.settings)
    if overruled := {name: own[name] for name in FOREIGN if call.settings.get(name, own[name]) != own[name]}:
        console.warn(f"{path} was trained with {as_flags(overruled)}, which holds over what was typed")
    return loaded._replace(model=model)


def per_label_table(figures: Metrics) -> str:
    """Return the table that -perLabel asks for, or an empty string."""
    lines = ["label\tprecision\trecall\tf1\tsupport"] if "per_label" in figures else []
    for name, row in figures.get("per_label", {}).items():
        name = name.replace("\t", " ")
        lines.append(f"{name}\t{row['precision']:g}\t{row['recall']:g}\t{row['f1']:g}\t{row['support']}")
    return "".join(f"{line}\n" for line in lines)


def starspace_summary(figures: Metrics) -> str:
    """Return the two lines with which StarSpace ends a test. Scripts read them, so they must stay last."""
    hits = " ".join(f"hit@{cutoff}: {figures[f'hit@{cutoff}']:g}" for cutoff in CUTOFFS)
    totals = f"mean ranks : {figures['mean_rank'] or math.nan:g} Total examples : {figures['examples']}"
    return f"Evaluation Metrics : \n{hits} {totals}\n"


COMMAND = Command(
    run,
    example="starspy test -testFile held_out.txt -model tags -json true",
    shown=(
        *("test_file", "model", "basedoc", "prediction_file"),
        *(name for name, flag in FLAGS.items() if flag.section == Section.TEST),
        *(*FOREIGN, "compress_file", "num_gz_file", *OTHER),
    ),
    ignored=TRAIN_AND_TEST,
    required=("test_file", "model"),
)
