"""This module gives native code a view of `starspy.text.names.Names`."""

from libc.stdint cimport int64_t, uint8_t

from system.memory cimport address

cdef struct NameList:
    const uint8_t* text
    const uint8_t* end
    const int64_t* starts
    int64_t count

cdef struct Name:
    const uint8_t* text
    int64_t length


cdef inline NameList view_names(object names) except *:
    cdef const uint8_t* text = <const uint8_t*>address(names.text, 1)
    return NameList(text, text + len(names.text), <const int64_t*>address(names.starts, 8), len(names.starts) - 1)


cdef inline int name_at(const NameList* names, int64_t index, Name* name) except -1 nogil:
    """Fetch one name. Its bounds are checked at each use, since a model file is mapped and never read through."""
    if not (0 <= index < names.count and 0 <= names.starts[index] < names.starts[index + 1] <= names.end - names.text):
        with gil:
            raise IndexError("a name lies outside its table")
    name.text = names.text + names.starts[index]
    name.length = names.starts[index + 1] - names.starts[index] - 1
    return 0
