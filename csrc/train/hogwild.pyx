"""This is the training loop. Each thread runs one HogwildWorker over the shared rows, without locks.

An epoch takes the lines in shuffled order, cut into chunks. A chunk's random numbers depend only on the seed and its
own number, so any thread may take it, and a run can go on from any chunk.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t

from encoders.bag cimport normalise_weights, sum_rows
from encoders.encoder cimport (
    Encoder, EncoderConfig, backward, forward, free_encoder, needs_true_gradients, set_up_backward, set_up_encoder,
    watch_flag,
)
from optim.gradients cimport through_normalisation
from optim.sgd cimport Parameter, list_steps, take_steps
from simd.kernels cimport active_kernels
from system.builtins cimport RELAXED, atomic_add, atomic_load
from system.memory cimport address, scratch
from system.rng cimport random_bits, substream
from text.bags cimport BagList, free_bags, interleave, new_bags
from text.corpus cimport Corpus, view_corpus
from train.batch cimport Batch, BatchConfig, clear_batch, draw_negatives, free_batch, new_batch
from train.examples cimport (
    WORDS_PER_ITEM, ExampleConfig, Windows, add_label_pair, add_left_as_negative, add_own_negatives, add_word_pair,
    look_ahead, new_windows, open_windows,
)
from train.hot_rows cimport HotRows, fetch_copies, merge_copies, merge_due_copies, redirect
from train.losses cimport HINGE, SOFTMAX, Loss, LossConfig, apply_loss, free_loss, new_loss
from train.network cimport copy_of, loss_at
from train.pairs cimport CONTEXT_TO_WORD
from train.scores cimport Scores, new_scores, score_batch
from train.shuffle cimport (
    ShuffleOrder, expect_jumps, item_at, line_of, move_window, new_order, part_of, random_line, start_epoch,
)

import numpy as np

cpdef enum:
    # These are indices into the array through which the threads of a run share out its chunks.
    NEXT_CHUNK = 0
    END_CHUNK = 16
    ABANDON = 32  # This is read at every batch, so it has a cache line to itself.
    CONTROL_SIZE = 48

cpdef enum:
    # These are the columns of a worker's totals, which have a row for each epoch.
    LOSS = 0
    PAIRS = 1
    CHUNKS = 2

ITEM_WORDS = <int>WORDS_PER_ITEM
HINGE_LOSS, SOFTMAX_LOSS = <int>HINGE, <int>SOFTMAX

cdef struct Schedule:
    # Python fills this from `starspy._native.structs.Schedule`.
    uint64_t seed
    int64_t chunk_size, chunks, epochs
    double first_rate, last_rate

cdef struct State:
    Corpus corpus
    Corpus negatives  # each line's own; without any, it has no lines
    Schedule schedule
    ShuffleOrder order
    const uint8_t* held_out  # a bit for each line that is skipped, which at most half are; or NULL
    int64_t* items  # those of the chunk in hand
    ExampleConfig examples
    Windows windows
    Batch label_batch, word_batch
    int64_t batch_size

    Encoder encoder  # of the left side; the right side is always a bag
    Scores scores
    Loss loss
    Parameter left, right
    int32_t right_offset
    int32_t static_offset  # where the rows of a second, frozen channel start; or 0
    HotRows hot_rows
    BagList right_steps
    void* network  # If this is set, it is the Python object that takes the place of the encoders.

    int64_t chunk
    float rate
    uint64_t rng
    int64_t* control
    int32_t* row_uses  # If this is set, batches are counted into it and not learnt from.
    double total_loss
    int64_t pairs, uses


@cython.no_gc  # The collector would empty `owned` before `__dealloc__` reads the state, which lies in it.
cdef class HogwildWorker:
    """A worker does one thread's share of training. Until it is attached, it can only count the uses of rows."""

    cdef State* state
    cdef list owned  # all that the state points into

    def __init__(
        self, *, corpus, order, held_out, label_negatives, word_negatives, keep_probabilities, word_pieces,
        Schedule schedule, ExampleConfig examples, BatchConfig batch, int32_t right_offset,
    ):
        self.owned = [corpus, order, held_out, label_negatives, word_negatives, keep_probabilities, word_pieces]
        cdef State* s = <State*>scratch(self.owned, sizeof(State))
        self.state = s
        s.corpus, s.order, s.schedule, s.examples = view_corpus(corpus), new_order(order), schedule, examples
        if corpus.negatives is not None:
            s.negatives = view_corpus(corpus.negatives)
        s.held_out = <const uint8_t*>address(held_out, 1)
        expect_jumps(&s.order, &s.corpus)
        s.windows = new_windows(examples, keep_probabilities, word_pieces)
        s.items = <int64_t*>scratch(self.owned, 8 * schedule.chunk_size)
        s.label_batch = new_batch(self.owned, &s.corpus, &s.order, batch, label_negatives, examples.mode)
        s.word_batch = new_batch(self.owned, &s.corpus, &s.order, batch, word_negatives, CONTEXT_TO_WORD)
        s.batch_size, s.right_offset = batch.pairs, right_offset

    def __dealloc__(self):
        cdef State* s = self.state
        if s:
            free_batch(&s.label_batch)
            free_batch(&s.word_batch)
            free_bags(&s.windows.words)
            free_bags(&s.right_steps)
            free_loss(&s.loss)
            free_encoder(&s.encoder)

    def attach(
        self, parameters, *, list encoder_rows, EncoderConfig encoder, LossConfig loss, float max_norm, float dropout,
        float penalty, int32_t static_offset,
    ):
        """Train these `Parameters`. `encoder_rows` has a slice of their matrix for each of the encoder's own."""
        cdef State* s = self.state
        cdef int64_t i, pairs = s.batch_size, fresh = s.label_batch.fresh_draws + pairs * s.label_batch.most_own
        cdef int64_t draws = fresh + (pairs if s.label_batch.in_batch_negatives else 0)
        cdef Parameter* own = <Parameter*>scratch(self.owned, sizeof(Parameter) * len(encoder_rows))
        self.owned.append(parameters)
        s.static_offset = static_offset
        s.left = parameter_at(parameters, 0, 0, max_norm)
        s.right = parameter_at(parameters, s.right_offset, 1, INFINITY if s.right_offset else max_norm)
        for i in range(len(encoder_rows)):
            own[i] = parameter_at(parameters, encoder_rows[i].start, 0, INFINITY)
        sizes = [rows.stop - rows.start for rows in encoder_rows]
        set_up_encoder(&s.encoder, self.owned, active_kernels(), encoder, own, sizes, dropout, pairs)
        set_up_backward(&s.encoder, self.owned, pairs, penalty)
        s.scores = new_scores(self.owned, active_kernels(), encoder.dim, pairs, draws)
        s.loss = new_loss(self.owned, loss, encoder.cosine, pairs, draws)
        s.right_steps = new_bags(self.owned, pairs + fresh)

    def use_network(self, network):
        """Leave the vectors and the steps to a `starspy.training.networks.NetworkTrainer`."""
        self.owned.append(network)
        self.state.network = <void*>network

    def keep_copies(self, hot_rows, int64_t first_copy, int32_t left_rows):
        """Step this thread's own copies of the `HotRows`, which lie from row `first_copy` on."""
        cdef State* s = self.state
        cdef HotRows* hot = &s.hot_rows
        self.owned.append(hot_rows)
        hot.kernels, hot.dim, hot.matrix = s.scores.kernels, s.scores.dim, s.left.rows
        if s.left.accumulators:
            hot.accumulators[0], hot.accumulators[1] = s.left.accumulators, s.right.accumulators - s.right_offset
        hot.left_rows, hot.max_norm = left_rows, s.left.max_norm
        hot.count, hot.first = len(hot_rows.rows), first_copy
        hot.originals, hot.indices = <int32_t*>address(hot_rows.rows, 4), <uint16_t*>address(hot_rows.indices, 2)
        hot.due = <int64_t*>address(hot_rows.due, 8)
        hot.batches = substream(0, first_copy) >> 32  # Threads should not all merge at the same moment.

    def fetch_copies(self):
        """Start this thread's copies from the shared rows. This must come before `run`."""
        if self.state.network:
            (<object>self.state.network).fetch()
        with nogil:
            fetch_copies(&self.state.hot_rows)

    def merge_copies(self):
        """Add all that this thread's copies have learnt to the shared rows. This must follow `run`."""
        if self.state.network:
            (<object>self.state.network).store()
        with nogil:
            merge_copies(&self.state.hot_rows, self.state.hot_rows.count)

    def run(self, int64_t[::1] control, double[:, ::1] totals, int64_t first_epoch):
        """Take chunks until none is left. They are numbered through all epochs."""
        cdef State* s = self.state
        cdef int64_t chunk, row
        s.control = &control[0]
        watch_flag(&s.encoder, &control[<int>ABANDON])
        with nogil:
            while True:
                chunk = atomic_add(s.control + <int>NEXT_CHUNK, 1, RELAXED)
                if chunk >= atomic_load(s.control + <int>END_CHUNK, RELAXED):
                    break
                run_chunk(s, chunk)
                row = chunk // s.schedule.chunks - first_epoch
                totals[row, <int>LOSS] += s.total_loss
                totals[row, <int>PAIRS] += s.pairs
                totals[row, <int>CHUNKS] += not abandoned(s)

    def count_uses(self, int32_t[::1] row_uses, int64_t chunk):
        """Count how often a chunk uses each row, without training. Return its numbers of pairs and of uses."""
        cdef State* s = self.state
        cdef int64_t[CONTROL_SIZE] control
        control[<int>ABANDON] = False
        s.control, s.row_uses, s.uses = control, &row_uses[0], 0
        with nogil:
            run_chunk(s, chunk)
        s.row_uses = NULL
        return s.pairs, s.uses


cdef Parameter parameter_at(parameters, int64_t row, int side, float max_norm) except *:
    """View the rows of the training matrix from `row` on, with that side's AdaGrad accumulators."""
    cdef Parameter view = Parameter(<float*>address(parameters.matrix[row:], 4), NULL, NULL, max_norm)
    if parameters.accumulators is not None:
        view.accumulators = <float*>address(parameters.accumulators[side], 4) + row
    if parameters.step_scales is not None:
        view.step_scales = <float*>address(parameters.step_scales, 4) + row
    return view


cdef inline bint abandoned(State* s) noexcept nogil:
    return atomic_load(s.control + <int>ABANDON, RELAXED)


cdef int run_chunk(State* s, int64_t chunk) except -1 nogil:
    """Train on one chunk. The rate falls in a straight line from the first rate to the last, over all epochs."""
    cdef const Schedule* schedule = &s.schedule
    cdef int64_t epoch = chunk // schedule.chunks, first = chunk % schedule.chunks * schedule.chunk_size
    cdef int64_t i, count = min(schedule.chunk_size, s.order.positions - first)
    cdef double fall = (schedule.first_rate - schedule.last_rate) / schedule.epochs / s.order.positions
    cdef double rate = schedule.first_rate - fall * (<double>epoch * s.order.positions + first)
    s.rng, s.chunk, s.total_loss, s.pairs = substream(schedule.seed, chunk), chunk, 0, 0
    start_epoch(&s.order, substream(~schedule.seed, epoch))
    move_window(&s.order, &s.corpus, first, count)
    for i in range(count):
        s.items[i] = item_at(&s.order, first + i)
    for i in range(count):
        look_ahead(&s.corpus, s.items + i, count - i)
        s.rate = rate - fall * i
        if s.items[i] < s.order.items and not abandoned(s):
            add_examples(s, line_of(&s.order, s.items[i]), part_of(&s.order, s.items[i]))
    flush(s, &s.word_batch)
    return flush(s, &s.label_batch)


cdef inline int add_examples(State* s, int64_t line, int64_t part) except -1 nogil:
    """Add the pairs of one part of a line to their batches, and learn from each batch that is full."""
    cdef int64_t word
    while s.held_out and s.held_out[line >> 3] >> (line & 7) & 1:  # Another stands in, so that no step is lost.
        line = random_line(&s.order, &s.rng)
    if s.examples.word_pairs:
        open_windows(&s.windows, &s.word_batch, line, part, substream(s.order.seed, ~line), &s.rng)
        for word in range(s.windows.first, s.windows.end):
            add_word_pair(&s.word_batch, &s.windows, line, word, &s.rng)
            if s.word_batch.left.count == s.batch_size:
                flush(s, &s.word_batch)
    if s.examples.mode != CONTEXT_TO_WORD and part == 0:
        add_label_pair(&s.label_batch, line, &s.rng)
        if s.negatives.lines:
            add_own_negatives(&s.label_batch, &s.negatives, line, &s.rng)
        elif s.examples.left_is_negative:
            add_left_as_negative(&s.label_batch, line)
        if s.label_batch.left.count == s.batch_size:
            flush(s, &s.label_batch)
    return 0


cdef int flush(State* s, Batch* batch) except -1 nogil:
    """Draw a batch's negatives, learn from it, and empty it."""
    if batch.left.count and not abandoned(s):
        draw_negatives(batch, &s.rng)
        s.pairs += batch.left.count
        if s.row_uses:
            count_rows(&batch.left, s.row_uses)
            count_rows(&batch.right, s.row_uses + s.right_offset)
            s.uses += batch.left.size + batch.right.size
        else:
            learn(s, batch)
    clear_batch(batch)
    return 0


cdef inline int learn(State* s, Batch* batch) except -1 nogil:
    """Take one step of training: vectors, scores, the loss and its gradients, and the update."""
    cdef Scores* scores = &s.scores
    cdef BagList* left = &batch.left
    cdef BagList* right = &batch.right
    if s.examples.normalises_weights:
        normalise_weights(left.weights, left.starts, left.count)
        normalise_weights(right.weights, right.starts, right.count)
    if s.network:
        return learn_by_network(s, batch)
    if s.static_offset:
        interleave(left, s.static_offset)
    redirect(&s.hot_rows, left, 0)
    redirect(&s.hot_rows, right, s.right_offset)
    forward(&s.encoder, s.left.rows, left.ids, left.weights, left.starts, left.count, &scores.left, &s.rng)
    if abandoned(s):  # The encoder may have left its pass unfinished.
        return 0
    sum_rows(&s.encoder.space, s.right.rows, right.ids, right.weights, right.starts, right.count, &scores.right)
    score_batch(scores, batch)
    apply_loss(&s.loss, scores, batch, &s.total_loss)
    if s.rate > 0 and scores.left_gradients.count:
        update(s, batch, scores)
    merge_due_copies(&s.hot_rows)
    return 0


cdef int learn_by_network(State* s, Batch* batch) except -1 with gil:
    def loss(vectors):
        gradients = np.zeros_like(vectors)
        return gradients if loss_at(&s.loss, &s.scores, batch, vectors, gradients, &s.total_loss) else None

    (<object>s.network).learn(copy_of(&batch.left), copy_of(&batch.right), loss, s.rate, s.chunk, random_bits(&s.rng))
    return 0


cdef inline int update(State* s, const Batch* batch, Scores* scores) except -1 nogil:
    """Step the rows of both sides, and the encoder's own parameters, along their gradients."""
    cdef bint cosine = s.encoder.space.cosine
    cdef float scale = s.loss.gradient_scale
    # The right rows are listed first, so that their accumulators arrive in the cache while the left rows step.
    list_steps(&s.right_steps, &s.right, &batch.right, &scores.right_gradients)
    if needs_true_gradients(&s.encoder):
        through_normalisation(scores.kernels, scores.dim, &scores.left_gradients, &scores.left, cosine, scale)
        through_normalisation(scores.kernels, scores.dim, &scores.right_gradients, &scores.right, cosine, scale)
    backward(&s.encoder, &s.left, &batch.left, &scores.left_gradients, s.rate)
    take_steps(scores.kernels, scores.dim, &s.right, &s.right_steps, &scores.right_gradients, s.rate)
    return 0


cdef void count_rows(const BagList* bags, int32_t* row_uses) noexcept nogil:
    cdef int64_t i
    for i in range(bags.size):
        row_uses[bags.ids[i]] += 1
