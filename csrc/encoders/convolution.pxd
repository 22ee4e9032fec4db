"""The convolutional encoder, forward: look up, convolve, take each filter's maximum, map to a vector.

Its network is rows like any others: for each width, each filter as one row for each word that it
covers; then one row of the output map for each filter. The texts of a batch lie end to end with zero
rows between them, so a window is just a run of rows and is never copied.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from simd.kernels cimport Kernels, row_width
from encoders.bag cimport Space, normalise
from system.memory cimport resized, scratch
from system.rng cimport random_bits

cdef extern from *:
    enum: RELAXED "__ATOMIC_RELAXED"
    int64_t load "__atomic_load_n"(const int64_t*, int) nogil

cdef enum:
    MOST_WIDTHS = 16
    FILTERS_AT_ONCE = 64
    POSITIONS_AT_ONCE = 48

cdef struct Convolution:
    Space space
    int64_t width, filters_per_width, filters, widths, gap
    int64_t spans[MOST_WIDTHS]  # words covered, by width
    bint relu
    float dropout
    const float* network
    const float* output
    const int64_t* abandon  # if not NULL, a flag that ends the work early, since a long text can take minutes
    # The batch.
    void* memory
    float* text
    float* text_gradient
    int64_t rows, room
    int64_t* offsets  # by text: the row of its first word
    # Text by filter.
    float* hidden
    float* slopes  # of `hidden`, by the maximum that it came from
    int32_t* winners  # the row at which the winning window starts
    float* tile


cdef inline Convolution new_convolution(
    list owner, const Kernels* kernels, object settings, const float* network, int64_t texts, float dropout
) except *:
    cdef Convolution c
    c.space = Space(kernels, settings.dim, settings.cosine, 0)
    c.width, c.filters_per_width, c.widths = row_width(settings.dim), settings.conv_filters, len(settings.widths)
    c.filters, c.gap = c.widths * c.filters_per_width, max(settings.widths) // 2
    for place, span in enumerate(settings.widths):
        c.spans[place] = span
    c.relu, c.dropout = settings.activation == "relu", dropout
    c.network, c.output = network, network + <int64_t>sum(settings.widths) * c.filters_per_width * c.width
    c.abandon = NULL
    c.memory, c.room, c.offsets = NULL, 0, <int64_t*>scratch(owner, 8 * texts)
    c.hidden = <float*>scratch(owner, 4 * texts * row_width(c.filters))
    c.slopes = <float*>scratch(owner, 4 * texts * row_width(c.filters))
    c.winners = <int32_t*>scratch(owner, 4 * texts * row_width(c.filters))
    c.tile = <float*>scratch(owner, 4 * FILTERS_AT_ONCE * POSITIONS_AT_ONCE)
    return c


cdef inline void free_convolution(Convolution* c) noexcept nogil:
    free(c.memory)


cdef inline bint is_abandoned(const Convolution* c) noexcept nogil:
    return c.abandon != NULL and load(c.abandon, RELAXED)


cdef inline int encode_texts(
    Convolution* c, const float* matrix, const int32_t* ids, const float* weights, const int64_t* starts,
    int64_t count, float* vectors, float* squares, float* scales, uint64_t* rng,
) except -1 nogil:
    """As `encode_bags`. A text without words gets a zero vector."""
    cdef int64_t text
    look_up(c, matrix, ids, weights, starts, count)
    convolve(c, starts, count)
    for text in range(count):
        activate(c, c.hidden + text * row_width(c.filters), c.slopes + text * row_width(c.filters), rng)
    c.space.kernels.multiply(c.hidden, row_width(c.filters), 1, count, c.filters, c.output, c.space.dim, vectors)
    c.space.kernels.dot_pairs(vectors, vectors, c.space.dim, count, squares)
    normalise(&c.space, starts, count, vectors, squares, scales)
    return 0


cdef inline int look_up(
    Convolution* c, const float* matrix, const int32_t* ids, const float* weights, const int64_t* starts, int64_t count
) except -1 nogil:
    cdef int64_t text, token, row = c.gap
    c.rows = starts[count] - starts[0] + (count + 1) * c.gap
    if c.rows > c.room:
        c.memory = resized(c.memory, 4 * c.width * 3 * c.rows + 64)
        c.room, c.text = c.rows * 3 // 2, <float*>((<size_t>c.memory + 63) & ~<size_t>63)
        c.text_gradient = c.text + c.room * c.width
    zero_rows(c, c.text)
    for text in range(count):
        c.offsets[text] = row
        for token in range(starts[text], starts[text + 1]):
            if is_abandoned(c):
                return 0
            memcpy(c.text + row * c.width, matrix + ids[token] * c.width, 4 * c.width)
            if weights:
                c.space.kernels.scale_rows(c.text + row * c.width, c.space.dim, weights + token, 1)
            row += 1
        row += c.gap
    return 0


cdef inline void zero_rows(const Convolution* c, float* rows) noexcept nogil:
    """Zero as many rows as the batch's texts take."""
    cdef int64_t first
    for first in range(0, c.rows, 4096):
        if not is_abandoned(c):
            memset(rows + first * c.width, 0, 4 * c.width * min(c.rows - first, 4096))


cdef inline void convolve(Convolution* c, const int64_t* starts, int64_t count) noexcept nogil:
    """A few filters meet all of the texts while they are in cache. The activation can wait: it keeps order."""
    cdef int64_t place, text, done, some, column = 0
    cdef const float* filters = c.network
    for place in range(c.widths):
        done = 0
        while done < c.filters_per_width:
            some = min(c.filters_per_width - done, <int64_t>FILTERS_AT_ONCE)
            for text in range(count):
                pool(c, filters, some, c.spans[place], text, starts[text + 1] - starts[text], column)
            done, column, filters = done + some, column + some, filters + some * c.spans[place] * c.width


cdef inline void pool(
    Convolution* c, const float* filters, int64_t count, int64_t span, int64_t text, int64_t words, int64_t column
) noexcept nogil:
    cdef float[FILTERS_AT_ONCE] maxima
    cdef int32_t[FILTERS_AT_ONCE] winners
    cdef int64_t i, some, first = c.offsets[text] - (span - 1) // 2, end = first + words
    for i in range(FILTERS_AT_ONCE):
        maxima[i], winners[i] = -INFINITY if words else 0, first
    while first < end and not is_abandoned(c):
        some = min(end - first, <int64_t>POSITIONS_AT_ONCE)
        c.space.kernels.dot_tile(
            c.text + first * c.width, some, c.width, filters, count, (span - 1) * c.width + c.space.dim, c.tile,
            row_width(count),
        )
        c.space.kernels.pool_columns(c.tile, some, count, first, maxima, winners)
        first += some
    memcpy(c.hidden + text * row_width(c.filters) + column, maxima, 4 * count)
    memcpy(c.winners + text * row_width(c.filters) + column, winners, 4 * count)


cdef inline void activate(const Convolution* c, float* hidden, float* slopes, uint64_t* rng) noexcept nogil:
    cdef int64_t i
    cdef uint64_t bits = 0, threshold = <uint64_t>(c.dropout * 65536)
    cdef float factor, boost = 1 / (1 - c.dropout)
    if c.relu:
        for i in range(c.filters):
            slopes[i] = hidden[i] > 0
            hidden[i] = hidden[i] if hidden[i] > 0 else 0
    else:  # once before the maximum, once after it
        c.space.kernels.tanh_of(hidden, c.filters, slopes)
        c.space.kernels.tanh_of(slopes, c.filters, hidden)
        for i in range(c.filters):
            slopes[i] = (1 - slopes[i] * slopes[i]) * (1 - hidden[i] * hidden[i])
    for i in range(c.filters if threshold else 0):
        bits = random_bits(rng) if i & 3 == 0 else bits >> 16
        factor = boost * ((bits & 0xFFFF) >= threshold)
        hidden[i] *= factor
        slopes[i] *= factor
