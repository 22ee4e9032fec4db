"""This module exits with one clear line on a bus error. A handler in Python could not, since the fault would recur."""

from libc.signal cimport SIGBUS, signal
from libc.stdint cimport int64_t
from posix.unistd cimport _exit, write

from system.builtins cimport RELAXED, atomic_add

cdef int64_t faults = 0
cdef bytes kept_message
cdef const char* text
cdef size_t length


cdef void report_and_exit(int _number) noexcept nogil:
    if atomic_add(&faults, 1, RELAXED) == 0:  # Several threads can fault at once.
        write(2, text, length)
        _exit(1)


def exit_on_bus_error(bytes message):
    """Write the message and exit with status 1 on SIGBUS, as when another program truncates a mapped file."""
    global kept_message, text, length
    kept_message = message
    text, length = kept_message, len(message)
    signal(SIGBUS, report_and_exit)
