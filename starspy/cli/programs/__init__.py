"""StarSpace's five programs, with their arguments and their layout on standard output.

`starspy shims` writes a shell script for each, which runs `python -m starspy.cli.programs NAME ARGUMENT...`.
Those scripts stay on users' machines when starspy is upgraded, so this package must keep its name and its arguments.

`starspace` has `starspace train` and `starspace test`, `queries` has the other four programs, and `banners` has the
lines that they print around their results. The set is closed: a new command goes in `starspy.cli.commands`.
"""
