"""What all native code needs: `memory`, random numbers in `rng`, the compiler's `builtins`, and signal `traps`."""
