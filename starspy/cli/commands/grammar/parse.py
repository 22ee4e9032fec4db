"""`starspy grammar parse` prints the best tree of each line."""

from starspy.cli.flag_sets import PARSING_HELPS, QUIET
from starspy.cli.grammar import Argument, Command, Invocation
from starspy.cli.output import with_ids
from starspy.cli.streaming import check_output, stream
from starspy.config.flags import suggestion
from starspy.errors import SettingError
from starspy.language.grammar.files import open_grammar
from starspy.language.grammar.parser import Parse, Parser
from starspy.language.grammar.rules import HIDDEN
from starspy.language.grammar.sentences import BLOCK_LINES, MOST_WORDS, PLAIN_TEXT, SentenceParser
from starspy.language.lines import open_text
from starspy.system.reporting import Console
from starspy.text.lines import Block


def run(call: Invocation) -> None:
    """Print the likeliest tree of each line, or an empty line if the grammar gives it none."""
    (path, lines), options = call.arguments, call.options
    grammar = open_grammar(path)
    labels = [label.strip() for label in options.phrases.split(",")] if options.phrases else []
    if unknown := set(labels).difference(known := set(grammar.labels) - {HIDDEN}):
        raise SettingError(f"{path} has no label {min(unknown)!r} for -phrases{suggestion(min(unknown), known)}")
    source = open_text(lines, PLAIN_TEXT, options)
    check_output(options, [path, *source.paths])
    parser = SentenceParser(Parser(grammar), options, call.settings.get("tokenizer", "words"), options.json)

    def answer(block: Block) -> bytes:
        return with_ids([(_record if options.json else _text)(parse, labels) for parse in parser(block)], block.ids)

    stream(answer, source, BLOCK_LINES, options)
    for warning in parser.warnings():
        Console().warn(warning)


def _text(parse: Parse | None, labels: list[str]) -> str:
    return "" if not parse else "\t".join(parse.phrases(*labels)) if labels else str(parse.tree)


def _record(parse: Parse | None, labels: list[str]) -> dict[str, object]:
    record: dict[str, object] = dict.fromkeys(["tree", "log10", "inside"])
    if parse:
        record = {"tree": str(parse.tree), "log10": round(parse.log10, 6), "inside": round(parse.inside or 0, 6)}
    if labels:
        spans = [span._asdict() for span in parse.tree.spans() if span.label in labels] if parse else []
        texts = parse.phrases(*labels) if parse else []
        record["phrases"] = [{"text": text} | span for text, span in zip(texts, spans, strict=True)]
    return record


COMMAND = Command(
    run,
    example="starspy grammar parse english sentences.txt -phrases NP",
    arguments=(
        Argument("MODEL", "A grammar from starspy grammar train, or a file of rules such as S -> NP VP [1.0]."),
        Argument("FILE", "A sentence on each line, or a table of them; by default, standard input.", "-"),
    ),
    shown=(
        *("phrases", "max_length", "tokenizer", "json", "output"),
        *("text_column", "id_column", "table", "encoding", "thread"),
    ),
    hidden=QUIET,
    defaults={"max_length": MOST_WORDS, "tokenizer": "words"},
    helps=PARSING_HELPS,
)
