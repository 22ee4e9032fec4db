"""This package turns bytes into bags of rows.

`scanning` cuts text into numbered tokens with `marks` between them, using `line_ends`, `hashing` and `decimals`. For
raw text, `words` comes first.
`lookup` finds their rows among the `names`, and `assembly` builds the arrays of a `corpus`. `bags` holds the bags of a
batch.
"""
