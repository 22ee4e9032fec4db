"""This module computes the vectors of bags outside training, for queries, documents and exports."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from encoders.bag cimport normalise_weights
from encoders.encoder cimport BAG, CONVOLUTION, RELATION, Encoder, EncoderConfig, forward, free_encoder, set_up_encoder
from encoders.relation cimport COMPLEX, DIAGONAL, TRANSLATION
from optim.gradients cimport Vectors
from optim.sgd cimport Parameter
from simd.kernels cimport Kernels, active_kernels
from system.memory cimport address, scratch

import numpy as np

BAG_ENCODER, CONVOLUTION_ENCODER, RELATION_ENCODER = <int>BAG, <int>CONVOLUTION, <int>RELATION
OPERATORS = {"translation": <int>TRANSLATION, "diagonal": <int>DIAGONAL, "complex": <int>COMPLEX}

cdef const Kernels* kernels = active_kernels()

cdef enum:
    BAGS_AT_ONCE = 32


def embed(EncoderConfig config, list parameters, matrix, bags, float[:, ::1] out):
    """Write the vector of each bag into `out`, whose padding must be zero. `parameters` are the encoder's own."""
    cdef list owner = []
    cdef Parameter* views = <Parameter*>scratch(owner, sizeof(Parameter) * len(parameters)) if parameters else NULL
    cdef const float* rows = <float*>address(matrix, 4)
    cdef const int32_t* ids = <int32_t*>address(bags.ids, 4)
    cdef const float* weights = <float*>address(bags.weights, 4)
    cdef const int64_t* starts = <int64_t*>address(bags.starts, 8)
    cdef float[BAGS_AT_ONCE] squared_norms, scales
    cdef int64_t i, first, count = out.shape[0]
    cdef Vectors vectors
    cdef Encoder encoder
    for i in range(len(parameters)):
        views[i] = Parameter(<float*>address(parameters[i], 4), NULL, NULL, INFINITY)
    memset(&encoder, 0, sizeof(Encoder))
    sizes = [len(parameter) for parameter in parameters]
    set_up_encoder(&encoder, owner, kernels, config, views, sizes, 0, min(count, <int64_t>BAGS_AT_ONCE))
    try:
        with nogil:
            for i in range((count + BAGS_AT_ONCE - 1) // BAGS_AT_ONCE):
                first = i * BAGS_AT_ONCE
                vectors = Vectors(&out[first, 0], &squared_norms[0], &scales[0])
                forward(&encoder, rows, ids, weights, starts + first, min(BAGS_AT_ONCE, count - first), &vectors, NULL)
    finally:
        free_encoder(&encoder)


def normalised_weights(weights, const int64_t[::1] starts):
    """Return a copy of the weights, in which those of each bag have a root mean square of 1."""
    result = np.array(weights)
    cdef float* values = <float*>address(result, 4)
    with nogil:
        normalise_weights(values, &starts[0], starts.shape[0] - 1)
    return result
