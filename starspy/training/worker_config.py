"""This module gathers what the native workers need to train on one corpus, and fills the structs that they take."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from starspy._native.hogwild import HogwildWorker
from starspy._native.structs import BatchConfig, ExampleConfig, Schedule
from starspy.config.modes import Mode
from starspy.config.schema import Settings
from starspy.errors import InputError
from starspy.model.encoders import STATIC, encoder_for
from starspy.system.arrays import Floats, Indices, Mask
from starspy.system.machine import Runtime
from starspy.text.assembly import pieces_of_entries
from starspy.text.corpus import Bags, Corpus
from starspy.text.labels import shown_names
from starspy.text.vocabulary import Vocabulary
from starspy.training.continual.update import Update
from starspy.training.held_out import as_bits
from starspy.training.losses import native_loss
from starspy.training.negatives import NegativeTable, keep_probabilities, negatives_for, only_right_side
from starspy.training.parameters import Parameters, trains_network
from starspy.training.shuffle import ShuffleOrder, shuffle_order_for
from starspy.training.token_weights import unit_line_weights

CHUNK_TOKENS = 1 << 14
MAX_CHUNK_LINES = 1024
MIN_CHUNKS = 64
MAX_OWN_NEGATIVES = 64


class WorkerConfig(NamedTuple):
    """This holds all that is the same for every thread of a run."""

    settings: Settings
    corpus: Corpus
    vocabulary: Vocabulary
    order: ShuffleOrder
    label_negatives: NegativeTable
    word_negatives: NegativeTable
    keep_probabilities: Floats | None  # by word, for subsampling
    word_pieces: Bags | None
    step_scales: Floats | None  # by shared row: a factor for its steps
    batch_size: int
    chunk_size: int
    seed: int
    held_out: Indices | None = None  # the lines that are skipped
    learns: bool = True  # Otherwise the workers only measure the loss, without dropout.
    draws_negatives: bool = True  # Otherwise each line is ranked against its own negatives alone.
    runtime: Runtime = Runtime()
    embedded: Callable[[Corpus], Corpus] | None = None  # A frozen encoder turns texts into features by this.

    @property
    def chunks(self) -> int:
        """Return the number of chunks in an epoch."""
        return -(-self.order.positions // self.chunk_size)

    @property
    def own_negatives(self) -> int:
        """Return the most negatives that one pair brings to its batch."""
        if (negatives := self.corpus.negatives) is None:
            return int(self.settings.self_negative)
        return min(int(np.diff(negatives.line_starts).max()) - 1, MAX_OWN_NEGATIVES)

    def measuring(self) -> WorkerConfig:
        return self._replace(learns=False)

    def freezing(self, frozen: Mask | None) -> WorkerConfig:
        """Return this configuration with no steps for the shared rows that are marked."""
        if frozen is None:
            return self
        scales = np.ones(len(frozen), np.float32) if self.step_scales is None else self.step_scales
        return self._replace(step_scales=scales * ~frozen)

    def new_worker(self, parameters: Parameters | None = None) -> HogwildWorker:
        """Return a worker on those parameters. Without them, it can only count the uses of rows."""
        settings, learns = self.settings, self.learns
        # The default of -termLr must not make a smaller -lr rise.
        last_rate = min(settings.term_lr, settings.lr) if settings.term_lr == Settings.term_lr else settings.term_lr
        worker = HogwildWorker(
            corpus=self.embedded(self.corpus) if self.embedded else self.corpus,
            order=self.order,
            held_out=None if self.held_out is None else as_bits(self.held_out, self.corpus.lines),
            label_negatives=self.label_negatives,
            word_negatives=self.word_negatives,
            keep_probabilities=self.keep_probabilities,
            word_pieces=self.word_pieces,
            right_offset=0 if settings.share_emb else self.vocabulary.rows,
            schedule=Schedule(
                seed=self.seed,
                chunk_size=self.chunk_size,
                chunks=self.chunks,
                epochs=settings.epoch,
                first_rate=settings.lr * learns,
                last_rate=last_rate * learns,
            ),
            examples=ExampleConfig(
                mode=settings.train_mode,
                word_pairs=self.order.word_pairs,
                context_radius=settings.ws,
                word_weight=1 if settings.train_mode == Mode.CONTEXT_TO_WORD else settings.word_weight,
                normalises_weights=settings.normalize_weights,
                left_is_negative=settings.self_negative,
            ),
            batch=BatchConfig(
                pairs=self.batch_size,
                draws=settings.neg_search_limit * self.draws_negatives,
                own_negatives=self.own_negatives,
                in_batch_negatives=settings.batch_negatives,
                documents=settings.documents,
                entries=self.vocabulary.entries,
                left_dropout=settings.dropout_lhs * learns,
                right_dropout=settings.dropout_rhs * learns,
            ),
        )
        if parameters:
            encoder, layout = encoder_for(settings), parameters.layout
            worker.attach(
                parameters,
                encoder=encoder.native,
                encoder_rows=[layout[name] for name in encoder.parameter_shapes()],
                loss=native_loss(settings),
                max_norm=settings.norm,
                dropout=settings.dropout_hidden * learns,
                penalty=settings.penalty,
                static_offset=layout[STATIC].start if STATIC in layout else 0,
            )
            if trains_network(settings):
                from starspy.training.networks import NetworkTrainer

                worker.use_network(NetworkTrainer(parameters, settings.epoch * self.chunks, self.runtime))
        return worker


def make_worker_config(
    corpus: Corpus, vocabulary: Vocabulary, settings: Settings, threads: int, update: Update | None = None
) -> WorkerConfig:
    """Work out a corpus's shuffle order, its negatives, and the sizes of its batches and chunks."""

    def negatives(words: bool) -> NegativeTable:
        old = update.old_probabilities(vocabulary, words) if update else None
        return negatives_for(corpus, vocabulary, settings, words, threads, old)

    if settings.normalize_weights and corpus.line_weights is not None:
        corpus = corpus._replace(line_weights=unit_line_weights(corpus.line_weights))
    order = shuffle_order_for(corpus, vocabulary.entries, settings.documents, settings.word_pairs)
    has_label_rows = settings.train_mode not in (Mode.LABEL_TO_OTHERS, Mode.CONTEXT_TO_WORD)
    has_pieces = order.word_pairs and vocabulary.pieces
    batch_size = min(settings.batch_size, len(corpus.bags.ids) if order.word_pairs else corpus.lines)
    return WorkerConfig(
        settings=settings,
        corpus=corpus,
        vocabulary=vocabulary,
        order=order,
        label_negatives=negatives(words=False) if has_label_rows else NegativeTable(),
        word_negatives=negatives(words=True) if order.word_pairs else NegativeTable(),
        keep_probabilities=keep_probabilities(vocabulary, settings.subsample) if settings.subsample else None,
        word_pieces=pieces_of_entries(vocabulary, slice(None), settings.split_bytes) if has_pieces else None,
        step_scales=update.step_scales(vocabulary, settings) if update else None,
        batch_size=batch_size,
        chunk_size=_chunk_size(order.positions, len(corpus.bags.ids), batch_size, settings),
        seed=settings.seed,
    )


def _chunk_size(positions: int, tokens: int, batch_size: int, settings: Settings) -> int:
    """Return a number of lines that fills whole batches, and is small enough to share out and to stop after."""
    wanted = min(CHUNK_TOKENS * positions // tokens, positions // MIN_CHUNKS, MAX_CHUNK_LINES)
    unit = -(-8 * batch_size * positions // tokens) if settings.train_mode == Mode.CONTEXT_TO_WORD else batch_size
    slow = encoder_for(settings).parameter_rows > 0 and settings.freeze != "encoder"
    return min(max(1, 1 if slow else wanted // unit) * unit, positions)


def nothing_to_learn(config: WorkerConfig, name: str) -> InputError | None:
    """Return the error that says why nothing could be learnt from the text of that name, if that is so."""
    words, vocabulary = config.settings.train_mode == Mode.CONTEXT_TO_WORD, config.vocabulary
    if words and not config.order.word_pairs:
        return InputError(f"no line of {name} has two known words, so no word has a context")
    only = only_right_side(config.word_negatives if words else config.label_negatives, config.corpus, config.settings)
    if only is None:
        return None
    shown = " ".join(shown_names(vocabulary, only[only < vocabulary.entries][:5], config.settings).as_strings())
    return InputError(
        f"{name} has only one distinct {'word' if words else 'label'} ({shown}), "
        "so there is nothing to rank it against; add lines with others"
        + (", or leave out -update false" if config.settings.update is False and vocabulary.labels > 1 else "")
    )
