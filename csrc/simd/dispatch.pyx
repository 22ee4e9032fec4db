"""Chooses the vector blocks for this processor. The other extensions reach them through `active`."""

from cpython.pycapsule cimport PyCapsule_New

from simd.kernels cimport ROW_ALIGN, Blocks, avx2_blocks, avx512_blocks, portable_blocks

ALIGNMENT = ROW_ALIGN

cdef Blocks chosen
cdef str chosen_name
active = PyCapsule_New(&chosen, NULL, NULL)

cdef dict variants = {
    "avx512": <size_t>avx512_blocks(),
    "avx2": <size_t>avx2_blocks(),
    "portable": <size_t>portable_blocks(),
}


def available():
    """The variants that this processor runs, fastest first."""
    return [name for name, address in variants.items() if address]


def use(str name):
    global chosen, chosen_name
    if name not in available():
        raise ValueError(name)
    chosen = (<const Blocks*><size_t>variants[name])[0]
    chosen_name = name


def in_use():
    return chosen_name


use(available()[0])
