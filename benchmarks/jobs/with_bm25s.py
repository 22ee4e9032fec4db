"""with_bm25s TEST: the time to index the documents of `query<TAB>document` lines and run every search, and hit@10."""

import sys
import time
from pathlib import Path

began = time.perf_counter()

import bm25s  # noqa: E402

lines = [line.split("\t") for line in Path(sys.argv[1]).read_text("utf-8").splitlines()]
index = bm25s.BM25()
index.index([document.split() for _, document in lines], show_progress=False)
hits = 0
for own, (query, _) in enumerate(lines):
    scores = index.get_scores(query.split())
    hits += (scores >= scores[own]).sum() <= 10  # Ties count against it, as they do in `starspy test`.
print(time.perf_counter() - began, hits / len(lines))
