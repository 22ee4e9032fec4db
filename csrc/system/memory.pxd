"""This module gives the addresses of Python's arrays, and memory for code that runs without the GIL."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int64_t
from libc.stdlib cimport realloc


cdef inline void* address(object array, Py_ssize_t itemsize) except? NULL:
    """Return the address of a contiguous array, or NULL for None. The caller keeps the array alive."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void* start = view.buf
    cdef Py_ssize_t found = view.itemsize
    PyBuffer_Release(&view)
    if found != itemsize:
        raise TypeError(f"expected items of {itemsize} bytes, not {found}")
    return start


cdef inline void* scratch(list owner, int64_t size) except NULL:
    """Return zeroed bytes that live as long as `owner`, on cache lines that no other thread writes."""
    owner.append(bytearray(size + 256))
    return <void*>((<size_t>address(owner[len(owner) - 1], 1) + 127) & ~<size_t>127)


cdef inline void* resized(void* block, int64_t size) except NULL nogil:
    """Reallocate a block, or raise MemoryError and leave it as it was."""
    block = realloc(block, size)
    if block == NULL:
        with gil:
            raise MemoryError
    return block
