"""An approximate index holds USearch's HNSW graphs over a model's entries, or over documents, in one file."""

import ctypes
import os
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from starspy._native import matrices
from starspy.config.schema import Options
from starspy.errors import ModelError
from starspy.formats import container, model_file
from starspy.formats.mapping import open_container
from starspy.model.embeddings import Embeddings
from starspy.model.rows import view
from starspy.model.sparse import Features
from starspy.retrieval.candidates import Candidates, Documents, Entries
from starspy.retrieval.duplicates import Exclusions
from starspy.retrieval.near_duplicates import NearDuplicates
from starspy.retrieval.scorer import Scorer
from starspy.system.arrays import Floats, Indices, rows_per_block, spread
from starspy.system.extras import require
from starspy.system.machine import thread_count
from starspy.system.outputs import check_outputs, replacing
from starspy.system.reporting import Reporter
from starspy.system.threads import slices
from starspy.text.inputs import basedoc_of, open_inputs

CONNECTIVITY = 24
BUILD_EFFORT = 128
# An interrupted program waits for the current USearch call before it exits, so each call is kept short.
BUILD_STEP = 2000  # One call adds this many rows.
SEARCH_STEP = 1 << 15  # This limits one call's queries times the candidates kept for each.
SERIAL_ROWS = 10_000  # Threads that insert into a small graph at once leave some rows unreachable.


def import_usearch() -> Any:
    """Import USearch, or raise an error that names the extra to install."""
    # USearch exports parts of its own C++ library. Unless the system's comes first, Ray later aborts on the mixture.
    with suppress(OSError):
        ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)
    return require("usearch.index", "index", "an approximate index")


def _new_graph(model: Embeddings) -> Any:
    return import_usearch().Index(
        ndim=model.settings.dim,
        metric="cos" if model.settings.cosine else "ip",
        dtype="i8" if model.settings.cosine else "bf16",
        connectivity=CONNECTIVITY,
        expansion_add=BUILD_EFFORT,
        enable_key_lookups=False,
    )


@cache
def _executor(process: int) -> ThreadPoolExecutor:
    """Return this process's thread pool. A forked process needs its own, because a fork keeps no threads."""
    return ThreadPoolExecutor(1024)  # It starts only as many threads as are busy at once.


def _interruptibly(call: Callable[[], Any]) -> Any:
    """Run a USearch call on a pool thread, so that the caller can be interrupted cleanly.

    On the main thread, USearch turns a signal handler's exception into a RuntimeError. On a daemon thread, it aborts
    the program at exit.
    """
    return _executor(os.getpid()).submit(call).result()


def _graphs_for(candidates: Candidates) -> dict[str, slice]:
    """Return the name of each graph that these candidates need, with the range of candidates that it holds."""
    if not isinstance(candidates, Entries):
        return {"documents": slice(0, len(candidates))}
    model, words = candidates.model, candidates.words
    first = model.vocabulary.words

    def side_of(entries: slice) -> str:
        """Name the matrix that holds these entries, so that graphs over the same rows are built only once."""
        if model.left is model.right:
            return "left"
        return "right" if candidates.side == "right" else model.trained_side(entries)

    word_side = side_of(slice(first))
    parts = {
        "words" if word_side == "left" else f"{word_side}_words": slice(0, words),
        f"{side_of(slice(first, None))}_labels": slice(words, len(candidates)),
    }
    return {name: part for name, part in parts.items() if part.stop > part.start}


def _documents_checksum(candidates: Candidates | None) -> int | None:
    return zlib.crc32(candidates.bags.keys().data) if isinstance(candidates, Documents) else None


def _identity(model: Embeddings) -> list[object]:
    """Return what ties an index to its model. The checksum is not enough, since flags change how a .tsv is read."""
    return [model_file.checksum(model), model.settings.similarity, model.vocabulary.words]


def build_index(model: Embeddings, path: str, options: Options, report: Reporter) -> None:
    """Write an index of the -basedoc documents, or else of the entries that `nearest` and `predict` search."""
    import_usearch()
    threads = thread_count(options.thread)
    [basedoc] = open_inputs([basedoc_of(options)], model.settings, options)
    check_outputs([path], [model.vocabulary.origin, *(basedoc.paths if basedoc else [])])
    documents = Documents(model, basedoc, threads) if basedoc else None
    groups: list[Candidates] = [documents] if documents else []
    if not documents and model.encoder.sums_rows:
        groups.append(Entries(model, "trained", "all"))
    if not documents and model.vocabulary.labels:
        groups.append(Entries(model, "right", "labels"))
    arrays: dict[str, Any] = {}
    for name, vectors in {name: it.vectors[part] for it in groups for name, part in _graphs_for(it).items()}.items():
        report.note(f"indexing {len(vectors):,} {name.split('_')[-1]}")
        arrays |= _build(model, name, vectors, threads)
    metadata = {"index_of": _identity(model), "documents": _documents_checksum(documents)}
    with replacing(path) as [output]:
        output.write_all(container.serialise("index", metadata, arrays))


def _build(model: Embeddings, name: str, vectors: Floats, threads: int) -> dict[str, Any]:
    """Return the arrays of one graph, and those of its near-duplicate groups if it has any."""
    graph, groups = _new_graph(model), NearDuplicates.of(vectors, model.settings.dim, model.settings.cosine)
    keys = groups.representatives(len(vectors))
    for part in slices(len(keys), BUILD_STEP):
        batch = vectors[keys[part], : model.settings.dim]
        _interruptibly(partial(graph.add, keys[part], batch, threads=1 if part.start < SERIAL_ROWS else threads))
    arrays = {f"{name}.{field}": array for field, array in groups._asdict().items()}
    stored = len(groups.members) or len(groups.zero)
    return {name: np.frombuffer(graph.save(), np.uint8), **(arrays if stored else {})}


class Graph:
    """One HNSW graph covers a range of the candidates. It proposes matches, which are then scored exactly."""

    def __init__(
        self, contents: container.Contents, name: str, candidates: Candidates, part: slice, effort: int
    ) -> None:
        # USearch reads the file in place, even in a search that outlasts an interrupted caller.
        self._contents = contents
        self._graph = _new_graph(candidates.model)
        self._graph.view(contents.arrays[name].data)
        self._graph.expansion_search = self._effort = effort
        self._vectors, self._first = view(candidates.vectors, part), part.start
        self._settings, self._scorer = candidates.model.settings, Scorer(candidates)
        none = np.empty(0, np.int64)
        self._groups = NearDuplicates(none, np.zeros(1, np.int64), np.empty(0, np.float32), none)
        if f"{name}.members" in contents.arrays:
            self._groups = NearDuplicates(*(contents.arrays[f"{name}.{field}"] for field in NearDuplicates._fields))
        self._leaders = self._groups.members[self._groups.starts[:-1]]

    @cached_property
    def _representatives(self) -> Indices:
        return self._groups.representatives(len(self._vectors))

    def best(self, queries: Floats, wanted: int) -> tuple[Indices, Floats]:
        """Return the indices, among all candidates, and the scores of each query's best matches, padded with -1."""
        indices = self._propose(queries, wanted)
        found, scores = indices >= 0, np.full(indices.shape, -np.inf, np.float32)
        scores[found] = self._score(queries, np.nonzero(found)[0], indices[found])
        best_indices, best_scores = _best(indices, scores, wanted)
        if len(self._leaders):
            groups = np.minimum(np.searchsorted(self._leaders, indices), len(self._leaders) - 1)
            # No member's score exceeds its leader's by more than the query's norm times the group's radius.
            slack = np.linalg.norm(queries, axis=1, keepdims=True) * self._groups.radii[groups]
            ceilings = np.where(self._leaders[groups] == indices, scores + slack, np.nan)
            for row in np.flatnonzero((ceilings >= best_scores[:, -1:]).any(axis=1)):
                self._expand(queries[row : row + 1], groups[row], ceilings[row], best_indices[row], best_scores[row])
        tied = ~queries.any(axis=1)  # A zero query scores all candidates alike, and ties go to the first.
        best_indices[tied], best_scores[tied] = np.arange(best_indices.shape[1]), 0
        return np.where(best_indices >= 0, best_indices + self._first, -1), best_scores

    def _expand(self, query: Floats, groups: Indices, ceilings: Floats, indices: Indices, scores: Floats) -> None:
        """Update one query's best matches in place with the other members of each group that could beat them."""
        members, starts, radii, _ = self._groups
        order = np.argsort(-ceilings)
        # The batches double, so that the scores found in one rule out most groups of the next.
        for batch in np.split(order, 1 << np.arange(len(order).bit_length())):
            chosen = groups[batch[ceilings[batch] >= scores[-1]]]
            if not len(chosen):
                return
            sizes = starts[chosen + 1] - starts[chosen] - 1
            sizes = np.where(radii[chosen] == 0, np.minimum(sizes, len(indices)), sizes)  # Ties go to the first.
            others = members[spread(starts[chosen] + 1, sizes)]
            for part in slices(len(others), rows_per_block(self._settings.dim)):
                new = self._score(query, np.zeros_like(others[part]), others[part])
                good = new >= scores[-1]
                indices[:], scores[:] = _best(
                    np.append(indices, others[part][good]), np.append(scores, new[good]), len(indices)
                )

    def _score(self, queries: Floats, query_ids: Indices, indices: Indices) -> Floats:
        return self._scorer.score(queries, query_ids, indices + self._first)

    def _propose(self, queries: Floats, wanted: int) -> Indices:
        """Return more candidates than are wanted for each query, because the graph's own scores are coarse."""
        count = wanted + max(wanted, self._effort // 4)
        if count >= len(self._graph):  # Every row is wanted, and a search could only miss some.
            indices = np.full((len(queries), min(count, len(self._vectors))), -1, np.int64)
            indices[:, : len(self._graph)] = self._representatives
            return indices
        unpadded = np.ascontiguousarray(queries[:, : self._settings.dim])
        matches = _interruptibly(lambda: self._graph.search(unpadded, count, threads=1))
        keys = np.atleast_2d(matches.keys).astype(np.int64)
        counts = matches.counts if len(queries) > 1 else [keys.shape[1]]
        valid = np.arange(keys.shape[1]) < np.array(counts)[:, None]
        indices, zero = np.full((len(queries), count + len(self._groups.zero)), -1, np.int64), self._groups.zero
        indices[:, : keys.shape[1]] = np.where(valid & (keys[..., None] != zero).all(axis=2), keys, -1)
        indices[:, count:] = zero
        return indices


def _best(indices: Indices, scores: Floats, k: int) -> tuple[Indices, Floats]:
    """Return the k best indices and their scores. A tie goes to the lower index."""
    order = np.lexsort((indices, -scores))[..., :k]
    return np.take_along_axis(indices, order, -1), np.take_along_axis(scores, order, -1)


class Index:
    """An open index searches all the graphs for one set of candidates, and merges their results."""

    def __init__(self, path: str, candidates: Candidates, effort: int) -> None:
        import_usearch()
        self._contents = contents = _open(path, candidates.model, candidates)
        parts = _graphs_for(candidates)
        self._graphs = [Graph(contents, name, candidates, part, effort) for name, part in parts.items()]
        self._total, self._effort, self._scorer = len(candidates), effort, Scorer(candidates)

    def search(
        self, queries: Floats, k: int, excluded: Exclusions | None, features: Features | None
    ) -> tuple[Indices, Floats]:
        """Return the indices and scores of each query's k best candidates, in the form that `Scorer.rank` uses."""
        postings = self._scorer.candidates.postings
        if not (features and postings):
            return self._search_graphs(queries, k, excluded)
        # Each half of the score proposes its best, and all of those then get the whole score.
        wanted = k + self._effort // 2
        dense = self._search_graphs(queries, wanted, excluded)[0]
        wanted += int(excluded.counts().max()) if excluded else 0
        ids, _, starts = matrices.multiply(features.bags, postings.lists, self._total, wanted)
        sparse = np.full((len(queries), np.diff(starts).max(initial=0)), -1, np.int64)
        sparse[np.arange(sparse.shape[1]) < np.diff(starts)[:, None]] = ids
        indices = np.sort(np.concatenate([dense, sparse], axis=1))
        indices[:, 1:][indices[:, 1:] == indices[:, :-1]] = -1
        if excluded:
            indices[excluded.contains(np.arange(len(queries))[:, None], indices)] = -1
        found, scores = indices >= 0, np.full(indices.shape, -np.inf, np.float32)
        scores[found] = self._scorer.score(queries, np.nonzero(found)[0], indices[found], features)
        return _best(indices, scores, k)

    def _search_graphs(self, queries: Floats, k: int, excluded: Exclusions | None) -> tuple[Indices, Floats]:
        self._contents.check_unchanged()
        k = min(k, self._total)
        best_indices, best_scores = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)
        wanted = k + (excluded.counts() if excluded else np.zeros(len(queries), np.int64))
        # Queries are batched by how many results they need, so that one with many excluded ones does not slow the rest.
        order = np.argsort(-wanted, kind="stable")
        while len(order):
            most = int(wanted[order[0]])
            batch, order = np.split(order, [max(1, SEARCH_STEP // max(2 * most, self._effort))])
            found = [graph.best(queries[batch], most) for graph in self._graphs]
            indices, scores = (np.concatenate(arrays, 1) for arrays in zip(*found, strict=True))
            if excluded:
                unwanted = excluded.contains(batch[:, None], indices)
                indices[unwanted], scores[unwanted] = -1, -np.inf
            best_indices[batch], best_scores[batch] = _best(indices, scores, k)
        return best_indices, best_scores


def _open(path: str, model: Embeddings, candidates: Candidates) -> container.Contents:
    """Open an index file, and check that it is intact and was built for this model and these candidates."""
    contents = open_container(path, "index")
    if contents is None:
        raise ModelError(f"{path} is no index; make one with starspy index")
    if contents.metadata["index_of"] != _identity(model):
        raise ModelError(f"{path} was built for another model; build it again with starspy index")
    if contents.metadata["documents"] != _documents_checksum(candidates):
        what = (
            "other documents; predict with the same -basedoc"
            if contents.metadata["documents"]
            else "the model's own entries"
        )
        raise ModelError(f"{path} was built for {what}, or build it again")
    if _graphs_for(candidates).keys() - contents.arrays.keys():
        raise ModelError(f"{path} lacks the rows that this search needs; build it again with starspy index")
    if not contents.intact():  # USearch follows the stored links without checking them.
        raise ModelError(f"{path} is damaged; build it again with starspy index")
    return contents
