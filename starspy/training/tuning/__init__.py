"""This package chooses training flags for the user.

`preset` picks them by rules on the statistics of the data. `autotune` searches on from there, and compares its trials
by the score that `validation` gives on held-out lines. `networks` has the rules for neural encoders.
"""
