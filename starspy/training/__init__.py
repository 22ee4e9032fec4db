"""This package trains a model, from the user's flags and text to the saved file.

A `job` prepares the run. `preflight` checks its options, `choices` settles its settings from the flags, any
`initial_model` and any `table_defaults`, and `unused` warns of flags without effect. The text is read, or taken from
the `cache`. Its `corpus_stats` and the scale of its `token_weights` guide the remaining choices, as do `tuning` and,
for an update of a trained model, `continual`.

A `worker_config` then holds what the native loop needs, with the `shuffle` order, the distribution of `negatives` and
one of the `losses`. `parameters` lays out the rows. The `trainer` initialises them, runs the `epochs` on one of the
`backends`, and saves the model and any `checkpoint`. In `finishing`, it learns any `sparse` term, fits to lines that
were `held_out`, and lets the model `catch_up` on them. The loop itself is csrc/train/hogwild.pyx.

`networks` joins a neural encoder to that loop. `pretrained` opens one as an initial model, and `distillation` turns it
into plain rows. `glove` has a loop of its own, on the counts from `cooccurrence`.
"""
