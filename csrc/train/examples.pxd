"""This module generates the examples of one line: its label pair and its word pairs."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from simd.kernels cimport prefetch
from system.memory cimport address
from system.rng cimport random_below, random_fraction
from text.bags cimport BagList, clear, put, reserve
from text.corpus cimport Corpus, Span, tokens_of, unbroken
from train.batch cimport Batch, add_own_negative, add_pair
from train.pairs cimport Mode, pick_sides, random_label, word_bag

cdef enum:
    # A longer bag's word pairs are spread over several items of the shuffle, so that threads can share one huge line.
    WORDS_PER_ITEM = 1024

cdef struct ExampleConfig:
    # Python fills this from `starspy._native.structs.ExampleConfig`.
    Mode mode
    bint word_pairs
    int64_t context_radius
    float word_weight
    bint normalises_weights
    bint left_is_negative

cdef struct Windows:
    int64_t radius  # the number of context words on each side
    float weight
    const float* keep_probabilities  # by row, for subsampling; or NULL
    const int64_t* piece_starts  # by row: where its subword pieces lie in `pieces`; or NULL
    const int32_t* pieces
    const float* piece_weights
    BagList words  # those of the item in hand, and their neighbours
    int64_t first, end  # which of them are to be predicted


cdef inline Windows new_windows(ExampleConfig config, object keep_probabilities, object pieces) except *:
    """Return empty word windows. `pieces` is None, or has a bag of subword pieces for each entry."""
    return Windows(
        config.context_radius, config.word_weight, <float*>address(keep_probabilities, 4),
        <int64_t*>address(None if pieces is None else pieces.starts, 8),
        <int32_t*>address(None if pieces is None else pieces.ids, 4),
        <float*>address(None if pieces is None else pieces.weights, 4), BagList(NULL, NULL, NULL, 0, 0, 0), 0, 0,
    )


cdef inline float weight_of(const Corpus* corpus, int64_t line) noexcept nogil:
    return corpus.line_weights[line] if corpus.line_weights else 1


cdef inline int add_label_pair(Batch* batch, int64_t line, uint64_t* rng) except -1 nogil:
    cdef const Corpus* corpus = batch.source.corpus
    cdef Span left, right
    pick_sides(corpus, batch.source.mode, line, random_label(corpus, line, rng), rng, &left, &right)
    return add_pair(batch, corpus, tokens_of(corpus, left), tokens_of(corpus, right), weight_of(corpus, line), rng)


cdef inline void add_own_negatives(Batch* batch, const Corpus* negatives, int64_t line, uint64_t* rng) noexcept nogil:
    """Give the last pair its line's negatives or, if they are more than there is room for, a random run of them."""
    cdef int64_t i, bag, first = negatives.line_starts[line] + 1, count = negatives.line_starts[line + 1] - first
    cdef int64_t offset = random_below(rng, count) if count > batch.most_own else 0
    for i in range(min(count, batch.most_own)):
        bag = first + (offset + i) % count
        add_own_negative(batch, negatives, tokens_of(negatives, unbroken(bag, bag + 1)))


cdef inline void add_left_as_negative(Batch* batch, int64_t line) noexcept nogil:
    """Give the last pair its line's first label as a negative. An entity is otherwise its own best answer."""
    cdef const Corpus* corpus = batch.source.corpus
    cdef int64_t bag = corpus.line_starts[line] + 1
    add_own_negative(batch, corpus, tokens_of(corpus, unbroken(bag, bag + 1)))


cdef inline int open_windows(
    Windows* windows, const Batch* batch, int64_t line, int64_t part, uint64_t line_rng, uint64_t* rng
) except -1 nogil:
    """Gather the words of one part of a line. All its parts get the same `line_rng`, and so the same document."""
    cdef const Corpus* corpus = batch.source.corpus
    cdef Span bag = word_bag(corpus, line, batch.source.documents, batch.source.entries, &line_rng)
    cdef int64_t first = min(bag.start + part * WORDS_PER_ITEM, bag.end)
    cdef int64_t end = min(first + <int64_t>WORDS_PER_ITEM, bag.end)
    clear(&windows.words)
    keep_words(windows, corpus, max(first - windows.radius, bag.start), first, rng)
    windows.first = windows.words.size
    keep_words(windows, corpus, first, end, rng)
    windows.end = windows.words.size
    keep_words(windows, corpus, end, min(end + windows.radius, bag.end), rng)
    if windows.words.size < 2:
        windows.end = windows.first
    return 0


cdef inline int keep_words(
    Windows* windows, const Corpus* corpus, int64_t start, int64_t end, uint64_t* rng
) except -1 nogil:
    """Append the words that subsampling keeps."""
    cdef int64_t word
    reserve(&windows.words, end - start)
    for word in range(start, end):
        put(&windows.words, corpus.ids[word], corpus.weights[word] if corpus.weights else 1)
        if windows.keep_probabilities:
            windows.words.size -= random_fraction(rng) >= windows.keep_probabilities[corpus.ids[word]]
    return 0


cdef inline int add_word_pair(
    Batch* batch, const Windows* windows, int64_t line, int64_t word, uint64_t* rng
) except -1 nogil:
    """Add the pair of one word's context and that word."""
    cdef Corpus text = Corpus(windows.words.ids, windows.words.weights, NULL, NULL, NULL, 0)
    cdef Span context = Span(
        max(word - windows.radius, 0), word, word + 1, min(word + 1 + windows.radius, windows.words.size)
    )
    cdef float weight = windows.weight * weight_of(batch.source.corpus, line)
    add_pair(batch, &text, context, unbroken(word, word + 1), weight, rng)
    return add_pieces(&batch.left, windows) if windows.pieces else 0


cdef inline int add_pieces(BagList* bags, const Windows* windows) except -1 nogil:
    """Add to the last bag the subword pieces of its words."""
    cdef int64_t token, piece
    cdef const int64_t* span
    for token in range(bags.starts[bags.count - 1], bags.starts[bags.count]):
        span = windows.piece_starts + bags.ids[token]
        reserve(bags, span[1] - span[0])
        for piece in range(span[0], span[1]):
            put(bags, windows.pieces[piece], windows.piece_weights[piece] * bags.weights[token])
    bags.starts[bags.count] = bags.size
    return 0


cdef inline void look_ahead(const Corpus* corpus, const int64_t* lines, int64_t count) noexcept nogil:
    """Prefetch coming lines. Each is three dependent loads away, so each load is asked for a few lines earlier."""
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
