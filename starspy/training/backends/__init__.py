"""A backend runs the chunks of an epoch. `base` states the interface.

`threads` runs them in this process, where each thread keeps copies of the `hot_rows`. `ray` runs them on a cluster,
with the same threads on each machine.
"""
