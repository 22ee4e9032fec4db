"""Generated documents, in which each pronoun and each repeated noun has one right antecedent."""

import random
import re

from starspy.language.trees import TreeReader

NOUNS = {"He": ["king", "drake", "stag"], "She": ["queen", "hen", "doe"], "They": ["ducks", "geese", "swifts"]}
OWNERS = {"He": "his", "She": "her", "They": "their"}
THINGS = ["nest", "tower", "field", "roof", "cliff", "tree", "pond", "barn"]


def story(draw):
    """Return its trees. A label that ends in @N marks a mention of cluster N."""
    first, second = draw.sample(sorted(NOUNS), 2)
    one, other = (f"({'NNS' if it == 'They' else 'NN'} {draw.choice(NOUNS[it])})" for it in (first, second))
    thing, owned, lone = draw.sample(THINGS, 3)
    (pronoun, cluster), verb = draw.choice([(first, 0), (second, 1)]), draw.choice(["saw", "left", "found"])
    clauses = [
        (f"(NP@0 (DT The) {one})", f"(NP@1 (DT a) {other})"),
        (f"(NP@{cluster} (PRP {pronoun}))", f"(NP@2 (DT a) (NN {thing}))"),
        (f"(NP@1 (PRP {second}))", f"(NP (PRP$@0 {OWNERS[first]}) (NN {owned}))"),
        (f"(NP (DT A) (NN {lone}))", f"(NP@2 (DT the) (NN {thing}))"),
    ]
    return [f"(ROOT (S {subject} (VP (VBD {verb}) {after}) (. .)))" for subject, after in clauses]


def trees(count, seed):
    draw = random.Random(seed)
    return [re.sub(r"@\d", "", tree) for _ in range(count) for tree in story(draw)]


def conll(count, seed):
    draw = random.Random(seed)
    return [line for number in range(count) for line in document(f"story{number}", story(draw))]


def document(name, marked_trees):
    """Return the lines of a CoNLL-2012 document."""
    lines = [f"#begin document ({name}); part 000"]
    for text in marked_trees:
        [tree] = TreeReader().read(text, str)
        marks = [[] for _ in tree.words]
        for label, start, end in tree.spans():
            if cluster := label.partition("@")[2]:
                marks[start].append(f"({cluster}" + ")" * (end == start + 1))
                marks[end - 1] += [f"{cluster})"] * (end > start + 1)
        leaves = re.findall(r"((?:\([^\s()]+ )*)\(([^\s()]+) ([^\s()]+)\)(\)*)", re.sub(r"@\d", "", text))
        for at, (opening, tag, word, closing) in enumerate(leaves):
            bit = f"{opening.replace(' ', '')}*{closing}"
            lines.append("\t".join([name, "0", str(at), word, tag, bit, *"----*", "|".join(marks[at]) or "-"]))
        lines.append("")
    return [*lines, "#end document"]
