"""In all native code, LF, CRLF or CR ends a line. starspy/text/lines.py states the same for Python."""

from libc.stdint cimport uint8_t


cdef inline bint is_line_break(uint8_t byte) noexcept nogil:
    """Return whether the byte is part of a line end."""
    return (byte == c'\n') | (byte == c'\r')


cdef inline bint completes_line(uint8_t byte, uint8_t following) noexcept nogil:
    """Return whether the byte is the last of a line end. Past the end of the text, `following` is 0."""
    return (byte == c'\n') | ((byte == c'\r') & (following != c'\n'))
