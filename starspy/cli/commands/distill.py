"""`starspy distill` turns a pretrained encoder into word vectors."""

from starspy.cli.flag_sets import COMMON
from starspy.cli.grammar import Argument, Command, Invocation
from starspy.formats.saving import save_model
from starspy.system.outputs import check_outputs
from starspy.system.reporting import Console
from starspy.text.inputs import Wanted, open_only_input
from starspy.training.distillation import distill, distillation_settings


def run(call: Invocation) -> None:
    """Write a pretrained encoder's vector of each word, for train's -initModel. That model needs no PyTorch."""
    (name, path), options = call.arguments, call.options
    settings, console = distillation_settings(call.settings, options), Console(options.verbose, options.debug)
    text = open_only_input(Wanted(options.train_file, "queries"), settings, options)
    check_outputs([path], text.paths)
    save_model(distill(name, text, call.settings, options, console), path, False, 1)
    console.note(f"saved {path}")


COMMAND = Command(
    run,
    example="starspy distill sentence-transformers/all-MiniLM-L6-v2 words -trainFile posts.txt",
    arguments=(
        Argument("NAME", "A Hugging Face encoder: its name on the Hub, or a folder."),
        Argument("OUT", "The file to write."),
    ),
    shown=(
        *("train_file", "text_column", "table", "encoding", "label", "tokenizer", "normalize_text", "min_count", "dim"),
        *COMMON,
    ),
    hidden=("label_column", "label_sep", "id_column"),
    required=("train_file",),
    defaults={"dim": None},
)
