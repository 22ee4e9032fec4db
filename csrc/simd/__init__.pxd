"""This package holds the vector kernels, which are the only code written in C.

kernels.h declares them, and kernels_body.h implements them once, over the vector type of vector.h. It is compiled for
AVX-512, AVX2 and 128-bit vectors. `dispatch` picks one at import, and `kernels` is how Cython calls them.
"""
