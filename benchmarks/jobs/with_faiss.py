"""with_faiss TSV WORDS: the search alone, in a flat index."""

import sys
import time
from pathlib import Path

import faiss
import numpy as np

names, numbers = zip(*(line.split("\t", 1) for line in Path(sys.argv[1]).read_text("utf-8").splitlines()), strict=True)
rows, places = np.loadtxt(numbers, np.float32), {name: place for place, name in enumerate(names)}
faiss.normalize_L2(rows)
index = faiss.IndexFlatIP(rows.shape[1])
index.add(rows)
queries = rows[[places[word] for word in Path(sys.argv[2]).read_text("utf-8").split()]]
index.search(queries[:50], 10)
began = time.perf_counter()
index.search(queries, 10)
print(time.perf_counter() - began)
