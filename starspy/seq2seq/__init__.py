"""Learn to write a target text for a source text, as in translation. This needs the `neural` extra.

`train` learns a `Seq2Seq` from pairs, and `load` opens a saved one. Inside the package, `settings` chooses a run's
settings, `pieces` learns the vocabulary, `words` splits off punctuation, and `pairs` reads the texts. `job` trains
through a `worker`, and `generation` writes and tests targets. `api` has the Python calls.
"""

from starspy.seq2seq.api import Seq2Seq, load, train
from starspy.seq2seq.generation import Target

__all__ = ["Seq2Seq", "Target", "load", "train"]
