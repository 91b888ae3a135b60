import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mjkin
from mjkin import AttachKind, AttachTarget, robots
from tests.scenes import cube, mjcf, pendulum, scene

OFFSET = {"pos": (0.1, 0.2, 0.3), "quat": (0.1, 0.2, 0.3, 0.9)}


def assert_same(pose, expected):
    assert_allclose(pose.homogeneous, expected.homogeneous, atol=1e-12)


def tool(**fields):
    return mjkin.AttachmentSpec(path=mjcf('<body name="tool"><geom size=".01"/></body>'), **fields)


@pytest.mark.parametrize(
    ("compiler", "site"),
    [
        ('angle="radian"', '<site name="s" pos=".1 0 0" euler="0.3 0.2 1"/>'),
        ('angle="degree"', '<site name="s" euler="30 20 10"/>'),
        ('eulerseq="ZYX"', '<site name="s" euler="30 20 10"/>'),
        ("", '<site name="s" axisangle="1 1 0 40"/>'),
        ("", '<site name="s" xyaxes="0 1 0 0 0 1"/>'),
        ("", '<site name="s" type="capsule" size=".01" fromto="0 0 .1 .2 .1 .3"/>'),
        ("", '<frame pos="0 .1 0" euler="0 45 0"><site name="s" euler="10 0 0"/></frame>'),
    ],
)
@pytest.mark.parametrize("root_angle", ["degree", "radian"])
def test_an_attachment_sits_on_its_site_in_any_mix_of_units(compiler, site, root_angle):
    mount = mjcf(f'<body name="m"><geom size=".01"/>{site}</body>', f"<compiler {compiler}/>")
    attachments = [
        mjkin.AttachmentSpec(path=mount, attach_to="end", prefix="m_"),
        tool(attach_to="m_s", **OFFSET),
    ]
    robot = pendulum(rest=f'<compiler angle="{root_angle}"/>', attachments=attachments, prefix="r_")
    env = mjkin.Env(scene(robot))
    alone = mount.compile().site("s")
    expected = env.site_pose("r_end") * mjkin.pose(alone.pos, np.roll(alone.quat, -1))
    assert_same(env.site_pose("r_m_s"), expected)
    assert_same(env.body_pose("r_tool"), expected * mjkin.pose(**OFFSET))


def test_bodies_and_frames_are_targets_too():
    arm = mjcf(
        """<body name="a" pos="0 0 1" euler="0 0 90"><joint/><geom size=".1"/>
        <frame name="f" pos="1 0 0" euler="90 0 0"/></body>"""
    )
    attachments = [
        tool(attach_to=AttachTarget(AttachKind.BODY, "a"), prefix="b_", **OFFSET),
        tool(attach_to=AttachTarget(AttachKind.FRAME, "f"), prefix="f_", **OFFSET),
    ]
    env = mjkin.Env(scene(mjkin.RobotSpec(path=arm, attachments=attachments)))
    body, offset = env.body_pose("a"), mjkin.pose(**OFFSET)
    assert_same(env.body_pose("b_tool"), body * offset)
    assert_same(env.body_pose("f_tool"), body * mjkin.pose((1, 0, 0), (1, 0, 0, 1)) * offset)


def test_an_attachment_goes_on_the_flange_by_default():
    sensor = mjkin.AttachmentSpec(path=mjkin.assets.path("ft_sensor"), prefix="ft_")
    arm = mjkin.RobotSpec(path=mjkin.assets.path("kinova_gen3"), attachments=[sensor, tool()])
    env = mjkin.Env(scene(arm))
    assert_same(env.body_pose("tool"), env.site_pose("ft_tool_mount"))
    flange_T_tool = env.site_pose("pinch_site").actInv(env.body_pose("tool"))
    assert_same(flange_T_tool, mjkin.pose((0, 0, 0.0415)))


def test_a_mesh_in_memory_can_be_attached_to_a_prefixed_robot():
    obj = b"v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    hand = mujoco.MjSpec.from_string(
        """<mujoco><asset><mesh file="t.obj"/></asset>
        <worldbody><body name="t"><geom type="mesh" mesh="t"/></body></worldbody></mujoco>""",
        assets={"t.obj": obj},
    )
    attachment = mjkin.AttachmentSpec(path=hand, attach_to="end", prefix="h_")
    model, _ = mjkin.build_scene(scene(pendulum(prefix="r_", attachments=[attachment])))
    assert model.body("r_h_t").mass == pytest.approx(1000 * 0.1**3 / 6)


def test_a_robot_stands_on_a_tables_site():
    table = mjkin.SceneObject(name="desk", path=mjkin.assets.path("table"), **OFFSET)
    robot = robots.kinova_gen3(attach_to="table_top", pos=(-0.3, 0, 0))
    env = mjkin.Env(scene(robot, objects=[table]))
    assert_same(env.body_pose("desk"), mjkin.pose(**OFFSET))
    assert_same(env.create_robot().base_pose, env.site_pose("table_top") * mjkin.pose((-0.3, 0, 0)))


def test_cameras_look_along_minus_z_with_y_up():
    cameras = [
        mjkin.CameraSpec(name="side", pos=(2, 0, 1), fovy=40, look_at=(0, 0, 1)),
        mjkin.CameraSpec(name="wrist", pos=(0, 0, 0.1), fovy=60, attach_to="end"),
    ]
    model, data = mjkin.build_scene(scene(pendulum(), cameras=cameras))
    axes = data.camera("side").xmat.reshape(3, 3)
    assert_allclose([-axes[:, 2], axes[:, 1]], [(-1, 0, 0), (0, 0, 1)], atol=1e-12)
    assert_allclose(data.camera("wrist").xpos, (0.5, 0, 0.1))
    assert model.camera("side").fovy == 40


def test_the_users_own_spec_is_left_alone():
    robot = pendulum(prefix="r_")
    before = robot.path.to_xml()
    spec = scene(robot, objects=[cube()])
    env = mjkin.Env(spec)
    spec.objects.clear()
    env.spec.objects.clear()
    assert robot.path.to_xml() == before
    assert [each.name for each in env.spec.objects] == ["cube"]
    assert isinstance(env.spec.robots[0].path, mujoco.MjSpec)
