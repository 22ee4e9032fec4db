"""Testing: each line's answers are ranked among the candidates, and the ranks are summed into figures."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from starspy._native import ranking, sampling
from starspy._native.assembly import BLANK
from starspy.arrays import Bytes, Floats, Indices, Mask, starts_of
from starspy.candidates import Candidates, Entries, answers_for
from starspy.config import Options
from starspy.corpus import Bags, Corpus
from starspy.diagnosis import Census, Tally
from starspy.errors import ModelError, counted
from starspy.inputs import Block, Input, check_one_reader
from starspy.machine import thread_count
from starspy.model import Embeddings
from starspy.outputs import check_outputs, replacing
from starspy.parallel import ordered_map
from starspy.predictions import describe_examples
from starspy.reporting import Reporter
from starspy.search import Ranked, Tagged, lines_per_block, own_parts, rank

CUTOFFS = (1, 10, 20, 50)
Figures = dict[str, float]


class Answers(NamedTuple):
    """The distinct, known answers of a block's lines: line by line, best first."""

    owners: Indices
    which: Indices  # among `bags`
    scores: Floats
    bags: Bags


class Outcome(NamedTuple):
    block: Block
    verdicts: Bytes
    missed: Mask  # lines with no known input or no answer to rank
    sums: Counter[str]
    examples: list[bytes]


def evaluate(model: Embeddings, source: Input, options: Options, report: Reporter) -> Figures:
    if model.settings.train_mode == 5:
        raise ModelError("mode 5 has no test; to test these vectors in another mode, give its -trainMode")
    threads = thread_count(options.thread)
    basedoc = None if options.basedoc is None else Input(options.basedoc, name="the given basedoc")
    check_one_reader(source, basedoc)
    targets = [options.prediction_file] if options.prediction_file is not None else []
    check_outputs(targets, [*source.paths, *(basedoc.paths if basedoc else []), model.vocabulary.origin])
    test = BlockTest(model, answers_for(model, basedoc, threads), options)
    report.detail(f"ranking among {counted(len(test.candidates), 'candidate')}")

    census, missed, sums = Census(source.name, model.settings), Tally(), Counter[str]()
    blocks = source.blocks(lines_per_block(test.candidates, model.settings.dim, options.k))
    with replacing(*targets) as outputs:
        for outcome in ordered_map(test, blocks, threads):
            for output in outputs:
                numbered = enumerate(outcome.examples, census.lines)
                output.write(b"".join([b"Example %d:\n%s" % example for example in numbered]))
            census.add(outcome.block, outcome.verdicts)
            missed.add(outcome.block, outcome.missed)
            sums.update(outcome.sums)
        census.require_labels()
    if missed.count:
        report.note(
            f"counted as misses: {missed.count:,} of {counted(census.lines, 'line')}, with no known input or "
            f"no {'answer left to rank' if options.exclude_lhs else 'known answer'} (first: {missed.first})"
        )
    ranked = max(census.lines - missed.count, 1)
    # Rounded, since the last digits of a sum depend on where the blocks happened to end.
    figures = {name: round(total / (ranked if name == "mean_rank" else census.lines), 9) for name, total in sums.items()}
    return figures | {"examples": census.lines, "unranked": missed.count, "candidates": len(test.candidates)}


class BlockTest:
    def __init__(self, model: Embeddings, candidates: Candidates, options: Options) -> None:
        self.model, self.candidates, self.options = model, candidates, options

    def __call__(self, block: Block) -> Outcome:
        model, options = self.model, self.options
        corpus, verdicts = model.encode(block)
        parts = sampling.pick_pairs(corpus, model.settings.train_mode, options.hold_out == "last", block.first_line)
        left = corpus.merged(parts == sampling.LEFT)
        queries = model.embed_left(left)
        owners, right = self._right_sides(corpus, parts == sampling.RIGHT)
        truth = Tagged(owners, right.keys())
        excluded = own_parts(corpus, parts == sampling.LEFT) if options.exclude_lhs else None

        counts = ~truth.repeats() | (right.sizes == 0)
        ranked_answers = counts & (right.sizes > 0) & (left.sizes[owners] > 0)
        if excluded:
            ranked_answers &= ~truth.among(excluded)
        answers = self._score(queries, truth, right, np.flatnonzero(ranked_answers))
        starts = starts_of(np.bincount(answers.owners, minlength=corpus.lines))
        answered = starts[1:] > starts[:-1]
        targets = np.full(corpus.lines, np.inf, np.float32)
        targets[answered] = answers.scores[starts[:-1][answered]]

        hidden = truth | excluded if excluded else truth
        others = rank(queries, self.candidates, model.settings.dim, options.k, hidden, targets)
        # An answer follows the better answers, and each other candidate that is as good or better.
        places = np.arange(len(answers.owners)) - starts[answers.owners]
        places += (others.scores[answers.owners] >= answers.scores[:, None]).sum(axis=1)
        wanted = np.bincount(owners[counts], minlength=corpus.lines)
        sums = _sums(others.rivals[answered].astype(np.int64) + 1, answers.owners, places, wanted, options.k)
        examples = []
        if options.prediction_file is not None:
            examples = self._describe(corpus, parts, left, others, answers, places, verdicts != BLANK)
        return Outcome(block, verdicts, ~answered & (verdicts != BLANK), sums, examples)

    def _right_sides(self, corpus: Corpus, on_right: Mask) -> tuple[Indices, Bags]:
        """Each label of a mode 0 line is an answer; in the other modes a line has one."""
        if self.model.settings.train_mode == 0:
            owners, bags = corpus.line_of_bag()[on_right], corpus.bags.only(on_right)
        else:
            owners, bags = np.arange(corpus.lines), corpus.merged(on_right)
        if bags.weights is not None and isinstance(self.candidates, Entries):
            bags.weights[bags.starts[:-1][bags.sizes == 1]] = 1  # a label is itself, whatever its weight
        return owners, bags

    def _score(self, queries: Floats, truth: Tagged, right: Bags, which: Indices) -> Answers:
        candidates, vectors = self.candidates, self.model.embed_right(right)
        scales = np.ones(len(right), np.float32)
        listed, places = candidates.matching(truth.keys)
        vectors[listed] = candidates.vectors[places]  # the same arithmetic as for its rivals, so that ties are exact
        if candidates.scales is not None:
            scales[listed] = candidates.scales[places]
        owners = truth.owners[which]
        scores = ranking.score_pairs(queries, owners, vectors[which], self.model.settings.dim) * scales[which]
        order = np.lexsort((-scores, owners))
        return Answers(owners[order], which[order], scores[order], right)

    def _describe(
        self, corpus: Corpus, parts: Bytes, left: Bags, others: Ranked, answers: Answers, places: Indices, shown: Mask
    ) -> list[bytes]:
        right = corpus.merged(parts == sampling.RIGHT)
        hits = zip(
            answers.owners.tolist(), places.tolist(), answers.scores.tolist(), answers.which.tolist(), strict=True
        )
        return describe_examples(
            self.model.vocabulary, self.candidates, left, right, others, answers.bags, hits, self.options.k, shown
        )


def _sums(ranks: Indices, owners: Indices, places: Indices, wanted: Indices, k: int) -> Counter[str]:
    """`ranks` are those of the lines' best answers; `places`, from 0, those of all, and exact below k."""
    owners, places = owners[places < k], places[places < k]
    ideal = np.cumsum(1 / np.log2(np.arange(min(k, wanted.max(initial=0))) + 2))
    sums = {f"hit@{cutoff}": np.count_nonzero(ranks <= cutoff) for cutoff in CUTOFFS} | {
        "mean_rank": ranks.sum(),
        "mrr": (1 / ranks).sum(),
        f"precision@{k}": len(places) / k,
        f"recall@{k}": (1 / wanted[owners]).sum(),
        f"ndcg@{k}": (1 / np.log2(places + 2) / ideal[np.minimum(wanted[owners], k) - 1]).sum(),
    }
    return Counter({name: float(total) for name, total in sums.items()})
