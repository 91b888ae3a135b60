"""Each row of the manual's table of MJCF features, judged against plain MuJoCo."""

import logging
import re
from pathlib import Path

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mjkin
from tests.scene.features.catalogue import ROWS, spec_of
from tests.scenes import cube, mjcf, scene, state_of

pytestmark = pytest.mark.filterwarnings("ignore:flex .* is not rigid")

PLACED = {"pos": (1, 2, 3), "quat": (0, 0, 0.6, 0.8), "prefix": "p_"}
WORLD_T_FILE = mjkin.pose(PLACED["pos"], PLACED["quat"])
CTRL = 0.3
STEPS = 60
CASES = {f"{row} {k}": (row, xml) for row, (_, xmls) in ROWS.items() for k, xml in enumerate(xmls)}
MANUAL = (Path(__file__).parents[3] / "docs" / "mjcf-features.md").read_text()


def as_object(spec):
    return [], [mjkin.SceneObject(name="thing", path=spec, **PLACED)]


def as_robot(spec):
    return [mjkin.RobotSpec(path=spec, modes=(), **PLACED)], []


def as_attachment(spec):
    attachment = mjkin.AttachmentSpec(path=spec, modes=(), **PLACED)
    return [mjkin.RobotSpec(path=mjcf('<body name="stand"/>'), attachments=[attachment])], []


def stepped(model, steps):
    data = mujoco.MjData(model)
    data.ctrl[:] = CTRL
    mujoco.mj_step(model, data, steps)
    mujoco.mj_step1(model, data)
    return data


def assert_moves_as_in(env, model, data, tolerance):
    for body in map(model.body, range(1, model.nbody)):
        expected = WORLD_T_FILE.act(data.xpos[body.id])
        assert_allclose(env.body_pose(f"p_{body.name}").translation, expected, atol=tolerance)
    vertices = data.flexvert_xpos @ WORLD_T_FILE.rotation.T + WORLD_T_FILE.translation
    assert_allclose(env.data.flexvert_xpos, vertices, atol=tolerance)
    assert_allclose(env.data.sensordata, data.sensordata, atol=tolerance)


@pytest.mark.parametrize("case", CASES)
def test_a_placed_file_moves_as_in_mujoco_through_snapshots_rebuilds_and_saving(case, tmp_path):
    row, xml = CASES[case]
    tolerance = 1e-5 if row in ("Scaled frames", "Geoms and contact") else 1e-7
    model = spec_of(xml).compile()
    expected = stepped(model, 2 * STEPS)
    must_be_in_the_world = model.nmocap or (model.jnt_type == mujoco.mjtJoint.mjJNT_FREE).any()
    for role in (as_object, as_robot, as_attachment):
        robots, objects = role(spec_of(xml))
        spec = scene(*robots, objects=[cube("first", pos=(9, 9, 9)), *objects])
        if role is as_attachment and must_be_in_the_world:
            with pytest.raises(mjkin.SceneError, match=r"free joint|mocap body"):
                mjkin.Env(spec)
            continue
        env = mjkin.Env(spec)
        env.data.ctrl[:] = CTRL
        env.run(duration=STEPS * env.timestep)
        with env.rollout():
            env.run(duration=STEPS * env.timestep)
            assert_moves_as_in(env, model, expected, tolerance)
            end = state_of(env)
        with env.rollout():
            env.run(duration=STEPS * env.timestep)
            assert state_of(env) == end
        env.remove_object("first")  # every id changes
        env.run(duration=STEPS * env.timestep)
        assert_moves_as_in(env, model, expected, tolerance)
    env.save_model(tmp_path / "saved.mjz")
    saved = mujoco.MjSpec.from_file(str(tmp_path / "saved.mjz")).compile()
    assert_allclose(stepped(saved, STEPS).xpos, stepped(env.model, STEPS).xpos, atol=1e-9)


@pytest.mark.parametrize("case", CASES)
def test_the_chain_has_mujocos_dynamics_or_says_what_it_lacks(case, caplog):
    row, xml = CASES[case]
    caplog.set_level(logging.INFO, "mjkin")
    env = mjkin.Env(scene(mjkin.RobotSpec(path=spec_of(xml), **PLACED)))
    arm = env.create_robot("base", "fore", prefix="p_")
    if message := ROWS[row][0]:
        assert message in caplog.text
    if message and row not in ("Scaled frames", "Other actuators on joints"):
        return
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
    torque = (1.0, 0.5)
    arm.set_control_mode(mjkin.CtrlMode.TORQUE)
    arm.jnt_trq_cmd = torque
    env.run(duration=0.05)
    model, data, chain = env.model, env.data, arm.chain
    if model.opt.integrator == mujoco.mjtIntegrator.mjINT_DISCRETE:  # its qacc is a mean
        model.opt.timestep = 1e-10
    mujoco.mj_forward(model, data)
    q, v = arm.jnt_pos_msr, arm.jnt_vel_msr
    a = np.concatenate([data.joint(name).qacc for name in arm.joint_names])
    needed = chain.inverse_dynamics(q, v, a) - chain.passive_torque(q, v) - chain.friction_torque(v)
    assert_allclose(needed, torque, atol=1e-6)


def test_the_manual_has_these_rows_and_every_element_of_the_schema():
    rows = set(re.findall(r"^\| (\w[^|]*?) \|", MANUAL, re.MULTILINE))
    others = (Path(__file__).parent / "test_rows.py").read_text()
    assert rows - {"Feature"} == set(ROWS) | set(re.findall(r"^# Row: (.*)", others, re.MULTILINE))
    schema = mujoco.mj_printSchema(False, False)
    sensors = schema[schema.index("   sensor (*)") : schema.index("   custom (*)")]
    visual = schema[schema.index("   visual (*)") : schema.index("   default (R)")]
    schema = schema.replace(sensors, " sensor (*)").replace(visual, " visual (*)")
    elements = set(re.findall(r"(\w+) \([*?R]\)", schema))
    assert {name for name in elements if f"`{name}`" not in MANUAL} == set()
