"""This module gives the addresses of Python's arrays, and memory for code that runs without the GIL."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int64_t
from libc.stdlib cimport realloc

cdef extern from * nogil:
    """
    #include <sys/mman.h>
    #ifndef MADV_HUGEPAGE
    #define MADV_HUGEPAGE MADV_NORMAL
    #endif
    """
    int madvise(void*, size_t, int)
    int MADV_HUGEPAGE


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


cdef inline void ask_for_huge_pages(void* block, int64_t size) noexcept nogil:
    """Do for a large block what NumPy does for its arrays. With small pages, each random read would miss the TLB."""
    cdef size_t skipped = -<size_t>block % (1 << 16)
    if size >= 1 << 22:
        madvise(<char*>block + skipped, (size - skipped) >> 16 << 16, MADV_HUGEPAGE)
