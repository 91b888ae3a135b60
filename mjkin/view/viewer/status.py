"""The text on the viewer's screen."""

import math

from mjkin.sim import Env
from mjkin.spatial import Array
from mjkin.view.viewer.pacing import Pacer

HELP_HINT = [("F1", "keys")]
HELP = [
    ("Left, right drag", "orbit, pan"),
    ("Scroll", "zoom"),
    ("Double click, D", "select, deselect"),
    ("Ctrl + right drag", "force"),
    ("Ctrl + left drag", "torque"),
    ("Space", "pause"),
    (", and .", "slower, faster"),
    ("Backspace", "reset"),
    ("F9, F10", "record, its camera"),
    ("[ and ], Esc", "model cameras, free"),
    ("Tab", "MuJoCo's panel"),
    ("Ctrl + Q", "close"),
]


def status_lines(env: Env, pacer: Pacer, paused: bool) -> list[tuple[str, str]]:
    """Time, speed, and each robot's mode, saturation and sensed wrench."""
    asked = "unlimited" if math.isinf(pacer.factor) else f"{pacer.factor:g}x"
    lines = [
        ("Time", f"{env.time:.2f} s"),
        ("Speed", f"{'paused' if paused else f'{pacer.achieved:.2f}x'} (of {asked})"),
    ]
    for index, robot in enumerate(env.robots):
        saturated = [str(joint + 1) for joint, flag in enumerate(robot.jnt_saturated) if flag]
        warning = f", SATURATED: joint {' '.join(saturated)}" if saturated else ""
        lines.append((robot.name or f"robot{index}", f"{robot.ctrl_mode.value}{warning}"))
        for sensor in robot.ft_sensors:
            wrench = sensor.external
            lines.append((f"  {sensor.name}", f"{_numbers(wrench[:3], 1)} N"))
            lines.append((" ", f"{_numbers(wrench[3:], 2)} N m"))
    return lines


def _numbers(values: Array, decimals: int) -> str:
    return "  ".join(f"{value:+z.{decimals}f}" for value in values)
