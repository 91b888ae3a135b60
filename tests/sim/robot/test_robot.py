import mujoco
import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

import mjkin
from mjkin import CtrlMode, CtrlModeSpec, robots
from tests.scenes import (
    DOWN,
    GEN3_HOME,
    cell,
    cube,
    mjcf,
    pendulum,
    put_gripper_around_cube,
    random_q,
    scene,
    state_of,
    tcp_travel,
)

TILTED = {"pos": (0.3, -0.2, 2.0), "quat": (0.2, -0.3, 0.5, 0.8)}


def hold_against_gravity(arm):
    arm.set_control_mode(CtrlMode.TORQUE)

    def law():
        arm.jnt_trq_cmd = arm.chain.gravity(arm.jnt_pos_msr)

    arm.controller = law


def assert_equals_mujoco(arm, tcp_site):
    env, rng = arm.env, np.random.default_rng(0)
    model, data = env.model, env.data
    dofs = [model.joint(name).dofadr[0] for name in arm.joint_names]
    for _ in range(10):
        q, (v, a) = random_q(arm, rng), rng.normal(size=(2, arm.n_joints))
        arm.set_joint_pos(q)
        data.qvel[dofs] = v
        env.update()
        site = env.site_pose(tcp_site)
        jacobian, rate = np.zeros((2, 6, model.nv))
        body = model.site(tcp_site).bodyid[0]
        mujoco.mj_jac(model, data, jacobian[:3], jacobian[3:], site.translation, body)
        mujoco.mj_jacDot(model, data, rate[:3], rate[3:], site.translation, body)
        mass = np.zeros((model.nv, model.nv))
        mujoco.mj_fullM(model, data, mass)
        mass = mass[np.ix_(dofs, dofs)]
        for mine, theirs in [
            (arm.fk(q).homogeneous, site.homogeneous),
            (arm.tcp_pose.homogeneous, site.homogeneous),
            (arm.jacobian(), jacobian[:, dofs]),
            (arm.tcp_twist, jacobian @ data.qvel),
            (arm.jacobian_dot_v(), rate @ data.qvel),
            (arm.chain.mass_matrix(q), mass),
            (arm.chain.inverse_dynamics(q, v, a), mass @ a + data.qfrc_bias[dofs]),
        ]:
            assert_allclose(mine, theirs, rtol=0, atol=1e-9)


def test_the_gen3_with_its_tool_equals_mujoco(menagerie):
    assert_equals_mujoco(cell(menagerie, **TILTED)[1], "g_pinch")


@pytest.mark.parametrize("name", ["universal_robots_ur5e", "kuka_iiwa_14", "franka_emika_panda"])
def test_other_arms_with_a_tool_equal_mujoco(models, name):
    robot = robots.menagerie(name, ft_sensor=True, gripper=True, **TILTED)
    robot.tool.tcp_site, robot.tool.tcp_offset = "ft_tool_mount", None
    assert_equals_mujoco(mjkin.Env(scene(robot)).create_robot(), "ft_tool_mount")


@pytest.mark.parametrize("width", [None, 0.0])
def test_gravity_compensation_alone_does_not_drift(menagerie, width):
    env, arm = cell(menagerie)
    if width is not None:
        env.run(arm.gripper.move_to(width))
        env.run(duration=0.5)
    hold_against_gravity(arm)
    assert tcp_travel(arm, 5) < 1e-4


def test_inverse_dynamics_gives_the_acceleration_asked_for(menagerie):
    env, arm = cell(menagerie)
    arm.set_control_mode(CtrlMode.TORQUE)
    for wanted in np.eye(7):
        env.reset()
        for _ in range(50):
            arm.jnt_trq_cmd = arm.chain.inverse_dynamics(arm.jnt_pos_msr, arm.jnt_vel_msr, wanted)
            env.step()
        assert_allclose(arm.jnt_vel_msr / env.time, wanted, atol=0.01)


def test_a_declared_payload_is_carried():
    load = mjcf('<body name="load"><geom size=".02" pos=".01 0 .03" mass="0.5"/></body>')
    loaded = robots.kinova_gen3(attachments=[mjkin.AttachmentSpec(path=load)])
    truth, arm = (mjkin.Env(scene(r)).create_robot() for r in (loaded, robots.kinova_gen3()))
    bare = arm.chain.mass_matrix(GEN3_HOME)
    arm.set_payload(3.0)
    arm.set_payload(0.5, (0.01, 0, 0.03), [0.4 * 0.5 * 0.02**2] * 3)
    assert_allclose(arm.chain.mass_matrix(GEN3_HOME), truth.chain.mass_matrix(GEN3_HOME), atol=1e-9)
    for bad in [(-1,), (1, (0, 0)), (1, (0, 0, 0), (-1, 1, 1))]:
        with pytest.raises(mjkin.ControlError, match="payload"):
            arm.set_payload(*bad)
    arm.env.reset()
    assert_allclose(arm.chain.mass_matrix(GEN3_HOME), bare, atol=1e-12)


def test_ik_solves_reachable_world_poses_by_mujocos_kinematics(menagerie):
    env, arm = cell(menagerie, **TILTED)
    rng, solved = np.random.default_rng(1), 0

    def mujocos_fk(q):
        env.data.qpos[-env.model.nq + 7 :][:7] = q
        return env.site_pose("g_pinch")

    low, high = arm.joint_limits.T
    for _ in range(1000):
        target = mujocos_fk(random_q(arm, rng))
        result = arm.ik(target, GEN3_HOME)
        error = np.linalg.norm(mjkin.pose_error(target, mujocos_fk(result.q)).reshape(2, 3), axis=1)
        good = (error < 1e-5).all() and ((low <= result.q) & (result.q <= high)).all()
        assert good or not result.success
        solved += result.success
    assert solved >= 998


def test_ik_on_chosen_axes_speaks_of_the_world():
    arm = mjkin.Env(scene(robots.kinova_gen3(**TILTED))).create_robot()
    start = arm.tcp_pose
    far_in_z = mjkin.pose(start.translation + (0.05, 0.05, 9), mjkin.quat_of(start))
    reached = arm.fk(arm.ik(far_in_z, axes=(1, 1, 0, 1, 1, 1)).q)
    assert_allclose(np.delete(mjkin.pose_error(far_in_z, reached), 2), 0, atol=1e-5)
    point = start.translation + (0, 0.1, 0)
    assert_allclose(arm.fk(arm.ik(point, position_only=True).q).translation, point, atol=1e-5)
    assert len(arm.ik_solutions(start, 3)) == 3
    with pytest.raises(mjkin.ControlError, match="position_only"):
        arm.ik(point)


def test_ik_avoids_the_live_scene_without_disturbing_it():
    env, arm = cell()
    target = mjkin.pose((0.45, 0.1, 0.2), DOWN)
    plain = arm.ik(target).q
    with env.rollout():
        arm.set_joint_pos(plain)
        elbow = env.body_pose("forearm_link").translation.copy()
    env.add_object(cube("post", elbow, fixed=True))
    before = state_of(env)
    clear = arm.ik(target, avoid_collisions=True)
    assert state_of(env) == before
    for q, hits in [(plain, True), (clear.q, False)]:
        arm.set_joint_pos(q)
        assert env.bind_contact("post").touching == arm.in_collision(q) == hits
    assert clear.success


def test_what_is_held_moves_along_in_a_collision_check():
    env, arm = cell()
    put_gripper_around_cube(arm)
    env.run(arm.gripper.grasp())
    assert not arm.in_collision(arm.ik(mjkin.pose((0.5, 0, 0.3), DOWN)).q)
    env.add_object(cube("pin", (0.5, 0, 0.262), size=(0.003, 0.003, 0.015), fixed=True))
    assert arm.in_collision(arm.ik(mjkin.pose((0.5, 0, 0.3), DOWN)).q)


def test_a_tcp_is_a_site_or_a_body_with_an_offset():
    offset = mjkin.pose((0, 0, 0.1), (0, 1, 0, 1))
    for name, position in [("end", (0.5, 0, 0.1)), ("link", (0, 0, 0.1))]:
        env = mjkin.Env(scene(pendulum(prefix="r_")))
        arm = env.create_robot(
            prefix="r_", tool=mjkin.ToolFrameSpec(tcp_site=name, tcp_offset=offset)
        )
        for pose in (arm.tcp_pose, arm.fk([0])):
            assert pose.isApprox(mjkin.pose(position, (0, 1, 0, 1)))


CART = """<body name="cart"><joint name="tilt" axis="0 1 0"/><geom size=".2" mass="30"/>
    <site name="deck" pos="0 0 .3"/>
    <body name="left" pos="0 .3 0"><joint name="left" axis="0 1 0"/><geom size=".05"/></body>
    <body name="right" pos="0 -.3 0"><joint name="right" axis="0 1 0"/><geom size=".05"/></body>
    </body>"""


@pytest.mark.parametrize("as_attachment", [False, True])
def test_gravity_follows_a_moving_base(as_attachment):
    mount = {"path": mjkin.assets.path("kinova_gen3"), "prefix": "arm_", "attach_to": "deck"}
    if as_attachment:
        specs = [mjkin.RobotSpec(path=mjcf(CART), attachments=[mjkin.AttachmentSpec(**mount)])]
    else:
        specs = [mjkin.RobotSpec(path=mjcf(CART)), mjkin.RobotSpec(**mount)]
    env = mjkin.Env(scene(*specs))
    base, arm = env.create_robot("world", "cart"), env.create_robot("base_link", prefix="arm_")
    assert (base.base_is_fixed, arm.base_is_fixed) == (True, False)
    base.jnt_pos_cmd = [0.5]
    env.run(duration=3)
    assert_allclose(arm.chain.gravity(arm.jnt_pos_msr), env.data.qfrc_bias[3:], atol=1e-6)
    hold_against_gravity(arm)
    assert tcp_travel(arm, 0.5) < 1e-5
    assert (base.ctrl_mode, base.jnt_pos_msr[0]) == (CtrlMode.POSITION, pytest.approx(0.5))


def test_wheels_alone_can_have_a_mode():
    modes = [CtrlModeSpec(mode=CtrlMode.VELOCITY, joints=["left", "right"]), CtrlMode.POSITION]
    env = mjkin.Env(scene(mjkin.RobotSpec(path=mjcf(CART), modes=modes)))
    with pytest.raises(mjkin.SceneError, match="'left', 'right' as tip_body"):
        env.create_robot()
    left, right = (env.create_robot("cart", wheel) for wheel in ("left", "right"))
    right.set_control_mode(CtrlMode.POSITION)
    left.jnt_vel_cmd, right.jnt_pos_cmd = [3.0], [1.0]
    env.run(duration=1)
    assert_allclose([left.jnt_vel_msr, right.jnt_pos_msr], [[3], [1]], atol=1e-4)
    assert env.create_robot("world", "cart").modes == (CtrlMode.POSITION,)


def test_the_users_own_model_is_the_belief_and_mujoco_the_truth():
    env = mjkin.Env(scene(pendulum()))
    belief = pin.Model()
    hinge = belief.addJoint(0, pin.JointModelRUBY(), pin.SE3.Identity(), "hinge")
    body = pin.Inertia(1.0, np.array([0.5, 0, 0]), np.eye(3) * 0.01)
    belief.appendBodyToJoint(hinge, body, pin.SE3.Identity())
    first = env.create_robot()
    arm = env.create_robot_from_model(belief, ["hinge"])
    assert (arm.chain.model.nq, belief.nq, env.robots) == (1, 2, (arm,))
    hold_against_gravity(arm)
    env.run(duration=0.001)
    assert arm.jnt_vel_msr == first.jnt_vel_msr == pytest.approx([0.001 * 9.81 / 2 / 0.51])
    with pytest.raises(mjkin.ControlError, match="newer Robot"):
        first.jnt_pos_cmd = [1]


def test_an_edited_mass_takes_effect_and_the_chain_follows_when_asked():
    env = mjkin.Env(scene(pendulum()))
    arm = env.create_robot()
    env.model.body("link").mass = 4
    env.model.joint("hinge").armature = 0.1
    env.refresh()
    env.add_object(cube())
    assert env.model.joint("hinge").invweight0 == pytest.approx(1 / 1.11)
    assert arm.chain.inverse_dynamics([0], [0], [1]) == pytest.approx([-9.81 + 0.51])
    arm.refresh_model()
    assert arm.chain.inverse_dynamics([0], [0], [1]) == pytest.approx([-19.62 + 1.11])
    assert tcp_travel(arm, 0.1) < 1e-12


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda env: env.create_robot(), "several robots.*'a_', 'b_'"),
        (lambda env: env.create_robot(prefix="c_"), "prefix"),
        (lambda env: env.create_robot("world", "link"), "Did you mean 'a_link'"),
        (lambda env: env.create_robot("a_link", "b_link"), "a_link"),
        (lambda env: env.create_robot(prefix="a_").gripper, "no gripper"),
        (lambda env: env.create_robot(prefix="a_").ft_sensor(), "no F/T sensor"),
        (lambda env: env.create_robot_from_model(pin.Model(), ["hnge"], "a_"), "a_hinge"),
        (
            lambda env: env.create_robot(
                None, "a_link", tool=mjkin.ToolFrameSpec(tcp_site="b_end")
            ),
            "not fixed to the tip",
        ),
    ],
)
def test_an_unclear_robot_is_refused(call, message):
    with pytest.raises(mjkin.SceneError, match=message):
        call(mjkin.Env(scene(pendulum(prefix="a_"), pendulum(prefix="b_"))))


def test_an_edited_tcp_site_is_followed():
    env = mjkin.Env(scene(pendulum(tool=mjkin.ToolFrameSpec(tcp_site="end"))))
    arm = env.create_robot()
    env.model.site("end").pos[2] = 0.05
    env.refresh()
    arm.refresh_model()
    for pose in (env.site_pose("end"), arm.tcp_pose, arm.fk([0])):
        assert_allclose(pose.translation, (0.5, 0, 0.05))


def test_gravity_follows_a_base_that_is_put_somewhere():
    arm_spec = robots.kinova_gen3(prefix="arm_", attach_to="deck")
    env = mjkin.Env(scene(mjkin.RobotSpec(path=mjcf(CART)), arm_spec))
    arm = env.create_robot(prefix="arm_")
    env.data.joint("tilt").qpos = 1.0
    assert_allclose(arm.chain.gravity(arm.jnt_pos_msr), env.data.qfrc_bias[3:], atol=1e-9)


def test_the_chains_revision_tells_when_to_read_the_model_and_the_base_again():
    env, arm = cell()
    snapshot = env.snapshot()
    for change in (
        env.refresh, env.reset, arm.refresh_model, lambda: arm.set_payload(1),
        lambda: env.restore(snapshot), lambda: env.add_object(cube("b", (2, 0, 0))),
    ):  # fmt: skip
        before = arm.chain.revision
        env.step()
        assert arm.chain.revision == before
        change()
        assert arm.chain.revision > before
