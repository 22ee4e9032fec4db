"""This module formats the examples of -predictionFile in StarSpace's layout."""

import numpy as np

from starspy.evaluation.ranking import EvalResult, RankingEvaluator
from starspy.system.arrays import Mask
from starspy.text.corpus import Corpus


def describe_examples(test: RankingEvaluator, corpus: Corpus, result: EvalResult, shown: Mask) -> list[bytes]:
    """Return the text of each shown line's example, without its numbered heading."""
    model, batch, others = test.model, result.batch, result.others
    found = (others.indices >= 0) & (batch.left.sizes > 0)[:, None]
    texts = model.spell(test.candidates.bags, others.indices[found])
    lists: list[list[bytes]] = [[] for _ in range(corpus.lines)]
    for line, score, text in zip(np.nonzero(found)[0].tolist(), others.scores[found].tolist(), texts, strict=True):
        lists[line].append(b"(--) [%g]\t%s\n" % (score, text))
    texts = model.spell(batch.right)
    for line, answer, score, position in zip(*(column.tolist() for column in result.answers), strict=True):
        lists[line].insert(position, b"(++) [%g]\t%s\n" % (score, texts[answer]))
    lefts, rights = model.spell(batch.left), model.spell(corpus.merged(batch.on_right))
    return [
        b"LHS:\n%s\nRHS: \n%s\nPredictions: \n%s\n" % (left, right, b"".join(listed[: test.options.best]))
        for left, right, listed, keep in zip(lefts, rights, lists, shown.tolist(), strict=True)
        if keep
    ]
