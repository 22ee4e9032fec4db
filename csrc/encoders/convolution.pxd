"""This is the forward pass of the convolutional encoder.

For each filter f of width k, over the rows x of a text that is padded with zeros,

    hidden[f] = activation(max over t of sum(filter[f][j] . x[t + j] for j < k))
    u = sum(hidden[f] * output[f])

The texts of a batch lie end to end with zero rows between them, so a window is a run of rows and is never copied.
With two channels a word is two rows, and a window covers twice as many.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from encoders.bag cimport Space, normalise
from optim.gradients cimport Vectors
from optim.sgd cimport Parameter
from simd.kernels cimport row_width
from system.builtins cimport RELAXED, atomic_load
from system.memory cimport resized, scratch
from system.rng cimport random_bits

cdef enum:
    FILTERS_AT_ONCE = 64
    POSITIONS_AT_ONCE = 48

cdef struct Convolution:
    Space space
    int64_t stride  # the padded length of a row
    int64_t filters_per_bank, filters, banks, channels, padding
    const Parameter* bank  # one for each width: filter after filter, each a row for each word that it covers
    const Parameter* output  # a row for each filter
    int64_t* widths  # by bank, in rows
    bint relu
    float dropout
    const int64_t* abandon  # If not NULL, this flag ends the work early, since a long text can take minutes.
    # These hold the texts of the batch.
    void* memory
    float* text
    float* text_gradient
    int64_t rows, room
    int64_t* offsets  # by text: the row of its first word
    # These are text by filter.
    float* hidden
    float* slopes  # d hidden / d maximum
    int32_t* argmax  # the row at which the best window starts
    float* tile


cdef inline Convolution new_convolution(
    list owner, Space space, const Parameter* parameters, list sizes, int64_t filters_per_bank, int64_t channels,
    bint relu, float dropout, int64_t texts,
) except *:
    """The parameters are the banks and then the output map, and `sizes` has the number of rows of each."""
    cdef Convolution c
    cdef int64_t bank
    c.space = Space(space.kernels, space.dim, space.cosine, 0)  # A maximum does not grow with the text, as a sum does.
    c.stride, c.filters_per_bank, c.banks = row_width(space.dim), filters_per_bank, len(sizes) - 1
    c.filters, c.bank, c.output = c.banks * filters_per_bank, parameters, parameters + c.banks
    c.widths, c.channels, c.padding = <int64_t*>scratch(owner, 8 * c.banks), channels, 0
    for bank in range(c.banks):
        c.widths[bank] = sizes[bank] // filters_per_bank
        c.padding = max(c.padding, c.widths[bank] // channels // 2 * channels)
    c.relu, c.dropout, c.abandon = relu, dropout, NULL
    c.memory, c.room, c.offsets = NULL, 0, <int64_t*>scratch(owner, 8 * texts)
    c.hidden = <float*>scratch(owner, 4 * texts * row_width(c.filters))
    c.slopes = <float*>scratch(owner, 4 * texts * row_width(c.filters))
    c.argmax = <int32_t*>scratch(owner, 4 * texts * row_width(c.filters))
    c.tile = <float*>scratch(owner, 4 * FILTERS_AT_ONCE * POSITIONS_AT_ONCE)
    return c


cdef inline void free_convolution(Convolution* c) noexcept nogil:
    free(c.memory)


cdef inline bint is_abandoned(const Convolution* c) noexcept nogil:
    return c.abandon != NULL and atomic_load(c.abandon, RELAXED)


cdef inline int convolve(
    Convolution* c, const float* matrix, const int32_t* ids, const float* weights, const int64_t* starts,
    int64_t count, Vectors* vectors, uint64_t* rng,
) except -1 nogil:
    """Fill the vectors of `count` texts. A text without words gets a zero vector."""
    cdef int64_t text, stride = row_width(c.filters)
    look_up(c, matrix, ids, weights, starts, count)
    apply_filters(c, starts, count)
    for text in range(count):
        activate(c, c.hidden + text * stride, c.slopes + text * stride, rng)
    c.space.kernels.multiply(c.hidden, stride, 1, count, c.filters, c.output.rows, c.space.dim, vectors.rows)
    c.space.kernels.dot_pairs(vectors.rows, vectors.rows, c.space.dim, count, vectors.squared_norms)
    normalise(&c.space, starts, count, vectors)
    return 0


cdef inline int look_up(
    Convolution* c, const float* matrix, const int32_t* ids, const float* weights, const int64_t* starts, int64_t count
) except -1 nogil:
    """Copy each word's row, times its weight, into `text`."""
    cdef int64_t text, token, row = c.padding
    c.rows = starts[count] - starts[0] + (count + 1) * c.padding
    if c.rows > c.room:
        c.memory = resized(c.memory, 4 * c.stride * 3 * c.rows + 64)
        c.room, c.text = c.rows * 3 // 2, <float*>((<size_t>c.memory + 63) & ~<size_t>63)
        c.text_gradient = c.text + c.room * c.stride
    zero_rows(c, c.text)
    for text in range(count):
        c.offsets[text] = row
        for token in range(starts[text], starts[text + 1]):
            if is_abandoned(c):
                return 0
            memcpy(c.text + row * c.stride, matrix + ids[token] * c.stride, 4 * c.stride)
            if weights:
                c.space.kernels.scale_rows(c.text + row * c.stride, c.space.dim, weights + token, 1)
            row += 1
        row += c.padding
    return 0


cdef inline void zero_rows(const Convolution* c, float* rows) noexcept nogil:
    """Zero as many rows as the batch's texts take."""
    cdef int64_t first
    for first in range(0, c.rows, 4096):
        if not is_abandoned(c):
            memset(rows + first * c.stride, 0, 4 * c.stride * min(c.rows - first, 4096))


cdef inline void apply_filters(Convolution* c, const int64_t* starts, int64_t count) noexcept nogil:
    """Fill `hidden` with each filter's maximum. A few filters meet all of the texts while they are in cache."""
    cdef int64_t bank, text, done, some, column = 0
    cdef const float* filters
    for bank in range(c.banks):
        done, filters = 0, c.bank[bank].rows
        while done < c.filters_per_bank:
            some = min(c.filters_per_bank - done, <int64_t>FILTERS_AT_ONCE)
            for text in range(count):
                max_pool(c, filters, some, c.widths[bank], text, starts[text + 1] - starts[text], column)
            done, column, filters = done + some, column + some, filters + some * c.widths[bank] * c.stride


cdef inline void max_pool(
    Convolution* c, const float* filters, int64_t count, int64_t width, int64_t text, int64_t rows, int64_t column
) noexcept nogil:
    """Find the best window of one text for `count` filters."""
    cdef float[FILTERS_AT_ONCE] maxima
    cdef int32_t[FILTERS_AT_ONCE] argmax
    cdef int64_t i, some, done = 0, words = rows // c.channels
    cdef int64_t first = c.offsets[text] - (width // c.channels - 1) // 2 * c.channels
    for i in range(FILTERS_AT_ONCE):
        maxima[i], argmax[i] = -INFINITY if words else 0, 0
    while done < words and not is_abandoned(c):
        some = min(words - done, <int64_t>POSITIONS_AT_ONCE)
        c.space.kernels.dot_tile(
            c.text + (first + done * c.channels) * c.stride, some, c.channels * c.stride, filters, count,
            (width - 1) * c.stride + c.space.dim, c.tile, row_width(count),
        )
        c.space.kernels.pool_columns(c.tile, some, count, done, maxima, argmax)
        done += some
    for i in range(count):
        argmax[i] = first + argmax[i] * c.channels
    memcpy(c.hidden + text * row_width(c.filters) + column, maxima, 4 * count)
    memcpy(c.argmax + text * row_width(c.filters) + column, argmax, 4 * count)


cdef inline void activate(const Convolution* c, float* hidden, float* slopes, uint64_t* rng) noexcept nogil:
    """Apply the activation and dropout to the maxima. An activation keeps order, so it can follow the pooling."""
    cdef int64_t i
    cdef uint64_t bits = 0, threshold = <uint64_t>(c.dropout * 65536)
    cdef float factor, boost = 1 / (1 - c.dropout)
    if c.relu:
        for i in range(c.filters):
            slopes[i] = hidden[i] > 0
            hidden[i] = hidden[i] if hidden[i] > 0 else 0
    else:  # The network of #TagSpace applies tanh both before and after the maximum.
        c.space.kernels.tanh_of(hidden, c.filters, slopes)
        c.space.kernels.tanh_of(slopes, c.filters, hidden)
        for i in range(c.filters):
            slopes[i] = (1 - slopes[i] * slopes[i]) * (1 - hidden[i] * hidden[i])
    for i in range(c.filters if threshold else 0):
        bits = random_bits(rng) if i & 3 == 0 else bits >> 16
        factor = boost * ((bits & 0xFFFF) >= threshold)
        hidden[i] *= factor
        slopes[i] *= factor
