"""This module writes the targets of a block's sources, and measures a model on pairs."""

import math
from typing import NamedTuple, TypedDict

import numpy as np

from starspy.config.model import MOST_TOKENS
from starspy.config.schema import Options
from starspy.errors import ModelError, counted
from starspy.formats.container import KINDS
from starspy.formats.loading import open_model
from starspy.formats.overrides import with_runtime
from starspy.model.embeddings import Embeddings
from starspy.seq2seq.pairs import batches_of, encode_texts, read_pairs
from starspy.seq2seq.words import JOINT, joined
from starspy.system.extras import require
from starspy.system.reporting import Reporter
from starspy.text.line_stats import LineCount
from starspy.text.lines import Block
from starspy.text.names import decode
from starspy.text.sources import Input
from starspy.text.tokeniser import prepared

BLOCK_LINES = 2048
BATCH_HYPOTHESES = 640
LARGEST_EXPONENT = 700  # A float holds little more.


class Target(NamedTuple):
    """This is one text that a model has written for a source."""

    text: str
    score: float  # its log probability, divided by its length to the power of the length penalty
    tokens: list[str]
    alignment: list[int]  # for each token, the index among the source's tokens of the one that it attended to most


class Generated(NamedTuple):
    """These are the tokens of one source, and its targets, best first. A blank or overlong source has none."""

    source: list[str]
    targets: list[Target]


class Scores(TypedDict):
    """These are the figures of a test."""

    bleu: float  # sacreBLEU's default, from 0 to 100
    perplexity: float  # for each token of the right targets, with their end marks
    exact: float  # the share of the targets that were written exactly
    examples: int


def open_translator(path: str, options: Options) -> Embeddings:
    """Open a sequence to sequence model, and refuse one of another kind."""
    model = open_model(path, {}, Reporter(), any_kind=True).model
    if not model.settings.architecture:
        raise ModelError(f"{path} is {KINDS['embeddings']}")
    return with_runtime(model, options.runtime)


class Generator:
    """A generator answers blocks of sources, and counts those that are too long or whose targets are."""

    def __init__(self, model: Embeddings, options: Options) -> None:
        from starspy.neural.translating import TrainedTranslator

        self._model, self._options, self._beam = model, options, max(options.beam, options.k or 1)
        runtime = model.runtime._replace(threads=options.thread or model.runtime.threads)
        self.translator = TrainedTranslator(model.network, model.left[:][:, : model.settings.dim], runtime)
        self._names = model.vocabulary.all_names().as_strings()
        self._too_long, self._cut = LineCount(), LineCount()

    def __call__(self, block: Block) -> list[Generated]:
        """Answer each line. Only its text before any tab is the source."""
        model, options = self._model, self._options
        model.check_unchanged()
        corpus, _, _, unknown = encode_texts(block, model.vocabulary, model.settings)
        sources, unknown_names = (
            corpus.inputs(),
            dict(zip(unknown.ids.tolist(), unknown.names.as_strings(), strict=True)),
        )

        def names(ids: list[int]) -> list[str]:
            return [self._names[id] if id < len(self._names) else unknown_names[id] for id in ids]

        answers = [Generated(_shown(names(ids.tolist())), []) for ids in np.split(sources.ids, sources.starts[1:-1])]
        sizes, is_cut = sources.sizes, np.zeros(len(sources), bool)
        lines = np.flatnonzero((sizes > 0) & (sizes <= MOST_TOKENS))
        lines = lines[np.argsort(sizes[lines], kind="stable")]
        limits = np.maximum(2 * sizes, model.settings.longest_target) + 10
        limits[:] = options.max_length or limits
        for batch in (lines[part] for part in batches_of(sizes[lines], max(BATCH_HYPOTHESES // self._beam, 1))):
            found = self.translator.search(
                sources.take(batch), limits[batch].tolist(), self._beam, options.length_penalty
            )
            for line, hypotheses in zip(batch.tolist(), found, strict=True):
                is_cut[line] = any(it.is_cut for it in hypotheses[:1])
                for ids, score, alignment, _ in hypotheses[: options.k or 1]:
                    tokens = names(ids)
                    answers[line].targets.append(Target(self._text(ids, tokens), score, _shown(tokens), alignment))
        self._too_long.add(block, sizes > MOST_TOKENS)
        self._cut.add(block, is_cut)
        return answers

    def _text(self, ids: list[int], names: list[str]) -> str:
        """Join the tokens. Pieces that are bytes could spell a tab or a line end, which a target must not have."""
        splitter = self._model.vocabulary.splitter
        return " ".join(splitter.tokenizer.decode(ids).split()) if splitter else joined(names)

    def warnings(self) -> list[str]:
        """Return messages on the lines so far that got no target, or one that was cut short."""
        reasons = (
            (self._too_long, f"had over {MOST_TOKENS} tokens, and got an empty answer; cut such texts into sentences"),
            (self._cut, "got a target that was cut at the greatest length, which -maxLength sets"),
        )
        return [
            f"{counted(lines.count, 'source')} {why} (first: {lines.first})" for lines, why in reasons if lines.count
        ]


def _shown(tokens: list[str]) -> list[str]:
    return [token.strip(JOINT) for token in tokens]


def evaluate(model: Embeddings, source: Input, options: Options, report: Reporter) -> Scores:
    """Compare the model's targets with the right ones. A pair that is too long counts in all but the perplexity."""
    sacrebleu = require("sacrebleu", "neural", "BLEU")
    generator, blocks = Generator(model, options), list(source.blocks(BLOCK_LINES))
    pairs = read_pairs(blocks, source.name, model.vocabulary, model.settings, report)
    order = np.argsort(pairs.lengths)
    loss = sum(generator.translator.loss(*pairs.sides(order[part])) for part in batches_of(pairs.lengths[order], 64))
    written, right = [], []
    for block in blocks:
        lines = prepared(block.text, model.settings).splitlines()
        for line, (tokens, targets) in zip(lines, generator(block), strict=True):
            if tokens and (words := decode(line).partition("\t")[2].split()):
                written.append(targets[0].text if targets else "")
                right.append(" ".join(words))
    for warning in generator.warnings():
        report.warn(warning)
    return Scores(
        bleu=round(sacrebleu.corpus_bleu(written, [right], force=True).score, 4),
        perplexity=round(math.exp(min(loss / (pairs.corpus.bags.sizes[1::2] + 1).sum(), LARGEST_EXPONENT)), 4),
        exact=round(sum(map(str.__eq__, written, right, strict=True)) / len(right), 9),
        examples=len(right),
    )
