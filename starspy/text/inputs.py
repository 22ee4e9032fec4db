"""This module opens a command's inputs. Each is a table or a text with an example on each line."""

import os
from typing import TYPE_CHECKING, NamedTuple

from starspy.config.flags import spell
from starspy.config.run import Source
from starspy.config.schema import Options
from starspy.config.tables import Columns, merged_columns
from starspy.config.text import TextSettings
from starspy.errors import InputError, SettingError
from starspy.text.labelled import COLUMNS, Labelled, LabelledInput
from starspy.text.sources import GIVEN_TEXT, Input, check_one_reader, is_frame
from starspy.text.table_names import table_format

if TYPE_CHECKING:
    from starspy.text.tables.layout import Role
    from starspy.text.tables.source import TableInput


class Wanted(NamedTuple):
    """One input that a command reads, if the user has given it."""

    source: Source | None
    role: Role
    name: str = GIVEN_TEXT  # what messages call it if it has no path
    parts: int = 0  # A path of lines stands for this many numbered gzip files.


def basedoc_of(options: Options) -> Wanted:
    return Wanted(options.basedoc, "documents", "the given basedoc")


def given_columns(source: Source | None, options: Options) -> Columns:
    """Return the columns that the options name, and those that texts with labels stand for."""
    return {**COLUMNS, **options.given_columns} if isinstance(source, Labelled) else options.given_columns


def format_of(source: Source | None, columns: Columns | None, fallback: str | None) -> str | None:
    """Return the format of a source that is a table, which is "" for a DataFrame, or else None."""
    if not isinstance(source, str | os.PathLike):
        return "" if is_frame(source) or isinstance(source, Labelled) else None
    by_name = table_format(os.fspath(source))
    # Without columns, a file is read as lines whatever its name, unless it cannot be text.
    return by_name if by_name and (columns or fallback or by_name == "parquet") else fallback


def open_inputs(
    wanted: list[Wanted], settings: TextSettings, options: Options, folder: str | None = None
) -> list[Input | None]:
    """Open the inputs, of which the first is the main one, and refuse a flag for tables that applies to none."""
    given = given_columns(wanted[0].source, options)
    columns = merged_columns(settings.columns, given)
    pipes = [each for each in wanted if _is_pipe(each.source)]
    inputs: list[Input | None] = []
    tables: list[TableInput] = []
    for each in wanted:
        unnamed = each in pipes if pipes else each.role == wanted[0].role
        format = format_of(each.source, columns, options.table if unnamed else None)
        if format is None and given and isinstance(each.source, str) and not os.path.isfile(each.source):
            _refuse_many_files(each.source)
        if each.source is None or format is None:
            inputs.append(
                None if each.source is None else _lines(Input(each.source, each.parts, each.name), each.role, settings)
            )
            continue
        if isinstance(each.source, Labelled):
            inputs.append(LabelledInput(each.source, settings, columns.get("label_sep"), each.name))
            continue
        from starspy.text.tables import source

        request = source.TableRequest(each.role, format, columns, given, settings, options, folder)
        tables.append(source.TableInput(each.source, request, each.name))
        inputs.append(tables[-1])
    check_one_reader(*inputs)
    if tables:
        _check_headers(tables, settings.columns)
    elif (unused := [*given, *(["encoding"] if options.encoding else [])]) and not isinstance(
        wanted[0].source, Labelled
    ):
        name = inputs[0].name if inputs[0] else "no input"
        raise SettingError(
            f"{spell(unused[0])} is for tables, and {name} is not one by its name (.csv, .tsv, .jsonl or .parquet); "
            "if it is a table, give its format, as in -table csv"
        )
    return inputs


def open_only_input(wanted: Wanted, settings: TextSettings, options: Options) -> Input:
    """Open the only input of a command."""
    [source] = open_inputs([wanted], settings, options)
    assert source
    return source


def _refuse_many_files(path: str) -> None:
    if os.path.isdir(path) or ("*" in path and not os.path.exists(path)):
        raise InputError(
            f"{path} is no file; give many tables as a quoted glob with their ending, such as 'parts/*.csv'"
        )


def _lines(text: Input, role: Role, settings: TextSettings) -> Input:
    if not settings.triples:
        return text
    from starspy.text.triples import TripleInput

    return TripleInput(text, role, settings)


def _is_pipe(source: Source | None) -> bool:
    return isinstance(source, str) and (source == "-" or (os.path.exists(source) and not os.path.isfile(source)))


def _check_headers(tables: list[TableInput], remembered: Columns | None) -> None:
    """Raise an error for a missing column now, before any work."""
    from starspy.text.tables.advice import suggested_flags

    for source in tables:
        table = source.first_table()
        if not source.request.columns:
            raise InputError(suggested_flags(table))
        if source is not tables[0] and source.request.role == "documents" and remembered:
            source.prefer_remembered(table, remembered)
        source.layout(table)
    if ids := tables[0].request.given.get("id_column"):
        headers = [source.first_table() for source in tables]
        for name in [] if any(table.find(ids) for table in headers) else ids.split(","):
            if not any(table.find(name) for table in headers):
                raise headers[-1].missing("id_column", name)
