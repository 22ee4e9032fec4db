"""An end with one clear line for a bus error, which a handler in Python could not give: the fault would recur."""

from libc.signal cimport SIGBUS, signal
from posix.unistd cimport _exit, write

cdef extern from *:
    bint test_and_set "__atomic_test_and_set"(char*, int) nogil

cdef char reported = False
cdef bytes kept_message
cdef const char* text
cdef size_t length


cdef void report_and_exit(int _number) noexcept nogil:
    if not test_and_set(&reported, 0):  # Several threads can fault at once.
        write(2, text, length)
        _exit(1)


def exit_on_bus_error(bytes message):
    """Reading a mapped file that another program has cut short will write the message, and exit with status 1."""
    global kept_message, text, length
    kept_message = message
    text, length = kept_message, len(message)
    signal(SIGBUS, report_and_exit)
