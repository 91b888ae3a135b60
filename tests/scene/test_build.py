import logging

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mjkin
from mjkin import CtrlMode, robots
from tests.scenes import GEN3_HOME, cube, mjcf, pendulum, scene


def test_a_grippers_options_survive_attaching(menagerie):
    model, _ = mjkin.build_scene(scene(robots.kinova_gen3(gripper=True, menagerie=menagerie)))
    assert model.opt.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    assert model.opt.cone == mujoco.mjtCone.mjCONE_ELLIPTIC
    assert model.opt.impratio == 10


def test_the_scene_wins_then_the_first_file_and_losers_are_logged(caplog):
    first = pendulum(rest='<option impratio="3" integrator="Euler" gravity="0 0 -2"/>')
    second = pendulum(
        rest='<option impratio="5" iterations="7"><flag warmstart="disable"/></option>', prefix="b_"
    )
    with caplog.at_level(logging.INFO, "mjkin"):
        env = mjkin.Env(scene(first, second, options={"iterations": 33, "energy": "enable"}))
    option = env.model.opt
    assert (option.impratio, option.iterations, option.gravity[2]) == (3, 33, -2)
    assert option.integrator == mujoco.mjtIntegrator.mjINT_EULER
    assert option.disableflags & mujoco.mjtDisableBit.mjDSBL_WARMSTART
    assert option.enableflags == mujoco.mjtEnableBit.mjENBL_ENERGY
    assert "impratio=5" in caplog.text
    assert any("iterations=7" in note for note in env.notes)


@pytest.mark.parametrize("name", ["tolerance", "density", "noslip_iterations", "ccd_iterations"])
def test_an_option_set_to_mujocos_default_still_wins(name):
    default = getattr(mujoco.MjOption(), name)
    model, _ = mjkin.build_scene(
        scene(pendulum(rest=f'<option {name}="3"/>'), options={name: default})
    )
    assert getattr(model.opt, name) == default


def test_two_arms_both_start_at_home_and_keyframes_reach_one_or_all(menagerie):
    arms = [robots.kinova_gen3(prefix=f"r{k}_", pos=(0, k, 0), menagerie=menagerie) for k in (1, 2)]
    env = mjkin.Env(scene(*arms))
    first, second = (env.create_robot(prefix=arm.prefix) for arm in arms)
    retract = np.radians([0, -20, 180, -146, 0, -50, 90])
    for keyframe, expected in [
        ("retract", (retract, retract)),
        ("r2_retract", (GEN3_HOME, retract)),
        (None, (GEN3_HOME, GEN3_HOME)),
    ]:
        env.reset(keyframe)
        for arm, q in zip((first, second), expected, strict=True):
            assert_allclose([arm.jnt_pos_msr, arm.jnt_pos_cmd], [q, q], atol=1e-4)


def test_home_is_the_specs_else_the_files_else_inside_the_limits():
    keys = '<keyframe><key name="up" qpos="-1"/><key name="down" qpos="1"/></keyframe>'
    for robot, expected in [
        (pendulum(rest=keys), -1),
        (pendulum(rest=keys, home="down"), 1),
        (pendulum(rest=keys, home=[0.3]), 0.3),
        (pendulum(joint='range="30 90"'), np.radians(60)),
    ]:
        assert mjkin.build_scene(scene(robot))[1].qpos[0] == pytest.approx(expected)


def test_a_floating_robots_keyframe_moves_with_its_placement():
    drone = mjcf(
        '<body name="b" pos="0 0 1"><freejoint/><geom size=".1"/></body>',
        '<keyframe><key name="home" qpos="1 0 2 1 0 0 0"/></keyframe>',
    )
    env = mjkin.Env(scene(mjkin.RobotSpec(path=drone, pos=(5, 0, 0), quat=(0, 0, 1, 1))))
    assert_allclose(env.body_pose("b").translation, (5, 1, 2), atol=1e-12)


def test_a_keyframes_activations_and_mocap_poses_are_kept():
    file = mjcf(
        '<body><joint name="j"/><geom size=".1"/></body><body name="m" mocap="true"/>',
        """<actuator><intvelocity joint="j" actrange="-1 1"/></actuator>
        <keyframe><key qpos=".7" act=".7" mpos="0 1 0"/></keyframe>""",
    )
    _, data = mjkin.build_scene(scene(mjkin.RobotSpec(path=file, modes=(), pos=(5, 0, 0))))
    assert_allclose([*data.act, *data.body("m").xpos], (0.7, 5, 1, 0))


def test_armature_replaces_the_files():
    for armature in (0.1, [0.1], {"hinge": 0.1}):
        robot = pendulum('<motor joint="hinge" armature="3"/>', armature=armature)
        chain = mjkin.Env(scene(robot)).create_robot().chain
        assert chain.inverse_dynamics([0], [0], [2]) == pytest.approx([-8.59])


def test_a_files_own_floor_gives_way_to_the_scenes():
    def planes(add_floor):
        file = mjcf(
            '<geom type="plane" size="1 1 1"/><light/><body><joint/><geom size=".1"/></body>'
        )
        spec = scene(mjkin.RobotSpec(path=file), add_floor=add_floor, floor_z=-0.7)
        model, data = mjkin.build_scene(spec)
        return data.geom_xpos[model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE, 2].tolist()

    assert (planes(True), planes(False)) == ([-0.7], [0.0])


def test_contact_exclusions_stop_a_pair_from_colliding():
    def contacts(**fields):
        fork = mjcf(
            """<body name="base"><geom size=".01"/>
            <body name="a" pos="0 0 1"><joint type="slide" range="0 9"/><geom size=".1"/></body>
            <body name="b" pos="0 0 2"><joint/><geom size=".1"/></body></body>"""
        )
        return mjkin.build_scene(scene(mjkin.RobotSpec(path=fork, home=[1, 0], **fields)))[1].ncon

    assert (contacts(), contacts(contact_exclusions=[("a", "b")])) == (1, 0)


def test_links_that_only_sometimes_meet_still_collide():
    env = mjkin.Env(scene(robots.kinova_gen3(gripper=True)))
    arm = env.create_robot()
    assert arm.in_collision([0, 1.0, 0, 2.57, 0, 1.5, 0])
    assert not arm.in_collision(GEN3_HOME)


def test_the_eleventh_robot_with_modes_is_refused():
    ten = [pendulum(prefix=f"r{k}_") for k in range(10)]
    env = mjkin.Env(scene(*ten, pendulum('<motor joint="hinge"/>', prefix="m_", modes=())))
    arms = [env.create_robot(prefix=robot.prefix) for robot in env.spec.robots]
    arms[9].set_control_mode(CtrlMode.TORQUE)
    arms[9].jnt_trq_cmd = [0]
    env.run(duration=0.1)
    assert [abs(arm.jnt_pos_msr[0]) > 0.05 for arm in arms] == [False] * 9 + [True, False]
    with pytest.raises(mjkin.SceneError, match=r"'r10_'.*10 robots"):
        mjkin.Env(scene(*ten, pendulum(prefix="r10_")))


def test_any_number_of_robots_can_have_one_mode_that_is_not_their_files():
    single = [
        robots.kinova_gen3(prefix=f"r{k}_", pos=(k, 0, 0), modes=[CtrlMode.TORQUE])
        for k in range(11)
    ]
    env = mjkin.Env(scene(*single, pendulum(prefix="all_", pos=(-2, 0, 0))))
    arms = [env.create_robot(prefix=robot.prefix) for robot in env.spec.robots]
    assert [len(arm.modes) for arm in arms] == [2] * 9 + [1, 1, 3]
    assert sum("only the mode that was asked for" in note for note in env.notes) == 2
    for arm in arms[:11]:
        arm.jnt_trq_cmd = np.arange(7)
    env.step()
    assert_allclose(env.data.qfrc_actuator[:77], np.tile(np.arange(7), 11), atol=1e-9)


def test_building_writes_and_prints_nothing(tmp_path, monkeypatch, capfd, recwarn):
    monkeypatch.chdir(tmp_path)
    env = mjkin.Env(scene(robots.kinova_gen3(gripper=True), objects=[cube()]))
    env.data.qvel[0] = 1e20
    with pytest.raises(mjkin.SimulationError):
        env.step()
    assert (list(tmp_path.iterdir()), capfd.readouterr().out, recwarn.list) == ([], "", [])


BOTH = mjcf('<body name="x"><joint/><geom size=".1"/><site name="x"/></body>')
CAMERA = {"name": "c", "pos": (1, 0, 0), "fovy": 45}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (mjkin.SceneSpec(add_floor=True, add_skybox=True), "timestep"),
        (scene(timestep=0), "timestep.*positive"),
        (scene(timestep=float("nan")), "timestep.*positive"),
        (mjkin.SceneSpec(timestep=0.001, add_skybox=True), "add_floor.*True or False"),
        (scene(gravity=(0, 0)), "gravity.*3 numbers"),
        (scene(seed=-1), "seed"),
        (scene(options={"imprato": 3}), "Did you mean 'impratio'"),
        (scene(options={"cone": "eliptic"}), "Did you mean 'elliptic'"),
        (scene(options={"iterations": "many"}), "SceneSpec.options"),
        (scene(mjkin.RobotSpec(path="nowhere.xml")), "nowhere.xml"),
        (scene("robot.xml"), "takes RobotSpecs"),
        (scene(pendulum(quat=(0, 0, 0, 0))), "zero quaternion"),
        (scene(pendulum(pos=(0, np.nan, 0))), "pos of.*finite"),
        (scene(pendulum(tool="end")), "tool must be a ToolFrameSpec"),
        (scene(pendulum(modes=None)), "modes must be a list"),
        (scene(pendulum(prefix=None)), "prefix must be a str"),
        (scene(pendulum(tool=mjkin.ToolFrameSpec(gripper=True))), "GripperSpec"),
        (scene(pendulum(modes=[mjkin.CtrlModeSpec(mode=CtrlMode.VELOCITY, kp=1)])), "no such gain"),
        (scene(objects=[cube(shape=mjkin.Shape.CYLINDER)]), "radius and the half-length"),
        (scene(pendulum(), pendulum()), "Duplicate names.*'link'.*prefix"),
        (scene(pendulum(attach_to="table_top")), "table_top"),
        (scene(pendulum(home=[0, 0])), "home.*1 numbers"),
        (scene(pendulum(home="hoem")), "keyframe"),
        (scene(pendulum(joint='range="0 90"', home=[90])), "outside its limits"),
        (scene(pendulum(armature=-1)), "armature.*negative"),
        (scene(pendulum(command_delay=-1)), "command_delay"),
        (scene(pendulum(modes=["torque"])), "CtrlMode"),
        (
            scene(pendulum(modes=[mjkin.CtrlModeSpec(mode=CtrlMode.TORQUE, joints=["hnge"])])),
            "Did you mean 'hinge'",
        ),
        (scene(pendulum(contact_exclusions=[("link", "lnk")])), "Did you mean 'link'"),
        (scene(pendulum(tool=mjkin.ToolFrameSpec(tcp_site="ned"))), "Did you mean 'end'"),
        (scene(mjkin.RobotSpec(path=BOTH), pendulum(attach_to="x")), "ambiguous"),
        (scene(objects=[cube(size=None)]), "size of object 'cube'"),
        (scene(objects=[cube(size=(0.1, 0, 0.1))]), "size of object 'cube'.*positive"),
        (scene(objects=[cube(size=(0.1,))]), "three half-lengths"),
        (scene(objects=[cube(mass=None)]), "mass of object 'cube'"),
        (scene(objects=[cube(mass=-1)]), "mass of object 'cube'"),
        (scene(objects=[cube(friction=None)]), "friction of object 'cube'"),
        (scene(objects=[cube(rgba=(255, 0, 0, 1))]), "0 to 1"),
        (scene(objects=[cube(condim=2)]), "condim"),
        (scene(objects=[cube(shape=None)]), "path, or a shape"),
        (scene(objects=[cube(), cube()]), "Duplicate name.*'cube'"),
        (scene(objects=[cube("floor")], add_floor=True), "Duplicate name.*'floor'"),
        (scene(objects=[cube(fixed=True), cube("b", attach_to="cube")]), "fixed=True"),
        (scene(cameras=[mjkin.CameraSpec(**CAMERA)] * 2), "Duplicate"),
        (scene(cameras=[mjkin.CameraSpec(**CAMERA | {"fovy": 0})]), "fovy"),
        (scene(cameras=[mjkin.CameraSpec(**CAMERA, look_at=(1, 0, 0))]), "look_at"),
    ],
)
def test_a_bad_spec_is_refused_with_its_cause(spec, message):
    with pytest.raises(mjkin.SceneError, match=message):
        mjkin.Env(spec)
