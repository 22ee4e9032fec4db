"""api CALL MODEL FILE [singly]: the seconds of a query in Python, on a model that is in use."""

import sys
import time
from functools import partial
from pathlib import Path

import starspy

name, path, lines, *singly = sys.argv[1:]
call, texts = getattr(starspy.load(path), name), Path(lines).read_text("utf-8").splitlines()
call = partial(call, k=10 if name == "nearest" else 1) if name != "embed" else call
call(texts[0])
began = time.perf_counter()
for batch in texts if singly else [texts]:
    call(batch)
print(time.perf_counter() - began)
