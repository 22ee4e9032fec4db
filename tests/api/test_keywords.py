"""The typed keywords agree with the schema, so that a new flag cannot be forgotten."""

import inspect
import json
from dataclasses import fields
from typing import get_type_hints

import pytest

import starspy
from starspy.api import keywords
from starspy.config.flags import Section
from starspy.config.schema import FLAGS, FOR_LANGUAGE, FOR_TABLES, FOR_TEST, MAY_BE_MISSING, SETTINGS, Options, Settings
from starspy.errors import SettingError
from starspy.seq2seq.settings import SEARCH_FLAGS

FOR_PAIRS = {*SEARCH_FLAGS, *(name for name, flag in FLAGS.items() if flag.section == Section.SEQUENCES)}
FOR_QUERIES = {name for name, flag in FLAGS.items() if flag.section == Section.QUERY} - FOR_PAIRS
COMMAND_LINE_ONLY = {"train_file", "test_file", "json", "output", "verify"}
SHARED_BY_TEST = {"compress_file", "num_gz_file", "thread", "verbose", "debug", *FOR_TABLES}
REQUIRED = {
    "SettingKeywords": (FLAGS.keys() & SETTINGS.keys()) - FOR_PAIRS,
    "TrainKeywords": FLAGS.keys() - FOR_TEST - FOR_QUERIES - FOR_PAIRS - FOR_LANGUAGE - COMMAND_LINE_ONLY,
    "TestKeywords": {*FOR_TEST, *MAY_BE_MISSING, *SHARED_BY_TEST} - COMMAND_LINE_ONLY,
}
GROUPS = [*REQUIRED, "PredictKeywords", "NearestKeywords"]
DECLARED = {field.name: field.type for field in (*fields(Settings), *fields(Options))}


def annotation(name):
    """Return the type that a flag's keyword should have, as source code."""
    flag = FLAGS[name]
    if flag.repeats:
        return "StrPath | Sequence[Source]"
    if flag.lists:
        return "str | Sequence[str] | None" if name in FOR_TABLES else "str | int | list[int] | tuple[int, ...]"
    if flag.choices:
        choices = flag.choices if flag.default in (None, *flag.choices) else (*flag.choices, flag.default)
        kind = f"Literal{json.dumps(choices)}"
    elif flag.enum:
        kind = f"{flag.enum.__name__} | int"
    elif DECLARED[name] == keywords.Source | None:
        kind = "Source"
    else:
        kind = "StrPath" if flag.metavar in ("FILE", "DIR", "NAME_OR_FOLDER") else flag.kind.__name__
    return f"{kind} | None" if flag.default is None else kind


def hints_of(group):
    return get_type_hints(getattr(keywords, group))


@pytest.mark.parametrize("group", REQUIRED)
def test_a_call_has_exactly_the_flags_that_concern_it(group):
    missing = [f"{name}: {annotation(name)}" for name in sorted(REQUIRED[group] - hints_of(group).keys())]
    assert not missing, f"add to {group} in starspy/api/keywords.py:\n    " + "\n    ".join(missing)
    extra = hints_of(group).keys() - REQUIRED[group]
    assert not extra, f"remove {sorted(extra)} from {group} in starspy/api/keywords.py"


def test_some_call_takes_each_flag_of_the_queries():
    methods = [method for name, method in inspect.getmembers(starspy.Model, inspect.isfunction) if name[0] != "_"]
    taken = {name for hints in [*map(hints_of, GROUPS), *map(get_type_hints, methods)] for name in hints}
    missing = [f"{name}: {annotation(name)}" for name in sorted(FOR_QUERIES - taken - COMMAND_LINE_ONLY)]
    assert not missing, f"add to a query's keywords in starspy/api/keywords.py, or to COMMAND_LINE_ONLY: {missing}"


@pytest.mark.parametrize("group", GROUPS)
def test_a_keyword_has_the_type_of_its_flag(group):
    for name, hint in hints_of(group).items():
        wanted = annotation(name) + " | Documents" * ((group, name) == ("PredictKeywords", "basedoc"))
        assert hint == eval(wanted, vars(keywords)), f"in {group} of starspy/api/keywords.py, write {name}: {wanted}"


@pytest.mark.parametrize(("method", "name"), [("embed", "side"), ("export", "format"), ("quantize", "max_size")])
def test_a_parameter_has_the_type_of_its_flag(method, name):
    hint = get_type_hints(getattr(starspy.Model, method))[name]
    assert hint == eval(annotation(name), vars(keywords)), f"Model.{method} should take {name}: {annotation(name)}"


@pytest.mark.parametrize(
    ("call", "group"),
    list(zip(["load", "train", "test", "predict", "nearest"], GROUPS, strict=True)),
)
def test_a_call_refuses_each_flag_that_its_type_lacks(call, group, model):
    function = getattr(starspy if call in ("load", "train") else starspy.load(model), call)
    for name in FLAGS.keys() - hints_of(group).keys() - inspect.signature(function).parameters.keys():
        with pytest.raises(SettingError, match=f"has no use for {name}"):
            function("nowhere", **{name: FLAGS[name].default})
