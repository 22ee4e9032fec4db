"""This module learns the weights in the labels' postings, by SGD without locks.

A line touches only the labels in its features' postings, so its cost does not depend on how many labels there are.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t

from simd.kernels cimport prefetch
from sparse.postings cimport Matrix, view_matrix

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


def learn(
    features, answers, postings, const float[::1] step_scales, const int64_t[::1] lines, int64_t labels,
    float first_rate, float last_rate,
):
    """Step the postings' weights for each of the lines in turn, at a rate that falls in a straight line.

    Each label is learnt against all others by the squared hinge loss, which wants a right label's score to reach 1,
    and no wrong one's to exceed 0. That is the score of a label that no feature touches.
    """
    cdef Matrix x = view_matrix(features), y = view_matrix(answers), w = view_matrix(postings)
    cdef float[::1] scores = np.zeros(labels + 1, np.float32)
    cdef uint8_t[::1] states = np.zeros(labels + 1, np.uint8)
    cdef int32_t[::1] touched = np.empty(labels + 1, np.int32)
    cdef Line line = Line(&scores[0], &states[0], &touched[0], 0)
    cdef int64_t step, row, i, at, count = lines.shape[0]
    cdef float rate, factor
    with nogil:
        for step in range(count):
            row, rate = lines[step], first_rate + (last_rate - first_rate) * step / count
            look_ahead(&x, &w, lines[min(step + 2, count - 1)], lines[min(step + 1, count - 1)])
            score(&line, &x, &w, row)
            for i in range(x.starts[row], x.starts[row + 1] if find_errors(&line, &y, row) else 0):
                factor = rate * x.weights[i] * step_scales[x.ids[i]]
                for at in range(w.starts[x.ids[i]], w.starts[x.ids[i] + 1]):
                    w.weights[at] += factor * line.scores[w.ids[at]]
            for i in range(line.count):
                line.scores[line.touched[i]], line.states[line.touched[i]] = 0, UNTOUCHED


cdef inline void look_ahead(const Matrix* x, const Matrix* w, int64_t later, int64_t following) noexcept nogil:
    """Prefetch where a later line's postings start, and the postings of the following line."""
    cdef int64_t i
    for i in range(x.starts[later], x.starts[later + 1]):
        prefetch(w.starts + x.ids[i])
    for i in range(x.starts[following], x.starts[following + 1]):
        prefetch(w.ids + w.starts[x.ids[i]])
        prefetch(w.weights + w.starts[x.ids[i]])


cdef inline void score(Line* line, const Matrix* x, const Matrix* w, int64_t row) noexcept nogil:
    """Sum the scores of the labels that a line's features touch, and list those labels."""
    cdef int64_t i, at, count = 0
    cdef int32_t label
    cdef float value
    cdef float* scores = line.scores
    cdef uint8_t* states = line.states
    cdef const int32_t* labels = w.ids
    cdef const float* weights = w.weights
    for i in range(x.starts[row], x.starts[row + 1]):
        value = x.weights[i]
        for at in range(w.starts[x.ids[i]], w.starts[x.ids[i] + 1]):
            label = labels[at]
            scores[label] += value * weights[at]
            if states[label] == UNTOUCHED:
                states[label], line.touched[count] = TOUCHED, label
                count += 1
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
