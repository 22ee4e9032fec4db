"""The scanner puts these marks among its token numbers."""

cdef enum:
    END_OF_LINE = -1
    TAB = -2
    WEIGHT = -3  # a `__weight__` token; the next number holds the bits of its float
