"""The command-line arguments that name a robot file and a chain in it."""

import argparse
from pathlib import Path


def add_robot_arguments(parser: argparse.ArgumentParser) -> None:
    """The file, and what a chain or a URDF may need."""
    parser.add_argument("file", type=Path, help="an MJCF, URDF or xacro file")
    parser.add_argument("--base", metavar="BODY", help="the chain's base body")
    parser.add_argument("--tip", metavar="BODY", help="the chain's tip body")
    parser.add_argument(
        "--package-dir",
        metavar="DIR",
        action="append",
        default=[],
        help="a folder to search for package:// paths; may be repeated",
    )
    parser.add_argument(
        "--xacro-arg",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        type=_assignment,
        help="an argument of a xacro file; may be repeated",
    )


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.replace(":=", "=", 1).partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} must look like NAME=VALUE")
    return name, value
