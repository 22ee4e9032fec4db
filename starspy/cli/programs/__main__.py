"""Run the StarSpace program that the first argument names."""

import sys

from starspy.cli.process import run_program

run_program("starspy.cli.programs.starspace" if sys.argv[1] == "starspace" else "starspy.cli.programs.queries")
