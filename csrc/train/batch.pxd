"""A batch holds some pairs, and the negatives that they share."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from simd.kernels cimport Kernels, active_kernels, prefetch
from system.memory cimport address, scratch
from system.rng cimport random_below, random_bits
from text.bags cimport BagList, add_span, clear, close_bag, free_bags, new_bags, put, reserve
from text.corpus cimport Corpus, Span, bag_key, size_of, tokens_of, unbroken
from train.pairs cimport CONTEXT_TO_WORD, Mode, random_label, right_side, word_bag
from train.shuffle cimport ShuffleOrder, random_line

cdef struct BatchConfig:
    # Python fills this from `starspy._native.structs.BatchConfig`.
    int64_t pairs, draws
    int64_t own_negatives  # the most that one pair brings
    bint in_batch_negatives
    bint documents
    int32_t entries
    float left_dropout, right_dropout

cdef struct AliasEntry:
    uint32_t threshold
    int32_t rows[2]  # The second is drawn if 32 random bits reach the threshold.

cdef struct Sampler:
    # This is where one kind of pair and its negatives come from: a mode's labels, or words.
    const Corpus* corpus
    const ShuffleOrder* order
    Mode mode
    bint documents
    int32_t entries
    float left_dropout, right_dropout
    # If each negative is a single row of weight 1, Walker's alias table holds their exact distribution.
    const AliasEntry* alias
    int64_t alias_size
    const float* corrections  # by row: what the softmax adds to its logit, for being drawn often or seldom

cdef struct Origin:
    # These are the tokens of a right bag before dropout.
    const Corpus* corpus
    Span tokens

cdef struct Batch:
    const Kernels* kernels
    Sampler source
    BagList left
    BagList right  # the right side of each pair, then each distinct negative
    float* weights  # by pair
    int64_t* keys  # by right bag: its row if it is one label, else a negative digest of its rows
    Origin* origins  # by right bag that is no single label
    bint weighted_documents  # A document of one token then differs from a label by its weight.
    bint in_batch_negatives  # The other pairs' right sides are the first negatives.
    int64_t first_negative  # among the right bags
    int32_t* draws  # the negatives in the order drawn, counted from the first
    int32_t* multiplicities  # by distinct negative: how often it was drawn
    int64_t fresh_draws, draw_count
    int32_t* recent  # a small hash table from a row to its index among the fresh draws
    int64_t recent_size
    # The negatives that pairs bring are the last draws. All pairs share them, but the hinge never passes over its own.
    Origin* own
    int64_t* own_starts  # by pair
    int64_t most_own


cdef inline Batch new_batch(
    list owner, const Corpus* corpus, const ShuffleOrder* order, BatchConfig config, object negatives, Mode mode
) except *:
    """Return an empty batch that draws from `negatives`, a `starspy.training.negatives.NegativeTable`."""
    cdef int64_t pairs = config.pairs, draws = config.draws + config.pairs * config.own_negatives
    cdef Batch batch
    batch.kernels = active_kernels()
    batch.source = Sampler(
        corpus, order, mode, config.documents, config.entries, config.left_dropout, config.right_dropout,
        <AliasEntry*>address(negatives.alias, 4), 0 if negatives.alias is None else len(negatives.alias),
        <float*>address(negatives.corrections, 4),
    )
    batch.left, batch.right = new_bags(owner, pairs), new_bags(owner, pairs + draws)
    batch.weights = <float*>scratch(owner, 4 * pairs)
    batch.keys = <int64_t*>scratch(owner, 8 * (pairs + draws))
    batch.origins = <Origin*>scratch(owner, sizeof(Origin) * (pairs + draws))
    batch.own = <Origin*>scratch(owner, sizeof(Origin) * pairs * config.own_negatives)
    batch.own_starts, batch.most_own = <int64_t*>scratch(owner, 8 * (pairs + 1)), config.own_negatives
    batch.draws = <int32_t*>scratch(owner, 4 * (pairs + draws))
    batch.multiplicities = <int32_t*>scratch(owner, 4 * (pairs + draws))
    batch.weighted_documents = (
        config.documents and corpus.weights != NULL and batch.source.alias == NULL and mode != CONTEXT_TO_WORD
    )
    batch.in_batch_negatives, batch.fresh_draws = config.in_batch_negatives, config.draws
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
    Batch* batch, const Corpus* corpus, Span left, Span right, float weight, uint64_t* rng
) except -1 nogil:
    batch.weights[batch.left.count] = weight
    batch.own_starts[batch.left.count + 1] = batch.own_starts[batch.left.count]
    add_span(&batch.left, batch.kernels, corpus, left, batch.source.left_dropout, rng)
    return add_right(batch, corpus, right, rng)


cdef inline Origin origin_of(const Corpus* corpus, Span tokens) noexcept nogil:
    cdef Origin origin
    origin.corpus, origin.tokens = corpus, tokens
    return origin


cdef inline void add_own_negative(Batch* batch, const Corpus* corpus, Span tokens) noexcept nogil:
    """Give the last pair one more negative of its own, unless that has no known token."""
    batch.own[batch.own_starts[batch.left.count]] = origin_of(corpus, tokens)
    batch.own_starts[batch.left.count] += size_of(&tokens) > 0


cdef inline int add_right(Batch* batch, const Corpus* corpus, Span tokens, uint64_t* rng) except -1 nogil:
    """Add a right side, with the key by which `same_right` compares it."""
    cdef int64_t index = batch.right.count, size = size_of(&tokens)
    add_span(&batch.right, batch.kernels, corpus, tokens, batch.source.right_dropout, rng)
    if size == 1 and not batch.weighted_documents:
        batch.keys[index] = batch.right.ids[batch.right.size - 1]
    else:
        batch.keys[index] = -(size << 32 | sum_of_ids(corpus.ids, tokens))
    batch.origins[index] = origin_of(corpus, tokens)
    return 0


cdef inline uint32_t sum_of_ids(const int32_t* ids, Span tokens) noexcept nogil:
    """Return a digest that is far cheaper than `bag_key`, and that equal bags share."""
    cdef int64_t i
    cdef uint32_t total = 0
    for i in range(tokens.start, tokens.gap_start):
        total += <uint32_t>ids[i]
    for i in range(tokens.gap_end, tokens.end):
        total += <uint32_t>ids[i]
    return total


cdef inline bint same_right(const Batch* batch, int64_t a, int64_t b) noexcept nogil:
    """Return whether two right bags are the same label or document, whatever dropout did to them."""
    return batch.keys[a] == batch.keys[b] and (batch.keys[a] >= 0 or a == b or same_origin(batch, a, b))


cdef inline bint same_origin(const Batch* batch, int64_t a, int64_t b) noexcept nogil:
    return key_of(&batch.origins[a]) == key_of(&batch.origins[b])


cdef inline uint64_t key_of(const Origin* origin) noexcept nogil:
    return bag_key(origin.corpus.ids, origin.corpus.weights, origin.tokens)


cdef inline int draw_negatives(Batch* batch, uint64_t* rng) except -1 nogil:
    """Add the negatives that all pairs of the batch share."""
    cdef int64_t pair, own, given = batch.left.count if batch.in_batch_negatives else 0
    batch.first_negative, batch.draw_count = batch.left.count - given, given + batch.fresh_draws
    for pair in range(given):
        batch.draws[pair], batch.multiplicities[pair] = pair, 1
    if batch.source.alias:
        draw_rows(batch, given, rng)
    else:
        draw_sides(batch, given, rng)
    for own in range(batch.own_starts[batch.left.count]):
        batch.draws[batch.draw_count] = batch.right.count - batch.first_negative
        batch.multiplicities[batch.draws[batch.draw_count]] = 1
        batch.draw_count += 1
        add_right(batch, batch.own[own].corpus, batch.own[own].tokens, rng)
    return 0


cdef inline int draw_rows(Batch* batch, int32_t given, uint64_t* rng) except -1 nogil:
    """Draw from the alias table. A row that is drawn again is listed, and so scored, only once."""
    cdef int64_t draw, count = batch.fresh_draws
    cdef int32_t row, index, distinct = 0
    cdef uint64_t bits, state = rng[0], size = batch.source.alias_size, mask = batch.recent_size - 1
    cdef const AliasEntry* entry
    cdef bint fresh
    cdef int32_t* draws = batch.draws + given
    cdef int32_t* multiplicities = batch.multiplicities + given
    cdef int64_t* rows = batch.keys + batch.left.count
    reserve(&batch.right, count)
    memset(multiplicities, 0, 4 * count)
    for draw in range(count):
        bits = random_bits(&state)
        entry = &batch.source.alias[((bits >> 32) * size) >> 32]
        draws[draw] = entry.rows[<uint32_t>bits >= entry.threshold]
    for draw in range(count):
        row = draws[draw]
        index = batch.recent[row & mask]
        fresh = (index >= distinct) | (rows[index] != row)
        index += (distinct - index) & -fresh
        batch.recent[row & mask], rows[distinct], draws[draw] = index, row, given + index
        distinct += fresh
        multiplicities[index] += 1
    for draw in range(distinct):
        put(&batch.right, rows[draw], 1)
        close_bag(&batch.right)
    rng[0] = state
    return 0


cdef inline int draw_sides(Batch* batch, int32_t given, uint64_t* rng) except -1 nogil:
    """Draw from random lines. All are chosen before any is read, so that the cache misses overlap."""
    cdef int64_t draw, at
    cdef Origin* sides = batch.origins + batch.left.count
    for draw in range(batch.fresh_draws):
        sides[draw].tokens = random_side(&batch.source, rng)
        for at in range(sides[draw].tokens.start, min(sides[draw].tokens.end + 15, sides[draw].tokens.start + 256), 16):
            prefetch(batch.source.corpus.ids + at)
    for draw in range(batch.fresh_draws):
        add_right(batch, batch.source.corpus, sides[draw].tokens, rng)
        batch.draws[given + draw], batch.multiplicities[given + draw] = given + draw, 1
    return 0


cdef inline Span random_side(const Sampler* source, uint64_t* rng) noexcept nogil:
    """Return the tokens of a right side from a random line."""
    cdef const Corpus* corpus = source.corpus
    cdef int64_t word, line = random_line(source.order, rng)
    if source.mode != CONTEXT_TO_WORD:
        return tokens_of(corpus, right_side(corpus, source.mode, line, random_label(corpus, line, rng)))
    cdef Span words = word_bag(corpus, line, source.documents, source.entries, rng)
    while words.start == words.end:
        words = word_bag(corpus, random_below(rng, corpus.lines), source.documents, source.entries, rng)
    word = words.start + random_below(rng, words.end - words.start)
    return unbroken(word, word + 1)
