import mujoco
import numpy as np
import pytest

from tests.assets.rigs import add_cube, run, spec_of, start

CLOSED = 0.795
PINCH = (0, 0, 0.1547)


def gap(model, data):
    across = data.geom("right_pad").xpos[0] - data.geom("left_pad").xpos[0]
    return across - 2 * model.geom("left_pad").size[1]


def lever(model, data):
    """|d width / d drive|, by differences on the linkage at its present pose."""
    moved = mujoco.MjData(model)
    moved.qpos = data.qpos
    moved.qpos[:6] += 1e-6
    mujoco.mj_kinematics(model, moved)
    return (gap(model, data) - gap(model, moved)) / 1e-6


def pad_force(model, data):
    forces = np.zeros((data.ncon, 6))
    for index, force in enumerate(forces):
        mujoco.mj_contactForce(model, data, index, force)
    return forces[:, 0].sum() / 2


def holding_a_block(timestep, width, torque):
    spec = spec_of("gripper_85")
    spec.option.timestep = timestep
    spec.option.gravity = (0, 0, 0)
    add_cube(spec, PINCH, width / 2)
    model, data = start(spec)
    model.actuator_forcerange[0, 1] = min(torque, model.actuator_forcerange[0, 1])
    data.ctrl = CLOSED
    run(model, data, 2)
    return model, data


def test_mass_stroke_and_tcp_are_the_published_ones():
    model, data = start(spec_of("gripper_85"))
    assert model.body_mass.sum() == pytest.approx(0.925)
    assert gap(model, data) == pytest.approx(0.085, abs=1e-5)

    data.ctrl = model.actuator("fingers").ctrlrange[1]
    for _ in range(200):
        run(model, data, model.opt.timestep)
        assert data.ncon == 0
        assert data.geom("left_pad").xmat[8] == pytest.approx(1, abs=1e-6)

    assert np.abs(data.qvel).max() < 1e-6
    assert gap(model, data) == pytest.approx(0, abs=2e-5)
    between = (data.geom("left_pad").xpos + data.geom("right_pad").xpos) / 2
    assert data.site("pinch").xpos == pytest.approx(between, abs=1e-4)


@pytest.mark.parametrize("timestep", [0.001, 0.002])
@pytest.mark.parametrize("width", [0.01, 0.04, 0.08])
@pytest.mark.parametrize("torque", [2.2, 10, 27.1])
def test_pad_force_follows_from_virtual_work_on_a_rigid_linkage(timestep, width, torque):
    model, data = holding_a_block(timestep, width, torque)
    assert pad_force(model, data) == pytest.approx(torque / lever(model, data), rel=0.01)
    assert gap(model, data) == pytest.approx(width, abs=3e-4)
    assert np.ptp(data.qpos[:6]) < 1e-3
    assert np.abs(data.qvel).max() < 1e-5


def test_the_drive_reaches_the_rated_force_where_its_lever_is_longest():
    model, data = holding_a_block(0.002, 0.011, np.inf)
    assert pad_force(model, data) == pytest.approx(235, rel=0.01)


@pytest.mark.parametrize("torque", [2.2, 27.1])
def test_a_held_cube_does_not_creep_and_is_let_go_where_it_is(torque):
    model, data = holding_a_block(0.002, 0.04, torque)
    model.opt.gravity = (0, 0, -9.81)
    grasped = data.body("cube").xpos.copy()
    run(model, data, 10)
    assert data.body("cube").xpos == pytest.approx(grasped, abs=1e-4)

    model.opt.gravity = (0, 0, 0)
    data.ctrl = 0
    run(model, data, 0.3)
    assert data.ncon == 0
    assert data.body("cube").xpos == pytest.approx(PINCH, abs=1e-3)
