"""This is the backward pass of the convolutional encoder. Only a filter's best window carries a gradient.

With g the gradient at a text's output, and t the start of filter f's best window,

    h[f] = slope[f] * (g . output[f])      is the hidden gradient
    output[f] gets hidden[f] * g,   filter[f][j] gets h[f] * x[t + j],   and x[t + j] gets h[f] * filter[f][j]
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memmove

from encoders.convolution cimport Convolution, is_abandoned, zero_rows
from optim.gradients cimport Gradients, new_gradients
from optim.sgd cimport Parameter, take_steps
from simd.kernels cimport Kernels, row_width
from system.memory cimport scratch
from text.bags cimport BagList, clear, close_bag, free_bags, new_bags, put, reserve

cdef struct ConvolutionBackward:
    float* hidden_gradients  # text by filter
    Gradients gradients  # of the rows that are about to be stepped
    BagList steps
    int32_t* windows  # the best windows of the filter in hand
    float* window_gradients  # the hidden gradient of each


cdef inline ConvolutionBackward new_backward(list owner, const Convolution* c, int64_t texts) except *:
    cdef int64_t most = max(c.filters, 2 * c.padding + c.channels)
    return ConvolutionBackward(
        <float*>scratch(owner, 4 * texts * row_width(c.filters)), new_gradients(owner, most, c.stride),
        new_bags(owner, most), <int32_t*>scratch(owner, 4 * texts), <float*>scratch(owner, 4 * texts),
    )


cdef inline void free_backward(ConvolutionBackward* b) noexcept nogil:
    free_bags(&b.steps)


cdef inline int backpropagate(
    ConvolutionBackward* b, Convolution* c, const Parameter* words, const BagList* texts, Gradients* gradients,
    float rate,
) except -1 nogil:
    """Step the filters, the output map and the words, each once all that reads it is done."""
    cdef const Kernels* kernels = c.space.kernels
    cdef int64_t text, bank, filter, dim = c.space.dim, count = gradients.count, stride = row_width(c.filters)
    kernels.scale_rows(gradients.rows, dim, gradients.rates, count)
    kernels.dot_tile(gradients.rows, count, c.stride, c.output.rows, c.filters, dim, b.hidden_gradients, stride)
    for text in range(count):
        for filter in range(c.filters):
            b.hidden_gradients[text * stride + filter] *= c.slopes[gradients.bags[text] * stride + filter]
        memmove(c.hidden + text * stride, c.hidden + gradients.bags[text] * stride, 4 * stride)

    zero_rows(c, c.text_gradient)
    if is_abandoned(c):
        return 0
    for bank in range(c.banks):
        for filter in range(c.filters_per_bank):
            step_filter(b, c, gradients, bank, filter, rate)

    kernels.multiply(c.hidden, 1, stride, c.filters, count, gradients.rows, dim, b.gradients.rows)
    # AdaGrad starts all numbers at the same pace. Those of the map all act on every text, and would overshoot.
    step_rows(b, c, c.output, NULL, NULL, 0, c.filters, b.gradients.rows, rate * (0.3 if c.output.accumulators else 1))
    for text in range(count):
        step_words(b, c, words, texts, gradients.bags[text], rate)
    return 0


cdef inline int step_filter(
    ConvolutionBackward* b, Convolution* c, const Gradients* gradients, int64_t bank, int64_t filter, float rate
) except -1 nogil:
    """Step one filter, and add its part to the gradient of the words in its best windows."""
    cdef int64_t text, word, stride = row_width(c.filters), column = bank * c.filters_per_bank + filter
    cdef int64_t width = c.widths[bank], first_row = filter * width
    cdef int64_t[2] bounds = [0, 0]
    for text in range(gradients.count):
        b.windows[bounds[1]] = c.argmax[gradients.bags[text] * stride + column]
        b.window_gradients[bounds[1]] = b.hidden_gradients[text * stride + column]
        bounds[1] += b.hidden_gradients[text * stride + column] != 0
    if bounds[1] == 0:
        return 0
    for word in range(width):
        c.space.kernels.sum_bags(
            c.text + word * c.stride, c.space.dim, b.windows, b.window_gradients, bounds, 1,
            b.gradients.rows + word * c.stride, b.gradients.squared_norms,
        )
        c.space.kernels.add_to_rows(
            c.text_gradient + word * c.stride, c.space.dim, b.windows, b.window_gradients, bounds[1],
            c.bank[bank].rows + (first_row + word) * c.stride,
        )
    return step_rows(b, c, &c.bank[bank], NULL, NULL, first_row, width, b.gradients.rows, rate)


cdef inline int step_words(
    ConvolutionBackward* b, Convolution* c, const Parameter* words, const BagList* texts, int64_t text, float rate
) except -1 nogil:
    """Step the rows of one text's words along their gradients."""
    cdef int64_t some, token = texts.starts[text], end = texts.starts[text + 1]
    cdef float* gradient = c.text_gradient + c.offsets[text] * c.stride
    while token < end and not is_abandoned(c):
        some = min(end - token, c.filters)  # The scratch space holds no more.
        step_rows(b, c, words, texts.ids + token, texts.weights + token, 0, some, gradient, rate)
        token, gradient = token + some, gradient + some * c.stride
    return 0


cdef inline int step_rows(
    ConvolutionBackward* b, const Convolution* c, const Parameter* parameter, const int32_t* ids, const float* weights,
    int64_t first, int64_t count, float* rows, float rate,
) except -1 nogil:
    """Step each of the rows `ids`, or without them the rows from `first` on, along its own gradient in `rows`."""
    cdef Gradients gradients = Gradients(count, NULL, rows, NULL, b.gradients.squared_norms)
    cdef int64_t i
    clear(&b.steps)
    reserve(&b.steps, 2 * count)
    for i in range(count):
        put(&b.steps, ids[i] if ids else first + i, weights[i] if weights else 1)
        close_bag(&b.steps)
    c.space.kernels.dot_pairs(rows, rows, c.space.dim, count, gradients.squared_norms)
    take_steps(c.space.kernels, c.space.dim, parameter, &b.steps, &gradients, rate)
    return 0
