"""The presets as a user meets them, in an `Env`."""

import functools
import pickle

import numpy as np
import pytest

import mjkin
from mjkin import assets, robots

menagerie_gen3 = functools.partial(robots.kinova_gen3, menagerie=True)
SENSOR_HEIGHT = 0.0415


def env_with(*specs, objects=()):
    scene = mjkin.SceneSpec(
        timestep=0.002, add_floor=False, add_skybox=False, robots=specs, objects=objects
    )
    return mjkin.Env(scene)


@pytest.mark.parametrize("ft_sensor", [False, True])
@pytest.mark.parametrize("gripper", [False, True])
def test_the_tcp_is_at_the_end_of_whatever_is_mounted(ft_sensor, gripper):
    with env_with(robots.kinova_gen3(ft_sensor=ft_sensor, gripper=gripper)) as env:
        arm = env.create_robot()
        reach = SENSOR_HEIGHT * ft_sensor + 0.1547 * gripper
        assert arm.tcp_pose.translation == pytest.approx(
            (0.456665 + reach, 0.00135, 0.433724), abs=5e-5
        )
        assert arm.n_joints == 7
        assert arm.has_gripper == gripper
        assert [sensor.name for sensor in arm.ft_sensors] == ["wrist"] * ft_sensor
        assert env.data.ncon == 0


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize(
    ("preset", "joints", "flange", "reach", "stroke"),
    [
        (menagerie_gen3, 7, "pinch_site", 0.1558, 0.085),
        (robots.ur5e, 6, "attachment_site", 0.1558, 0.085),
        (robots.iiwa14, 7, "attachment_site", 0.1558, 0.085),
        (robots.panda, 7, "attachment_site", 0.1034, 0.08),
    ],
)
def test_a_menagerie_arm_carries_sensor_and_gripper(preset, joints, flange, reach, stroke):
    with env_with(preset(ft_sensor=True, gripper=True)) as env:
        arm = env.create_robot()
        flange_T_tcp = env.site_pose(flange).actInv(arm.tcp_pose)
        assert flange_T_tcp.translation == pytest.approx((0, 0, SENSOR_HEIGHT + reach), abs=1e-6)
        assert arm.n_joints == joints
        assert arm.gripper.max_width == pytest.approx(stroke, abs=1e-3)
        env.run(arm.gripper.release())
        left, right = (env.body_pose(pad) for pad in env.spec.robots[0].tool.gripper.pads)
        across = arm.tcp_pose.rotation.T @ (left.translation - right.translation)
        assert abs(across[1]) > 0.07
        env.run(env.wait(0.3))
        assert np.abs(arm.ft_sensor("wrist").external).max() < 0.05


@pytest.mark.usefixtures("models")
def test_the_pandas_hand_sits_as_in_the_one_piece_model():
    with (
        env_with(robots.panda(gripper=True)) as stacked,
        env_with(robots.panda(entry="panda")) as whole,
    ):
        expected = whole.create_robot().tcp_pose
        assert stacked.create_robot().tcp_pose.isApprox(expected, 1e-6)


@pytest.mark.usefixtures("models")
def test_the_embedded_gen3_stands_in_for_menageries():
    with (
        env_with(robots.kinova_gen3(gripper=True)) as embedded,
        env_with(menagerie_gen3(gripper=True)) as theirs,
    ):
        ours, other = embedded.create_robot(), theirs.create_robot()
        assert mjkin.pose_error(ours.tcp_pose, other.tcp_pose) == pytest.approx(0, abs=1.2e-3)
        assert other.chain.model.armature == pytest.approx([0.4] * 4 + [0.22] * 3)


@pytest.mark.usefixtures("models")
def test_a_built_in_gripper_gets_no_second_one():
    with env_with(robots.menagerie("stanford_tidybot", gripper=True)) as env:
        arm = env.create_robot()
        assert not env.spec.robots[0].attachments
        assert arm.gripper.max_width == pytest.approx(0.085, abs=1e-3)
        assert arm.tcp_pose.isApprox(env.site_pose("pinch_site"))


def test_fields_place_and_prefix_the_whole_robot():
    table = mjkin.SceneObject(name="table", path=assets.path("table"))
    spec = robots.kinova_gen3(
        gripper=True, prefix="r_", attach_to="table_top", pos=(-0.4, 0, 0), home="retract"
    )
    with env_with(pickle.loads(pickle.dumps(spec)), objects=[table]) as env:
        flange = env.site_pose("r_pinch_site").translation
        assert flange == pytest.approx((0.122095 - 0.4, 0.00135, 0.328372 + 0.75), abs=5e-5)
        assert env.create_robot(prefix="r_").tcp_pose.isApprox(env.site_pose("r_g_pinch"))
        assert env.data.ncon == 0


def test_ones_own_attachment_and_tool_build_on_the_sensor():
    hand = mjkin.AttachmentSpec(path=assets.path("gripper_85"), prefix="my_")
    tool = mjkin.ToolFrameSpec(
        tcp_site="my_pinch", gripper=mjkin.GripperSpec(actuator="my_fingers")
    )
    with env_with(robots.kinova_gen3(ft_sensor=True, attachments=[hand], tool=tool)) as env:
        arm = env.create_robot()
        tcp = env.site_pose("ft_tool_mount").actInv(arm.tcp_pose)
        assert tcp.translation == pytest.approx((0, 0, 0.1547))
        assert arm.ft_sensor().name == "wrist"
