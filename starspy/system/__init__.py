"""This package has what any program needs of the machine. It knows nothing of text or models.

`streams` reads a file or a pipe, with `compression` and `signatures`, and `outputs` writes a file atomically.
`threads` runs native calls in parallel, `signals` defers Ctrl-C, and `machine` finds the usable cores and memory.
`arrays` names the kinds of NumPy array, `extras` imports optional dependencies, and `reporting` carries messages.
"""
