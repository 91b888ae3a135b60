"""`mjkin ros`: a robot file, simulated behind the topics of a ros2_control robot."""

import argparse
import contextlib

import mjkin
from mjkin.cli.robot_arguments import add_robot_arguments, robot_scene, robot_spec
from mjkin.ros import RosBridge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The file, and the bridge's options."""
    add_robot_arguments(parser)
    parser.add_argument("--rate", type=float, metavar="HZ", help="states a second (default: 500)")
    parser.add_argument("--lockstep", action="store_true", help="step once for each command")
    parser.add_argument("--namespace", default="", help="goes before every topic but /clock")
    parser.add_argument(
        "--camera", metavar="NAME", action="append", default=[],
        help="publish the images of one of the file's cameras; may be repeated",
    )  # fmt: skip
    parser.add_argument("--gui", action="store_true", help="show the robot in a window")


def run(args: argparse.Namespace) -> int:
    """Serve the robot until Ctrl-C, or until its window is closed."""
    with mjkin.Env(robot_scene(robot_spec(args))) as env, contextlib.ExitStack() as stack:
        arm = env.create_robot(args.base, args.tip)
        bridge = stack.enter_context(
            RosBridge(
                env, rate=args.rate, lockstep=args.lockstep, cameras=args.camera,
                namespace=args.namespace,
            )
        )  # fmt: skip
        if args.gui:
            stack.enter_context(mjkin.Viewer(env, title=args.file.name))
        pace = "in lockstep" if args.lockstep else "in real time"
        print(f"Serving at {1 / bridge.period:g} Hz, {pace}. Ctrl-C ends it.")
        print("Joints, in the order of a command:", *arm.joint_names)
        for title, ends in (
            ("Publishes", bridge.node.publishers),
            ("Takes", bridge.node.subscriptions),
        ):
            topics = sorted({end.topic_name for end in ends} - {"/parameter_events"})
            print(f"{title}:", *topics, sep="\n  ", flush=True)
        bridge.serve()
    return 0
