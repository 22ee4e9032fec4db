"""`starspy coref resolve` prints the clusters of each document."""

from itertools import chain, islice

from starspy.cli.flag_sets import QUIET
from starspy.cli.grammar import Argument, Command, Invocation
from starspy.cli.output import to_json, with_ids
from starspy.cli.streaming import check_output, write_answers
from starspy.config.schema import Options
from starspy.errors import SettingError
from starspy.language.coref import conll, plain
from starspy.language.coref.files import open_ranker
from starspy.language.coref.jobs import Job
from starspy.language.grammar.sentences import MOST_WORDS, PLAIN_TEXT
from starspy.language.lines import written_lines
from starspy.system.machine import thread_count
from starspy.system.reporting import Console
from starspy.system.threads import ordered_map
from starspy.text.inputs import Wanted, open_only_input
from starspy.text.lines import Block
from starspy.text.names import encode


def run(call: Invocation) -> None:
    """Write a CoNLL-2012 file back with its last column filled. With -grammar, a line of raw text is a document too."""
    (path, lines), options = call.arguments, call.options
    ranker, job = open_ranker(path), Job(options, Console())
    source = open_only_input(Wanted(lines, "queries"), PLAIN_TEXT, options)
    check_output(options, [path, *source.paths, *filter(None, [options.grammar])])
    blocks, parsing = source.blocks(), job.parsing
    first = list(islice(blocks, 1))
    if not source.is_table and first and conll.looks_like(first[0]):
        if options.replace:
            raise SettingError(f"-replace is for raw text, and {source.name} is a CoNLL file; leave it out")
        documents = job.resolve(ranker, chain(first, blocks), source)
        write_answers((to_json(_record(it)) if options.json else encode(it.text()) for it in documents), options)
        return
    if not parsing:
        raise SettingError(
            f"{source.name} does not start with #begin document, as CoNLL-2012 does; for raw text, give -grammar"
        )

    def answer(document: tuple[str, list[str] | None]) -> bytes:
        return with_ids([_answer(plain.resolve(ranker, parsing, document[0]), options)], document[1])

    texts = chain.from_iterable(map(_documents, chain(first, blocks)))
    write_answers(ordered_map(answer, texts, thread_count(options.thread), source.may_wait), options)
    job.warn()


def _documents(block: Block) -> list[tuple[str, list[str] | None]]:
    """Return each line, with a list of its id if it has one."""
    return [(text, block.ids and [block.ids[at]]) for at, text in enumerate(written_lines(block))]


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
)
