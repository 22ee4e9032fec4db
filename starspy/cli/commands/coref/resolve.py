"""`starspy coref resolve` prints the clusters of each document."""

from itertools import chain

from starspy.cli.flag_sets import PARSING_HELPS, QUIET
from starspy.cli.grammar import Argument, Command, Invocation
from starspy.cli.output import to_json, with_ids
from starspy.cli.streaming import check_output, write_answers
from starspy.config.schema import Options
from starspy.errors import SettingError
from starspy.language.coref import conll, plain
from starspy.language.coref.files import open_ranker
from starspy.language.coref.jobs import Job
from starspy.language.grammar.sentences import MOST_WORDS, PLAIN_TEXT
from starspy.language.lines import open_text, written_lines
from starspy.system.reporting import Console
from starspy.text.lines import Block
from starspy.text.names import encode


def run(call: Invocation) -> None:
    """Write a CoNLL-2012 file back with its last column filled. With -grammar, a line of raw text is a document too."""
    (path, lines), options = call.arguments, call.options
    ranker, job = open_ranker(path), Job(options, Console())
    source = open_text(lines, PLAIN_TEXT, options)
    check_output(options, [path, *source.paths, *filter(None, [options.grammar])])
    is_conll, blocks = (False, source.blocks()) if source.is_table else conll.looks_like(source.blocks())
    if is_conll:
        if options.replace:
            raise SettingError(f"-replace is for raw text, and {source.name} is a CoNLL file; leave it out")
        documents = job.resolve(ranker, blocks, source)
        write_answers((to_json(_record(it)) if options.json else encode(it.text()) for it in documents), options)
    elif job.parsing:
        found = job.resolve_texts(ranker, chain.from_iterable(map(_documents, blocks)), source.may_wait)
        write_answers((with_ids([_answer(it, options)], ids) for ids, it in found), options)
    else:
        raise SettingError(f"{source.name} has no #begin document, as CoNLL-2012 has; for raw text, give -grammar")


def _documents(block: Block) -> list[tuple[list[str] | None, str]]:
    """Return each line, after a list of its id if it has one."""
    return [(block.ids and [block.ids[at]], text) for at, text in enumerate(written_lines(block))]


def _answer(found: plain.Resolution, options: Options) -> str | dict[str, object]:
    if options.json:
        clusters = [[mention._asdict() for mention in cluster] for cluster in found.clusters]
        return {"clusters": clusters, **({"replaced": found.replaced} if options.replace else {})}
    if options.replace:
        return found.replaced
    return "\t".join([" = ".join([it.text for it in cluster]).replace("\t", " ") for cluster in found.clusters])


def _record(document: conll.Document) -> dict[str, object]:
    words = [word for sentence in document.sentences for word in sentence.words]
    clusters = [
        [{"text": " ".join(words[start:end]), "start": start, "end": end} for start, end in cluster]
        for cluster in document.clusters
    ]
    return {"document": document.name, "clusters": clusters}


COMMAND = Command(
    run,
    example="starspy coref resolve links documents.txt -grammar english -replace true",
    arguments=(
        Argument("MODEL", "A model from starspy coref train."),
        Argument("FILE", "A CoNLL-2012 file, a document on each line, or a table; by default, standard input.", "-"),
    ),
    shown=(
        *("grammar", "replace", "max_length", "json", "output"),
        *("text_column", "id_column", "table", "encoding", "thread"),
    ),
    hidden=QUIET,
    defaults={"max_length": MOST_WORDS},
    helps=PARSING_HELPS,
)
