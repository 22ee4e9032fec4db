"""The training loop. Each thread runs one Worker over the shared rows.

An epoch visits the lines in shuffled order, cut into chunks. A chunk's random numbers depend only on
the seed and its own number, so any thread may take it, and a run can go on from any chunk.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t

from bags cimport Bags, clear, free_bags, new_bags, put, reserve
from batch cimport Batch, add_pair, clear_batch, draw_negatives, free_batch, new_batch
from blocks cimport active_blocks, prefetch, row_width
from copies cimport Copies, fetch_copies, merge_copies, merge_due_copies, redirect
from encoding cimport Space, encode_bags
from losses cimport Loss, apply_loss, new_loss
from memory cimport address, scratch
from moves cimport Vectors
from pairs cimport Corpus, Side, pick_sides, random_label, tokens_of, unbroken, view_corpus, word_bag
from rng cimport Shuffle, new_shuffle, random_fraction, shuffled, substream
from updates cimport Table, list_steps, make_steps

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

cpdef enum:
    # A longer bag's word pairs are spread over several visits, so that threads can share one huge line.
    WORDS_PER_VISIT = 1024

cdef struct Schedule:
    uint64_t seed
    int64_t visits, chunk_size, chunks, epochs
    const int64_t* extra_visits  # (line, part) for the visits past the number of lines
    double first_rate, last_rate

cdef struct State:
    Corpus corpus
    Schedule schedule
    Space space
    Table left, right
    int32_t right_offset
    Copies copies
    Batch label_batch, word_batch
    Loss loss
    Bags left_steps, right_steps
    int mode
    bint word_pairs
    int64_t batch_size, window
    const float* survival  # by row: a word's chance of being kept, or NULL
    Bags kept_words
    float word_weight, rate
    uint64_t rng
    int64_t* visits
    float* scales
    int64_t* control
    int32_t* usage
    double total_loss
    int64_t pairs, uses


cdef class Worker:
    cdef State* state
    cdef list owned

    def __init__(self, plan):
        """Takes a `starspy.training.plan.Plan`."""
        settings = plan.settings
        self.owned = [plan]
        cdef State* s = <State*>scratch(self.owned, sizeof(State))
        cdef int64_t pairs = plan.batch_size, draws = settings.neg_search_limit
        self.state = s
        s.corpus = view_corpus(plan.corpus)
        s.schedule = Schedule(
            settings.seed, plan.visits, plan.chunk_size, plan.chunks, settings.epoch,
            <int64_t*>address(plan.extra_visits, 8), plan.first_rate, plan.last_rate,
        )
        s.space = Space(active_blocks(), settings.dim, settings.similarity == "cosine", settings.p)
        s.mode, s.word_pairs, s.batch_size, s.window = settings.train_mode, plan.word_pairs, pairs, settings.ws
        s.word_weight = 1 if s.mode == 5 else settings.word_weight
        s.survival = <float*>address(plan.survival, 4)
        s.right_offset = plan.right_offset
        s.label_batch = new_batch(self.owned, &s.corpus, plan, plan.label_negatives, s.mode, pairs, draws)
        s.word_batch = new_batch(self.owned, &s.corpus, plan, plan.word_negatives, 5, pairs, draws)
        s.loss = new_loss(self.owned, s.space.blocks, settings, pairs, draws)
        s.left_steps, s.right_steps = new_bags(self.owned, pairs), new_bags(self.owned, pairs + draws)
        s.visits = <int64_t*>scratch(self.owned, 8 * plan.chunk_size)
        s.scales = <float*>scratch(self.owned, 4 * (pairs + draws))

    def __dealloc__(self):
        if self.state:
            free_batch(&self.state.label_batch)
            free_batch(&self.state.word_batch)
            free_bags(&self.state.loss.hinge.pulls)
            free_bags(&self.state.left_steps)
            free_bags(&self.state.right_steps)
            free_bags(&self.state.kept_words)

    def attach(self, parameters, copies, int64_t first_copy):
        """Work on these `Parameters`, with copies of the `HotRows` from row `first_copy` on."""
        cdef State* s = self.state
        cdef float* matrix = <float*>address(parameters.matrix, 4)
        cdef float norm = self.owned[0].settings.norm
        self.owned += [parameters, copies]
        s.left = Table(matrix, NULL, norm)
        s.right = Table(matrix + s.right_offset * row_width(s.space.dim), NULL, INFINITY if s.right_offset else norm)
        if parameters.sums is not None:
            s.left.sums = s.copies.sums[0] = <float*>address(parameters.sums[0], 4)
            s.copies.sums[1] = <float*>address(parameters.sums[1], 4)
            s.right.sums = s.copies.sums[1] + s.right_offset
        if copies is not None:
            s.copies.blocks, s.copies.dim, s.copies.matrix = s.space.blocks, s.space.dim, matrix
            s.copies.left_rows, s.copies.max_norm = len(parameters.left), norm
            s.copies.count, s.copies.first = len(copies.rows), first_copy
            s.copies.originals = <int32_t*>address(copies.rows, 4)
            s.copies.places = <uint16_t*>address(copies.places, 2)
            s.copies.due = <int64_t*>address(copies.due, 8)
            s.copies.batches = first_copy // 7 * 1237  # threads should not all merge at the same moment

    def run(self, int64_t[::1] control, double[:, ::1] tally, int64_t first_epoch):
        """Take chunks until none is left. They are numbered through all epochs."""
        cdef State* s = self.state
        cdef int64_t chunk, row
        s.control = &control[0]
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


cdef inline bint abandoned(State* s) noexcept nogil:
    return load(s.control + <int>ABANDON, RELAXED)


cdef int visit_chunk(State* s, int64_t chunk) except -1 nogil:
    cdef const Schedule* schedule = &s.schedule
    cdef int64_t epoch = chunk // schedule.chunks, first = chunk % schedule.chunks * schedule.chunk_size
    cdef int64_t i, line, part, count = min(schedule.chunk_size, schedule.visits - first)
    cdef Shuffle order = new_shuffle(substream(~schedule.seed, epoch), schedule.visits)
    cdef double fall = (schedule.first_rate - schedule.last_rate) / schedule.epochs / schedule.visits
    cdef double rate = schedule.first_rate - fall * (<double>epoch * schedule.visits + first)
    s.rng, s.total_loss, s.pairs = substream(schedule.seed, chunk), 0, 0
    for i in range(count):
        s.visits[i] = shuffled(&order, first + i)
    for i in range(count):
        if abandoned(s):
            break
        look_ahead(&s.corpus, s.visits + i, count - i)
        s.rate, line, part = rate - fall * i, s.visits[i], 0
        if line >= s.corpus.lines:
            part = schedule.extra_visits[2 * (line - s.corpus.lines) + 1]
            line = schedule.extra_visits[2 * (line - s.corpus.lines)]
        if s.word_pairs:
            add_word_pairs(s, line, part, substream(order.keys[0], line))
        if s.mode != 5 and part == 0:
            add_label_pair(s, line)
    step(s, &s.word_batch)
    return step(s, &s.label_batch)


cdef inline void look_ahead(const Corpus* corpus, const int64_t* lines, int64_t count) noexcept nogil:
    """A line is three dependent loads away: ask for each a few lines before the next needs it."""
    cdef int64_t start, end, last = corpus.lines - 1
    cdef const int64_t* bags
    if count > 16:
        bags = corpus.line_starts + min(lines[16], last)
        prefetch(bags)
        prefetch(bags + 1)
    if count > 10:
        bags = corpus.line_starts + min(lines[10], last)
        for start in range(bags[0], min(bags[1], bags[0] + 64), 8):
            prefetch(corpus.bag_starts + start)
        prefetch(corpus.bag_starts + bags[1])
    if count > 4:
        bags = corpus.line_starts + min(lines[4], last)
        start = corpus.bag_starts[bags[0]]
        end = min(corpus.bag_starts[bags[1]] + 15, start + 512)
        for start in range(start, end, 16):
            prefetch(corpus.ids + start)
            if corpus.weights:
                prefetch(corpus.weights + start)


cdef inline float weight_of(const Corpus* corpus, int64_t line) noexcept nogil:
    return corpus.line_weights[line] if corpus.line_weights else 1


cdef inline int add_label_pair(State* s, int64_t line) except -1 nogil:
    cdef Side left, right
    pick_sides(&s.corpus, s.mode, line, random_label(&s.corpus, line, &s.rng), &s.rng, &left, &right)
    add_pair(
        &s.label_batch, &s.corpus, tokens_of(&s.corpus, left), tokens_of(&s.corpus, right), weight_of(&s.corpus, line),
        &s.rng,
    )
    return step(s, &s.label_batch) if s.label_batch.left.count == s.batch_size else 0


cdef int add_word_pairs(State* s, int64_t line, int64_t part, uint64_t line_rng) except -1 nogil:
    """`line_rng` is the same for all parts of a line in an epoch, so they choose the same document."""
    cdef Batch* batch = &s.word_batch
    cdef Side words = word_bag(&s.corpus, line, batch.source.documents, batch.source.entries, &line_rng), context
    cdef int64_t first = words.start + part * WORDS_PER_VISIT, last = min(first + <int64_t>WORDS_PER_VISIT, words.end)
    cdef int64_t word
    cdef Bags* kept = &s.kept_words
    if first >= last:
        return 0
    clear(kept)
    keep_words(s, max(first - s.window, words.start), first)
    cdef int64_t first_kept = kept.size
    keep_words(s, first, last)
    cdef int64_t last_kept = kept.size
    keep_words(s, last, min(last + s.window, words.end))
    cdef Corpus text = Corpus(kept.ids, kept.weights, NULL, NULL, NULL, 0)
    for word in range(first_kept, last_kept if kept.size > 1 else 0):
        context = Side(max(word - s.window, 0), word, word + 1, min(word + 1 + s.window, kept.size))
        add_pair(batch, &text, context, unbroken(word, word + 1), s.word_weight * weight_of(&s.corpus, line), &s.rng)
        if batch.left.count == s.batch_size:
            step(s, batch)
    return 0


cdef inline int keep_words(State* s, int64_t start, int64_t end) except -1 nogil:
    """Those that survive subsampling."""
    cdef int64_t word
    reserve(&s.kept_words, end - start)
    for word in range(start, end):
        put(&s.kept_words, s.corpus.ids[word], s.corpus.weights[word] if s.corpus.weights else 1)
        if s.survival:
            s.kept_words.size -= random_fraction(&s.rng) >= s.survival[s.corpus.ids[word]]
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
    redirect(&s.copies, &batch.left, 0)
    redirect(&s.copies, &batch.right, s.right_offset)
    encode(s, &s.left, &batch.left, &s.loss.scored.left)
    encode(s, &s.right, &batch.right, &s.loss.scored.right)
    apply_loss(&s.loss, batch, &s.total_loss)
    if s.rate > 0 and s.loss.scored.left_moves.count:
        list_steps(&s.left_steps, &s.left, &batch.left, &s.loss.scored.left_moves)
        list_steps(&s.right_steps, &s.right, &batch.right, &s.loss.scored.right_moves)
        make_steps(s.space.blocks, s.space.dim, &s.left, &s.left_steps, &s.loss.scored.left_moves, s.rate)
        make_steps(s.space.blocks, s.space.dim, &s.right, &s.right_steps, &s.loss.scored.right_moves, s.rate)
    merge_due_copies(&s.copies)
    return 0


cdef inline void encode(State* s, const Table* table, const Bags* bags, Vectors* vectors) noexcept nogil:
    encode_bags(
        &s.space, table.rows, bags.ids, bags.weights, bags.starts, bags.count, vectors.rows, vectors.squares, s.scales
    )


cdef void count_rows(const Bags* bags, int32_t* usage) noexcept nogil:
    cdef int64_t i
    for i in range(bags.size):
        usage[bags.ids[i]] += 1
