"""This package measures how well a model ranks, and reports the results.

`metrics` reads a test file block by block, has `ranking` rank each line's answers, and averages the results. `filters`
leaves out a query's other known answers. `per_label` gives precision and recall for each label, and `predictions` lists
each line's best candidates. `plot` draws a model's loss curves and a map of its vectors.
"""
