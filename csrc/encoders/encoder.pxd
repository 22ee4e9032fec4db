"""An encoder has parameters, a forward pass and a backward pass. Only this file tests its kind."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from encoders.bag cimport Space, sum_rows
from encoders.convolution cimport Convolution, convolve, free_convolution, new_convolution
from encoders.convolution_backward cimport ConvolutionBackward, backpropagate, free_backward, new_backward
from encoders.relation cimport Operator, Relation, free_relation, relate, set_up_relation_backward, step_relations
from optim.gradients cimport Gradients, Vectors
from optim.sgd cimport Parameter, list_steps, take_steps
from simd.kernels cimport Kernels
from text.bags cimport BagList, free_bags, new_bags

cdef enum EncoderKind:
    BAG
    CONVOLUTION
    RELATION

cdef struct EncoderConfig:
    # Python fills this from `starspy._native.structs.EncoderConfig`.
    EncoderKind kind
    int64_t dim
    bint cosine
    float power
    int64_t filters, channels
    bint relu
    Operator operator_

cdef struct Encoder:
    EncoderKind kind
    Space space
    BagList steps
    Convolution convolution
    ConvolutionBackward convolution_backward
    Relation relation


cdef inline int set_up_encoder(
    Encoder* encoder, list owner, const Kernels* kernels, EncoderConfig config, const Parameter* parameters,
    list sizes, float dropout, int64_t bags,
) except -1:
    """Prepare a zeroed encoder for up to `bags` at a time. `sizes` has the number of rows of each parameter."""
    encoder.kind, encoder.space = config.kind, Space(kernels, config.dim, config.cosine, config.power)
    encoder.relation.operator_ = config.operator_
    if config.kind == CONVOLUTION:
        encoder.convolution = new_convolution(
            owner, encoder.space, parameters, sizes, config.filters, config.channels, config.relu, dropout, bags
        )
    return 0


cdef inline int set_up_backward(Encoder* encoder, list owner, int64_t bags, float penalty) except -1:
    """Add the scratch space that only training needs."""
    if encoder.kind == CONVOLUTION:
        encoder.convolution_backward = new_backward(owner, &encoder.convolution, bags)
    elif encoder.kind == RELATION:
        encoder.relation.penalty = penalty
        set_up_relation_backward(&encoder.relation, owner, encoder.space.dim, bags)
    else:
        encoder.steps = new_bags(owner, bags)
    return 0


cdef inline void free_encoder(Encoder* encoder) noexcept nogil:
    free_bags(&encoder.steps)
    free_convolution(&encoder.convolution)
    free_backward(&encoder.convolution_backward)
    free_relation(&encoder.relation)


cdef inline void watch_flag(Encoder* encoder, const int64_t* abandon) noexcept nogil:
    """Let a slow encoder leave a pass unfinished once the flag is set."""
    encoder.convolution.abandon = abandon


cdef inline bint needs_true_gradients(const Encoder* encoder) noexcept nogil:
    """Return whether gradients must be passed back through the normalisation, which the bag encoder leaves out."""
    return encoder.kind != BAG


cdef inline int forward(
    Encoder* encoder, const float* matrix, const int32_t* ids, const float* weights, const int64_t* starts,
    int64_t count, Vectors* vectors, uint64_t* rng,
) except -1 nogil:
    """Fill the vectors of `count` bags, whose ids are rows of `matrix`. `rng` is only needed for dropout."""
    if encoder.kind == CONVOLUTION:
        return convolve(&encoder.convolution, matrix, ids, weights, starts, count, vectors, rng)
    if encoder.kind == RELATION:
        relate(&encoder.relation, &encoder.space, matrix, ids, starts, count, vectors)
    else:
        sum_rows(&encoder.space, matrix, ids, weights, starts, count, vectors)
    return 0


cdef inline int backward(
    Encoder* encoder, const Parameter* matrix, const BagList* bags, Gradients* gradients, float rate
) except -1 nogil:
    """Step the rows of the bags of the last forward pass, and the encoder's own parameters."""
    if encoder.kind == CONVOLUTION:
        return backpropagate(&encoder.convolution_backward, &encoder.convolution, matrix, bags, gradients, rate)
    if encoder.kind == RELATION:
        return step_relations(&encoder.relation, &encoder.space, matrix, bags, gradients, rate)
    list_steps(&encoder.steps, matrix, bags, gradients)
    take_steps(encoder.space.kernels, encoder.space.dim, matrix, &encoder.steps, gradients, rate)
    return 0
