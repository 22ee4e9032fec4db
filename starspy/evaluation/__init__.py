"""Measuring a model.

`ranking` ranks the answers of encoded lines, and `metrics` runs it over a test file and sums up. `filters` leaves out
a query's other known answers. `per_label`, `predictions` and `plot` are the reports.
"""
