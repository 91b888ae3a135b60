"""`mjkin export`: trial files as a LeRobot data set."""

import argparse
import sys
from pathlib import Path

import mjkin
from mjkin.cli.render import parse_size


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trials", type=Path, nargs="+", help="trial files, or folders of them")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new folder")
    parser.add_argument("--fps", type=int, default=20, help="frames per second (default: 20)")
    parser.add_argument(
        "--camera",
        action="append",
        default=[],
        dest="cameras",
        metavar="NAME",
        help="film from this camera of the scene; may be repeated",
    )
    parser.add_argument(
        "--size", type=parse_size, default="320x240", help="WIDTHxHEIGHT (default: 320x240)"
    )
    parser.add_argument(
        "--action",
        choices=["tcp_pose", "joint_pos"],
        default="tcp_pose",
        help="which target is the action (default: tcp_pose)",
    )
    parser.add_argument("--task", default="", metavar="TEXT", help="the instruction")
    parser.add_argument(
        "--select", metavar="SIGNAL", help="take the episodes in which this signal ends up true"
    )
    parser.add_argument(
        "--appearance-seed",
        type=int,
        metavar="N",
        help="vary the look of each episode, from this seed",
    )
    parser.add_argument("--workers", type=int, help="episodes filmed at once (default: all cores)")


def run(args: argparse.Namespace) -> int:
    count = mjkin.export_lerobot(
        args.trials,
        args.output,
        fps=args.fps,
        cameras=args.cameras,
        size=args.size,
        action=args.action,
        task=args.task,
        select=args.select,
        appearance_seed=args.appearance_seed,
        workers=args.workers,
        progress=sys.stderr.isatty(),
    )
    print(f"Wrote {args.output} ({count} episode{'s' * (count != 1)})")
    return 0
