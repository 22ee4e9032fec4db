"""This module gives native code a view of `starspy.text.names.Names`, and finds a name in their table.

A name table is a hash table with linear probing. Each slot holds 0, or a name's index plus one.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp

from system.memory cimport address
from text.hashing cimport table_hash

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


cdef inline int64_t probe(
    const NameList* names, const int32_t* slots, uint64_t size, Name wanted, const uint8_t* end
) except -1 nogil:
    """Return the slot that holds a name, or the free slot in which it belongs."""
    cdef uint64_t slot, first = table_hash(wanted.text, wanted.length, end)
    cdef Name name
    for slot in range(first, first + size):
        if slots[slot & (size - 1)] == 0:
            return slot & (size - 1)
        name_at(names, <int64_t>slots[slot & (size - 1)] - 1, &name)
        if name.length == wanted.length and memcmp(name.text, wanted.text, name.length) == 0:
            return slot & (size - 1)
    with gil:
        raise IndexError("the name table has no free slot")


cdef inline bint starts_with(Name name, Name prefix) noexcept nogil:
    return name.length >= prefix.length and memcmp(name.text, prefix.text, prefix.length) == 0
