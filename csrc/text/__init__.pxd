"""From bytes to bags of rows.

`scanning` cuts text into numbered tokens with `marks` between them, by `line_ends`, `hashing` and `decimals`. `lookup`
finds their rows among the `names`, and `assembly` builds the arrays of a `corpus`. `bags` holds the bags of a batch.
"""
