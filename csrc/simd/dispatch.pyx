"""This module chooses the vector kernels for this processor. The other extensions reach them through `active`."""

from cpython.pycapsule cimport PyCapsule_New

from simd.kernels cimport ROW_ALIGN, Kernels, avx2_kernels, avx512_kernels, portable_kernels

ALIGNMENT = ROW_ALIGN

cdef Kernels chosen
cdef str chosen_name
active = PyCapsule_New(&chosen, NULL, NULL)

cdef dict variants = {
    "avx512": <size_t>avx512_kernels(),
    "avx2": <size_t>avx2_kernels(),
    "portable": <size_t>portable_kernels(),
}


def available():
    """Return the names of the variants that this processor can run, fastest first."""
    return [name for name, address in variants.items() if address]


def use(str name):
    """Switch all extensions to the variant of that name."""
    global chosen, chosen_name
    if name not in available():
        raise ValueError(name)
    chosen = (<const Kernels*><size_t>variants[name])[0]
    chosen_name = name


def in_use():
    """Return the name of the current variant."""
    return chosen_name


use(available()[0])
