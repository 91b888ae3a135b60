"""`mjkin render`: a video from a trial file."""

import argparse
import re
import sys
from pathlib import Path

import mjkin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trial", type=Path, help="a file that TrialLog wrote")
    parser.add_argument(
        "-o", "--output", type=Path, help="an .mp4, .gif or .png (default: TRIAL's name with .mp4)"
    )
    parser.add_argument(
        "--size",
        type=parse_size,
        default="720p",
        help="WIDTHxHEIGHT, or 360p to 4k (default: 720p)",
    )
    parser.add_argument("--fps", type=float, default=30, help="frames per second (default: 30)")
    parser.add_argument("--speed", type=float, default=1, help="0.25 is slow motion (default: 1)")
    parser.add_argument("--start", type=float, metavar="SECONDS", help="where to begin")
    parser.add_argument("--end", type=float, metavar="SECONDS", help="where to stop")
    parser.add_argument("--salvage", action="store_true", help="use a damaged file's beginning")
    parser.add_argument("--quality", default="auto", help="auto, plain, smooth, shadows or best")
    group = parser.add_argument_group("camera", "by default, a view of the whole scene")
    subject = group.add_mutually_exclusive_group()
    subject.add_argument("--camera", metavar="NAME", help="a camera of the scene")
    subject.add_argument("--track", metavar="BODY", help="follow a body")
    subject.add_argument(
        "--lookat", type=float, nargs=3, metavar=("X", "Y", "Z"), help="face a point"
    )
    group.add_argument("--distance", type=float, help="metres from it (default: 1)")
    group.add_argument("--azimuth", type=float, help="degrees; 0 looks along +x")
    group.add_argument("--elevation", type=float, help="degrees; negative looks down")


def run(args: argparse.Namespace) -> int:
    camera = _camera(args)
    trial = mjkin.load_trial(args.trial, salvage=args.salvage, in_memory=False)
    output = args.output or args.trial.with_suffix(".mp4")
    if not args.output and output.exists():
        raise mjkin.TrialError(f"{output} already exists. To replace it, name it with -o.")
    frames = mjkin.render_trial(
        trial,
        output,
        camera=camera,
        size=args.size,
        fps=args.fps,
        speed=args.speed,
        start=args.start,
        end=args.end,
        quality=args.quality,
        progress=sys.stderr.isatty(),
    )
    print(f"Wrote {output} ({frames} frame{'s' * (frames != 1)})")
    return 0


def parse_size(text: str) -> str | tuple[int, int]:
    """A pair from WIDTHxHEIGHT. Other text is left to be a name such as 720p."""
    sides = re.fullmatch(r"(\d+)x(\d+)", text)
    return (int(sides[1]), int(sides[2])) if sides else text


def _camera(args: argparse.Namespace) -> "str | mjkin.FreeCamera | mjkin.TrackingCamera | None":
    orbit = {name: getattr(args, name) for name in ("distance", "azimuth", "elevation")}
    orbit = {name: value for name, value in orbit.items() if value is not None}
    if args.track:
        return mjkin.TrackingCamera(args.track, **orbit)
    if args.lookat:
        return mjkin.FreeCamera(args.lookat, **{"distance": 1.0, **orbit})
    if orbit:
        raise mjkin.RenderError(f"--{next(iter(orbit))} needs --track BODY or --lookat X Y Z too.")
    return args.camera
