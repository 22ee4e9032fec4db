"""This module turns one score into a probability, as `starspy.model.calibration.Calibration` describes."""

from libc.math cimport INFINITY, exp, log

cdef struct Calibration:
    double inverse_temperature
    bint has_best, has_each
    double[3] weights

cdef struct Softmax:
    # This describes one query's scores of all candidates.
    const float* leaders  # the best scores
    bint has_second
    double log_total


cdef inline double least_doubt() noexcept nogil:
    """Return the smallest gap to 1 that a softmax can tell, as it is summed in single precision."""
    return 1e-6


cdef inline Calibration view_calibration(object calibration) except *:
    cdef Calibration c
    c.inverse_temperature, c.has_best, c.has_each = calibration.inverse_temperature, calibration.best, calibration.each
    c.weights = [*calibration.best, *calibration.each, 0, 0, 0][:3]
    return c


cdef inline float probability(const Calibration* c, const Softmax* softmax, float score, double rank) noexcept nogil:
    cdef double first, second, rest, best, own = log_softmax(c, softmax, score)
    if c.has_each:
        return sigmoid(c.weights[0] * max(own, -1e6) + c.weights[1] * log(rank) + c.weights[2])
    if not (c.has_best and softmax.has_second):
        return exp(own)
    first, second = exp(log_softmax(c, softmax, softmax.leaders[0])), exp(log_softmax(c, softmax, softmax.leaders[1]))
    rest = max(1 - first, second, least_doubt())
    best = sigmoid(c.weights[0] * log(max(first, 1e-30) / rest) + c.weights[1])
    best = max(best, 1.0001 * second / (second + rest))  # It must stay ahead of the second.
    return best if rank == 1 and own > -INFINITY else (1 - best) * exp(own) / rest


cdef inline double log_softmax(const Calibration* c, const Softmax* softmax, float score) noexcept nogil:
    return min(score * c.inverse_temperature - max(softmax.log_total, -1e200), 0)


cdef inline double sigmoid(double odds) noexcept nogil:
    return 1 / (1 + exp(-odds))
