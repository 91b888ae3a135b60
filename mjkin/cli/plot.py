"""`mjkin plot`: the curves of a trial file."""

import argparse
from pathlib import Path

import mjkin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trial", type=Path, help="a file that TrialLog wrote")
    parser.add_argument(
        "-o", "--output", type=Path, help="a .png, .pdf or .svg (default: TRIAL's name with .png)"
    )
    parser.add_argument("--robot", help="the one robot to draw, such as robot1 (default: all)")
    parser.add_argument(
        "--signal",
        action="append",
        dest="signals",
        metavar="NAME",
        help="draw this signal in place of the standard panels; may be repeated",
    )
    parser.add_argument("--start", type=float, metavar="SECONDS", help="where to begin")
    parser.add_argument("--end", type=float, metavar="SECONDS", help="where to stop")
    parser.add_argument("--salvage", action="store_true", help="use a damaged file's beginning")
    parser.add_argument("--list", action="store_true", help="list the signals, and draw nothing")


def run(args: argparse.Namespace) -> int:
    trial = mjkin.load_trial(args.trial, salvage=args.salvage, in_memory=False)
    if args.list:
        for name in trial.names:
            print(name, (len(trial.time), *trial.read(name, slice(0)).shape[1:]))
        return 0
    output = args.output or args.trial.with_suffix(".png")
    if not args.output and output.exists():
        raise mjkin.TrialError(f"{output} already exists. To replace it, name it with -o.")
    mjkin.plot_trial(
        trial, output, robot=args.robot, signals=args.signals, start=args.start, end=args.end
    )
    print(f"Wrote {output}")
    return 0
