"""What a loss is given, the vectors of a batch, and what it gives back: a direction for each bag that should move."""

from libc.stdint cimport int32_t, int64_t

from simd.kernels cimport Kernels, row_width
from system.memory cimport scratch

cdef struct Vectors:
    # One side of a batch.
    float* rows
    float* squares
    float* scales  # what each sum was multiplied by

cdef struct Moves:
    int64_t count
    int32_t* bags  # which bag makes each move
    float* directions
    float* rates  # a factor for the step alone
    float* energies  # what AdaGrad counts: the squared length of each unscaled direction that went into it

cdef struct Scored:
    const Kernels* kernels
    int64_t dim, width
    Vectors left, right
    float* own_scores  # by pair
    float* scores  # pair by distinct negative, in padded rows
    int64_t negatives
    Moves left_moves, right_moves


cdef inline Vectors new_vectors(list owner, int64_t count, int64_t width) except *:
    count += 3  # dot_tile reads four rows at a time
    return Vectors(
        <float*>scratch(owner, 4 * count * width), <float*>scratch(owner, 4 * count), <float*>scratch(owner, 4 * count)
    )


cdef inline Moves new_moves(list owner, int64_t count, int64_t width) except *:
    return Moves(
        0, <int32_t*>scratch(owner, 4 * count), <float*>scratch(owner, 4 * count * width),
        <float*>scratch(owner, 4 * count), <float*>scratch(owner, 4 * count),
    )


cdef inline Scored new_scored(list owner, const Kernels* kernels, int64_t dim, int64_t pairs, int64_t draws) except *:
    """`draws` counts the pairs' right sides too, if they serve as negatives."""
    cdef int64_t width = row_width(dim)
    return Scored(
        kernels, dim, width, new_vectors(owner, pairs, width), new_vectors(owner, pairs + draws, width),
        <float*>scratch(owner, 4 * pairs), <float*>scratch(owner, 4 * pairs * row_width(draws)), 0,
        new_moves(owner, pairs, width), new_moves(owner, pairs + draws, width),
    )


cdef inline void add_move(Moves* moves, int64_t bag, float rate, float energy) noexcept nogil:
    moves.bags[moves.count], moves.rates[moves.count], moves.energies[moves.count] = bag, rate, energy
    moves.count += 1


cdef inline void keep_tangents(const Scored* s, Moves* moves, const Vectors* units) noexcept nogil:
    """Take from each direction its part along the bag's own vector."""
    cdef int32_t move
    cdef float along
    cdef const float* unit
    for move in range(moves.count):
        unit = units.rows + moves.bags[move] * s.width
        s.kernels.dot_pairs(moves.directions + move * s.width, unit, s.dim, 1, &along)
        along = -along
        s.kernels.add_to_rows(moves.directions, s.dim, &move, &along, 1, unit)


cdef inline void make_gradients(
    const Scored* s, Moves* moves, const Vectors* vectors, bint cosine, float gain
) noexcept nogil:
    """Pass the directions back through the normalisation, which StarSpace's steps leave out."""
    cdef int64_t move
    if cosine:
        keep_tangents(s, moves, vectors)
    for move in range(moves.count):
        moves.energies[move] = gain * vectors.scales[moves.bags[move]]
    s.kernels.scale_rows(moves.directions, s.dim, moves.energies, moves.count)
    s.kernels.dot_pairs(moves.directions, moves.directions, s.dim, moves.count, moves.energies)
