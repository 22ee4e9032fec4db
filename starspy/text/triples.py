"""A graph's facts become lines of mode 4, in which a relation and one entity predict the other entity.

An entity is a label, so it has one row. Each direction of a relation is a word.
"""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache

from starspy.config.text import TextSettings
from starspy.errors import InputError, counted
from starspy.text.labels import label_token
from starspy.text.lines import Block, Rows
from starspy.text.names import decode, encode
from starspy.text.sources import ZERO_BYTES, Input

FORWARD, INVERSE = "__relation__", "__inverse__"
CSV_ADVICE = "; for a CSV file, give -headColumn, -relationColumn and -tailColumn in place of -fileFormat"
ASKED = ("?", "")
HEADING = re.compile(r"(?i)(?:(head|subject|source)|(relation|predicate)|(tail|object|target))[ _]?(?:id|name)?")
# R and spreadsheets quote all text, and so the relation. Otherwise quotes are part of a name, as in RDF's literals.
QUOTED = re.compile(r'[^\t]{0,10000}\t"[^\t]{0,10000}"\t[^\t]{0,10000}')


class TripleWriter:
    """A writer turns a block's facts, or its questions, into lines."""

    def __init__(self, settings: TextSettings) -> None:
        self._entity = cache(lambda name: label_token(name, settings))
        self._relation = cache(lambda name: label_token(name, settings).removeprefix(settings.label))

    def block(self, facts: Sequence[Sequence[str]], role: str, like: Block) -> Block:
        """Return the lines of these facts, as a block that comes from where `like` does."""
        write = {"examples": self._both_directions, "pairs": self._pair}.get(role, self._question)
        lines = []
        for number, fact in enumerate(facts):
            try:
                lines.append(write(fact))
            except ValueError as error:
                raise InputError(f"{like.where(number)}: {error}") from None
        per_fact, rows = 2 if role == "examples" else 1, like.rows or Rows("line")
        is_empty = (line == "\n" and any(map(str.strip, fact)) for line, fact in zip(lines, facts, strict=True))
        rows = rows._replace(lines_each=per_fact, skipped=sum(is_empty) if "\n" in lines else 0)
        return like._replace(text=encode("\n".join([*lines, ""])), lines=per_fact * len(lines), rows=rows)

    def _both_directions(self, fact: Sequence[str]) -> str:
        if len(fact) != 3:
            if any(map(str.strip, fact)):
                found = counted(len(fact), "field") + CSV_ADVICE * (len(fact) == 1 and fact[0].count(",") > 1)
                raise ValueError(f"a triple is a head, a relation and a tail between tabs, not {found}")
            return "\n"
        head, relation, tail = self._entity(fact[0]), self._relation(fact[1]), self._entity(fact[2])
        if not (head and relation and tail):
            return "\n"
        return f"{FORWARD}{relation} {head} {tail}\n{INVERSE}{relation} {tail} {head}"

    def _pair(self, fact: Sequence[str]) -> str:
        question, _, tail = self._both_directions(fact).partition("\n")[0].rpartition(" ")
        return f"{question}\t{tail}"

    def _question(self, fields: Sequence[str]) -> str:
        """Return the line that asks for a missing entity, or that of an entity by itself."""
        if len(fields) <= 1:
            return self._entity("".join(fields))
        head, relation, tail, *more = (*map(str.strip, fields), *([""] if len(fields) == 2 else []))
        if more or (head in ASKED) == (tail in ASKED):
            raise ValueError("a question is head<TAB>relation<TAB>? or ?<TAB>relation<TAB>tail")
        direction, entity = (FORWARD, head) if tail in ASKED else (INVERSE, tail)
        return f"{direction}{self._relation(relation)} {self._entity(entity)}"


class TripleInput(Input):
    """A text of triples, or of questions about them, as lines."""

    reading = ("triples", None)

    def __init__(self, text: Input, role: str, settings: TextSettings) -> None:
        self._text, self._role, self._settings = text, role, settings
        self.paths, self.name, self.may_wait = text.paths, text.name, text.may_wait

    def __reduce__(self) -> tuple[object, ...]:
        """Let a worker of a cluster, whose working folder differs, open the files for itself."""
        text = Input((), name=self.name)
        text.paths = list(map(os.path.abspath, self.paths))
        return TripleInput, (text, self._role, self._settings)

    def _read(self, most_lines: int) -> Iterator[Block]:
        writer = TripleWriter(self._settings)
        for block in self._text.blocks(max(most_lines // 2, 1)):
            if (zero := block.text.find(b"\0")) >= 0:
                raise InputError(f"{block.where(len(block.text[: zero + 1].splitlines()) - 1)}: {ZERO_BYTES}")
            # Some graphs are published with spaces, and people type questions so. Among tabs, such a line is refused.
            by_spaces = self._role != "examples" or b"\t" not in block.text
            facts = (_fields(decode(line), by_spaces) for line in block.split())
            yield writer.block([[] if _is_header(fact, block) else fact for fact in facts], self._role, block)


def _fields(line: str, by_spaces: bool) -> list[str]:
    """Cut a line at its tabs or, if that is allowed and gives three names, at its spaces."""
    if '"\t' in line and QUOTED.fullmatch(line):
        return next(csv.reader([line], delimiter="\t"))
    fields = line.split("\t")
    if len(fields) == 3:
        return fields
    words = line.split()
    return words if by_spaces and len(fields) == 1 and len(words) == 3 else line.rstrip("\t ").split("\t")


def _is_header(fields: list[str], block: Block) -> bool:
    """Return whether all three fields are headings, and refuse headings in another order than a triple's."""
    if len(fields) != 3 or not HEADING.fullmatch(fields[0].strip()):
        return False
    places = [match.lastindex or 0 for field in fields if (match := HEADING.fullmatch(field.strip()))]
    if sorted(places) == [1, 2, 3] != places:
        raise InputError(
            f"{block.origin} has the columns {', '.join(fields)}, but a triple is a head, a relation and a tail; "
            "name them with -headColumn, -relationColumn and -tailColumn, in place of -fileFormat"
        )
    return places == [1, 2, 3]
