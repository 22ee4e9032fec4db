"""An approximate index over a model's entries, or over documents: HNSW graphs, by USearch, in one file."""

import zlib
from typing import Any

import numpy as np

from starspy._native import ranking, rows
from starspy.arrays import Floats, Indices
from starspy.candidates import Candidates, Documents, Entries
from starspy.config import Options
from starspy.errors import ModelError
from starspy.extras import require
from starspy.formats import native, tensors
from starspy.formats.loading import open_tensors
from starspy.inputs import Input
from starspy.machine import thread_count
from starspy.model import Embeddings
from starspy.outputs import check_outputs, replacing
from starspy.parallel import slices
from starspy.reporting import Reporter

CONNECTIVITY = 24
BUILD_EFFORT = 128
BUILD_STEP = 2000  # rows between looks at Ctrl-C
SERIAL_ROWS = 10_000  # threads that insert into a small graph at once leave some rows unreachable


def library() -> Any:
    return require("usearch.index", "index", "an approximate index")


def _new_graph(model: Embeddings) -> Any:
    return library().Index(
        ndim=model.settings.dim,
        metric="cos" if model.settings.cosine else "ip",
        dtype="i8" if model.settings.cosine else "bf16",
        connectivity=CONNECTIVITY,
        expansion_add=BUILD_EFFORT,
        enable_key_lookups=False,
    )


def _graphs_for(candidates: Candidates) -> dict[str, slice]:
    """The name of each graph that holds some of the candidates, and which those are."""
    if not isinstance(candidates, Entries):
        return {"documents": slice(0, len(candidates))}
    words = candidates.words
    parts = {"words": slice(0, words), f"{candidates.side}_labels": slice(words, len(candidates))}
    return {name: part for name, part in parts.items() if part.stop > part.start}


def _documents_checksum(candidates: Candidates | None) -> int | None:
    return zlib.crc32(candidates.bags.keys().data) if isinstance(candidates, Documents) else None


def _identity(model: Embeddings) -> list[object]:
    """For a file of vectors, the flags decide the similarity and which rows are labels."""
    return [native.checksum(model), model.settings.similarity, model.vocabulary.words]


def build_index(model: Embeddings, path: str, options: Options, report: Reporter) -> None:
    """Without -basedoc, it serves `nearest`, and `predict` among the labels."""
    library()
    threads = thread_count(options.thread)
    basedoc = None if options.basedoc is None else Input(options.basedoc, name="the given basedoc")
    check_outputs([path], [model.vocabulary.origin, *(basedoc.paths if basedoc else [])])
    documents = Documents(model, basedoc, threads) if basedoc else None
    groups: list[Candidates] = [documents] if documents else []
    if not documents and not model.settings.convolves:
        groups.append(Entries(model, model.left, "all"))
    if not documents and model.vocabulary.labels:
        groups.append(Entries(model, model.right, "labels"))
    arrays = {}
    for name, vectors in {name: it.vectors[part] for it in groups for name, part in _graphs_for(it).items()}.items():
        report.note(f"indexing {len(vectors):,} {name.split('_')[-1]}")
        graph = _new_graph(model)
        for part in slices(len(vectors), BUILD_STEP):
            some = vectors[part, : model.settings.dim].copy()
            graph.add(np.arange(part.start, part.stop), some, threads=1 if part.start < SERIAL_ROWS else threads)
        arrays[name] = np.frombuffer(graph.save(), np.uint8)
    facts = {"index_of": _identity(model), "documents": _documents_checksum(documents)}
    with replacing(path) as [output]:
        output.write_all(tensors.serialise(facts, arrays))


class Index:
    """The graphs for one set of candidates. They propose; the scores are computed exactly."""

    def __init__(self, path: str, candidates: Candidates, effort: int) -> None:
        library()
        model = self._model = candidates.model
        self._candidates = candidates
        contents = _open(path, model, candidates)
        self._graphs = []
        for name, part in _graphs_for(candidates).items():
            graph = _new_graph(model)
            graph.view(contents.arrays[name].data)
            graph.expansion_search = effort
            self._graphs.append((graph, part))
        self._contents, self._effort = contents, effort

    def search(self, queries: Floats, k: int, hidden: Indices) -> tuple[Indices, Floats]:
        """The places and scores of the k best, as `rank` has them. `hidden` holds query * candidates + place."""
        total, dim = len(self._candidates), self._model.settings.dim
        wanted = k + int(np.bincount(hidden // total).max(initial=0))
        places = np.concatenate(
            [self._propose(graph, part, queries[:, :dim], wanted) for graph, part in self._graphs], 1
        )
        owners = np.broadcast_to(np.arange(len(queries))[:, None], places.shape)
        found = (places >= 0) & ~np.isin(owners * total + places, hidden) if len(hidden) else places >= 0
        scores = np.full(places.shape, -np.inf, np.float32)
        vectors = self._candidates.vectors[places[found]]
        scores[found] = ranking.score_pairs(queries, owners[found], vectors, dim)
        if self._candidates.unnormalised:
            scores[found] *= rows.inverse_lengths(vectors, dim)
        order = np.lexsort((places, -scores))[:, :k]
        return np.take_along_axis(np.where(found, places, -1), order, 1), np.take_along_axis(scores, order, 1)

    def _propose(self, graph: Any, part: slice, queries: Floats, wanted: int) -> Indices:
        """More than are wanted, since the graph's own scores are coarse."""
        count = min(wanted + max(wanted, self._effort // 4), part.stop - part.start)
        places = np.full((len(queries), count), -1, np.int64)
        matches = graph.search(np.ascontiguousarray(queries), count, threads=1)
        keys = np.atleast_2d(matches.keys).astype(np.int64)
        counts = matches.counts if len(queries) > 1 else [keys.shape[1]]
        valid = np.arange(keys.shape[1]) < np.array(counts)[:, None]
        places[:, : keys.shape[1]] = np.where(valid, keys + part.start, -1)
        return places


def _open(path: str, model: Embeddings, candidates: Candidates) -> tensors.Contents:
    contents = open_tensors(path, "index_of")
    if contents is None:
        raise ModelError(f"{path} is no index; make one with starspy index")
    if contents.facts["index_of"] != _identity(model):
        raise ModelError(f"{path} was built for another model; build it again with starspy index")
    if contents.facts["documents"] != _documents_checksum(candidates):
        what = (
            "other documents; predict with the same -basedoc"
            if contents.facts["documents"]
            else "the model's own entries"
        )
        raise ModelError(f"{path} was built for {what}, or build it again")
    if not contents.intact():  # USearch follows the links in it unchecked
        raise ModelError(f"{path} is damaged; build it again with starspy index")
    return contents
