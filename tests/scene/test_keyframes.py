import numpy as np
from numpy.testing import assert_allclose

import mjkin
from mjkin import robots
from tests.scenes import GEN3_HOME, mjcf, scene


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
