"""This module declares the vector kernels for Cython. kernels.h says what each computes."""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport sqrtf
from libc.stdint cimport int8_t, int32_t, int64_t, uint64_t

cdef extern from "simd/kernels.h" nogil:
    enum: ROW_ALIGN
    int64_t row_width(int64_t dim)
    void prefetch(const void*)
    void prefetch_to_write(const void*)

    ctypedef struct Kernels:
        void (*sum_bags)(
            const float*, int64_t, const int32_t*, const float*, const int64_t*, int64_t, float*, float*
        ) noexcept nogil
        void (*scale_rows)(float*, int64_t, const float*, int64_t) noexcept nogil
        void (*step_bags)(
            float*, int64_t, const int32_t*, const float*, const int64_t*, int64_t, const float*, float
        ) noexcept nogil
        void (*add_to_rows)(float*, int64_t, const int32_t*, const float*, int64_t, const float*) noexcept nogil
        void (*merge_row)(float*, float*, float*, int64_t, float, float) noexcept nogil
        void (*dot_pairs)(const float*, const float*, int64_t, int64_t, float*) noexcept nogil
        void (*dot_tile)(const float*, int64_t, int64_t, const float*, int64_t, int64_t, float*, int64_t) noexcept nogil
        void (*multiply)(const float*, int64_t, int64_t, int64_t, int64_t, const float*, int64_t, float*) noexcept nogil
        int64_t (*list_above)(const float*, int64_t, float, int32_t*) noexcept nogil
        float (*exponentiate)(float*, const float*, int64_t, float, float*) noexcept nogil
        void (*scan_columns)(float*, int64_t, int64_t, const float*, const float*, int32_t*, float*) noexcept nogil
        void (*sum_exp_columns)(const float*, int64_t, int64_t, const float*, float, float*) noexcept nogil
        void (*pool_columns)(const float*, int64_t, int64_t, int32_t, float*, int32_t*) noexcept nogil
        void (*tanh_of)(const float*, int64_t, float*) noexcept nogil
        void (*unpack_rows)(const int8_t*, const float*, int64_t, int64_t, float*) noexcept nogil
        int64_t (*list_survivors)(int64_t, float, uint64_t, int32_t*) noexcept nogil

    const Kernels* portable_kernels()
    const Kernels* avx2_kernels()
    const Kernels* avx512_kernels()


cdef inline float inverse_norm(float squared_norm) noexcept nogil:
    """Return 1 / |v|, but finite for a zero vector, which so stays zero."""
    return 1 / sqrtf(squared_norm if squared_norm > 1e-30 else <float>1e-30)


cdef inline const Kernels* active_kernels() except NULL:
    """Return the table of kernels that `dispatch` fills."""
    from starspy._native.dispatch import active
    return <const Kernels*>PyCapsule_GetPointer(active, NULL)
