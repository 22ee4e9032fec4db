"""This module learns the weights in the labels' postings, by SGD without locks.

A line touches only the labels in its features' postings, so its cost does not depend on how many labels there are.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from simd.kernels cimport prefetch
from sparse.postings cimport Matrix, view_matrix
from system.rng cimport random_fraction, substream

import numpy as np

cdef enum:
    # These are the states of a label while one line is learnt from.
    UNTOUCHED = 0
    TOUCHED = 1
    RIGHT = 2

cdef struct Line:
    float* scores  # by label; later the error of each score
    uint8_t* states
    int32_t* touched
    int64_t count

cdef struct Kept:
    # These are the features of a line that dropout has left.
    int32_t* ids
    float* values
    int64_t count


def learn(
    features, answers, postings, const float[::1] step_scales, const int64_t[::1] lines, int64_t labels,
    float first_rate, float last_rate, float dropout, uint64_t seed,
):
    """Step the postings' weights for each of the lines in turn, at a rate that falls in a straight line.

    Each label is learnt against all others by the squared hinge loss, which wants a right label's score to reach 1,
    and no wrong one's to exceed 0. That is the score of a label that no feature touches. Each step leaves
    out a share `dropout` of the line's features, and scales the others up to match.
    """
    cdef Matrix x = view_matrix(features), y = view_matrix(answers), w = view_matrix(postings)
    cdef float[::1] scores = np.zeros(labels + 1, np.float32)
    cdef uint8_t[::1] states = np.zeros(labels + 1, np.uint8)
    cdef int32_t[::1] touched = np.empty(labels + 1, np.int32)
    cdef Line line = Line(&scores[0], &states[0], &touched[0], 0)
    cdef int64_t step, row, i, at, count = lines.shape[0], longest = 0
    for step in range(count):
        longest = max(longest, x.starts[lines[step] + 1] - x.starts[lines[step]])
    cdef int32_t[:, ::1] ids = np.empty((2, longest + 1), np.int32)
    cdef float[:, ::1] values = np.empty((2, longest + 1), np.float32)
    cdef Kept kept = Kept(&ids[0, 0], &values[0, 0], 0), following = Kept(&ids[1, 0], &values[1, 0], 0)
    cdef uint64_t rng = substream(seed, 0)
    cdef float rate, factor
    with nogil:
        keep_features(&following, &x, lines[0], dropout, &rng)
        for step in range(count):
            row, rate = lines[step], (first_rate + (last_rate - first_rate) * step / count) * (1 - dropout)
            kept, following = following, kept
            keep_features(&following, &x, lines[min(step + 1, count - 1)], dropout, &rng)
            look_ahead(&x, &w, lines[min(step + 2, count - 1)], &following)
            score(&line, &kept, &w)
            for i in range(kept.count if find_errors(&line, &y, row) else 0):
                factor = rate * kept.values[i] * step_scales[kept.ids[i]]
                for at in range(w.starts[kept.ids[i]], w.starts[kept.ids[i] + 1]):
                    w.weights[at] += factor * line.scores[w.ids[at]]
            for i in range(line.count):
                line.scores[line.touched[i]], line.states[line.touched[i]] = 0, UNTOUCHED


cdef inline void keep_features(Kept* kept, const Matrix* x, int64_t row, float dropout, uint64_t* rng) noexcept nogil:
    cdef int64_t i, count = 0
    for i in range(x.starts[row], x.starts[row + 1]):
        kept.ids[count], kept.values[count] = x.ids[i], x.weights[i] / (1 - dropout)
        count += random_fraction(rng) >= dropout
    kept.count = count


cdef inline void look_ahead(const Matrix* x, const Matrix* w, int64_t later, const Kept* following) noexcept nogil:
    """Prefetch where a later line's postings start, and the postings of the following line."""
    cdef int64_t i
    for i in range(x.starts[later], x.starts[later + 1]):
        prefetch(w.starts + x.ids[i])
    for i in range(following.count):
        prefetch(w.ids + w.starts[following.ids[i]])
        prefetch(w.weights + w.starts[following.ids[i]])


cdef inline void score(Line* line, const Kept* kept, const Matrix* w) noexcept nogil:
    """Sum the scores of the labels that a line's features touch, and list those labels."""
    cdef int64_t i, at, count = 0
    cdef int32_t label
    cdef float value
    cdef float* scores = line.scores
    cdef uint8_t* states = line.states
    cdef int32_t* touched = line.touched
    cdef const int32_t* labels = w.ids
    cdef const float* weights = w.weights
    for i in range(kept.count):
        value = kept.values[i]
        for at in range(w.starts[kept.ids[i]], w.starts[kept.ids[i] + 1]):
            label = labels[at]
            scores[label] += value * weights[at]
            touched[count] = label  # A branch here could not be predicted.
            count += states[label] == UNTOUCHED
            states[label] = TOUCHED
    line.count = count


cdef inline bint find_errors(Line* line, const Matrix* y, int64_t row) noexcept nogil:
    """Replace each touched score by how far it should move, and return whether any should."""
    cdef int64_t i
    cdef int32_t label
    cdef bint any_error = False
    for i in range(y.starts[row], y.starts[row + 1]):
        if line.states[y.ids[i]] == TOUCHED:
            line.states[y.ids[i]] = RIGHT
    for i in range(line.count):
        label = line.touched[i]
        if line.states[label] == RIGHT:
            line.scores[label] = max(1 - line.scores[label], 0)
        else:
            line.scores[label] = -max(line.scores[label], 0)
        any_error |= line.scores[label] != 0
    return any_error
