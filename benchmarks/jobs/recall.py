"""recall MODEL FILE index|exact: the seconds of `predict` for the file's first lines, and its recall@10."""

import sys
import time
from itertools import islice

import starspy

path, lines, how = sys.argv[1:]
with open(lines, encoding="utf-8") as file:
    texts = list(islice(file, 500))
model, index = starspy.load(path), f"{path}.index" if how == "index" else None
model.predict(texts[-1], index=index)
began = time.perf_counter()
found = [model.predict(text, k=10, index=index) for text in texts]
seconds = time.perf_counter() - began
pairs = zip(found, model.predict(texts, k=10), strict=True)
print(seconds, sum(len(dict(rough).keys() & dict(exact).keys()) for rough, exact in pairs) / 5000)
