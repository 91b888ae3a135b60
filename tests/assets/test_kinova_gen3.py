import mujoco
import numpy as np
import pinocchio as pin
import pytest

from tests.assets.rigs import run, spec_of, start

VENDOR_URDF = (
    "urdf/kinova_gen3/kortex_description/arms/gen3/7dof/urdf/GEN3-7DOF-VISION_ARM_URDF_V12.urdf"
)


@pytest.fixture
def arm():
    return start(spec_of("kinova_gen3"))


def test_kinematics_and_dynamics_are_the_vendors(arm, models):
    model, data = arm
    vendor = pin.buildModelFromUrdf(str(models / VENDOR_URDF))
    scratch = vendor.createData()
    rng = np.random.default_rng(0)
    mass = np.zeros((7, 7))
    for q, v in rng.uniform(-np.pi, np.pi, (200, 2, 7)):
        data.qpos, data.qvel = q, v
        mujoco.mj_forward(model, data)
        mujoco.mj_fullM(model, data, mass)
        vendor_q = pin.integrate(vendor, pin.neutral(vendor), q)
        pin.framesForwardKinematics(vendor, scratch, vendor_q)
        flange = scratch.oMf[vendor.getFrameId("end_effector_link")]
        camera = scratch.oMf[vendor.getFrameId("camera_color_frame")]

        assert data.site("pinch_site").xpos == pytest.approx(flange.translation, abs=1e-8)
        assert data.site("pinch_site").xmat == pytest.approx(flange.rotation.ravel(), abs=1e-8)
        # An optical frame has z forward and y down; a MuJoCo camera has z back and y up.
        assert data.camera("wrist").xpos == pytest.approx(camera.translation, abs=1e-5)
        looking = (camera.rotation * (1, -1, -1)).ravel()
        assert data.camera("wrist").xmat == pytest.approx(looking, abs=1e-4)
        links_alone = mass - np.diag(model.dof_armature)
        assert links_alone == pytest.approx(pin.crba(vendor, scratch, vendor_q), abs=1e-6)
        bias = pin.nonLinearEffects(vendor, scratch, vendor_q, v)
        assert data.qfrc_bias == pytest.approx(bias, abs=1e-5)

    limited = model.jnt_limited.astype(bool)
    assert limited.tolist() == [joint.nq == 1 for joint in vendor.joints[1:]]
    upper = [vendor.upperPositionLimit[joint.idx_q] for joint in vendor.joints[1:] if joint.nq == 1]
    assert model.jnt_range[limited] == pytest.approx(np.outer(upper, (-1, 1)))
    speeds = [model.numeric(f"joint_{n}:velocity_limit").data[0] for n in range(1, 8)]
    assert speeds == pytest.approx(vendor.velocityLimit)


@pytest.mark.parametrize(
    ("key", "flange"),
    [("home", (0.456665, 0.00135, 0.433724)), ("retract", (0.122095, 0.00135, 0.328372))],
)
def test_the_servos_hold_each_keyframe_at_its_published_pose(arm, key, flange):
    model, data = arm
    mujoco.mj_resetDataKeyframe(model, data, model.key(key).id)
    mujoco.mj_forward(model, data)
    assert data.site("pinch_site").xpos == pytest.approx(flange, abs=5e-5)

    run(model, data, 1.5)

    assert data.ncon == 0
    assert data.qpos == pytest.approx(model.key(key).qpos, abs=0.01)
    assert np.abs(data.qvel).max() < 1e-4


def test_nothing_but_inertia_resists_a_torque(arm):
    model, data = arm
    data.qpos = model.key("home").qpos
    data.qvel = 0.5
    mujoco.mj_forward(model, data)
    assert data.nefc == 0
    assert not data.qfrc_passive.any()


def test_links_collide_only_when_the_arm_folds_onto_itself(arm):
    model, data = arm
    for joint in np.flatnonzero(model.jnt_limited):
        for roll in np.linspace(-np.pi, np.pi, 9):
            for limit in model.jnt_range[joint]:
                data.qpos = np.where(model.jnt_limited, 0, roll)
                data.qpos[joint] = limit
                mujoco.mj_forward(model, data)
                assert data.ncon == 0, data.qpos

    data.qpos = (0, 1.3, 0, 2.5, 0, 1, 0)
    mujoco.mj_forward(model, data)
    assert data.ncon > 0
