"""This package computes the sparse term of a score.

`features` finds the exact features of texts, with the `finder`. `matrices` transposes and multiplies sparse matrices,
`classifier` learns the labels' weights, and `postings` adds the term to scores.
"""
