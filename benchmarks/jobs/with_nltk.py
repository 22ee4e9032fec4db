"""with_nltk TREES SENTENCES: the time that NLTK's Viterbi parser takes for those lines, with the trees' grammar."""

import sys
import time
from pathlib import Path

import nltk

trees, sentences = (Path(path).read_text("utf-8").splitlines() for path in sys.argv[1:])
rules = [rule for line in trees for rule in nltk.Tree.fromstring(line).productions()]
parser = nltk.ViterbiParser(nltk.induce_pcfg(nltk.Nonterminal("ROOT"), rules), max_time=None)
began = time.perf_counter()
for sentence in sentences:
    next(parser.parse(sentence.split()))
print(time.perf_counter() - began)
