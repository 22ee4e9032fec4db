"""These are StarSpace's four query programs: embed_doc, query_nn, query_predict and print_ngrams."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from starspy._native.printing import print_rows
from starspy.cli.flag_sets import LINES, MODEL, SETTINGS_AND_COMMON
from starspy.cli.grammar import Argument, Command, Invocation, wants_help
from starspy.cli.output import emit
from starspy.cli.programs import banners
from starspy.cli.streaming import stream, warn_of_unknown_lines
from starspy.config.schema import OPTIONS
from starspy.errors import ModelError
from starspy.retrieval.candidates import Entries, answers_for, neighbours_for
from starspy.retrieval.queries import QueryEmbedder
from starspy.retrieval.search import Search, lines_per_block
from starspy.system.arrays import Indices
from starspy.system.machine import thread_count
from starspy.text.assembly import row_of_phrase
from starspy.text.inputs import basedoc_of, open_inputs
from starspy.text.lines import Block
from starspy.text.names import Names
from starspy.text.sources import Input

PROMPT = b"Enter some text: "


def embed_doc(call: Invocation) -> None:
    """Print each line, and under it its vector."""
    path, lines = call.arguments
    source = Input(lines)
    overrides = {name: value for name, value in call.settings.items() if name != "use_weight"}
    model, _ = banners.open_and_announce(path, overrides)
    # StarSpace's embed_doc reads weights whatever the model says.
    weighted = call.settings.get("use_weight", model.settings.tokenizer == "whitespace")
    settings = replace(model.settings, use_weight=weighted)
    embedder = QueryEmbedder(replace(model, settings=settings), "line")
    if not model.settings.documents:
        banners.print_candidates(model.vocabulary.labels, call.options)
    if lines == "-":
        emit("Input your sentence / document now:\n")

    def answer(block: Block) -> memoryview:
        return print_rows(embedder.vectors(block), b"\n", b" ", b" \n", Names.of(block.split()))

    stream(answer, source, lines_per_block(model.settings), call.options)
    warn_of_unknown_lines(embedder)


def query_nn(call: Invocation) -> None:
    """Print the K words and labels nearest to each line of standard input."""
    path, k = call.arguments
    options = replace(call.options, k=OPTIONS["k"].parse(k))
    model, _ = banners.open_and_announce(path, call.settings)
    banners.print_loaded_arguments(model, options)
    # StarSpace searches the left matrix, trained or not, and its own models must go on answering as they did.
    from_starspace = model.settings.text_rules == "starspace" and model.encoder.sums_rows
    entries = Entries(model, "left", "all") if from_starspace else neighbours_for(model, "all")
    embedder = QueryEmbedder(model, "line" if from_starspace else "lhs")

    def record(matches: list[tuple[bytes, float]]) -> bytes:
        return b"".join([b"%s %g\n" % match for match in matches])

    _prompt_and_answer(Search(entries, options, embedder), lambda found: entries.names_of(found).as_bytes(), record)


def query_predict(call: Invocation) -> None:
    """Print the K best labels or documents for each line of standard input."""
    path, k, basedoc = call.arguments
    options = replace(call.options, k=OPTIONS["k"].parse(k), basedoc=basedoc or None)
    model, binary = banners.open_and_announce(path, call.settings)
    if binary:
        banners.print_loaded_arguments(model, options)
    [documents] = open_inputs([basedoc_of(options)], model.settings, options)
    candidates = answers_for(model, documents, thread_count(options.thread))
    banners.print_candidates(len(candidates), options)

    def record(matches: list[tuple[bytes, float]]) -> bytes:
        return b"".join([b"%d[%g]: %s\n" % (rank, score, name) for rank, (name, score) in enumerate(matches)]) + b"\n"

    search = Search(candidates, options, QueryEmbedder(model, "input"))
    _prompt_and_answer(search, lambda found: model.spell(candidates.bags, found), record)


def _prompt_and_answer(
    search: Search, names_of: Callable[[Indices], list[bytes]], record: Callable[[list[tuple[bytes, float]]], bytes]
) -> None:
    """Print the `record` of each line's matches, with StarSpace's prompt before each line."""

    def answer(block: Block) -> bytes:
        matches = search(block)
        named = list(zip(names_of(matches.indices), matches.scores.tolist(), strict=True))
        return b"".join([record(line) + PROMPT for line in matches.by_line(named)])

    emit(PROMPT)
    stream(answer, Input("-"), search.lines_per_block, search.options)
    warn_of_unknown_lines(search.embedder)


def print_ngrams(call: Invocation) -> None:
    """Print the row of the word or n-gram on each line of standard input."""
    path, _ = call.arguments
    model, _ = banners.open_and_announce(path, call.settings)
    if not model.settings.documents:
        banners.print_candidates(model.vocabulary.labels, call.options)
    if model.settings.ngrams == 1:
        raise ModelError(f"{path} has no n-grams; train it with -ngrams 2 or more")

    def answer(block: Block) -> memoryview:
        [line] = block.split()
        row = np.array([row_of_phrase(block, model.vocabulary, model.settings)])
        return print_rows(model.left[row][:, : model.settings.dim], b"\t", b"\t", b"\n", Names.of([line]))

    stream(answer, Input("-"), 1, replace(call.options, thread=1))


K, OPTIONAL_K, BASEDOC = Argument("K", ""), Argument("K", "", "5"), Argument("BASEDOC", "", "")
PROGRAMS = {
    "embed_doc": Command(embed_doc, "embed_doc MODEL [FILE]", (MODEL, LINES), hidden=SETTINGS_AND_COMMON),
    "query_nn": Command(query_nn, "query_nn MODEL [K]", (MODEL, OPTIONAL_K), hidden=SETTINGS_AND_COMMON),
    "query_predict": Command(
        query_predict,
        "query_predict MODEL K [BASEDOC]",
        (MODEL, K, BASEDOC),
        hidden=SETTINGS_AND_COMMON,
    ),
    "print_ngrams": Command(print_ngrams, "print_ngrams MODEL", (MODEL, OPTIONAL_K), hidden=SETTINGS_AND_COMMON),
}


def main(arguments: list[str]) -> None:
    """Run the program that the first argument names."""
    command, words = PROGRAMS[arguments[0]], arguments[1:]
    if wants_help(words):
        emit(f"usage: {command.example}\n")
    else:
        command.run(command.parse(words))
