"""A batch of pairs, and the negatives that they share."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from text.bags cimport Bags, add_side, clear, close_bag, free_bags, new_bags, put, reserve
from simd.kernels cimport prefetch
from system.memory cimport address, scratch
from train.pairs cimport Corpus, Side, random_label, right_side, size_of, tokens_of, unbroken, word_bag
from system.rng cimport random_below, random_bits
from train.shuffle cimport Order, random_line

cdef struct AliasEntry:
    uint32_t threshold
    int32_t rows[2]  # the second is drawn by 32 random bits that reach the threshold

cdef struct Source:
    # Where one kind of pair comes from: a mode's labels, or words (mode 5).
    const Corpus* corpus
    const Order* order
    int mode
    bint documents
    int32_t entries
    float left_dropout, right_dropout
    # The exact distribution of the negatives, if each is a single row of weight 1.
    const AliasEntry* alias
    int64_t alias_size
    const float* corrections  # by row: what the softmax adds to its logit, for being drawn often or seldom

cdef struct Batch:
    Source source
    Bags left
    Bags right  # the right side of each pair, then each distinct negative
    float* weights  # by pair
    int64_t* keys  # by right bag: its row if it has just one, else minus its size
    Side* origins  # by right bag of several rows: its tokens before dropout
    bint others_are_negatives  # the other pairs' right sides count as drawn, before the rest
    int64_t first_negative  # among the right bags
    int32_t* draws  # the negatives in the order drawn, counted from the first
    int32_t* repeats  # by distinct negative: how often it was drawn
    int64_t fresh_draws, draw_count
    int32_t* recent  # a small hash table from a row to its place among the fresh draws
    int64_t recent_size


cdef inline Batch new_batch(
    list owner, const Corpus* corpus, const Order* order, object plan, object negatives, int mode
) except *:
    cdef int64_t pairs = plan.batch_size, draws = plan.settings.neg_search_limit
    cdef Batch batch
    batch.source = Source(
        corpus, order, mode, plan.settings.documents, plan.entries, plan.left_dropout, plan.right_dropout,
        <AliasEntry*>address(negatives.alias, 4), 0 if negatives.alias is None else len(negatives.alias),
        <float*>address(negatives.corrections, 4),
    )
    batch.left, batch.right = new_bags(owner, pairs), new_bags(owner, pairs + draws)
    batch.weights = <float*>scratch(owner, 4 * pairs)
    batch.keys = <int64_t*>scratch(owner, 8 * (pairs + draws))
    batch.origins = <Side*>scratch(owner, sizeof(Side) * (pairs + draws))
    batch.draws = <int32_t*>scratch(owner, 4 * (pairs + draws))
    batch.repeats = <int32_t*>scratch(owner, 4 * (pairs + draws))
    batch.others_are_negatives, batch.fresh_draws = plan.settings.batch_negatives, draws
    batch.recent_size = 1 << int(4 * draws).bit_length()
    batch.recent = <int32_t*>scratch(owner, 4 * batch.recent_size)
    return batch


cdef inline void free_batch(Batch* batch) noexcept nogil:
    free_bags(&batch.left)
    free_bags(&batch.right)


cdef inline void clear_batch(Batch* batch) noexcept nogil:
    clear(&batch.left)
    clear(&batch.right)


cdef inline int add_pair(
    Batch* batch, const Corpus* corpus, Side left, Side right, float weight, uint64_t* rng
) except -1 nogil:
    batch.weights[batch.left.count] = weight
    add_side(&batch.left, corpus, left, batch.source.left_dropout, rng)
    return add_right(batch, corpus, right, rng)


cdef inline int add_right(Batch* batch, const Corpus* corpus, Side tokens, uint64_t* rng) except -1 nogil:
    cdef int64_t place = batch.right.count, size = size_of(&tokens)
    add_side(&batch.right, corpus, tokens, batch.source.right_dropout, rng)
    batch.keys[place] = batch.right.ids[batch.right.size - 1] if size == 1 else -size
    batch.origins[place] = tokens
    return 0


cdef inline bint same_right(const Batch* batch, int64_t a, int64_t b) noexcept nogil:
    """Whether two right bags are the same label or document, whatever dropout did to them."""
    return batch.keys[a] == batch.keys[b] and (
        batch.keys[a] >= 0 or same_tokens(batch.source.corpus, &batch.origins[a], &batch.origins[b])
    )


cdef inline bint same_tokens(const Corpus* corpus, const Side* a, const Side* b) noexcept nogil:
    cdef int64_t _, i = a.start, j = b.start
    for _ in range(size_of(a)):
        i, j = a.gap_end if i == a.gap_start else i, b.gap_end if j == b.gap_start else j
        if corpus.ids[i] != corpus.ids[j] or (corpus.weights and corpus.weights[i] != corpus.weights[j]):
            return False
        i, j = i + 1, j + 1
    return True


cdef inline int draw_negatives(Batch* batch, uint64_t* rng) except -1 nogil:
    cdef int64_t pair, given = batch.left.count if batch.others_are_negatives else 0
    batch.first_negative, batch.draw_count = batch.left.count - given, given + batch.fresh_draws
    for pair in range(given):
        batch.draws[pair], batch.repeats[pair] = pair, 1
    return draw_rows(batch, given, rng) if batch.source.alias else draw_sides(batch, given, rng)


cdef inline int draw_rows(Batch* batch, int32_t given, uint64_t* rng) except -1 nogil:
    """Draw from the alias table. A row that is drawn again is listed, and so scored, only once."""
    cdef int64_t draw, count = batch.fresh_draws
    cdef int32_t row, place, distinct = 0
    cdef uint64_t bits, state = rng[0], size = batch.source.alias_size, mask = batch.recent_size - 1
    cdef const AliasEntry* entry
    cdef bint fresh
    cdef int32_t* draws = batch.draws + given
    cdef int32_t* repeats = batch.repeats + given
    cdef int64_t* rows = batch.keys + batch.left.count
    reserve(&batch.right, count)
    memset(repeats, 0, 4 * count)
    for draw in range(count):
        bits = random_bits(&state)
        entry = &batch.source.alias[((bits >> 32) * size) >> 32]
        draws[draw] = entry.rows[<uint32_t>bits >= entry.threshold]
    for draw in range(count):
        row = draws[draw]
        place = batch.recent[row & mask]
        fresh = (place >= distinct) | (rows[place] != row)
        place += (distinct - place) & -fresh
        batch.recent[row & mask], rows[distinct], draws[draw] = place, row, given + place
        distinct += fresh
        repeats[place] += 1
    for draw in range(distinct):
        put(&batch.right, rows[draw], 1)
        close_bag(&batch.right)
    rng[0] = state
    return 0


cdef inline int draw_sides(Batch* batch, int32_t given, uint64_t* rng) except -1 nogil:
    """Draw from random lines. All are chosen before any is read, so that the cache misses overlap."""
    cdef int64_t draw
    cdef Side* sides = batch.origins + batch.left.count
    for draw in range(batch.fresh_draws):
        sides[draw] = random_side(&batch.source, rng)
        prefetch(batch.source.corpus.ids + sides[draw].start)
    for draw in range(batch.fresh_draws):
        add_right(batch, batch.source.corpus, sides[draw], rng)
        batch.draws[given + draw], batch.repeats[given + draw] = given + draw, 1
    return 0


cdef inline Side random_side(const Source* source, uint64_t* rng) noexcept nogil:
    cdef const Corpus* corpus = source.corpus
    cdef int64_t word, line = random_line(source.order, rng)
    if source.mode != 5:
        return tokens_of(corpus, right_side(corpus, source.mode, line, random_label(corpus, line, rng)))
    cdef Side words = word_bag(corpus, line, source.documents, source.entries, rng)
    while words.start == words.end:
        words = word_bag(corpus, random_below(rng, corpus.lines), source.documents, source.entries, rng)
    word = words.start + random_below(rng, words.end - words.start)
    return unbroken(word, word + 1)
