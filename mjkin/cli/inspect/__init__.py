"""`mjkin inspect`: what mjkin makes of a robot file, and whether its two engines agree on it."""

import argparse
import json
import logging

from mjkin.cli.inspect.report import build_report
from mjkin.cli.inspect.text import report_lines
from mjkin.cli.robot_arguments import add_robot_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The robot, and the form of the output."""
    add_robot_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with null for no limit")


def run(args: argparse.Namespace) -> int:
    """Print the report."""
    source = {
        "path": args.file,
        "package_dirs": args.package_dir,
        "xacro_args": dict(args.xacro_arg),
    }
    log = logging.getLogger("mjkin")
    level = log.level
    log.setLevel(logging.ERROR)  # the report has the notes
    try:
        report = build_report(source, args.base, args.tip)
    finally:
        log.setLevel(level)
    print(json.dumps(report, indent=2) if args.json else "\n".join(report_lines(report)))
    return 0
