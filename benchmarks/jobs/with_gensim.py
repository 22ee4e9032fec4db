"""with_gensim TEXT PAIRS EPOCHS SAMPLE: CBOW, by its fastest path."""

import sys
import time

import numpy as np
from gensim.models import Word2Vec

from benchmarks.comparison import cores
from benchmarks.jobs.correlation import correlation

text, pairs, epochs, sample = sys.argv[1:]
began = time.perf_counter()
vectors = Word2Vec(corpus_file=text, epochs=int(epochs), sample=float(sample), alpha=0.05, workers=cores()).wv
seconds = time.perf_counter() - began
print(
    seconds,
    correlation(pairs, lambda words: np.array([vectors[it] if it in vectors else np.zeros(100) for it in words])),
)
