"""Random numbers come from SplitMix64, whose whole state is one counter. A shuffle is computed and never stored."""

from libc.stdint cimport int64_t, uint64_t


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """Mix the bits of a number with SplitMix64's finaliser."""
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)


cdef inline uint64_t random_bits(uint64_t* state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    return scramble(state[0])


cdef inline uint64_t substream(uint64_t seed, uint64_t number) noexcept nogil:
    """Return the state of a generator that is independent of those with another seed or number."""
    return scramble(random_bits(&seed) + number)


cdef inline double random_fraction(uint64_t* state) noexcept nogil:
    """Return a uniform random number in [0, 1)."""
    return <int64_t>(random_bits(state) >> 11) * (1.0 / 9007199254740992.0)


cdef inline int64_t random_below(uint64_t* state, int64_t limit) noexcept nogil:
    """Return a uniform random integer in [0, limit)."""
    return <int64_t>(random_fraction(state) * limit)


cdef struct Shuffle:
    uint64_t size, mask
    int shift
    uint64_t keys[4]


cdef inline Shuffle new_shuffle(uint64_t seed, int64_t size) noexcept nogil:
    """Return a pseudorandom permutation of the integers below `size`."""
    cdef Shuffle shuffle
    cdef int i, bits = 4  # Fewer bits would mix badly.
    while (1LL << bits) < size:
        bits += 1
    shuffle.size, shuffle.mask, shuffle.shift = size, (1ULL << bits) - 1, (bits + 1) // 2
    for i in range(4):
        shuffle.keys[i] = random_bits(&seed)
    return shuffle


cdef inline int64_t shuffled(const Shuffle* shuffle, uint64_t x) noexcept nogil:
    """Return the item at position x. It permutes a range of 2^n until the result is below `size` (cycle walking)."""
    cdef int i
    while True:
        for i in range(4):
            x = ((x + (shuffle.keys[i] >> 32)) * (shuffle.keys[i] | 1)) & shuffle.mask
            x ^= x >> shuffle.shift
        if x < shuffle.size:
            return x
