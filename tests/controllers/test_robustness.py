"""Task-space laws where the textbook ones break."""

import logging

import mujoco
import numpy as np
import pytest

import mjkin
from mjkin import controllers
from tests.controllers import rigs
from tests.controllers.rigs import POSE_LAWS, miss, shifted, watch

each_pose_law = pytest.mark.parametrize("name", POSE_LAWS)
YAW, PITCH, ROLL = 'axis="0 0 1"', 'axis="0 1 0"', 'axis="1 0 0"'


def speeds(arm):
    return np.abs(arm.env.data.qvel[: arm.n_joints])


def speed_share(arm):
    """Of its speed limit, what the joint that is nearest to it uses."""
    limits = arm.joint_velocity_limits
    return (speeds(arm) / np.where(np.isfinite(limits), limits, 2.5)).max()


def clearance(arm):
    q = arm.env.data.qpos[: arm.n_joints]
    return np.minimum(q - arm.joint_limits[:, 0], arm.joint_limits[:, 1] - q).min()


def without_contacts(name, **fields):
    """So that an arm which folds up meets its joint limits, not itself."""
    scene = mjkin.SceneSpec(
        timestep=0.002,
        add_floor=False,
        add_skybox=False,
        robots=[rigs.robot_spec(name, **fields)],
        options={"contact": "disable"},
    )
    return mjkin.Env(scene)


@pytest.mark.parametrize("name", [*POSE_LAWS, *rigs.FORCE_LAWS])
def test_a_turned_and_moved_base_changes_nothing_in_the_world_frame(name):
    spec = rigs.robot_spec("gen3", pos=(1, -2, 1.5), quat=(0.6, 0.3, -0.2, 0.7))
    with rigs.make_env(spec) as env:
        arm = env.create_robot()
        goal = shifted(arm.tcp_pose, (0.05, -0.08, 0 if name == "hybrid" else 0.06), (0.2, 0, -0.3))
        env.run(rigs.LAWS[name](arm).move_to(goal))
        env.run(duration=0.1)
        assert max(miss(arm, goal)) < 5e-4


@each_pose_law
def test_the_tcp_stays_put_in_the_world_while_the_base_drives_and_turns(name):
    cart = mujoco.MjSpec.from_string(
        '<mujoco><worldbody><body name="cart" pos="0 0 0.5"><joint type="slide" axis="0 1 0"/>'
        '<joint axis="0 0 1"/><geom size="0.01" mass="1e4" pos="0 0 -0.1"/>'
        '<inertial pos="0 0 0" mass="1e4" diaginertia="1e4 1e4 1e4"/></body></worldbody></mujoco>'
    )
    spec = rigs.robot_spec("gen3", attach_to="cart")
    with rigs.make_env(spec, objects=[mjkin.SceneObject(name="cart", path=cart)]) as env:
        arm = rigs.point_down(env.create_robot())
        env.data.qvel[:2] = 0.1, 0.1
        law, start = POSE_LAWS[name](arm), arm.tcp_pose
        env.run(law, duration=0.8)
        assert miss(arm, start)[0] < 1e-3
        snapshot = env.snapshot()
        first = watch(env, lambda: env.data.qvel.copy(), duration=0.02)
        env.restore(snapshot)
        assert (watch(env, lambda: env.data.qvel.copy(), duration=0.02) == first).all()


def test_axes_mean_those_of_the_task_frame(gen3):
    frame = shifted(mjkin.pose((5, 5, 5)), turn=(0, 0, np.pi / 4))
    law = controllers.CartesianImpedance(gen3, (500, 5000, 5000, 200, 200, 200), task_frame=frame)
    start = gen3.tcp_pose.translation
    gen3.env.run(law, rigs.push(gen3, (0, 10, 0)), duration=1.5)
    deflection = (gen3.tcp_pose.translation - start) @ frame.rotation
    np.testing.assert_allclose(
        deflection, np.sqrt(50) * np.array([1 / 500, 1 / 5000, 0]), atol=1e-4
    )


@pytest.mark.parametrize(("name", "robot"), rigs.spread(POSE_LAWS, "operational_space"))
def test_an_unreachable_target_stretches_the_arm_calmly_and_it_comes_back(arm_named, robot, name):
    arm = arm_named(robot)
    env, start = arm.env, arm.tcp_pose
    law = POSE_LAWS[name](arm)
    far = shifted(start, start.translation * (2, 2, 0) + (0, 0, 0.3))
    law.set_target(far)
    seen = watch(env, lambda: (speed_share(arm), clearance(arm)), duration=3.0, rate=250)
    assert seen[:, 0].max() < 1.02
    assert seen[-100:, 0].max() < 0.1
    assert seen[:, 1].min() > 0
    assert miss(arm, far)[0] < np.linalg.norm(far.translation - start.translation) - 0.1
    env.run(law.move_to(start, 2.0, tolerance=1e-3, timeout=5), rate=100)
    assert miss(arm, start)[0] < 1e-3


@each_pose_law
def test_the_arm_holds_and_leaves_a_fully_singular_pose(gen3, name):
    gen3.set_joint_pos(np.zeros(7))
    law = POSE_LAWS[name](gen3)
    assert rigs.excursion(gen3, law, duration=0.3) < 1e-5
    goal = gen3.fk([0, 0.5, 0, 0.9, 0, 0.5, 0])
    fastest = watch(
        gen3.env, lambda: speeds(gen3).max(), law.move_to(goal, 2.5, tolerance=1e-3), rate=100
    )
    assert fastest.max() < 4


@each_pose_law
def test_a_path_through_the_wrist_singularity_stays_bounded_and_close(arm_named, name):
    arm = arm_named("ur5e")
    env, q = arm.env, arm.jnt_pos_msr
    q[4] = -0.3
    arm.set_joint_pos(q)
    joints = controllers.JointMove(arm, q + np.array([0.2, 0, 0, 0, 0.6, 0]), minimum_duration=2)
    path = controllers.FunctionTrajectory(lambda t: arm.fk(joints(t)[0]), 2.0)

    def probe():
        return speeds(arm).max(), miss(arm, arm.fk(joints(env.time)[0]))[0]

    fastest, furthest = watch(env, probe, POSE_LAWS[name](arm).follow(path), rate=250).max(axis=0)
    assert fastest < 1.5
    assert furthest < 2e-3


@each_pose_law
def test_a_joint_stops_short_of_its_limit(name):
    spec = rigs.small_arm([f'{YAW} range="-0.5 0.5"', PITCH, f'{PITCH} range="0.2 2"'])
    with rigs.make_env(spec, timestep=0.005) as env:
        arm = env.create_robot()
        POSE_LAWS[name](arm).set_target(arm.fk([1.3, -0.7, 1.2]))
        assert watch(env, lambda: clearance(arm), duration=2.0).min() > 1e-3
        assert env.data.qpos[0] > 0.48
        assert speeds(arm).max() < 0.02


@each_pose_law
def test_the_margin_to_a_limit_is_an_option(name):
    with rigs.small_env([f'{YAW} range="-0.5 0.5"', PITCH, PITCH]) as env:
        arm = env.create_robot()
        POSE_LAWS[name](arm, limit_margin=0.1).set_target(arm.fk([0.9, -0.7, 1.2]))
        assert watch(env, lambda: clearance(arm), duration=1.2).min() == pytest.approx(
            0.1, abs=2e-3
        )


@each_pose_law
def test_redundancy_takes_over_from_a_joint_at_its_limit(name):
    spec = rigs.small_arm([f'{YAW} range="0.2 0.4"', YAW, YAW, YAW])
    with rigs.make_env(spec, timestep=0.005) as env:
        arm = env.create_robot()
        goal = arm.fk([0.39, 0.2, 1.3, 0.4])
        move = POSE_LAWS[name](arm).move_to(goal, 1.5, tolerance=1e-3)
        assert watch(env, lambda: clearance(arm), move).min() > 0


@pytest.mark.parametrize("name", ["operational_space", "cartesian_impedance", "admittance_torque"])
def test_a_self_timed_move_keeps_the_speed_limits_when_it_meets_a_joint_limit(name):
    with without_contacts("gen3") as env:
        arm = env.create_robot()
        limits, law = arm.joint_velocity_limits, rigs.LAWS[name](arm)
        goal = arm.fk([0.86, -1.03, -2.88, -2.49, 1.97, 1.73, 0.67])

        def probe():
            return (speeds(arm) / limits).max(), clearance(arm)

        seen = watch(env, probe, law.move_to(goal, tolerance=0.005), rate=100)
        assert seen[:, 1].min() < 0.025
        assert 0.95 < seen[:, 0].max() < 1.02
        # What the user times is still tracked as told.
        turned = arm.fk(arm.jnt_pos_msr + np.eye(7)[6])
        assert watch(env, probe, law.move_to(turned, 0.7))[:, 0].max() > 1.3


@each_pose_law
@pytest.mark.parametrize(
    "turn", [(0, 0, np.pi), (0, 0, -np.pi / 2), (0, 0, np.pi / 6), (0.8, 0, 0)]
)
def test_a_jump_of_the_orientation_is_taken_out_with_the_tcp_in_place(gen3, name, turn):
    start = gen3.tcp_pose
    goal = shifted(start, turn=start.rotation @ turn)
    POSE_LAWS[name](gen3).set_target(goal)
    duration = 0.9 + 1.1 * np.linalg.norm(turn)

    def probe():
        return speed_share(gen3), miss(gen3, start)[0]

    fastest, furthest = watch(gen3.env, probe, duration=duration, rate=125).max(axis=0)
    assert fastest < 1.02
    assert furthest < 2e-3
    assert max(miss(gen3, goal)) < 1e-3


@each_pose_law
def test_a_jump_of_the_position_is_followed_on_a_line_with_the_tool_level(gen3, name):
    start, shift = gen3.tcp_pose, np.array([-0.05, 0.25, 0.1])
    POSE_LAWS[name](gen3).set_target(shifted(start, shift))
    way = watch(gen3.env, lambda: mjkin.pose_error(gen3.tcp_pose, start), duration=1.6, rate=250)
    aside = np.linalg.norm(np.cross(way[:, :3], shift), axis=1) / np.linalg.norm(shift)
    assert aside.max() < 6e-3
    assert np.abs(way[:, 3:]).max() < 3e-3
    np.testing.assert_allclose(way[-1, :3], shift, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "call"),
    [(name, "set_target") for name in POSE_LAWS]
    + [(name, "move_to") for name in POSE_LAWS if name != "cartesian_impedance"],
)
def test_a_turn_that_a_joint_limit_stops_does_not_cost_the_position(name, call):
    with rigs.small_env([YAW, YAW, f'{YAW} range="1 2"', PITCH, ROLL, PITCH]) as env:
        arm = env.create_robot()
        law, start = POSE_LAWS[name](arm), arm.tcp_pose
        goal = shifted(start, turn=(0, 0, 0.9))
        tasks = (
            [law.move_to(goal, timeout=9)] if call == "move_to" else [law.set_target(goal) or law]
        )
        seen = watch(env, lambda: (miss(arm, start)[0], clearance(arm)), *tasks, duration=2.0)
        assert 0 < seen[:, 1].min() < 0.025 and miss(arm, goal)[1] > 0.2
        assert seen[:, 0].max() < 0.01


@pytest.mark.parametrize("name", ["operational_space", "cartesian_impedance", "computed_torque"])
def test_saturated_motors_slow_a_jump_of_the_target_but_it_converges(name):
    with rigs.small_env([YAW, PITCH, PITCH], effort=10.0) as env:
        arm = env.create_robot()
        q = np.array([1.2, -1.2, 1.9])
        rigs.LAWS[name](arm).set_target(q if name == "computed_torque" else arm.fk(q))
        assert watch(env, lambda: arm.jnt_saturated.any(), duration=3.0).any()
        assert miss(arm, arm.fk(q))[0] < 1e-4


def test_motors_too_weak_for_gravity_give_an_error_not_a_blow_up():
    with rigs.small_env([YAW, PITCH, PITCH], effort=2.5) as env:
        arm = env.create_robot()
        law = controllers.OperationalSpace(arm, axes=rigs.POSITION_ONLY)
        with pytest.raises(mjkin.ControlError, match="did not arrive"):
            env.run(law.move_to(shifted(arm.tcp_pose, (0, 0, 0.1)), 1.0))
        assert watch(env, lambda: speeds(arm).max(), duration=1.0).max() < 5


@each_pose_law
@pytest.mark.parametrize(
    "joints",
    [
        [PITCH],
        [YAW, YAW],
        [YAW, 'type="slide" axis="0 0 1" range="-1 1"', YAW],
        [YAW, PITCH, PITCH, ROLL, PITCH],
    ],
    ids=["one", "planar", "scara", "five"],
)
def test_arms_with_few_joints_reach_what_they_can(name, joints):
    with rigs.small_env(joints, effort=100) as env:
        arm = env.create_robot()
        goal = arm.fk(arm.jnt_pos_msr + 0.25 * np.array([1, -1, 1, 1, 1])[: len(joints)])
        env.run(POSE_LAWS[name](arm).move_to(goal))
        env.run(duration=0.5)
        assert max(miss(arm, goal)) < 2e-4


@pytest.mark.parametrize("name", ["computed_torque", "operational_space"])
@pytest.mark.parametrize("damping", [0, 2])
def test_a_featherweight_wrist_with_friction_arrives_as_in_a_vendors_urdf(name, damping):
    spec = rigs.small_arm([YAW, PITCH, ROLL], extra=f'frictionloss="1" damping="{damping}"')
    spec.armature = 0.0
    with rigs.make_env(spec) as env:
        arm = env.create_robot()
        assert arm.chain.mass_matrix(arm.jnt_pos_msr)[2, 2] < 2e-4
        q = arm.jnt_pos_msr + 0.4
        env.run(rigs.LAWS[name](arm).move_to(q if name in rigs.JOINT_LAWS else arm.fk(q)))
        env.run(duration=0.3)
        np.testing.assert_allclose(env.data.qpos, q, atol=2e-3)
        assert speeds(arm).max() < 0.01


@pytest.mark.parametrize("name", ["servo_position", "servo_velocity", "ik_position"])
def test_a_mimic_joint_with_no_motor_follows_along(name):
    spec = rigs.small_arm([YAW, PITCH, PITCH])
    spec.home = None
    follow = spec.path.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1="j2", name2="j1")
    follow.data[:2] = 0, 1
    with rigs.make_env(spec) as env:
        arm = env.create_robot()
        arm.set_joint_pos([0, 0.5, 0.5])
        q = np.array([0.3, 0.7, 0.7])
        env.run(rigs.LAWS[name](arm).move_to(q if name in rigs.JOINT_LAWS else arm.fk(q)))
        np.testing.assert_allclose(env.data.qpos, q, atol=0.02)


def test_three_joints_reach_a_position_once_told_to_ignore_the_orientation():
    with rigs.small_env([YAW, PITCH, PITCH]) as env:
        arm = env.create_robot()
        goal = shifted(arm.tcp_pose, (-0.1, 0.2, 0.1))
        with pytest.raises(mjkin.ControlError, match="With 3 joints, choose the axes"):
            env.run(controllers.OperationalSpace(arm).move_to(goal))
        env.run(controllers.OperationalSpace(arm, axes=rigs.POSITION_ONLY).move_to(goal))
        assert miss(arm, goal)[0] < 2e-4


@pytest.mark.parametrize("name", [*rigs.JOINT_LAWS, *POSE_LAWS, *rigs.FORCE_LAWS])
def test_default_gains_work_at_25_hz(arm, name):
    q = arm.jnt_pos_msr + 0.1 * np.eye(arm.n_joints)[0] + 0.2 * np.eye(arm.n_joints)[-1]
    law, goal = rigs.LAWS[name](arm), arm.fk(q)
    arm.env.run(law.move_to(q if name in rigs.JOINT_LAWS else goal, 0.8), rate=25)
    arm.env.run(duration=1.0, rate=25)
    assert max(miss(arm, goal)) < 2e-3
    assert speeds(arm).max() < 0.01


@pytest.mark.parametrize(
    "make",
    [
        lambda arm: controllers.OperationalSpace(arm, kp=1e5),
        lambda arm: controllers.CartesianImpedance(arm, 1e5),
    ],
)
def test_gains_that_the_rate_cannot_bear_are_reduced_with_one_warning(gen3, make, caplog):
    goal = shifted(gen3.tcp_pose, (0.02, 0, 0))
    with caplog.at_level(logging.WARNING, "mjkin"):
        gen3.env.run(make(gen3).move_to(goal), rate=100)
        gen3.env.run(duration=0.5, rate=100)
    assert miss(gen3, goal)[0] < 1e-4
    assert ["control period of 0.01 s" in each for each in caplog.messages] == [True]
