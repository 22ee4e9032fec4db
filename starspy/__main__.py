"""The `starspy` command starts here, whether it is run by that name or as `python -m starspy`."""

from starspy.cli.process import run_program


def main() -> None:
    """Run the command line, and end the process."""
    run_program("starspy.cli.app")


if __name__ == "__main__":
    main()
