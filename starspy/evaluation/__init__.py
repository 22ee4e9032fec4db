"""This package measures how well a model ranks, and reports the results.

`metrics` reads a test file block by block, has `ranking` rank each line's answers, and averages the results. `filters`
leaves out a query's other known answers. `per_label` gives precision and recall for each label, `best_answers` the
confusions and thresholds, and `predictions` each line's best candidates. `calibration` ranks lines for the `fitting` of
a model's probabilities. Like `sparse_weight`, it takes its lines from `held_out`.
`plot` draws a model's loss curves and a map of its vectors.
"""
