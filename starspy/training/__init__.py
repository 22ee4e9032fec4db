"""Training.

`session` goes from flags to a backend that is ready: `preflight` checks them; `choices`, `preset` and `autotune`
(with its `quiz`) settle the settings; `plan`, with `visits` and `negatives`, says what an epoch is; `parameters` lays
out the rows. `run` takes it from there to a saved model, through `epochs`, which validates and stops early,
and `checkpoint`. `workers` runs the threads, each of them in csrc/train/hogwild.pyx, with its `hot_rows`.
"""
