"""The calls that learn, open and use a coreference model."""

from collections.abc import Iterable, Iterator
from typing import Unpack, cast, overload

from starspy.api.arguments import check_keywords, check_path, query_options, reporter_for
from starspy.api.batching import open_queries
from starspy.api.keywords import StrPath
from starspy.config.run import Source
from starspy.config.schema import Options
from starspy.language import grammar as grammars
from starspy.language.coref import files
from starspy.language.coref.jobs import Job
from starspy.language.coref.metrics import Scores
from starspy.language.coref.plain import Resolution
from starspy.language.coref.ranker import Ranker
from starspy.language.grammar.api import Grammar, ParseKeywords, TestKeywords
from starspy.language.grammar.sentences import PLAIN_TEXT
from starspy.language.lines import written_lines
from starspy.system.outputs import check_outputs
from starspy.text.sources import GIVEN_TEXT, Input, as_python, check_text


class TrainKeywords(TestKeywords, total=False):
    """The keywords of `starspy.language.coref.train`."""

    model: StrPath | None
    epoch: int
    min_count: int
    seed: int
    verbose: bool


class Resolver:
    """A coreference model. Where a method takes a `grammar`, that is a `Grammar` or the path of one."""

    def __init__(self, ranker: Ranker) -> None:
        self._ranker = ranker

    @overload
    def resolve(  # type: ignore[overload-overlap]
        self, documents: str, grammar: Grammar | StrPath, **keywords: Unpack[ParseKeywords]
    ) -> Resolution: ...
    @overload
    def resolve(
        self, documents: Source, grammar: Grammar | StrPath, **keywords: Unpack[ParseKeywords]
    ) -> list[Resolution]: ...
    def resolve(
        self, documents: Source, grammar: Grammar | StrPath, **keywords: Unpack[ParseKeywords]
    ) -> Resolution | list[Resolution]:
        """Return the clusters of one document of raw text, of many, or of a table's."""
        job = _job(options := query_options(keywords, ParseKeywords), _opened(grammar))
        found = [it for _, it in job.resolve_texts(self._ranker, enumerate(_texts(documents, options)))]
        return found[0] if isinstance(documents, str) else found

    def resolve_conll(
        self, conll: Source, grammar: Grammar | StrPath | None = None, **keywords: Unpack[TestKeywords]
    ) -> str:
        """Return the text of a CoNLL-2012 file, or of its lines, with the last column filled."""
        job, source = _job(query_options(keywords, TestKeywords), grammar), Input(conll)
        return "".join(document.text() for document in job.resolve(self._ranker, source.blocks(), source))

    def test(self, conll: Source, grammar: Grammar | StrPath | None = None, **keywords: Unpack[TestKeywords]) -> Scores:
        """Return the "conll" score and other figures, for a CoNLL-2012 file or its lines."""
        return _job(query_options(keywords, TestKeywords), grammar).test(self._ranker, Input(conll))

    def save(self, path: StrPath) -> None:
        """Write the model to a file that `load` opens."""
        check_outputs([path := check_path(path)], [])
        files.save(self._ranker, path)


def train(conll: Source, grammar: Grammar | StrPath | None = None, **keywords: Unpack[TrainKeywords]) -> Resolver:
    """Learn from a CoNLL-2012 file, or from its lines. A grammar replaces its trees. With `model=PATH` it is saved."""
    overrides, options = check_keywords("train", keywords, TrainKeywords)
    return Resolver(_job(options, grammar).train(Input(conll), overrides))


def load(path: StrPath) -> Resolver:
    """Open a saved model."""
    return Resolver(files.open_ranker(check_path(path)))


def _texts(documents: Source, options: Options) -> Iterator[str]:
    """Yield each document. Given strings are not made into lines, since the offsets must fit them as they are."""
    source = open_queries(documents, PLAIN_TEXT, options)[0]
    if isinstance(source, Input) and source.is_table:
        yield from (text for block in source.blocks() for text in written_lines(block))
        return
    for index, text in enumerate([source] if isinstance(source, str) else as_python(cast(Iterable[str], documents))):
        check_text(text, index, GIVEN_TEXT)
        yield text


def _job(options: Options, grammar: Grammar | StrPath | None) -> Job:
    return Job(options, reporter_for(options), None if grammar is None else _opened(grammar).parser)


def _opened(grammar: Grammar | StrPath) -> Grammar:
    return grammar if isinstance(grammar, Grammar) else grammars.load(grammar)
