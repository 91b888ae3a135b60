"""A file's limits reach the chain."""

import numpy as np
import pytest

import mjkin
from mjkin import controllers
from tests.scene.files.samples import LIMIT, inertial, joint, link, pendulum, write


def env_of(file, **options):
    robot = mjkin.RobotSpec(path=file, **options)
    return mjkin.Env(
        mjkin.SceneSpec(timestep=0.001, add_floor=False, add_skybox=False, robots=[robot])
    )


def two_joints(folder, attributes):
    more = [link("hand", inertial()), joint("k", "arm", "hand")]
    text = pendulum(joint_content=LIMIT.replace("/>", f" {attributes}/>"), more=more)
    return write(folder / "r.urdf", text.replace('name="r"', 'name="r" version="1.2"'))


@pytest.mark.parametrize(
    ("attributes", "acceleration", "jerk"),
    [
        ('acceleration="0.5" jerk="4"', 0.5, 4),
        ('acceleration="0.5" deceleration="0.25"', 0.25, np.inf),
        ('deceleration="2" jerk="inf"', 2, np.inf),
        ('acceleration="0"', np.inf, np.inf),
    ],
)
def test_acceleration_and_jerk_limits(tmp_path, attributes, acceleration, jerk):
    with env_of(two_joints(tmp_path, attributes), prefix="a_") as env:
        env.save_model(tmp_path / "saved.xml")
        with env_of(tmp_path / "saved.xml", prefix="b_", modes=()) as saved:
            for arm in (env.create_robot(), saved.create_robot()):
                assert arm.joint_acceleration_limits.tolist() == [acceleration, np.inf]
                assert arm.joint_jerk_limits.tolist() == [jerk, np.inf]
        assert any("deceleration" in note for note in env.notes) == (acceleration == 0.25)


@pytest.mark.parametrize(
    ("file", "efforts"),
    [
        ("universal_robots_ur5e/ur5e.xml", [150] * 3 + [28] * 3),
        ("franka_emika_panda/panda_nohand.xml", [87] * 4 + [12] * 3),
        ("kinova_gen3/gen3.xml", [105] * 4 + [52] * 3),
    ],
)
def test_effort_limits_stated_on_actuators(models, file, efforts):
    with env_of(models / "menagerie" / file) as env:
        model = env.create_robot().chain.model
        assert model.effortLimit.tolist() == (-model.lowerEffortLimit).tolist() == efforts


@pytest.mark.parametrize(
    "make",
    [
        lambda arm, goal: controllers.JointMove(arm, goal),
        lambda arm, goal: controllers.TimeOptimal(arm, [arm.jnt_pos_msr, goal]),
        mjkin.plan,
    ],
    ids=["JointMove", "TimeOptimal", "plan"],
)
def test_trajectories_keep_them(tmp_path, make):
    with env_of(two_joints(tmp_path, 'acceleration="0.5" jerk="2"')) as env:
        trajectory = make(env.create_robot(), [1.0, 0.2])
        times, step = np.linspace(0, trajectory.duration, 400, retstep=True)
        angles = np.array([trajectory(t)[0][0] for t in times])
    assert 0.25 < np.abs(np.diff(angles, 2)).max() / step**2 <= 0.5 * 1.001
    assert np.abs(np.diff(angles, 3)).max() / step**3 <= 2 * 1.001
