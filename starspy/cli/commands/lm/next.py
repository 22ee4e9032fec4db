"""`starspy lm next` suggests the next word."""

from starspy.cli.commands.lm._shared import LINES, MODEL, TEXT, open_query
from starspy.cli.flag_sets import QUIET
from starspy.cli.grammar import Command, Invocation
from starspy.cli.output import with_ids
from starspy.cli.streaming import stream
from starspy.language.lm.scoring import next_words
from starspy.text.lines import Block

BLOCK_LINES = 16  # Each line scores the whole vocabulary.


def run(call: Invocation) -> None:
    """Take each line as the start of a sentence, and print the likeliest next words: word, probability, word, ..."""
    (model, source), options = open_query(call), call.options

    def answer(block: Block) -> bytes:
        answers = next_words(model, block, options.best)
        return with_ids([(_record if options.json else _columns)(words) for words in answers], block.ids)

    stream(answer, source, BLOCK_LINES, options)


def _columns(words: list[tuple[str, float]]) -> str:
    return "\t".join(f"{word}\t{chance:g}" for word, chance in words)


def _record(words: list[tuple[str, float]]) -> dict[str, object]:
    return {"next": [{"word": word, "probability": float(f"{chance:g}")} for word, chance in words]}


COMMAND = Command(
    run,
    example="starspy lm next english starts.txt -K 3",
    arguments=(MODEL, LINES),
    shown=("k", "json", "output", "id_column", *TEXT),
    hidden=QUIET,
)
