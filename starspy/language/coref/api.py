"""The calls that learn, open and use a coreference model."""

from typing import Unpack, overload

from starspy.api.arguments import check_keywords, check_path, query_options, reporter_for
from starspy.api.batching import open_queries
from starspy.api.keywords import StrPath
from starspy.config.run import Source
from starspy.config.schema import Options
from starspy.language import grammar as grammars
from starspy.language.coref import files, plain
from starspy.language.coref.jobs import Job
from starspy.language.coref.metrics import Scores
from starspy.language.coref.plain import Resolution
from starspy.language.coref.ranker import Ranker
from starspy.language.grammar.api import Grammar, ParseKeywords, TestKeywords
from starspy.language.grammar.sentences import PLAIN_TEXT
from starspy.language.lines import written_lines
from starspy.system.machine import thread_count
from starspy.system.outputs import check_outputs
from starspy.system.threads import ordered_map
from starspy.text.sources import Input, block_of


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
        source, parsing = open_queries(documents, PLAIN_TEXT, options)[0], job.parsing
        assert parsing
        if isinstance(source, str):
            block_of(source)  # This refuses a string that is no text.
            found = [plain.resolve(self._ranker, parsing, source)]
        else:
            texts = (text for block in source.blocks() for text in written_lines(block))
            threads = thread_count(options.thread)
            found = list(ordered_map(lambda text: plain.resolve(self._ranker, parsing, text), texts, threads))
        job.warn()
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


def _job(options: Options, grammar: Grammar | StrPath | None) -> Job:
    return Job(options, reporter_for(options), None if grammar is None else _opened(grammar).parser)


def _opened(grammar: Grammar | StrPath) -> Grammar:
    return grammar if isinstance(grammar, Grammar) else grammars.load(grammar)
