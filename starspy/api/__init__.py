"""The Python interface, whose public names are imported from `starspy` itself.

`training` has `train` and `loading` has `load`; both return the `Model` of `model`, which answers queries.
`keywords` gives the types of what each call takes, and `results` of what it returns. `arguments` checks a call at run
time, `batching` shares a query's texts among threads, and `docstrings` adds the keywords' meanings to `help()`.
"""
