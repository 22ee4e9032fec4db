"""This module turns the scanner's stream into a corpus, in which each line is an input bag and then its label bags."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from text.marks cimport END_OF_LINE, TAB, WEIGHT
from system.memory cimport address

import numpy as np

cpdef enum:
    # `rows` holds one of these for a token type that is not in the vocabulary.
    UNKNOWN_WORD = -1
    UNKNOWN_LABEL = -2

cpdef enum:
    # Each line gets one of these statuses.
    USABLE = 0
    BLANK = 1
    NO_INPUT = 2
    FEW_LABELS = 3
    NO_WORDS = 4  # a kind of NO_INPUT: the line has no input at all, not even unknown words

cdef struct LineRules:
    # Python fills this from `starspy._native.structs.LineRules`.
    int ngrams, min_labels
    uint64_t buckets
    bint documents, first_is_input, needs_input, keep_all

cdef struct Assembler:
    # These are the scanner's stream.
    const int32_t* numbers
    const float* token_weights
    const int32_t* token_hashes
    # These are indexed by token type.
    const int32_t* rows
    const int32_t* hashes
    const int64_t* piece_spans  # (start, end) in `pieces`
    const int32_t* pieces
    const float* piece_weights
    # These say how tokens become bags.
    int32_t first_label, last_label
    LineRules rules
    # These are the corpus that is being built.
    int32_t* ids
    float* weights
    int64_t* bag_starts
    int64_t* line_starts
    float* line_weights
    int64_t* origins  # for each id, the positions in the stream of its first and its last token; or NULL
    int64_t size, bags, lines
    int64_t input_tokens  # the number in the current line, known or not
    int64_t* run  # the position in the stream of each word of the current bag


def assemble(scan, type_table, LineRules rules, int32_t first_label, int32_t last_label, bint traced):
    """Return the arrays of a corpus by name, and the status of each line. An n-gram stands in `ids` as ~bucket.

    If it is `traced`, `origins` says from which tokens each id comes.
    """
    cdef Assembler a
    cdef int64_t size = len(scan.numbers), lines = scan.lines, line, at = 0
    a.numbers = <int32_t*>address(scan.numbers, 4)
    a.token_weights, a.token_hashes = <float*>address(scan.weights, 4), <int32_t*>address(scan.hashes, 4)
    a.rows, a.hashes = <int32_t*>address(type_table.rows, 4), <int32_t*>address(type_table.hashes, 4)
    a.piece_spans, a.pieces = <int64_t*>address(type_table.piece_spans, 8), <int32_t*>address(type_table.pieces, 4)
    a.piece_weights, a.first_label = <float*>address(type_table.piece_weights, 4), first_label
    a.rules, a.last_label = rules, last_label

    ids, run = np.empty(size * a.rules.ngrams + count_pieces(&a, size), np.int32), np.empty(size, np.int64)
    weighted = scan.weights is not None or a.piece_spans != NULL or (scan.weight_marks and a.rules.documents)
    weights = np.empty(len(ids), np.float32) if weighted else None
    line_weights = np.empty(lines, np.float32) if scan.weight_marks and not a.rules.documents else None
    bag_starts, line_starts = np.empty(size + lines + 1, np.int64), np.empty(lines + 1, np.int64)
    origins = np.empty((len(ids), 2), np.int64) if traced else None
    statuses_array = np.empty(lines, np.uint8)
    cdef uint8_t[::1] statuses = statuses_array
    a.ids, a.weights, a.run = <int32_t*>address(ids, 4), <float*>address(weights, 4), <int64_t*>address(run, 8)
    a.bag_starts, a.line_starts = <int64_t*>address(bag_starts, 8), <int64_t*>address(line_starts, 8)
    a.line_weights, a.origins = <float*>address(line_weights, 4), <int64_t*>address(origins, 8)
    a.size = a.bags = a.lines = a.input_tokens = a.bag_starts[0] = a.line_starts[0] = 0
    with nogil:
        for line in range(lines):
            statuses[line] = add_line(&a, &at)
    return dict(
        ids=ids[:a.size],
        weights=None if weights is None else weights[:a.size],
        bag_starts=bag_starts[:a.bags + 1],
        line_starts=line_starts[:a.lines + 1],
        line_weights=None if line_weights is None else line_weights[:a.lines],
        statuses=statuses_array,
        origins=None if origins is None else origins[:a.size],
    )


cdef int64_t count_pieces(const Assembler* a, int64_t size) noexcept nogil:
    """Return the number of subword pieces that the tokens of the stream have in all."""
    cdef int64_t at = 0, count = 0
    while a.piece_spans and at < size:
        if a.numbers[at] >= 0:
            count += a.piece_spans[2 * a.numbers[at] + 1] - a.piece_spans[2 * a.numbers[at]]
        at += 1 + (a.numbers[at] == WEIGHT)
    return count


cdef uint8_t add_line(Assembler* a, int64_t* at) noexcept nogil:
    """Add the line that starts at `at`, move `at` past it, and return its status. An unusable line may be dropped."""
    cdef int64_t start = at[0], first_bag = a.bags
    cdef uint8_t status = USABLE
    at[0] = (add_documents(a, start) if a.rules.documents else add_words_and_labels(a, start)) + 1
    while a.numbers[start] == TAB:
        start += 1
    if a.numbers[start] == END_OF_LINE:
        status = BLANK
    elif a.bags - first_bag - 1 < a.rules.min_labels:
        status = FEW_LABELS
    elif a.rules.needs_input and a.bag_starts[first_bag + 1] == a.bag_starts[first_bag]:
        status = NO_INPUT if a.input_tokens else NO_WORDS
    if status == USABLE or a.rules.keep_all:
        a.lines += 1
        a.line_starts[a.lines] = a.bags
    else:
        a.bags, a.size = first_bag, a.bag_starts[first_bag]
    return status


cdef int64_t add_words_and_labels(Assembler* a, int64_t start) noexcept nogil:
    """Add one line of the fastText format, and return the position of its end."""
    cdef int64_t at = start, words = 0, labels = 0
    cdef int32_t number, row
    cdef float line_weight = 1
    while a.numbers[at] != END_OF_LINE:
        number = a.numbers[at]
        if number >= 0:
            row = a.rows[number]
            if is_label(a, row):
                labels += 1
            else:
                add_token(a, at, row, 1)
                a.run[words] = at
                words += 1
        elif number == WEIGHT:
            at += 1
            memcpy(&line_weight, &a.numbers[at], 4)
        at += 1
    a.input_tokens = words
    add_pieces(a, words, 1)
    add_ngrams(a, words)
    end_bag(a)
    while labels:
        number = a.numbers[start]
        if number >= 0 and is_label(a, a.rows[number]):
            labels -= 1
            add_token(a, start, a.rows[number], 1)
            end_label(a)
        start += 1 + (number == WEIGHT)
    if a.line_weights:
        a.line_weights[a.lines] = line_weight
    return at


cdef int64_t add_documents(Assembler* a, int64_t at) noexcept nogil:
    """Add one line of the labelDoc format, and return the position of its end."""
    cdef int64_t tokens, words
    cdef int32_t number
    cdef float scale
    cdef bint is_input = a.rules.first_is_input
    if not is_input:
        end_bag(a)
    while True:
        tokens, words, scale = 0, 0, 1
        while a.numbers[at] != END_OF_LINE and a.numbers[at] != TAB:
            number = a.numbers[at]
            if number == WEIGHT:
                at += 1
                if tokens == 0:
                    memcpy(&scale, &a.numbers[at], 4)
            else:
                tokens += 1
                add_token(a, at, a.rows[number], scale)
                a.run[words] = at
                words += not is_label(a, a.rows[number])
            at += 1
        add_pieces(a, words, scale)
        add_ngrams(a, words)
        if is_input:
            a.input_tokens = tokens
            end_bag(a)
        elif tokens:
            end_label(a)
        if a.numbers[at] == END_OF_LINE:
            return at
        at, is_input = at + 1, False


cdef inline bint is_label(const Assembler* a, int32_t row) noexcept nogil:
    return a.first_label <= row <= a.last_label or row == UNKNOWN_LABEL


cdef inline void add_token(Assembler* a, int64_t at, int32_t row, float scale) noexcept nogil:
    """Append a row to the current bag, unless the token is unknown."""
    a.ids[a.size] = row
    if a.weights:
        a.weights[a.size] = scale * a.token_weights[at] if a.token_weights else scale
    trace(a, at, at)
    a.size += row >= 0


cdef inline void trace(Assembler* a, int64_t first, int64_t last) noexcept nogil:
    if a.origins:
        a.origins[2 * a.size], a.origins[2 * a.size + 1] = first, last


cdef inline void add_pieces(Assembler* a, int64_t words, float scale) noexcept nogil:
    """Append the subword pieces of the current bag's words."""
    cdef int64_t word, piece
    cdef const int64_t* span
    for word in range(words if a.piece_spans else 0):
        span = a.piece_spans + 2 * a.numbers[a.run[word]]
        for piece in range(span[0], span[1]):
            add_token(a, a.run[word], a.pieces[piece], scale * a.piece_weights[piece])


cdef inline int32_t hash_of(const Assembler* a, int64_t word) noexcept nogil:
    """Return the n-gram hash of one word of the current bag."""
    return a.token_hashes[a.run[word]] if a.token_hashes else a.hashes[a.numbers[a.run[word]]]


cdef inline void add_ngrams(Assembler* a, int64_t words) noexcept nogil:
    """Append ~bucket for each n-gram of the current bag's words."""
    cdef int64_t first, following
    cdef uint64_t value
    if a.size == a.bag_starts[a.bags]:
        return  # With no known token, only a hash collision could find a row.
    for first in range(words if a.rules.ngrams > 1 else 0):
        value = <int64_t>hash_of(a, first)
        for following in range(first + 1, min(first + a.rules.ngrams, words)):
            value = extend(value, hash_of(a, following))
            a.ids[a.size] = ~<int32_t>(value % a.rules.buckets)
            if a.weights:
                a.weights[a.size] = 1
            trace(a, a.run[first], a.run[following])
            a.size += 1


cdef inline uint64_t extend(uint64_t value, int32_t word_hash) noexcept nogil:
    """Extend an n-gram's hash by one word, as StarSpace and fastText do."""
    return value * 116049371 + <uint64_t><int64_t>word_hash


def bucket_of(const int32_t[::1] word_hashes, uint64_t buckets):
    """Return the bucket of the n-gram whose words have these hashes."""
    cdef uint64_t value = 0
    cdef int64_t i
    for i in range(word_hashes.shape[0]):
        value = extend(value, word_hashes[i])
    return value % buckets


cdef inline void end_bag(Assembler* a) noexcept nogil:
    a.bags += 1
    a.bag_starts[a.bags] = a.size


cdef inline void end_label(Assembler* a) noexcept nogil:
    """Close a label's bag. An empty one is dropped, unless all bags are to be kept."""
    if a.rules.keep_all or a.size > a.bag_starts[a.bags]:
        end_bag(a)
