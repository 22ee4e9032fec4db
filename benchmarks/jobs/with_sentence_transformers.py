"""with_sentence_transformers NAME FILE: embed the lines, once the encoder is loaded."""

import sys
import time
from pathlib import Path

from sentence_transformers import SentenceTransformer

encoder, texts = SentenceTransformer(sys.argv[1], device="cpu"), Path(sys.argv[2]).read_text("utf-8").splitlines()
encoder.encode(texts[:1])
began = time.perf_counter()
encoder.encode(texts)
print(time.perf_counter() - began)
