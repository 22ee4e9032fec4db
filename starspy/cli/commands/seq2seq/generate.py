"""`starspy seq2seq generate` writes a target for each line."""

from dataclasses import replace

from starspy.cli.flag_sets import COMMON
from starspy.cli.grammar import Argument, Command, Invocation
from starspy.cli.output import with_ids
from starspy.cli.streaming import check_output, stream
from starspy.seq2seq.generation import BLOCK_LINES, Generated, Generator, open_translator
from starspy.seq2seq.settings import SEARCH_FLAGS, TABLE_FLAGS
from starspy.system.reporting import Console
from starspy.text.inputs import Wanted, open_only_input
from starspy.text.lines import Block


def run(call: Invocation) -> None:
    """Print a target for each line. With -K, print that many: text, score, text, score, ..."""
    (path, lines), options = call.arguments, call.options
    model = open_translator(path, options)
    source = open_only_input(Wanted(lines, "queries"), model.settings, options)
    check_output(options, [path, *source.paths])
    generator = Generator(model, options)

    def answer(block: Block) -> bytes:
        answers, has_scores = generator(block), options.k is not None
        return with_ids([_record(each) if options.json else _columns(each, has_scores) for each in answers], block.ids)

    stream(answer, source, BLOCK_LINES, replace(options, thread=1))  # PyTorch has the threads.
    for warning in generator.warnings():
        Console().warn(warning)


def _columns(answer: Generated, with_scores: bool) -> str:
    return "\t".join(f"{target.text}\t{target.score:g}" if with_scores else target.text for target in answer.targets)


def _record(answer: Generated) -> dict[str, object]:
    targets = [target._replace(score=float(f"{target.score:g}"))._asdict() for target in answer.targets]
    return {"source": answer.source, "targets": targets}


COMMAND = Command(
    run,
    example="starspy seq2seq generate translator sources.txt -beam 5",
    arguments=(
        Argument("MODEL", "A model from starspy seq2seq train."),
        Argument("FILE", "A source on each line, or a table of them; by default, standard input.", "-"),
    ),
    shown=(*SEARCH_FLAGS, "k", "json", "output", *TABLE_FLAGS, "thread", "device"),
    hidden=COMMON,
)
