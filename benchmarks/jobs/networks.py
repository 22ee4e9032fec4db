"""networks embed|generate MODEL FILE: time that call on the lines, once the model is loaded."""

import sys
import time
from pathlib import Path

import sacrebleu

import starspy
from starspy import seq2seq

task, path, lines = sys.argv[1], sys.argv[2], Path(sys.argv[3]).read_text("utf-8").splitlines()
call = starspy.load(path).embed if task == "embed" else seq2seq.load(path).generate
call(lines[:1])
began = time.perf_counter()
answers = call(lines)
print(time.perf_counter() - began, end=" ")
print(
    "" if task == "embed" else sacrebleu.corpus_bleu(answers, [[it.split("\t")[1] for it in lines]], force=True).score
)
