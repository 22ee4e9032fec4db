"""StarSpace's programs, with their arguments and their layout on standard output. `starspy shims` installs them."""
