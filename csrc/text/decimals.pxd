"""This module reads and writes decimal numbers, faster than the C library and whatever the locale."""

from libc.math cimport fabs, isfinite, pow
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from system.builtins cimport leading_zeros

cdef enum:
    NUMBER_ROOM = 24  # `write_number` may touch this many bytes, though a number takes at most 12.


cdef inline double power_of_ten(int exponent) noexcept nogil:
    cdef double* exact = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18
    ]
    return exact[exponent] if 0 <= exponent <= 18 else pow(10, exponent)


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - c'0') < 10


cdef inline const uint8_t* read_number(const uint8_t* at, const uint8_t* end, float* value) noexcept nogil:
    """Read a number into `value` and return its end, or NULL if none starts here. Too large a number is infinite."""
    cdef int64_t digits = 0, exponent = 0, written = 0
    cdef bint negative = at < end and at[0] == c'-', any_digit = False, fraction = False
    cdef const uint8_t* mark
    cdef double size
    at += negative or (at < end and at[0] == c'+')
    while at < end:
        if is_digit(at[0]):
            any_digit = True
            if digits < 100000000000000000LL:
                digits = digits * 10 + (at[0] - c'0')
                exponent -= fraction
            else:
                exponent += not fraction
        elif at[0] == c'.' and not fraction:
            fraction = True
        else:
            break
        at += 1
    if not any_digit:
        return NULL
    if end - at >= 2 and (at[0] | 32) == c'e':
        mark = at + 1 + (at[1] == c'-' or at[1] == c'+')
        if mark < end and is_digit(mark[0]):
            while mark < end and is_digit(mark[0]):
                written = min(written * 10 + (mark[0] - c'0'), 1000000000000LL)
                mark += 1
            exponent += -written if at[1] == c'-' else written
            at = mark
    exponent = max(-200, min(exponent, 200))
    size = digits / power_of_ten(-exponent) if exponent < 0 else digits * power_of_ten(exponent)
    value[0] = <float>(-size if negative else size)
    return at


cdef struct Printer:
    # For each binary exponent, these give a float's least possible decimal exponent, and the next power of ten.
    int exponents[256]
    double next_power[256]
    double to_six_digits[100]  # by decimal exponent + 50
    uint32_t triples[1000]  # the three digits of a number, as values


cdef inline void prepare_printer(Printer* printer) noexcept nogil:
    """Fill the tables that `write_number` uses."""
    cdef int i, exponent = -46
    for i in range(256):
        while i and pow(10, exponent + 1) <= pow(2, i - 127):
            exponent += 1
        printer.exponents[i], printer.next_power[i] = exponent, pow(10, exponent + 1)
    for i in range(100):
        printer.to_six_digits[i] = pow(10, 55 - i)
    for i in range(1000):
        printer.triples[i] = (i // 100) | (i // 10 % 10) << 8 | (i % 10) << 16


cdef inline uint8_t* write_number(const Printer* printer, float value, uint8_t* out) noexcept nogil:
    """Write a number as printf's %g does, and return the end of its text."""
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    cdef int binary = (bits >> 23) & 255
    cdef double size = fabs(value)
    cdef int exponent = printer.exponents[binary] + (size >= printer.next_power[binary])
    out[0] = c'-'
    out += bits >> 31
    if binary == 0 or binary == 255:
        if size == 0:
            out[0] = c'0'
            return out + 1
        if not isfinite(size):
            memcpy(out, <const char*>b"inf" if size > 0 else <const char*>b"nan", 3)
            return out + 3
        while size >= pow(10, exponent + 1):
            exponent += 1

    # Adding 2^52 rounds half to even, and leaves the whole number in the low bits.
    cdef double rounded = size * printer.to_six_digits[exponent + 50] + 4503599627370496.0
    cdef uint32_t whole
    memcpy(&whole, &rounded, 4)
    if whole == 1000000:
        whole, exponent = 100000, exponent + 1
    cdef uint64_t digits = printer.triples[whole // 1000] | <uint64_t>printer.triples[whole % 1000] << 24
    cdef int length = 8 - leading_zeros(digits) // 8  # without trailing zeros
    digits |= 0x303030303030ULL

    if -4 <= exponent < 0:
        memcpy(out, b"0.000000", 8)
        memcpy(out + 1 - exponent, &digits, 8)
        return out + 1 - exponent + length
    cdef bint plain = 0 <= exponent < 6
    cdef int point = exponent + 1 if plain else 1
    memcpy(out, &digits, 8)
    out[point] = c'.'
    digits >>= 8 * point
    memcpy(out + point + 1, &digits, 8)
    out += length + 1 if length > point else point
    if plain:
        return out
    out[0], out[1] = c'e', c'-' if exponent < 0 else c'+'
    exponent = max(exponent, -exponent)
    out[2], out[3] = c'0' + exponent // 10, c'0' + exponent % 10
    return out + 4
