"""The assembler adds one line of the scanner's stream to a corpus, as an input bag and then its label bags."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from text.marks cimport END_OF_LINE, TAB, WEIGHT

cdef enum:
    # `rows` holds one of these for a token type that is not in the vocabulary.
    UNKNOWN_WORD = -1
    UNKNOWN_LABEL = -2

cdef enum:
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


cdef inline uint8_t add_line(Assembler* a, int64_t* at) noexcept nogil:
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


cdef inline int64_t add_words_and_labels(Assembler* a, int64_t start) noexcept nogil:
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


cdef inline int64_t add_documents(Assembler* a, int64_t at) noexcept nogil:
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


cdef inline void end_bag(Assembler* a) noexcept nogil:
    a.bags += 1
    a.bag_starts[a.bags] = a.size


cdef inline void end_label(Assembler* a) noexcept nogil:
    """Close a label's bag. An empty one is dropped, unless all bags are to be kept."""
    if a.rules.keep_all or a.size > a.bag_starts[a.bags]:
        end_bag(a)
