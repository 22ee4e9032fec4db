"""with_fasttext CALL MODEL FILE: the seconds of one call of fastText's Python binding for each line."""

import sys
import time
from pathlib import Path

import fasttext

name, path, lines = sys.argv[1:]
model, texts = fasttext.load_model(path), Path(lines).read_text("utf-8").splitlines()
# The binding's own `predict` fails under NumPy 2, so this calls the faster native method that it wraps.
call = model.get_sentence_vector if name == "embed" else lambda text: model.f.predict(f"{text}\n", 1, 0.0, "strict")
began = time.perf_counter()
for text in texts:
    call(text)
print(time.perf_counter() - began)
