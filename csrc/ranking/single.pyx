"""This module answers one short text in one call, since making arrays for each stage would take far longer.

It runs the same stages as a block of lines does, and gives the same bits. It returns None for a text that is unusual,
which the caller then answers as a block. It keeps the GIL, so threads can share its scratch space.
"""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from encoders.bag cimport Space, sum_rows
from optim.gradients cimport Vectors, new_vectors
from ranking.exact cimport Ranking, rank_queries, set_up_ranking
from ranking.probability cimport Calibration, Softmax, probability, view_calibration
from simd.kernels cimport active_kernels, prefetch, row_width
from sparse.finder cimport (
    HASHES, Finder, add_word, clear_finder, finish_bag, free_finder, hash_of, start_bag, weigh_bags,
)
from sparse.postings cimport Cursor, Matrix
from system.memory cimport address, resized, scratch
from text.assembler cimport UNKNOWN_LABEL, UNKNOWN_WORD, Assembler, LineRules, add_line
from text.buckets cimport Buckets, place_buckets, view_buckets
from text.hashing cimport is_byte_order_mark, ngram_hash, table_hash
from text.marks cimport END_OF_LINE, TAB
from text.names cimport Name, NameList, probe, starts_with, view_names
from text.tokens cimport is_weight_mark, separator_length, token_end

import numpy as np

cdef object empty = np.empty, FLOAT = np.dtype(np.float32)

cdef enum:
    MOST_TOKENS = 512
    MOST_MATCHES = 128

cdef struct Reader:
    const uint8_t* spaces
    uint8_t separator
    Name prefix
    NameList names
    const int32_t* slots
    int64_t slot_count
    Buckets buckets
    int32_t zero_row
    bint keeps_unknown, uses_labels
    # These describe the text in hand. Each token is a type of its own.
    const uint8_t* end
    Name[MOST_TOKENS] tokens
    int32_t[MOST_TOKENS + 1] numbers
    int32_t[MOST_TOKENS] rows, hashes
    int64_t count
    Assembler assembler


@cython.final
cdef class SingleEmbedder:
    """This embeds one text at a time, for a model with the bag encoder and without weights or subwords."""

    cdef list owned  # all that the structs point into
    cdef object prepare, check
    cdef bint always_prepares
    cdef Reader* reader
    cdef Space space
    cdef const float* matrix
    cdef Vectors vector

    def __init__(
        self, model, matrix, LineRules rules, bytes spaces, bytes prefix, bint uses_labels, prepare,
    ):
        """Embed with `matrix`. `prepare` gives raw bytes their spaces and their normal form.

        Unless it `uses_labels`, a text with labels or several documents is unusual.
        """
        settings, vocabulary = model.settings, model.vocabulary
        self.owned, self.prepare, self.check = [model, matrix, spaces, prefix], prepare, model.check_file
        self.always_prepares = settings.tokenizer != "whitespace"
        self.space = Space(active_kernels(), settings.dim, settings.cosine, settings.p)
        self.matrix, self.vector = <float*>address(matrix, 4), new_vectors(self.owned, 1, row_width(settings.dim))
        cdef Reader* r = <Reader*>scratch(self.owned, sizeof(Reader))
        self.reader = r
        r.spaces, r.separator, r.prefix = spaces, ord(settings.weight_sep), Name(prefix, len(prefix))
        r.names = view_names(vocabulary.names)
        r.slots, r.slot_count = <int32_t*>address(vocabulary.slots, 4), len(vocabulary.slots)
        r.keeps_unknown, r.uses_labels = model.sparse is not None, uses_labels
        if vocabulary.buckets:
            r.buckets, r.zero_row = view_buckets(vocabulary.buckets), vocabulary.zero_row
        cdef Assembler* a = &r.assembler
        a.numbers, a.rows, a.hashes = r.numbers, r.rows, r.hashes
        a.rules, a.first_label, a.last_label = rules, vocabulary.words, HASHES - 1
        a.ids = <int32_t*>scratch(self.owned, 4 * (MOST_TOKENS * rules.ngrams + 1))
        a.run = <int64_t*>scratch(self.owned, 8 * MOST_TOKENS)
        a.bag_starts = <int64_t*>scratch(self.owned, 8 * (MOST_TOKENS + 3))
        a.line_starts = <int64_t*>scratch(self.owned, 16)

    def embed(self, str text):
        """Return the text's vector, or None."""
        result = empty(self.space.dim, FLOAT)
        cdef void* values = address(result, 4)
        if self.read(text) is None:
            return None
        memcpy(values, self.vector.rows, 4 * self.space.dim)
        return result

    cdef object read(self, str text):
        """Fill the vector, and return what holds the tokens' bytes, or None."""
        cdef Py_ssize_t size
        cdef const uint8_t* start
        cdef object holder = text
        if self.check is not None:
            self.check()
        try:
            start = <const uint8_t*>PyUnicode_AsUTF8AndSize(text, &size)
            if self.always_prepares or size != len(text):
                holder = self.prepare(start[:size] + b"\n")
                start, size = <bytes?>holder, len(holder)
            if not (cut(self.reader, start, start + size) and fill_bag(self.reader)):
                return None
        except (UnicodeEncodeError, IndexError):  # The text, or the model's file, is damaged.
            return None
        cdef Assembler* a = &self.reader.assembler
        cdef int64_t[2] starts = [0, a.size]
        sum_rows(&self.space, self.matrix, a.ids, NULL, starts, 1, &self.vector)
        return holder


@cython.final
cdef class SinglePredictor:
    """This ranks a model's labels for one text at a time."""

    cdef list owned
    cdef SingleEmbedder embedder
    cdef tuple names
    cdef Ranking ranking
    cdef Calibration calibration
    cdef bint has_term
    cdef Finder finder
    cdef Buckets table
    cdef const int32_t* frequencies
    cdef int64_t lines
    cdef int64_t[2] feature_starts
    cdef float weight

    def __init__(self, SingleEmbedder embedder, labels, tuple names, term, calibration):
        """Rank the `labels`, which are candidates, with any sparse term of theirs."""
        self.owned, self.embedder, self.names, self.has_term = [labels, term], embedder, names, term is not None
        lists = term.lists if term else None
        set_up_ranking(
            &self.ranking, self.owned, active_kernels(), labels.vectors, labels.scales, embedder.space.dim, lists, 1
        )
        if calibration:
            self.calibration = view_calibration(calibration)
        if term:
            self.finder.pairs, self.finder.letters = term.pairs, term.letters
            self.table, self.weight = view_buckets(term.table.buckets), term.weight
            self.frequencies, self.lines = <int32_t*>address(term.frequencies, 4), term.lines

    def __dealloc__(self):
        free_finder(&self.finder)
        free(self.ranking.cursors)
        free(self.ranking.features.ids)

    def predict(self, str text, k, bint prob):
        """Return a list of the text's best `(name, score)`, or None."""
        cdef int64_t[MOST_MATCHES] indices
        cdef float[MOST_MATCHES] scores
        cdef double log_total
        cdef Ranking* r = &self.ranking
        holder = self.embedder.read(text)  # It must outlive the use of the tokens.
        if holder is None or type(k) is not int or not 0 < k <= MOST_MATCHES:
            return None
        cdef int64_t i, wanted = k
        cdef bint is_known = self.embedder.reader.assembler.size > 0
        if self.has_term:
            try:
                is_known |= self.find_features()
            except IndexError:
                return None
        if not is_known:
            return []
        r.k, r.indices, r.scores, r.exp_sums = min(max(wanted, 1 + prob), r.total), indices, scores, &log_total
        r.inverse_temperature = self.calibration.inverse_temperature * prob
        rank_queries(r, self.embedder.vector.rows, 1)
        cdef Softmax softmax = Softmax(&scores[0], r.k > 1, log_total)
        return [
            (self.names[indices[i]], probability(&self.calibration, &softmax, scores[i], i + 1) if prob else scores[i])
            for i in range(min(wanted, r.k)) if indices[i] >= 0
        ]

    cdef int find_features(self) except -1:
        """Give the ranking the features of the text in hand, and return whether any but the bias has weights."""
        cdef const Reader* reader = self.embedder.reader
        cdef Finder* f = &self.finder
        cdef Ranking* r = &self.ranking
        cdef int64_t i, found = 0
        clear_finder(f)
        start_bag(f, reader.count, False)
        for i in range(reader.count):
            if reader.rows[i] >= 0:
                add_word(f, hash_of(&reader.tokens[i], reader.end), reader.tokens[i], 1, i)
        finish_bag(f)
        self.feature_starts[1] = f.size
        cdef Matrix counted = Matrix(f.keys, f.counts, &self.feature_starts[0], 1, f.size)
        r.cursors = <Cursor*>resized(r.cursors, sizeof(Cursor) * (f.size + 1))
        r.features.ids = <int32_t*>resized(r.features.ids, 4 * (f.size + 1))
        r.features = Matrix(r.features.ids, f.counts, &self.feature_starts[0], 1, f.size)
        for i in range(f.size):
            r.features.ids[i] = ~f.keys[i]
        place_buckets(&self.table, r.features.ids, f.size, -1)
        weigh_bags(&counted, r.features.ids, self.frequencies, self.lines)
        for i in range(f.size):
            f.counts[i] *= self.weight
            found += r.features.ids[i] >= 0
        return found > f.pairs


cdef bint cut(Reader* r, const uint8_t* at, const uint8_t* end) noexcept:
    """List the tokens and tabs of a text, and return whether it is short and has only plain tokens."""
    cdef const uint8_t* stop
    cdef int64_t size = 0
    r.count, r.end = 0, end
    while at < end:
        stop = token_end(at, end, r.spaces)
        if size + 2 > MOST_TOKENS or is_byte_order_mark(at, end) or is_weight_mark(at, stop, r.separator):
            return False
        if stop > at:
            r.tokens[r.count], r.numbers[size] = Name(at, stop - at), r.count
            prefetch(r.slots + (table_hash(at, stop - at, end) & (r.slot_count - 1)))
            r.count, size = r.count + 1, size + 1
        if stop == end:
            break
        if stop[0] == 0:
            return False
        r.numbers[size] = TAB
        at, size = stop + separator_length(stop, end, r.spaces), size + (stop[0] == c'\t')
    r.numbers[size] = END_OF_LINE
    return True


cdef int fill_bag(Reader* r) except -1:
    """Leave the rows of the tokens and their n-grams in the assembler, and return whether they are the query."""
    cdef Assembler* a = &r.assembler
    cdef int64_t i, kept = 0, at = 0
    for i in range(r.count):
        r.rows[i] = r.slots[probe(&r.names, r.slots, r.slot_count, r.tokens[i], r.end)] - 1
        if r.rows[i] < 0 and starts_with(r.tokens[i], r.prefix):
            r.rows[i] = UNKNOWN_LABEL
        elif r.rows[i] < 0:
            r.rows[i] = <int>HASHES if r.keeps_unknown else <int>UNKNOWN_WORD
        if a.rules.ngrams > 1:
            r.hashes[i] = ngram_hash(r.tokens[i].text, r.tokens[i].length)
    a.size = a.bags = a.lines = 0
    add_line(a, &at)
    if a.rules.ngrams > 1:
        place_buckets(&r.buckets, a.ids, a.size, r.zero_row)
    for i in range(a.size):
        a.ids[kept] = a.ids[i]
        kept += a.ids[i] < HASHES or not r.keeps_unknown
    a.size = kept
    return a.bags == 1 or r.uses_labels
