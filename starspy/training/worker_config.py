"""All that the native workers need to know of a corpus."""

from typing import NamedTuple

from starspy.config.modes import Mode
from starspy.config.schema import Settings
from starspy.errors import InputError
from starspy.system.arrays import Floats
from starspy.text.assembly import pieces_of_entries
from starspy.text.corpus import Bags, Corpus
from starspy.text.vocabulary import Vocabulary
from starspy.training.continual.update import Update
from starspy.training.negatives import NegativeTable, negatives_for, survival, the_only_answer
from starspy.training.shuffle import ShuffleOrder, shuffle_order_for
from starspy.training.weights import unit_line_weights

CHUNK_TOKENS = 1 << 14
MOST_CHUNK_LINES = 1024
LEAST_CHUNKS = 64


class WorkerConfig(NamedTuple):
    settings: Settings
    corpus: Corpus
    entries: int
    right_offset: int  # of the right side's rows in the training matrix
    word_pairs: bool
    label_negatives: NegativeTable
    word_negatives: NegativeTable
    survival: Floats | None  # by word: its chance of being kept for word pairs
    word_pieces: Bags | None
    visits: ShuffleOrder
    batch_size: int
    chunk_size: int
    chunks: int  # in an epoch
    seed: int
    first_rate: float
    last_rate: float
    left_dropout: float
    right_dropout: float
    hidden_dropout: float
    step_scales: Floats | None  # by shared row: a factor for its steps

    def without_learning(self) -> "WorkerConfig":
        return self._replace(first_rate=0, last_rate=0, left_dropout=0, right_dropout=0, hidden_dropout=0)


def make_worker_config(
    corpus: Corpus, vocabulary: Vocabulary, settings: Settings, threads: int, update: Update | None = None
) -> WorkerConfig:
    if settings.normalize_weights and corpus.line_weights is not None:
        corpus = corpus._replace(line_weights=unit_line_weights(corpus.line_weights))

    def negatives(words: bool) -> NegativeTable:
        old = update.old_chances(vocabulary, words) if update else None
        return negatives_for(corpus, vocabulary, settings, words, threads, old)

    mode, tokens = settings.train_mode, len(corpus.bags.ids)
    visits = shuffle_order_for(corpus, vocabulary.entries, settings.documents, settings.word_pairs)
    word_pairs, places = visits.word_pairs, visits.places
    labels = NegativeTable() if mode in (Mode.LABEL_TO_OTHERS, Mode.CONTEXT_TO_WORD) else negatives(words=False)
    words = negatives(words=True) if word_pairs else NegativeTable()
    batch_size = min(settings.batch_size, tokens if word_pairs else corpus.lines)
    wanted = min(CHUNK_TOKENS * places // tokens, places // LEAST_CHUNKS, MOST_CHUNK_LINES)
    unit = batch_size if mode != Mode.CONTEXT_TO_WORD else -(-8 * batch_size * places // tokens)  # keeps batches full
    chunk_size = min(max(1, 1 if settings.convolves else wanted // unit) * unit, places)
    return WorkerConfig(
        settings=settings,
        corpus=corpus,
        entries=vocabulary.entries,
        right_offset=0 if settings.share_emb else vocabulary.rows,
        word_pairs=word_pairs,
        label_negatives=labels,
        word_negatives=words,
        survival=survival(vocabulary, settings.subsample) if settings.subsample else None,
        word_pieces=pieces_of_entries(vocabulary, slice(None), settings.split_bytes)
        if word_pairs and vocabulary.pieces
        else None,
        visits=visits,
        batch_size=batch_size,
        chunk_size=chunk_size,
        chunks=-(-places // chunk_size),
        seed=settings.seed,
        first_rate=settings.lr,
        last_rate=min(settings.term_lr, settings.lr) if settings.term_lr == Settings.term_lr else settings.term_lr,
        left_dropout=settings.dropout_lhs,
        right_dropout=settings.dropout_rhs,
        hidden_dropout=settings.dropout_hidden,
        step_scales=update.step_scales(vocabulary, settings) if update else None,
    )


def obstacle(config: WorkerConfig, vocabulary: Vocabulary, name: str) -> InputError | None:
    """Why nothing could be learnt."""
    words = config.settings.train_mode == Mode.CONTEXT_TO_WORD
    if words and not config.word_pairs:
        return InputError(f"no line of {name} has two known words, so no word has a context")
    only = the_only_answer(config.word_negatives if words else config.label_negatives, config.corpus, config.settings)
    if only is None:
        return None
    shown, kind = (
        " ".join(vocabulary.names_of(only[only < vocabulary.entries][:5]).as_strings()),
        "word" if words else "label",
    )
    return InputError(
        f"{name} has only one distinct {kind} ({shown}), so there is nothing to rank it against; add lines with others"
    )
