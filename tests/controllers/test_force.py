"""Admittance, hybrid control and payload identification."""

import mujoco
import numpy as np
import pytest

import mjkin
from mjkin import CtrlMode, controllers
from tests.controllers import rigs
from tests.controllers.rigs import excursion, miss, push, rms, shifted, watch

INNER = {
    "torque": controllers.OperationalSpace,
    "position": lambda arm: controllers.DifferentialIK(arm, CtrlMode.POSITION),
}


@pytest.mark.parametrize("inner", INNER)
def test_admittance_moves_like_its_mass_and_damper_and_stays_when_let_go(arm, inner):
    env, start = arm.env, arm.tcp_pose.translation
    mass, damping, force = 8.0, 80.0, np.array([-4.0, 4.0, 7.0])
    law = controllers.Admittance(
        INNER[inner](arm), arm.ft_sensor(), [mass] * 3 + [0.2] * 3, [damping] * 3 + [5] * 3
    )

    def probe():
        return env.time, *(arm.tcp_pose.translation - start), *arm.tcp_twist[:3]

    seen = watch(env, probe, law, push(arm, force), duration=0.8)
    seen = seen[seen[:, 0] > 0.15]
    t, lag = seen[:, :1], mass / damping
    velocity = force / damping * (1 - np.exp(-t / lag))
    np.testing.assert_allclose(seen[:, 4:], velocity, rtol=0.05)
    np.testing.assert_allclose(seen[:, 1:4], force / damping * t - lag * velocity, rtol=0.05)
    env.run(push(arm), duration=0.9)
    np.testing.assert_allclose(arm.tcp_pose.translation - start, force / damping * 0.8, rtol=0.02)
    assert excursion(arm, duration=0.2) < 2e-5


def test_admittance_with_stiffness_settles_at_force_over_stiffness(gen3):
    start = gen3.tcp_pose
    inner = controllers.OperationalSpace(gen3)
    law = controllers.Admittance(inner, "wrist", stiffness=(1000, 2000, 1500, 40, 40, 40))
    gen3.env.run(law, push(gen3, (10, 10, 0), (0, 0, 2)), duration=1.5)
    offset = mjkin.pose_error(gen3.tcp_pose, start)
    np.testing.assert_allclose(offset, (0.01, 0.005, 0, 0, 0, 0.05), rtol=0.02, atol=1e-4)
    assert not inner.wrench_on_world.any()


def test_admittance_moves_to_a_target_from_where_it_was_led(gen3):
    start = gen3.tcp_pose
    law = rigs.FORCE_LAWS["admittance_torque"](gen3)
    gen3.env.run(law, push(gen3, (0, 15, 0)), duration=0.5)
    gen3.env.run(push(gen3), duration=0.3)
    assert miss(gen3, start)[0] > 0.03
    gen3.env.run(law.move_to(start, tolerance=1e-3))
    gen3.env.run(duration=0.2)
    assert miss(gen3, start)[0] < 2e-4


def test_admittance_does_not_wind_up_beyond_the_workspace(gen3):
    law = controllers.Admittance(controllers.OperationalSpace(gen3), "wrist", damping=40.0)
    gen3.env.run(law, push(gen3, (20, 0, 0)), duration=1.2)
    stretched = gen3.tcp_pose.translation[0]
    gen3.env.run(push(gen3, (-10, 0, 0)), duration=0.8)
    assert gen3.tcp_pose.translation[0] < stretched - 0.05


def tool(xml):
    return mjkin.AttachmentSpec(path=mujoco.MjSpec.from_string(xml), prefix="tool_")


def at_table(name, request):
    """The arm on the table, its lowest point about 1 cm above the top."""
    if name != "gen3":
        request.getfixturevalue("models")
    table = mjkin.SceneObject(name="table", path=mjkin.assets.path("table"))
    fields = {"attach_to": "table_top", "pos": (-0.3, 0, 0)}
    if name != "gen3":
        probe = '<geom type="capsule" fromto="0 0 0.012 0 0 0.08" size="0.01" mass="0.1"/>'
        body = f'<body name="probe">{probe}<site name="tip" pos="0 0 0.09"/></body>'
        fields["attachments"] = [tool(f"<mujoco><worldbody>{body}</worldbody></mujoco>")]
        fields["tool"] = mjkin.ToolFrameSpec(tcp_site="tool_tip")
    env = rigs.make_env(rigs.robot_spec(name, **fields), objects=[table])
    request.addfinalizer(env.close)
    return rigs.point_down(env.create_robot(), height=0.02 if name == "gen3" else 0.01)


def table_force(env):
    """The unfiltered contact force down on the table in the last step."""
    return -env.data.body("table").cfrc_ext[5]


@pytest.mark.parametrize("name", rigs.ARMS)
def test_hybrid_lands_softly_and_wipes_the_table_at_ten_newtons(name, request):
    arm = at_table(name, request)
    env = arm.env
    assert table_force(env) == 0
    law = controllers.HybridForceMotion(arm, arm.ft_sensor(), rigs.Z_AXIS)
    law.wrench_on_world = (0, 0, -10, 0, 0, 0)
    landing = watch(env, lambda: table_force(env), law, duration=1.5)
    assert landing.max() < 20
    assert landing[np.argmax(landing > 0) :].min() > 0
    assert arm.ft_sensor().external[2] == pytest.approx(10, rel=0.01)

    start = arm.tcp_pose.translation
    sliding = watch(env, lambda: table_force(env), law.move_to(shifted(law.target, (0, 0.2, 0)), 2))
    assert sliding.mean() == pytest.approx(10, rel=0.02)
    assert rms(sliding - 10) < 0.5
    assert sliding.min() > 0
    np.testing.assert_allclose(arm.tcp_pose.translation - start, (0, 0.2, 0), atol=2e-3)


@pytest.mark.parametrize("inner", INNER)
def test_admittance_presses_on_the_table_without_chatter(inner, request):
    arm = at_table("gen3", request)
    law = controllers.Admittance(INNER[inner](arm), "wrist")
    law.wrench_on_world = (0, 0, -10, 0, 0, 0)
    force = watch(arm.env, lambda: table_force(arm.env), law, duration=1.5)
    np.testing.assert_allclose(force[-150:], 10, rtol=0.02)


def test_a_guarded_move_stops_on_the_table_and_holds(request):
    arm = at_table("gen3", request)
    env, osc, results = arm.env, controllers.OperationalSpace(arm), []

    def touch():
        below = shifted(arm.tcp_pose, (0, 0, -0.05))
        felt = yield from osc.move_to(below, 3.0, until=lambda: arm.ft_sensor().external[2] > 3)
        results.append(felt)

    env.run(touch())
    assert results == [True]
    assert excursion(arm, duration=0.5) < 0.5e-3
    assert 0 < table_force(env) < 10


@pytest.mark.parametrize("name", rigs.ARMS)
def test_a_payload_is_identified_and_then_carried(name, request):
    if name != "gen3":
        request.getfixturevalue("models")
    mass, com = 0.5, np.array([0.02, -0.01, 0.04])
    with rigs.make_env(rigs.robot_spec(name)) as env:
        arm = rigs.point_down(env.create_robot())
        body, start, found = rigs.tool_body(arm), arm.tcp_pose, []
        weight = mass * env.model.opt.gravity

        def hang():
            lever = arm.tcp_pose.act(com) - env.data.xipos[body]
            env.data.xfrc_applied[body] = [*weight, *np.cross(lever, weight)]

        def identify():
            yield from env.wait(0.1)
            arm.set_payload(0.2, (0, 0.01, 0))  # neither a wrong guess nor a tare may matter
            arm.ft_sensor().tare()
            found.append((yield from controllers.identify_payload(osc, arm.ft_sensor())))

        osc = controllers.OperationalSpace(arm)
        env.run(osc, hang, identify(), rate=250)
        assert found[0].mass == pytest.approx(mass, rel=0.01)
        assert np.linalg.norm(found[0].com - com) < 1e-3
        assert arm.payload.mass == found[0].mass
        env.run(hang, osc.move_to(start))
        assert miss(arm, start)[0] < 2e-4


def test_a_grasped_object_is_identified_and_laws_switch_under_it():
    size, mass, offset = (0.02, 0.02, 0.03), 0.5, np.array([0.0, 0.0, -0.012])
    block = mjkin.SceneObject(
        name="block", shape=mjkin.Shape.BOX, size=size, mass=mass, friction=(1, 0.02, 0.001)
    )
    with rigs.make_env(rigs.robot_spec("gen3"), objects=[block]) as env:
        arm = rigs.point_down(env.create_robot())
        osc, found = controllers.OperationalSpace(arm), []
        env.set_body_pose("block", arm.tcp_pose.translation + offset, mjkin.quat_of(arm.tcp_pose))
        support = env.bind_wrench("block")
        support.wrench = (0, 0, 9.81 * mass, 0, 0, 0)
        env.run(osc, arm.gripper.grasp())
        support.unbind()

        def identify():
            found.append((yield from controllers.identify_payload(osc, "wrist")))

        env.run(identify())
        env.run(duration=0.3)
        true_com = arm.tcp_pose.actInv(env.body_pose("block").translation)
        assert found[0].mass == pytest.approx(mass, rel=0.01)
        assert np.linalg.norm(found[0].com - true_com) < 1e-3
        for name, make in rigs.LAWS.items():
            assert excursion(arm, make(arm), duration=0.15) < 0.5e-3, name


def test_an_empty_tool_weighs_nothing_and_need_not_be_declared(gen3):
    gen3.set_payload(0.05)
    found = []

    def identify():
        law = controllers.OperationalSpace(gen3)
        found.append((yield from controllers.identify_payload(law, "wrist", declare=False)))

    gen3.env.run(identify())
    assert found[0].mass == 0
    assert gen3.payload.mass == 0.05
