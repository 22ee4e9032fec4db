"""The `starspy` command."""

from starspy.cli.process import run_program


def main() -> None:
    run_program("starspy.cli.app")


if __name__ == "__main__":
    main()
