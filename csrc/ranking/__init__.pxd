"""This package does exact search.

`exact` scores queries against all candidates and keeps the best, and `ranking` offers that for a block of queries.
`single` does it for one text, from its bytes on. `probability` turns a score into a probability, and
`explaining` finds the tokens that add most to it.
"""
