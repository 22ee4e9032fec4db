"""Choosing training flags for the user.

`preset` picks them by rules on the data's statistics. `autotune` searches on from there, and compares its trials by
the score of `validation`.
"""
