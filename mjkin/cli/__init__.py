"""The `mjkin` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import importlib
import logging
import sys
from collections.abc import Sequence

import mjkin

_COMMANDS = {
    "demo": "pick and place under torque control, on video",
    "inspect": "show what mjkin makes of a robot file",
    "view": "open a robot file in the viewer, under gravity compensation",
    "ros": "simulate a robot file behind the ROS 2 topics of a ros2_control robot",
    "render": "make a video from a trial file",
    "plot": "draw the curves of a trial file",
    "export": "write trial files as a LeRobot data set",
    "doctor": "check the installation and say what is missing",
}
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit status."""
    argv = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="mjkin", description=mjkin.__doc__)
    parser.add_argument("--version", action="version", version=f"mjkin {mjkin.__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:  # so that one command never pays for another's imports
            command = importlib.import_module(f"mjkin.cli.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    args = parser.parse_args(argv)
    logging.basicConfig(format="%(levelname)s: %(message)s")
    try:
        return args.run(args)
    except (mjkin.MjkinError, OSError) as error:
        print(f"mjkin: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
