"""This package turns bytes into bags of rows.

`scanning` cuts text into numbered tokens with `marks` between them, using `tokens`, `line_ends`, `hashing` and
`decimals`. For raw text, `words` comes first. `lookup` finds their rows among the `names` and `buckets`, and `assembly`
builds the arrays of a `corpus` with the `assembler`. `bags` holds the bags of a batch.
"""
