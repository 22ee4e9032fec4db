"""The relation encoder applies an operator to a bag of two rows, a relation r and an entity e.

    translation   e + r                      as in TransE
    diagonal      e * r, number by number    as in DistMult
    complex       e * r, as complex numbers  as in ComplEx; a row has its real parts first, then its imaginary ones

The N3 penalty of a triple is the sum of |x|^3 over the numbers of its head, its relation and its tail. Each triple is
learnt in both directions, so it comes to the same if each direction counts its own entity twice and the other not.
"""

from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int32_t, int64_t

from encoders.bag cimport Space, normalise
from optim.gradients cimport Gradients, Vectors, list_gradient, new_gradients
from optim.sgd cimport Parameter, list_steps, take_steps
from simd.kernels cimport row_width
from system.memory cimport scratch
from text.bags cimport BagList, free_bags, new_bags

cdef enum Operator:
    TRANSLATION
    DIAGONAL
    COMPLEX

cdef struct Relation:
    Operator operator_
    float penalty
    Gradients gradients  # of single rows
    int64_t* singles  # 0, 1, 2, ...: the starts of bags of one row each
    BagList steps


cdef inline int set_up_relation_backward(Relation* relation, list owner, int64_t dim, int64_t bags) except -1:
    cdef int64_t i
    relation.gradients, relation.steps = new_gradients(owner, 2 * bags, row_width(dim)), new_bags(owner, 2 * bags)
    relation.singles = <int64_t*>scratch(owner, 8 * (2 * bags + 1))
    for i in range(2 * bags + 1):
        relation.singles[i] = i
    return 0


cdef inline void free_relation(Relation* relation) noexcept nogil:
    free_bags(&relation.steps)


cdef inline void relate(
    const Relation* relation, const Space* space, const float* matrix, const int32_t* ids, const int64_t* starts,
    int64_t count, Vectors* vectors,
) noexcept nogil:
    """Fill the vectors of `count` bags. A bag of another size than two is summed, so an entity alone gives its row."""
    cdef int64_t bag, width = row_width(space.dim)
    cdef const int32_t* pair
    cdef float* out
    for bag in range(count):
        pair, out = ids + starts[bag], vectors.rows + bag * width
        if starts[bag + 1] - starts[bag] == 2 and relation.operator_ != TRANSLATION:
            multiply(relation.operator_, space.dim, matrix + pair[0] * width, matrix + pair[1] * width, 1, out)
            space.kernels.dot_pairs(out, out, space.dim, 1, vectors.squared_norms + bag)
        else:
            space.kernels.sum_bags(matrix, space.dim, ids, NULL, starts + bag, 1, out, vectors.squared_norms + bag)
    normalise(space, starts, count, vectors)


cdef inline void multiply(
    Operator operator_, int64_t dim, const float* a, const float* b, float sign, float* out
) noexcept nogil:
    """Compute out = a * b. With a `sign` of -1, a complex `a` is conjugated, as a gradient needs it."""
    cdef int64_t i, half = dim // 2
    if operator_ == COMPLEX:
        for i in range(half):
            out[i] = a[i] * b[i] - sign * a[half + i] * b[half + i]
        for i in range(half):
            out[half + i] = a[i] * b[half + i] + sign * a[half + i] * b[i]
    else:
        for i in range(dim):
            out[i] = a[i] * b[i] if operator_ == DIAGONAL else b[i]


cdef inline void penalise(Operator operator_, int64_t dim, const float* row, float factor, float* out) noexcept nogil:
    """Compute out -= factor * |x| * x for each number x of the row."""
    cdef int64_t i, half = dim // 2
    cdef float size
    if operator_ == COMPLEX:
        for i in range(half):
            size = factor * sqrtf(row[i] * row[i] + row[half + i] * row[half + i])
            out[i] -= size * row[i]
            out[half + i] -= size * row[half + i]
    else:
        for i in range(dim):
            out[i] -= factor * fabsf(row[i]) * row[i]


cdef inline int step_relations(
    Relation* relation, const Space* space, const Parameter* matrix, const BagList* bags, const Gradients* at_outputs,
    float rate,
) except -1 nogil:
    """Pass each gradient back to its relation and its entity, add that of the penalty, and step both rows."""
    cdef int64_t i, side, first, dim = space.dim, width = row_width(dim)
    cdef Gradients* gradients = &relation.gradients
    cdef float* out
    cdef const float* own
    cdef const float* other
    gradients.count = 0
    for i in range(at_outputs.count):
        first = bags.starts[at_outputs.bags[i]]
        for side in range(2 if bags.starts[at_outputs.bags[i] + 1] - first == 2 else 0):
            own, other = matrix.rows + bags.ids[first + side] * width, matrix.rows + bags.ids[first + 1 - side] * width
            out = gradients.rows + gradients.count * width
            multiply(relation.operator_, dim, other, at_outputs.rows + i * width, -1, out)
            if relation.penalty:
                penalise(relation.operator_, dim, own, 3 * (1 + side) * relation.penalty, out)
            list_gradient(gradients, first + side, at_outputs.rates[i], 0)
    space.kernels.dot_pairs(gradients.rows, gradients.rows, dim, gradients.count, gradients.squared_norms)
    cdef BagList rows = BagList(bags.ids, bags.weights, relation.singles, bags.size, bags.size, bags.size)
    list_steps(&relation.steps, matrix, &rows, gradients)
    take_steps(space.kernels, dim, matrix, &relation.steps, gradients, rate)
    return 0
