"""This package has what all native code needs.

`memory` gives addresses and scratch space, `rng` gives random numbers, and `builtins` declares the compiler's own
functions. `traps` turns a bus error into a clear message.
"""
