"""The commands of `starspy`, one module each."""
