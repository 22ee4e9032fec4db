"""This module trains, resolves and tests on whole inputs, for both the commands and the Python calls."""

from collections.abc import Callable, Iterable, Iterator

from starspy.config.schema import Options, Overrides
from starspy.errors import InputError
from starspy.language.coref import files, metrics, plain
from starspy.language.coref.conll import Document, read_documents
from starspy.language.coref.parsing import Parsing
from starspy.language.coref.ranker import Ranker
from starspy.language.grammar.files import open_grammar
from starspy.language.grammar.parser import Parser
from starspy.system.machine import thread_count
from starspy.system.outputs import check_outputs
from starspy.system.reporting import Reporter
from starspy.system.threads import ordered_map
from starspy.text.lines import Block
from starspy.text.sources import Input


class Job:
    """A job reads documents. With a grammar, that parses them, and any trees of their own are left unread."""

    def __init__(self, options: Options, report: Reporter, parser: Parser | None = None) -> None:
        """The grammar is the parser's, or else the file that the options name."""
        parser = parser or (None if options.grammar is None else Parser(open_grammar(options.grammar)))
        self.options, self._report = options, report
        self.parsing = Parsing(parser, options) if parser else None

    def train(self, source: Input, overrides: Overrides) -> Ranker:
        """Learn a ranker, and save it if the options name a file."""
        from starspy.language.coref.training import learn

        options = self.options
        check_outputs(
            [] if options.model is None else [options.model], [*source.paths, *filter(None, [options.grammar])]
        )
        documents = self._map(lambda document: document, source.blocks(), source, has_clusters=True)
        ranker = learn(documents, source.name, overrides, options, self._report)
        if options.model is not None:
            files.save(ranker, options.model)
            self._report.note(f"saved {options.model}")
        return ranker

    def resolve(self, ranker: Ranker, blocks: Iterable[Block], source: Input) -> Iterator[Document]:
        """Yield the documents in the source's blocks, with the clusters that the ranker finds."""
        return self._map(lambda it: it._replace(clusters=ranker.resolve(it.sentences)), blocks, source, False)

    def resolve_texts[Id](
        self, ranker: Ranker, texts: Iterable[tuple[Id, str]], may_wait: bool = False
    ) -> Iterator[tuple[Id, plain.Resolution]]:
        """Yield what is found in each raw text, beside the id that came with it. This needs a grammar."""
        parsing, threads = self.parsing, thread_count(self.options.thread)
        assert parsing
        yield from ordered_map(lambda it: (it[0], plain.resolve(ranker, parsing, it[1])), texts, threads, may_wait)
        self._warn()

    def test(self, ranker: Ranker, source: Input) -> metrics.Scores:
        """Compare the clusters that the ranker finds with those of the file."""
        pairs = list(self._map(lambda it: (it.clusters, ranker.resolve(it.sentences)), source.blocks(), source, True))
        if not any(right for right, _ in pairs):
            raise InputError(f"{source.name} has no cluster to compare with; its last column must mark them, as in (3)")
        return metrics.score(pairs)

    def _warn(self) -> None:
        """Report the sentences that got no tree."""
        for warning in self.parsing.warnings() if self.parsing else []:
            self._report.warn(warning)

    def _map[Result](
        self, function: Callable[[Document], Result], blocks: Iterable[Block], source: Input, has_clusters: bool
    ) -> Iterator[Result]:
        """Yield the function's result for each document, once that has its trees."""
        parsing, threads = self.parsing, thread_count(self.options.thread)

        def answer(document: Document) -> Result:
            return function(document._replace(sentences=parsing(document.sentences)) if parsing else document)

        documents = read_documents(blocks, source.name, not parsing, has_clusters)
        yield from ordered_map(answer, documents, threads, source.may_wait)
        self._warn()
