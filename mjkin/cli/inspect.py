"""`mjkin inspect`: what mjkin makes of a robot file, and whether its two engines agree on it."""

import argparse
import json
import logging
import math
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

import mjkin

Report = dict[str, Any]

_POSES = 100
_AGREEMENT = 1e-9
_JOINT_TYPES = ("free", "ball", "slide", "hinge")
_DISAGREEMENT_UNITS = {"position": "m", "orientation": "rad", "mass_matrix": "kg m2", "bias": "N m"}
_STAND = """<mujoco><worldbody><body name="inspect:stand"><joint name="inspect:stand"/>
    <inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/></body></worldbody></mujoco>"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The robot, and the form of the output."""
    add_robot_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with null for no limit")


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
        report = _report(source, args.base, args.tip)
    finally:
        log.setLevel(level)
    print(json.dumps(report, indent=2) if args.json else "\n".join(_lines(report)))
    return 0


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.replace(":=", "=", 1).partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} must look like NAME=VALUE")
    return name, value


def _env(robot: mjkin.RobotSpec) -> mjkin.Env:
    scene = mjkin.SceneSpec(timestep=0.001, add_floor=False, add_skybox=False, robots=[robot])
    return mjkin.Env(scene)


def _report(source: dict[str, Any], base: str | None, tip: str | None) -> Report:
    with _env(mjkin.RobotSpec(**source)) as env:
        model, chain, gripper, why_no_chain = env.model, None, None, None
        try:
            arm = env.create_robot(base, tip)
        except mjkin.SceneError as error:
            if tip or (base and base not in [model.body(b).name for b in range(model.nbody)]):
                raise
            why_no_chain = str(error)
            if model.nactuator == 1:
                gripper = _gripper_alone(source)
        else:
            chain, gripper = _chain(arm), _gripper(arm)
        joints = {model.joint(j).name: _joint(env, j) for j in range(model.njnt)}
        if chain:
            limits = arm.chain.model
            efforts = np.minimum(-limits.lowerEffortLimit, limits.upperEffortLimit)
            for name, effort in zip(arm.joint_names, efforts.tolist(), strict=True):
                joints[name]["force_limit"] = effort if effort < math.inf else None
        bodies = [model.body(body) for body in range(1, model.nbody)]
        sensors = [model.sensor(sensor) for sensor in range(model.nsensor)]
        return {
            "file": source["path"].name,
            "mass": float(model.body_mass[1:].sum()),
            "chain": chain,
            "why_no_chain": why_no_chain,
            "gripper": gripper,
            "joints": list(joints.values()),
            "bodies": [
                {"name": b.name, "parent": model.body(b.parentid[0]).name, "mass": float(b.mass[0])}
                for b in bodies
            ],
            "sites": [
                {"name": model.site(site).name, "body": model.body(body).name}
                for site, body in enumerate(model.site_bodyid)
            ],
            "sensors": [
                {"name": s.name, "type": mujoco.mjtSensor(s.type[0]).name.partition("_")[2].lower()}
                for s in sensors
            ],
            # The timestep is this command's own choice, and says nothing of the file.
            "notes": [note for note in env.notes if not note.startswith("Option timestep")],
        }


def _joint(env: mjkin.Env, index: int) -> Report:
    model, joint = env.model, env.model.joint(index)
    kind = _JOINT_TYPES[joint.type[0]]
    speed = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, f"{joint.name}:velocity_limit")
    ties = (model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj1id == index)
    leaders = [model.joint(leader).name for leader in model.eq_obj2id[ties] if leader >= 0]
    force = np.abs(model.jnt_actfrcrange[index]).min()
    return {
        "name": joint.name,
        "type": kind,
        "body": model.body(joint.bodyid[0]).name,
        "lower": float(joint.range[0]) if joint.limited[0] else None,
        "upper": float(joint.range[1]) if joint.limited[0] else None,
        "velocity_limit": float(model.numeric(speed).data[0]) if speed >= 0 else None,
        "force_limit": float(force) if model.jnt_actfrclimited[index] else None,
        "home": float(env.data.qpos[joint.qposadr[0]]) if kind in ("slide", "hinge") else None,
        "follows": leaders[0] if leaders else None,
    }


def _chain(arm: mjkin.Robot) -> Report:
    return {
        "base": arm.base_body,
        "tip": arm.tip_body,
        "joints": arm.joint_names,
        "modes": [mode.value for mode in arm.modes],
        "tip_position_at_home": arm.tcp_pose.translation.tolist(),
        "tip_quat_at_home": mjkin.quat_of(arm.tcp_pose).tolist(),
        "gravity_torque_at_home": arm.chain.gravity(arm.jnt_pos_msr).tolist(),
        "disagreement": _disagreement(arm),
    }


def _disagreement(arm: mjkin.Robot) -> dict[str, float]:
    """The largest differences between the chain and MuJoCo over random states."""
    model, data = arm.env.model, mujoco.MjData(arm.env.model)
    data.qpos = arm.env.data.qpos
    joints = [model.joint(name).id for name in arm.joint_names]
    dofs, mass_matrix = model.jnt_dofadr[joints], np.empty((model.nv, model.nv))
    limits = np.nan_to_num(arm.joint_limits, neginf=-math.pi, posinf=math.pi)
    rng = np.random.default_rng(0)
    differences = []
    for _ in range(_POSES):
        q, v = rng.uniform(*limits.T), rng.uniform(-1, 1, arm.n_joints)
        data.qpos[model.jnt_qposadr[joints]], data.qvel[dofs] = q, v
        mujoco.mj_fwdPosition(model, data)
        mujoco.mj_fwdVelocity(model, data)
        mujoco.mj_fullM(model, data, mass_matrix)
        tip = data.body(arm.tip_body)
        pose_error = mjkin.pose_error(mjkin.pose(tip.xpos, np.roll(tip.xquat, -1)), arm.fk(q))
        parts = (
            pose_error[:3],
            pose_error[3:],
            arm.chain.mass_matrix(q) - mass_matrix[np.ix_(dofs, dofs)],
            arm.chain.inverse_dynamics(q, v, 0 * v) - data.qfrc_bias[dofs],
        )
        differences.append([np.abs(part).max() for part in parts])
    return dict(zip(_DISAGREEMENT_UNITS, np.max(differences, axis=0).tolist(), strict=True))


def _gripper(arm: mjkin.Robot) -> Report | None:
    if not arm.has_gripper:
        return None
    force = arm.gripper.max_force
    return {"max_width": arm.gripper.max_width, "max_force": force if force < math.inf else None}


def _gripper_alone(source: dict[str, Any]) -> Report | None:
    """A gripper is measured as part of a robot, so it is put on a stand with one joint."""
    stand = mujoco.MjSpec.from_string(_STAND)
    try:
        with _env(mjkin.RobotSpec(path=stand, attachments=[mjkin.AttachmentSpec(**source)])) as env:
            return _gripper(env.create_robot())
    except mjkin.SceneError:
        return None


def _lines(report: Report) -> Iterator[str]:
    joints, chain = {joint["name"]: joint for joint in report["joints"]}, report["chain"]
    yield (
        f"{report['file']}: {_count(report['bodies'], 'body', 'bodies')}, "
        f"{_count(joints, 'joint', 'joints')}, {report['mass']:.5g} kg"
    )
    if chain:
        yield from _chain_lines(chain, [joints.pop(name) for name in chain["joints"]])
    else:
        why = report["why_no_chain"].replace("tip_body", "--tip").replace("base_body", "--base")
        yield from _section("No chain", _wrapped(why))
    if gripper := report["gripper"]:
        force = f", up to {gripper['max_force']:.0f} N per pad" if gripper["max_force"] else ""
        yield from _section("Gripper", [f"opens to {1000 * gripper['max_width']:.1f} mm{force}"])
    rows = [[*_joint_row(j), j["body"], j["follows"] or ""] for j in joints.values()]
    header = [*_JOINT_HEADER, "moves", "follows" if any(row[-1] for row in rows) else ""]
    yield from _section("Other joints" if chain else "Joints", _table(header, rows))
    yield from _section("Bodies", _table(["name", "kg"], _tree_rows(report["bodies"])))
    for title, column in (("Sites", "body"), ("Sensors", "type")):
        rows = [[entry["name"], entry[column]] for entry in report[title.lower()]]
        yield from _section(title, _table(["name", column], rows))
    notes = [note.removeprefix(f"{report['file']}: ") for note in report["notes"]]
    bullets = [line for note in notes for line in _wrapped(note, "- ")]
    yield from _section("Repaired on import", bullets or ["nothing"])


_JOINT_HEADER = ("joint", "type", "lower", "upper", "speed", "force", "home")


def _joint_row(joint: Report) -> list[Any]:
    keys = ("name", "type", "lower", "upper", "velocity_limit", "force_limit", "home")
    return [joint[key] for key in keys]


def _chain_lines(chain: Report, joints: Sequence[Report]) -> Iterator[str]:
    torques = chain["gravity_torque_at_home"]
    rows = [[*_joint_row(joint), torque] for joint, torque in zip(joints, torques, strict=True)]
    position, quat = (
        " ".join(map(_cell, chain[key])) for key in ("tip_position_at_home", "tip_quat_at_home")
    )
    lines = [
        *_table([*_JOINT_HEADER, "gravity"], rows),
        "(SI units; speed and force are limits, - is none; gravity is the force to hold home)",
        "",
        f"modes        {', '.join(chain['modes']) or 'none'}",
        f"tip at home  position {position}, quaternion (x y z w) {quat}",
    ]
    for joint, torque in zip(joints, torques, strict=True):
        if abs(torque) > (joint["force_limit"] or math.inf):
            lines.append(f"TOO WEAK     {joint['name']} cannot hold the arm at home")
    yield from _section(f"Chain from {chain['base']} to {chain['tip']}", lines)
    found = chain["disagreement"]
    verdict = "agree" if max(found.values()) < _AGREEMENT else "DISAGREE"
    yield from _section(
        f"Pinocchio and MuJoCo {verdict}: the largest differences in {_POSES} random states",
        [f"{k.replace('_', ' '):12} {found[k]:.1e} {u}" for k, u in _DISAGREEMENT_UNITS.items()],
    )


def _tree_rows(bodies: Sequence[Report]) -> list[list[Any]]:
    """Indented only where the tree branches, so that a long arm stays narrow."""
    parents = [body["parent"] for body in bodies]
    indents, rows = {"world": ""}, []
    for body in bodies:
        indent, branches = indents[body["parent"]], parents.count(body["parent"]) > 1
        indents[body["name"]] = indent + "  " * branches
        rows.append([indent + "- " * branches + body["name"], body["mass"]])
    return rows


def _count(things: Any, one: str, several: str) -> str:
    return f"{len(things)} {one if len(things) == 1 else several}"


def _section(title: str, lines: Sequence[str]) -> list[str]:
    return ["", title, *(f"  {line}".rstrip() for line in lines)] if lines else []


def _wrapped(text: str, bullet: str = "") -> list[str]:
    return textwrap.wrap(
        text,
        max(min(shutil.get_terminal_size((100, 24)).columns, 100) - 2, 40),
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[str]:
    """Words to the left and numbers to the right; no lines at all without rows."""
    columns = []
    for title, values in zip(header, zip(*rows, strict=True), strict=False):
        cells = [title, *map(_cell, values)]
        align = str.ljust if isinstance(values[0], str) else str.rjust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    return ["  ".join(line) for line in zip(*columns, strict=True)]


def _cell(value: str | float | None) -> str:
    if value is None:
        return "-"
    return value if isinstance(value, str) else f"{value:z.3f}"
