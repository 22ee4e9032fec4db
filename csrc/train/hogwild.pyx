"""The training loop. Each thread runs one HogwildWorker over the shared rows.

An epoch visits the lines in shuffled order, cut into chunks. A chunk's random numbers depend only on
the seed and its own number, so any thread may take it, and a run can go on from any chunk.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t

from encoders.convolution_backward cimport Backprop, backpropagate, free_backprop, new_backprop
from text.bags cimport Bags, free_bags, new_bags, normalise_bags
from train.batch cimport Batch, clear_batch, draw_negatives, free_batch, new_batch
from simd.kernels cimport active_kernels
from encoders.convolution cimport Convolution, encode_texts, free_convolution, new_convolution
from train.hot_rows cimport Copies, fetch_copies, merge_copies, merge_due_copies, redirect
from encoders.bag cimport Space, encode_bags
from train.examples cimport WORDS_PER_VISIT, Windows, add_label_pair, add_word_pair, look_ahead, new_windows, open_windows
from train.losses cimport Loss, apply_loss, new_loss
from system.memory cimport address, scratch
from optim.gradients cimport Scored, Vectors, make_gradients
from train.pairs cimport Corpus, view_corpus
from system.rng cimport substream
from optim.sgd cimport Table, list_steps, make_steps
from train.shuffle cimport Order, expect_jumps, line_of, move_window, new_order, part_of, start_epoch, visit_at

cdef extern from *:
    enum: RELAXED "__ATOMIC_RELAXED"
    int64_t fetch_and_add "__atomic_fetch_add"(int64_t*, int64_t, int) nogil
    int64_t load "__atomic_load_n"(int64_t*, int) nogil

cpdef enum:
    # Places in the array through which the threads of a run share out its chunks.
    NEXT_CHUNK = 0
    END_CHUNK = 16
    ABANDON = 32  # read at every batch, so it has a cache line to itself
    CONTROL_SIZE = 48

cpdef enum:
    # The columns of a worker's tally, which has a row for each epoch.
    LOSS = 0
    PAIRS = 1
    CHUNKS = 2

VISIT_WORDS = <int>WORDS_PER_VISIT

cdef struct Schedule:
    uint64_t seed
    int64_t chunk_size, chunks, epochs
    double first_rate, last_rate

cdef struct State:
    Corpus corpus
    Schedule schedule
    Order order
    int64_t* visits  # those of the chunk in hand
    Windows windows
    bint label_pairs, word_pairs
    Batch label_batch, word_batch
    int64_t batch_size

    Space space
    bint convolves, normalises_weights
    Convolution convolution
    Backprop backprop
    Loss loss
    Table left, right
    int32_t right_offset
    Copies copies
    Bags left_steps, right_steps

    float rate
    uint64_t rng
    int64_t* control
    int32_t* usage
    double total_loss
    int64_t pairs, uses


cdef class HogwildWorker:
    cdef State* state
    cdef object plan
    cdef list owned

    def __init__(self, plan):
        """Takes a `starspy.training.worker_config.WorkerConfig`."""
        settings = plan.settings
        self.plan, self.owned = plan, []
        cdef State* s = <State*>scratch(self.owned, sizeof(State))
        cdef int64_t pairs = plan.batch_size, draws = settings.neg_search_limit
        self.state = s
        s.corpus, s.order, s.windows = view_corpus(plan.corpus), new_order(plan.visits), new_windows(plan)
        expect_jumps(&s.order, &s.corpus)
        s.schedule = Schedule(plan.seed, plan.chunk_size, plan.chunks, settings.epoch, plan.first_rate, plan.last_rate)
        s.visits = <int64_t*>scratch(self.owned, 8 * plan.chunk_size)
        s.label_pairs, s.word_pairs, s.batch_size = settings.train_mode != 5, plan.word_pairs, pairs
        s.label_batch = new_batch(self.owned, &s.corpus, &s.order, plan, plan.label_negatives, settings.train_mode)
        s.word_batch = new_batch(self.owned, &s.corpus, &s.order, plan, plan.word_negatives, 5)
        s.space, s.right_offset = Space(active_kernels(), settings.dim, settings.cosine, settings.p), plan.right_offset
        s.loss = new_loss(self.owned, s.space.kernels, settings, pairs, draws)
        s.left_steps, s.right_steps = new_bags(self.owned, pairs), new_bags(self.owned, pairs + draws)

    def __dealloc__(self):
        cdef State* s = self.state
        if s:
            free_batch(&s.label_batch)
            free_batch(&s.word_batch)
            free_bags(&s.windows.words)
            free_bags(&s.loss.hinge.pulls)
            free_bags(&s.left_steps)
            free_bags(&s.right_steps)
            free_convolution(&s.convolution)
            free_backprop(&s.backprop)

    def attach(self, parameters):
        """Work on these `Parameters`."""
        cdef State* s = self.state
        settings = self.plan.settings
        self.owned.append(parameters)
        s.left = table_at(parameters, 0, 0, settings.norm)
        s.right = table_at(parameters, s.right_offset, 1, INFINITY if s.right_offset else settings.norm)
        s.convolves, s.normalises_weights = settings.convolves, settings.normalize_weights
        if s.convolves:
            s.convolution = new_convolution(
                self.owned, s.space.kernels, settings, <float*>address(parameters.network, 4), s.batch_size,
                self.plan.hidden_dropout,
            )
            s.backprop = new_backprop(
                self.owned, &s.convolution, table_at(parameters, parameters.network_offset, 0, INFINITY), s.batch_size
            )

    def keep_copies(self, hot_rows, int64_t first_copy, int32_t left_rows):
        """Step copies of the `HotRows`, which lie from row `first_copy` on."""
        cdef State* s = self.state
        self.owned.append(hot_rows)
        s.copies.kernels, s.copies.dim, s.copies.matrix = s.space.kernels, s.space.dim, s.left.rows
        if s.left.sums:
            s.copies.sums[0], s.copies.sums[1] = s.left.sums, s.right.sums - s.right_offset
        s.copies.left_rows, s.copies.max_norm = left_rows, s.left.max_norm
        s.copies.count, s.copies.first, s.copies.share = len(hot_rows.rows), first_copy, hot_rows.share
        s.copies.originals = <int32_t*>address(hot_rows.rows, 4)
        s.copies.places = <uint16_t*>address(hot_rows.places, 2)
        s.copies.due = <int64_t*>address(hot_rows.due, 8)
        s.copies.batches = substream(0, first_copy) >> 32  # threads should not all merge at the same moment

    def run(self, int64_t[::1] control, double[:, ::1] tally, int64_t first_epoch):
        """Take chunks until none is left. They are numbered through all epochs."""
        cdef State* s = self.state
        cdef int64_t chunk, row
        s.control, s.convolution.abandon = &control[0], &control[<int>ABANDON]
        with nogil:
            fetch_copies(&s.copies)
            while True:
                chunk = fetch_and_add(s.control + <int>NEXT_CHUNK, 1, RELAXED)
                if chunk >= load(s.control + <int>END_CHUNK, RELAXED):
                    break
                visit_chunk(s, chunk)
                row = chunk // s.schedule.chunks - first_epoch
                tally[row, <int>LOSS] += s.total_loss
                tally[row, <int>PAIRS] += s.pairs
                tally[row, <int>CHUNKS] += not abandoned(s)
            merge_copies(&s.copies, s.copies.count)

    def survey(self, int32_t[::1] usage, int64_t chunk):
        """Count how often a chunk uses each row, without training. Returns its pairs and uses."""
        cdef State* s = self.state
        cdef int64_t[CONTROL_SIZE] control
        control[<int>ABANDON] = False
        s.control, s.usage, s.uses = control, &usage[0], 0
        with nogil:
            visit_chunk(s, chunk)
        s.usage = NULL
        return s.pairs, s.uses


cdef Table table_at(parameters, int64_t row, int side, float max_norm) except *:
    cdef float* sums = NULL if parameters.sums is None else <float*>address(parameters.sums[side], 4) + row
    cdef float* step_scales = NULL if parameters.step_scales is None else <float*>address(parameters.step_scales, 4) + row
    cdef float* rows = <float*>address(parameters.matrix, 4) + row * <int64_t>parameters.matrix.shape[1]
    return Table(rows, sums, step_scales, max_norm)


cdef inline bint abandoned(State* s) noexcept nogil:
    return load(s.control + <int>ABANDON, RELAXED)


cdef int visit_chunk(State* s, int64_t chunk) except -1 nogil:
    cdef const Schedule* schedule = &s.schedule
    cdef int64_t epoch = chunk // schedule.chunks, first = chunk % schedule.chunks * schedule.chunk_size
    cdef int64_t i, count = min(schedule.chunk_size, s.order.places - first)
    cdef double fall = (schedule.first_rate - schedule.last_rate) / schedule.epochs / s.order.places
    cdef double rate = schedule.first_rate - fall * (<double>epoch * s.order.places + first)
    s.rng, s.total_loss, s.pairs = substream(schedule.seed, chunk), 0, 0
    start_epoch(&s.order, substream(~schedule.seed, epoch))
    move_window(&s.order, &s.corpus, first, count)
    for i in range(count):
        s.visits[i] = visit_at(&s.order, first + i)
    for i in range(count):
        look_ahead(&s.corpus, s.visits + i, count - i)
        s.rate = rate - fall * i
        if s.visits[i] < s.order.visits and not abandoned(s):
            visit(s, line_of(&s.order, s.visits[i]), part_of(&s.order, s.visits[i]))
    step(s, &s.word_batch)
    return step(s, &s.label_batch)


cdef inline int visit(State* s, int64_t line, int64_t part) except -1 nogil:
    cdef int64_t word
    if s.word_pairs:
        open_windows(&s.windows, &s.word_batch, line, part, substream(s.order.seed, ~line), &s.rng)
        for word in range(s.windows.first, s.windows.end):
            add_word_pair(&s.word_batch, &s.windows, line, word, &s.rng)
            if s.word_batch.left.count == s.batch_size:
                step(s, &s.word_batch)
    if s.label_pairs and part == 0:
        add_label_pair(&s.label_batch, line, &s.rng)
        if s.label_batch.left.count == s.batch_size:
            step(s, &s.label_batch)
    return 0


cdef int step(State* s, Batch* batch) except -1 nogil:
    """Learn from a batch, and empty it."""
    if batch.left.count and not abandoned(s):
        draw_negatives(batch, &s.rng)
        s.pairs += batch.left.count
        if s.usage:
            count_rows(&batch.left, s.usage)
            count_rows(&batch.right, s.usage + s.right_offset)
            s.uses += batch.left.size + batch.right.size
        else:
            learn(s, batch)
    clear_batch(batch)
    return 0


cdef inline int learn(State* s, Batch* batch) except -1 nogil:
    cdef Scored* scored = &s.loss.scored
    cdef Bags* left = &batch.left
    if s.normalises_weights:
        normalise_bags(left)
        normalise_bags(&batch.right)
    redirect(&s.copies, left, 0)
    redirect(&s.copies, &batch.right, s.right_offset)
    if s.convolves:
        encode_texts(
            &s.convolution, s.left.rows, left.ids, left.weights, left.starts, left.count, scored.left.rows,
            scored.left.squares, scored.left.scales, &s.rng,
        )
        if abandoned(s):
            return 0
    else:
        encode(s, &s.left, left, &scored.left)
    encode(s, &s.right, &batch.right, &scored.right)
    apply_loss(&s.loss, batch, &s.total_loss)
    if s.rate > 0 and scored.left_moves.count:
        update(s, batch, scored)
    merge_due_copies(&s.copies)
    return 0


cdef inline void encode(State* s, const Table* table, const Bags* bags, Vectors* into) noexcept nogil:
    encode_bags(
        &s.space, table.rows, bags.ids, bags.weights, bags.starts, bags.count, into.rows, into.squares, into.scales
    )


cdef inline int update(State* s, const Batch* batch, Scored* scored) except -1 nogil:
    cdef float gain = s.loss.softmax.gain if s.loss.is_softmax else 1
    list_steps(&s.right_steps, &s.right, &batch.right, &scored.right_moves)
    if s.convolves:
        make_gradients(scored, &scored.left_moves, &scored.left, s.space.cosine, gain)
        make_gradients(scored, &scored.right_moves, &scored.right, s.space.cosine, gain)
        backpropagate(&s.backprop, &s.convolution, &s.left, &batch.left, &scored.left_moves, s.rate)
    else:
        list_steps(&s.left_steps, &s.left, &batch.left, &scored.left_moves)
        make_steps(s.space.kernels, s.space.dim, &s.left, &s.left_steps, &scored.left_moves, s.rate)
    make_steps(s.space.kernels, s.space.dim, &s.right, &s.right_steps, &scored.right_moves, s.rate)
    return 0


cdef void count_rows(const Bags* bags, int32_t* usage) noexcept nogil:
    cdef int64_t i
    for i in range(bags.size):
        usage[bags.ids[i]] += 1
