"""`starspy seq2seq generate` writes a target for each line."""

from dataclasses import replace

from starspy.cli.flag_sets import COMMON
from starspy.cli.grammar import Argument, Command, Invocation
from starspy.cli.output import as_fields, to_json
from starspy.cli.streaming import check_output, stream
from starspy.seq2seq.generation import BLOCK_LINES, Generated, Generator, open_translator
from starspy.seq2seq.settings import SEARCH_FLAGS, TABLE_FLAGS
from starspy.system.reporting import Console
from starspy.text.inputs import Wanted, open_only_input
from starspy.text.lines import Block
from starspy.text.names import encode


def run(call: Invocation) -> None:
    """Print a target for each line. With -K, print that many: text, score, text, score, ..."""
    (path, lines), options = call.arguments, call.options
    model = open_translator(path, options)
    source = open_only_input(Wanted(lines, "queries"), model.settings, options)
    check_output(options, [path, *source.paths])
    generator = Generator(model, options)

    def answer(block: Block) -> bytes:
        answers = generator(block)
        if options.json:
            ids = [{"id": id} for id in block.ids] if block.ids else [{}] * len(answers)
            return b"".join([to_json(id | _record(each)) for id, each in zip(ids, answers, strict=True)])
        texts = [encode(_columns(each, options.k is not None)) + b"\n" for each in answers]
        return b"".join(map(b"\t".join, zip(as_fields(block.ids), texts, strict=True)) if block.ids else texts)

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
