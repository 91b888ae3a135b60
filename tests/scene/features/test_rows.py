"""What the manual's table of MJCF features promises beyond the comparison with plain MuJoCo."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mjkin
from mjkin import CtrlMode, CtrlModeSpec
from tests.scene.features import catalogue
from tests.scene.features.catalogue import BALL, BOX, CLOTH, PID, arm, driven, flagged, spec_of
from tests.scenes import mjcf, scene

QUARTER_TURN = (0, 0, 0.5**0.5, 0.5**0.5)


def robot(xml, **fields):
    return mjkin.RobotSpec(path=spec_of(xml), **fields)


def thing(xml, **fields):
    return mjkin.SceneObject(name="thing", path=spec_of(xml), **fields)


def noted(env, words):
    return any(words in sentence for sentence in env.notes)


@pytest.mark.parametrize("kind", ["motor", 'position kp="100" kv="1"'])
def test_an_actuator_with_several_outputs_does_not_shift_the_gears_of_others(kind):
    gimbal = f"""<mujoco><worldbody>{BALL.format("")}</worldbody>
        <actuator><orientation joint="ball" kp="1" input="quat"/></actuator></mujoco>"""
    geared = driven(f'<{kind} joint="shoulder" gear="50"/><{kind} joint="elbow" gear="20"/>')
    env = mjkin.Env(
        scene(robot(geared, home=(0.3, -0.2)), objects=[thing(gimbal)], gravity=(0, 0, 0))
    )
    assert_allclose(
        [env.data.joint(name).qfrc_actuator for name in ("shoulder", "elbow")], 0, atol=1e-9
    )
    each = env.create_robot()
    env.model.actuator_gear[-1, 0] = 2.0
    env.refresh()
    env.remove_object("thing")
    assert env.model.actuator_gear[-1, 0] == 2.0
    env.add_object(thing(gimbal))
    each.set_control_mode(CtrlMode.TORQUE)
    each.jnt_trq_cmd = (1, 1)
    env.step()
    assert_allclose([env.data.joint(name).qfrc_actuator[0] for name in each.joint_names], 1)


SERIES_ELASTIC = """<body><joint name="motor" axis="0 1 0" armature="0.01"/>
    <joint name="spring" axis="0 1 0" stiffness="100" damping="1"/>
    <inertial pos="0.15 0 0" mass="2" diaginertia="0.001 0.001 0.001"/></body>"""
SERVO = '<actuator><position joint="motor" kp="1e5" kv="100"/></actuator>'


@pytest.mark.parametrize(
    ("actuators", "modes", "deflection"),
    [
        (SERVO, list(CtrlMode), 2 * 9.81 * 0.15 / 100),
        (SERVO, [CtrlModeSpec(mode=CtrlMode.POSITION, joints=["motor", "spring"])], 0),
        ("", list(CtrlMode), 0),
    ],
)
def test_a_sprung_joint_beside_actuated_ones_stays_passive(actuators, modes, deflection):
    spec = mjkin.RobotSpec(path=mjcf(SERIES_ELASTIC, actuators), modes=modes, home=(0, 0))
    env = mjkin.Env(scene(spec))
    each = env.create_robot()
    env.run(duration=2)
    assert each.jnt_pos_msr[1] == pytest.approx(deflection, abs=1e-4)
    assert noted(env, "'spring' have a spring and no actuator") == bool(deflection)


def test_a_plugin_can_drive_a_gripper():
    finger = """<body name="{0}" pos="0 {1}0.01 0"><joint name="{0}" type="slide" axis="0 {1}1 0"
        range="0 0.04"/><geom type="box" size="0.01 0.01 0.02" mass="0.05"/></body>"""
    xml = driven(
        '<plugin joint="left" plugin="mujoco.pid" instance="pid" actdim="1" forcerange="-20 20"/>',
        PID + '<equality><joint joint1="right" joint2="left"/></equality>',
        tool=f'<body pos="0.4 0 0">{finger.format("left", "")}{finger.format("right", "-")}</body>',
    )
    env = mjkin.Env(scene(robot(xml)))
    gripper = env.create_robot().gripper
    env.run(gripper.move_to(0.03))
    assert gripper.width == pytest.approx(0.03, abs=1e-3)


def test_a_scaled_frame_scales_neither_attachments_nor_generated_actuators():
    xml = driven('<position joint="elbow" kp="20" forcerange="-3 3"/>', frame='scale="2"')
    tool = mjcf('<body name="tool"><geom size="0.01" mass="0.5"/></body>')
    attachment = mjkin.AttachmentSpec(path=tool, attach_to="tip", pos=(0.1, 0, 0))
    env = mjkin.Env(scene(robot(xml, attachments=[attachment], armature=0.1)))
    assert env.model.body("tool").mass == pytest.approx(0.5)
    assert_allclose(env.body_pose("tool").translation, (2 * 0.6 + 0.1, 0, 2 * 0.5))
    assert_allclose(env.model.dof_armature, 0.1)
    each = env.create_robot()
    each.set_control_mode(CtrlMode.TORQUE)
    each.jnt_trq_cmd = (0, 1e4)
    env.step()
    plain = spec_of(xml).compile()
    limit = plain.actuator_forcerange[0, 1] * plain.actuator_gear[0, 0]
    assert env.data.joint("elbow").qfrc_actuator == pytest.approx(limit)


def test_a_free_object_that_is_tied_to_its_world_hangs_there():
    tie = '<equality><connect body1="box" anchor="0 0 0.3"/></equality>'
    for name in ("box", "other"):
        hanging = mjkin.SceneObject(name=name, path=mjcf(BOX.format(""), tie), pos=(1, 0, 1))
        env = mjkin.Env(scene(objects=[hanging]))
        env.run(duration=0.5)
        assert_allclose(env.body_pose(name).translation, (1, -0.4, 1.05), atol=2e-3)


def test_an_objects_settings_reach_its_flex_and_an_inertial_in_a_frame():
    inertial = '<inertial pos="0.1 0 0" mass="1" fullinertia="1 1 1 0.1 0 0"/>'
    file = mjcf(f'<body name="b"><frame pos="0 0.2 0">{inertial}</frame></body>')
    cloth = mjcf(CLOTH.format("0 0 1", ""))
    objects = [
        mjkin.SceneObject(name="heavy", path=file, mass=3),
        mjkin.SceneObject(name="sheet", path=cloth, mass=0.9, friction=0.2, rgba=(0, 1, 0, 1)),
    ]
    model = mjkin.Env(scene(objects=objects)).model
    assert_allclose([*model.body("b").ipos, *model.body("b").mass], (0.1, 0.2, 0, 3))
    assert_allclose(sorted(model.body("b").inertia), (2.7, 3, 3.3))
    assert_allclose([model.flex_friction[0, 0], model.body("cloth_0").mass[0]], (0.2, 0.1))


@pytest.mark.filterwarnings("ignore:flex .* is not rigid")
def test_a_flex_in_a_robots_file_gets_no_motors_and_keeps_its_integrator():
    xml = arm(world=catalogue.ROD).replace('integrator="implicitfast"', "")
    env = mjkin.Env(scene(robot(xml)))
    assert env.model.opt.integrator == spec_of(xml).compile().opt.integrator
    assert env.model.nactuator == len(CtrlMode) * env.create_robot().n_joints == 6


@pytest.mark.parametrize("name", ["box", "other"])
def test_a_free_object_keeps_its_joints_damping_and_actuators(name):
    joint = '<joint name="free" type="free" damping="5" armature="0.1"/>'
    body = f'<body name="box" euler="0 0 40">{joint}<geom size="0.1" mass="1"/></body>'
    file = mjcf(body, '<actuator><motor name="thrust" joint="free" gear="0 0 1 0 0 1"/></actuator>')
    model = file.copy().compile()
    data = mujoco.MjData(model)
    env = mjkin.Env(
        scene(
            objects=[mjkin.SceneObject(name=name, path=file)],
            timestep=0.002,
            options={"integrator": "Euler"},
        )
    )
    data.ctrl[:] = env.data.ctrl[:] = 20
    mujoco.mj_step(model, data, 50)
    env.run(duration=0.1)
    assert_allclose(env.data.qpos, data.qpos, atol=1e-9)


def test_a_filters_range_limits_the_command_and_every_other_mode():
    limited = '<general joint="elbow" dyntype="filter" dynprm="0.01" actrange="-1 1" gear="2"/>'
    each = mjkin.Env(scene(robot(driven(limited), modes=[CtrlMode.TORQUE]))).create_robot()
    each.jnt_trq_cmd = (0, 3)
    each.env.step()
    assert list(each.jnt_saturated) == [False, True]
    assert each.chain.model.effortLimit[1] == 2


def test_what_mjkin_generates_ignores_the_files_defaults():
    defaults = """<default><site euler="1 0 0"/><general dyntype="filter" dynprm="0.5" gear="3"
        ctrlrange="0 0.1" actearly="true" group="2" delay="0.1" nsample="100"/></default>"""
    sensor = mjkin.ForceTorqueSensorSpec(name="wrist", frame_site="fore")
    env = mjkin.Env(scene(robot(arm(defaults), tool=mjkin.ToolFrameSpec(ft_sensors=[sensor]))))
    each = env.create_robot()
    assert each.ft_sensor().pose.isApprox(env.body_pose("fore"))
    each.set_control_mode(CtrlMode.TORQUE)
    each.jnt_trq_cmd = (1, -2)
    env.step()
    assert_allclose(env.data.qfrc_actuator, (1, -2))


def test_a_command_delay_replaces_the_files_with_a_note():
    xml = driven('<motor name="m" joint="elbow" delay="0.01" nsample="10"/>')
    assert noted(mjkin.Env(scene(robot(xml, command_delay=0.002))), "delay of actuator 'm'")


def test_an_added_object_has_its_dropped_options_noted():
    env = mjkin.Env(scene())
    env.add_object(thing(arm('<option viscosity="0.5"/>')))
    assert env.model.opt.viscosity == 0
    assert noted(env, "viscosity=0.5")
    assert not noted(env, "timestep")


# Row: Disabled actuator groups
@pytest.mark.parametrize(
    "actuator",
    ['<position joint="elbow" kp="50" group="3"/>',
     '<plugin joint="elbow" plugin="mujoco.pid" instance="pid" actdim="1" group="3"/>'],
)  # fmt: skip
def test_an_actuator_in_a_disabled_group_stays_off(actuator):
    xml = driven(actuator, '<option actuatorgroupdisable="3"/>' + PID * ("plugin" in actuator))
    env = mjkin.Env(scene(objects=[thing(xml)]))
    env.data.ctrl[:] = 1
    env.run(duration=0.02)
    assert_allclose(env.data.qfrc_actuator, 0, atol=1e-8)
    assert noted(env, "its file disables its group")


# Row: IPC contact
def test_ipc_contact_is_noted():
    cloth = CLOTH.format("0 0 1", '<contact ipc="true"/>')
    assert noted(mjkin.Env(scene(objects=[thing(arm(catalogue.DISCRETE, world=cloth))])), "IPC")


# Row: Keyframes
def test_a_keyframes_velocity_turns_with_the_file_and_its_plastic_state_is_noted():
    key = '<keyframe><key name="thrown" time="5" qvel="0 0 1 0 0 2 0 0" plastic="0.3"/></keyframe>'
    xml = arm(key, joint='stiffness="1" springyield="0.1"', world=BOX.format(""))
    env = mjkin.Env(scene(objects=[thing(xml, quat=QUARTER_TURN)]))
    env.reset("thrown")
    assert env.time == 0
    assert_allclose(env.bind_free_body("box").twist, (0, 1, 0, 0, 2, 0), atol=1e-12)
    assert noted(env, "lose their plastic deformation")


# Row: Sleep
def test_sleep_is_dropped_so_that_a_kick_is_felt():
    xml = flagged('sleep="enable" gravity="disable"', world=BOX.format('sleep="init"'))
    env = mjkin.Env(scene(objects=[thing(xml)]))
    assert noted(env, "The sleep flag")
    env.run(duration=0.1)
    env.bind_wrench("box").wrench = (100, 0, 0, 0, 0, 0)
    env.step()
    assert env.data.joint("box").qvel[0] == pytest.approx(100 * env.timestep / 0.5)


# Row: Compiler settings
def test_compiler_settings_apply_to_their_file_alone():
    settings = '<compiler boundmass="5"><lengthrange uselimit="true"/></compiler>'
    xml = driven('<muscle joint="elbow"/>', settings, joint='range="-1 1"')
    model = mjkin.Env(scene(robot(arm(), prefix="r_", modes=()), objects=[thing(xml)])).model
    assert_allclose([model.body("fore").mass[0], model.body("r_fore").mass[0]], (5, 1))
    assert_allclose(model.actuator_lengthrange, spec_of(xml).compile().actuator_lengthrange)


# Row: Appearance
def test_appearance_is_kept_but_the_scene_has_its_own_visual_settings():
    rest = """<visual><map znear="0.5"/></visual><asset><material name="red" rgba="1 0 0 1"/>
        <skin name="skin" vertex="0 0 0 1 0 0 0 1 0" face="0 1 2"><bone body="fore" bindpos="0 0 0"
        bindquat="1 0 0 0" vertid="0 1 2" vertweight="1 1 1"/></skin></asset>"""
    camera = '<camera name="eye" pos="0 0 1" mode="targetbody" target="world"/><light/>'
    xml = arm(rest, geom='material="red"', world=camera)
    env = mjkin.Env(scene(objects=[thing(xml, pos=(3, 0, 0))]))
    assert noted(env, "<visual> settings")
    assert env.model.vis.map.znear < 0.5
    assert env.model.geom("fore").matid == env.model.mat("red").id
    assert mujoco.mj_id2name(env.model, mujoco.mjtObj.mjOBJ_SKIN, 0) == "skin"
    assert np.allclose(env.data.cam("eye").xmat[2::3], (0, 0, 1))
