"""Queries write a record for each line of input as soon as it is known, so that they can serve a pipe."""

from collections.abc import Callable, Iterable, Iterator

from starspy.cli import records
from starspy.cli.output import emit
from starspy.config.schema import Options
from starspy.errors import SettingError
from starspy.retrieval.queries import QueryEmbedder
from starspy.retrieval.search import Search
from starspy.system.compression import compressed_as_named
from starspy.system.machine import thread_count
from starspy.system.outputs import check_outputs, replacing
from starspy.system.reporting import Console
from starspy.system.threads import ordered_map
from starspy.text.lines import Block
from starspy.text.sources import Input
from starspy.text.table_names import table_format


def check_output(options: Options, inputs: list[str]) -> None:
    """Raise an error if -output cannot be written, or is one of the inputs."""
    if (options.output or "").lower().endswith((".xlsx", ".xls", ".ods")):
        raise SettingError("-output cannot write a spreadsheet's own format; a .csv of matches opens in one")
    check_outputs([] if options.output is None or options.output == "-" else [options.output], inputs)


def stream(answer: Callable[[Block], bytes | memoryview], source: Input, block_lines: int, options: Options) -> None:
    """Write the answer to each block of lines, in order."""
    write_answers(answers(answer, source, block_lines, options), options)


def write_answers(texts: Iterable[bytes | memoryview], options: Options) -> None:
    """Write each text as it comes, to -output or else to standard output."""
    if options.output is None or options.output == "-":
        for text in texts:
            emit(text)
    else:
        form, named = "JSON" if options.json else "tab-separated text", table_format(options.output)
        if named == "parquet":
            raise SettingError(f"this command writes {form}, not Parquet; choose another name for -output")
        if named not in (None, "jsonl" if options.json else "tsv"):
            Console().warn(f"{options.output} gets {form}, as only predict, nearest and score write tables")
        with replacing(options.output) as [output]:
            output.write_all(compressed_as_named(texts, options.output))


def stream_matches(search: Search, source: Input) -> None:
    """Write the best matches for each line: as columns, as JSON, or as the table that -output names."""
    options = search.options
    if options.output and table_format(options.output):
        from starspy.cli.result_table import write_matches

        write_matches(search, answers(lambda block: (block, search(block)), source, search.lines_per_block, options))
    else:
        layout = records.as_json if options.json else records.as_columns
        stream(lambda block: layout(search, block, search(block)), source, search.lines_per_block, options)
    warn_of_unknown_lines(search.embedder)


def warn_of_unknown_lines(embedder: QueryEmbedder) -> None:
    """Warn if some queries had no token that the model knows."""
    for warning in embedder.warnings():
        Console().warn(warning)


def answers[Result](
    answer: Callable[[Block], Result], source: Input, block_lines: int, options: Options
) -> Iterator[Result]:
    """Answer blocks of up to `block_lines` lines on several threads, and yield the answers in order."""
    bytes(31 << 20)  # Once it has freed so large a block, glibc reuses smaller ones and no longer maps each afresh.
    return ordered_map(answer, source.blocks(block_lines), thread_count(options.thread), source.may_wait)
