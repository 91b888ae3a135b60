import re

import mujoco
import numpy as np
import pinocchio as pin
import pytest

from mjkin.chain import ChainBuilder
from mjkin.errors import SceneError
from tests.chain.rig import AWKWARD, TCP, Rig, same, serial

URDFS = {
    "kinova_gen3": ("base_link", "end_effector_link"),
    "panda": ("panda_link0", "panda_hand"),
    "ur5": ("base_link", "tool0"),
}


def believe(rig, pin_model):
    return ChainBuilder.from_pinocchio(pin_model, *rig.scene, TCP, rig.joints)


def vendor_urdf(models, name):
    """The text of a vendor's file without its geometry, which neither model needs."""
    text = next((models / "urdf" / name).rglob("*.urdf")).read_text()
    return re.sub(r"<(visual|collision)\b.*?</\1>", "", text, flags=re.DOTALL)


@pytest.mark.parametrize("name", URDFS)
def test_pinocchios_reading_of_a_urdf_equals_mujocos(models, caplog, name):
    text = vendor_urdf(models, name)
    spec = mujoco.MjSpec.from_string(text)
    spec.compiler.fusestatic = False
    rig, source = Rig(spec.compile(), *URDFS[name]), pin.buildModelFromXML(text)
    chain, q = believe(rig, source).chain, np.linspace(-1, 0.5, len(rig.joints))
    assert chain.model.nq == chain.model.nv == len(q)
    rig.forward(q, q)
    same(chain.inverse_dynamics(q, q, 0 * q), rig.data.qfrc_bias[rig.dofs], 1e-5)
    same(chain.passive_torque(q, q), rig.data.qfrc_passive[rig.dofs])
    same(chain.fk_in_base(q).homogeneous, rig.fk(q).homogeneous)
    same([chain.model.lowerPositionLimit, chain.model.upperPositionLimit], rig.limits)
    assert rig.solves(chain.ik_in_base(rig.fk(q + 0.1), q).q, rig.fk(q + 0.1))
    assert "from where MuJoCo" not in caplog.text


@pytest.mark.parametrize(("arm", "urdf"), [("gen3", "kinova_gen3"), ("panda", "panda")])
def test_a_vendors_urdf_serves_menageries_arm(models, menagerie, caplog, arm, urdf):
    rig, q = menagerie(arm), np.linspace(-1, 0.5, 7)
    chain = believe(rig, pin.buildModelFromXML(vendor_urdf(models, urdf))).chain
    same(chain.fk_in_base(q).homogeneous, rig.fk(q).homogeneous, 1e-3)
    assert "from where MuJoCo" not in caplog.text


def test_another_robots_model_serves_whatever_its_prefix_and_base(caplog):
    xml = AWKWARD.replace(' .2 .1" stiff', '" stiff').replace(".02 .03 .04", ".02")
    other = Rig(re.sub(r'(name|joint|jointinparent)="', r'\1="r1_', xml), "r1_base", "r1_tip")
    turned = re.sub(r'(name|joint|jointinparent)="', r'\1="r2_', xml).replace(".4 -.7", "2 1")
    rig = Rig(turned, "r2_base", "r2_tip")
    rig.assert_agrees(believe(rig, other.chain.model).chain)
    assert not caplog.text


def test_the_belief_is_a_copy_that_only_payload_and_gravity_change(awkward):
    source, q = awkward.chain.model.copy(), np.full(6, 0.1)
    source.inertias[6].mass += 1.0
    source.damping = np.full(6, 2.0)
    mass = pin.computeTotalMass(source)
    link = believe(awkward, source)
    source.inertias[6].mass += 1.0
    link.set_payload(pin.Inertia.FromSphere(0.5, 0.1))
    awkward.model.body("pad").mass *= 5
    awkward.model.opt.gravity = 0
    link.lump(awkward.model, awkward.data)
    link.refresh(*awkward.scene)
    assert link.hanging_joints == []
    assert pin.computeTotalMass(link.chain.model) == pytest.approx(mass + 0.5)
    same(link.chain.gravity(q), 0 * q)
    same(link.chain.passive_torque(q, q) - link.chain.passive_torque(q, 0 * q), -2 * q)


def test_wrong_kinematics_are_kept_and_reported(awkward, caplog):
    source = awkward.chain.model.copy()
    source.jointPlacements[5].translation[0] += 0.03
    chain, q = believe(awkward, source).chain, np.zeros(6)
    gap = chain.fk_in_base(q).translation - awkward.fk(q).translation
    assert np.linalg.norm(gap) == pytest.approx(0.03)
    assert "30.0 mm" in caplog.text


def test_models_that_cannot_serve_are_refused():
    rig = Rig(serial("", ""))

    def model(*joints):
        built = pin.Model()
        for parent, kind, name in joints:
            built.addJoint(parent, kind(), pin.SE3.Identity(), name)
        return built

    hinge, ball = pin.JointModelRZ, pin.JointModelSpherical
    for source, words in (
        ("arm.urdf", "must be a pinocchio.Model"),
        (model((0, hinge, "j0")), "has 1 joints"),
        (model((0, hinge, "a"), (1, hinge, "b"), (2, hinge, "c")), "do not say which"),
        (model((0, hinge, "j0"), (1, ball, "j1")), "'j1' is of the kind Spherical"),
        (model((0, hinge, "j1"), (1, hinge, "j0")), "not at the same place"),
        (model((0, hinge, "j0"), (0, hinge, "j1")), "not at the same place"),
    ):
        with pytest.raises(SceneError, match=words):
            believe(rig, source)
    with pytest.raises(SceneError, match="not a whole chain in order"):
        ChainBuilder.from_pinocchio(rig.chain.model, *rig.scene, TCP, rig.joints[::-1])
