import mujoco
import numpy as np
import pinocchio as pin
import pytest

from mjkin.errors import ControlError
from tests.chain.rig import AWKWARD, MENAGERIE, Rig, same, serial

PENDULUM = """
<mujoco><worldbody><body name="tip"><joint axis="0 1 0" armature="0.1"/>
  <inertial pos="0.5 0 0" mass="2" diaginertia="0.01 0.01 0.01"/>
</body></worldbody></mujoco>
"""


@pytest.mark.parametrize("name", MENAGERIE)
def test_a_real_arm_equals_mujoco(menagerie, name):
    menagerie(name).assert_agrees()


@pytest.mark.parametrize(
    ("base", "tip"),
    [("world", "tip"), ("base", "tip"), ("plinth", "pad"), ("base", "b"), ("base", "camera")],
)
def test_every_quirk_equals_mujoco(base, tip):
    Rig(AWKWARD, base, tip).assert_agrees()


def test_a_base_with_a_joint_of_its_own_is_taken_where_it_is():
    rig = Rig(AWKWARD.replace("<!--base joint-->", "<freejoint/>"), "base")
    rig.data.qpos[:7] = 1, 2, 3, 0.5, -0.5, 0.5, 0.5
    mujoco.mj_forward(rig.model, rig.data)
    rig.link.set_gravity(rig.body_pose(rig.base).rotation.T @ rig.model.opt.gravity)
    rig.assert_agrees()
    Rig(AWKWARD, "b").assert_agrees()


@pytest.mark.parametrize("flags", ["spring", "damper", "gravity", "spring damper"])
def test_disable_flags_are_honoured(flags):
    off = " ".join(f'{flag}="disable"' for flag in flags.split())
    Rig(AWKWARD.replace("<flag ", f"<flag {off} "), "base").assert_agrees()


def test_gravcomp_through_an_actuator_is_not_passive():
    Rig(AWKWARD.replace('name="j1"', 'name="j1" actuatorgravcomp="true"'), "base").assert_agrees()


def test_armature_is_in_the_mass_matrix():
    chain = Rig(PENDULUM).chain
    same(chain.mass_matrix([0]), [[0.61]])
    same(chain.inverse_dynamics([0], [0], [2]), [-8.59])
    assert chain.jacobian_in_base([0]).shape == (6, 1)


def test_the_root_body_keeps_its_pose(menagerie):
    model = menagerie("ur5e").model
    site = model.site("attachment_site")
    chain = Rig(model, "world", "wrist_3_link", pin.SE3(np.eye(3), site.pos)).chain
    same(chain.fk_in_base([0] * 6).translation, [-0.234, 0.817, 0.063], 1e-6)


def test_a_gripper_keeps_its_root_pose_and_its_mass(models):
    spec = mujoco.MjSpec.from_file(str(models / "menagerie/robotiq_2f85/2f85.xml"))
    spec.body("base_mount").add_joint(name="spin")
    model = spec.compile()
    chain = Rig(model, "world", "base", pin.SE3(np.eye(3), model.site("pinch").pos)).chain
    assert chain.fk_in_base([0]).translation[2] == pytest.approx(0.1558, abs=5e-5)
    assert pin.computeTotalMass(chain.model) == pytest.approx(1.0526, abs=5e-5)


def test_the_jacobian_is_the_velocity_of_the_tip():
    chain = Rig(serial("", "", link="1 0 0"), tcp=pin.SE3.Identity()).chain
    same(chain.jacobian_in_base((0, np.pi / 2))[:2], [[-1, -1], [1, 0]])


def test_the_coriolis_matrix_is_the_passive_one(awkward):
    chain, (q, v) = awkward.chain, np.random.default_rng(0).normal(size=(2, 6))
    rate = (chain.mass_matrix(q + 1e-6 * v) - chain.mass_matrix(q - 1e-6 * v)) / 2e-6
    same(chain.coriolis_matrix(q, v) + chain.coriolis_matrix(q, v).T, rate, 1e-7)


def test_the_model_carries_limits_and_names(awkward):
    model, inf = awkward.chain.model, np.inf
    assert model.nq == model.nv == awkward.chain.n_joints == 6
    assert list(model.names)[1:] == ["j1", "j2", "j3", "j4", "j5", "j6"]
    assert model.lowerPositionLimit.tolist() == [-2, -0.2, -inf, -7, -2, -3]
    assert model.upperPositionLimit.tolist() == [2.5, 0.3, inf, 7, 2, 3]
    assert model.velocityLimit.tolist() == [1.5, inf, inf, inf, inf, inf]
    q, data = np.full(6, 0.2), model.createData()
    pin.framesForwardKinematics(model, data, q)
    awkward.fk(q)
    for name in ("base", "plinth", "a", "spacer", "b", "tip"):
        in_base = awkward.body_pose(awkward.base).actInv(
            awkward.body_pose(awkward.model.body(name).id)
        )
        same(data.oMf[model.getFrameId(name)].homogeneous, in_base.homogeneous)


@pytest.mark.parametrize("speed", [-1.0, 1.0])
@pytest.mark.parametrize("flag", ["enable", "disable"])
def test_friction_is_what_mujoco_applies_to_a_sliding_joint(speed, flag):
    xml = PENDULUM.replace("armature", 'frictionloss="0.7" armature').replace(
        "<worldbody>", f'<option><flag frictionloss="{flag}"/></option><worldbody>'
    )
    rig = Rig(xml)
    rig.forward([0], [speed])
    same(rig.chain.friction_torque([speed]), rig.data.qfrc_constraint)
    same(rig.chain.friction_torque([0]), [0])


METHODS = {
    "fk_in_base": 1,
    "jacobian_in_base": 1,
    "jacobian_dot_v_in_base": 2,
    "mass_matrix": 1,
    "coriolis_matrix": 2,
    "gravity": 1,
    "inverse_dynamics": 3,
    "forward_dynamics": 3,
    "passive_torque": 2,
    "friction_torque": 1,
}


@pytest.mark.parametrize(("name", "arity"), METHODS.items())
def test_methods_check_what_they_take_and_return_copies(awkward, name, arity):
    method, good = getattr(awkward.chain, name), [(0.1,) * 6] * arity
    first = method(*good)
    kept = np.array(first)
    method(*[[-0.3] * 6] * arity)
    same(np.array(first), kept, 0)
    for position in range(arity):
        for bad, words in (([0] * 5, "6 numbers"), ([np.nan] * 6, "finite"), (None, "6 numbers")):
            with pytest.raises(ControlError, match=words):
                method(*good[:position], bad, *good[position + 1 :])
