"""This module declares built-in functions that GCC and Clang share."""

from libc.stdint cimport int64_t, uint64_t

cdef extern from * nogil:
    enum: RELAXED "__ATOMIC_RELAXED"
    enum: ACQUIRE "__ATOMIC_ACQUIRE"
    enum: RELEASE "__ATOMIC_RELEASE"
    int64_t atomic_add "__atomic_fetch_add"(int64_t*, int64_t, int)
    int64_t atomic_load "__atomic_load_n"(const int64_t*, int)
    void atomic_store "__atomic_store_n"(int64_t*, int64_t, int)
    int leading_zeros "__builtin_clzll"(uint64_t)
    int trailing_zeros "__builtin_ctzll"(uint64_t)
