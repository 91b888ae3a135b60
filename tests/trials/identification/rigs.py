"""A three-joint arm whose plant differs from its chain, and ways to move and judge it."""

import mujoco
import numpy as np
import pinocchio as pin

import mjkin
from mjkin import controllers
from tests.controllers.rigs import make_env, small_arm

JOINTS = ['axis="0 0 1"', 'axis="0 1 0"', 'axis="0 1 1"']
ARMATURE, DAMPING, FRICTION = np.array([[0.09, 0.03, 0.06], [0.8, 0.2, 0.4], [0.3, 0.5, 0.2]])


def wrong_arm(joints=JOINTS, *, effort=40.0, extra="", objects=(), edit=None, **fields):
    """Its masses, armature and friction are other than its chain has them."""
    spec = small_arm(joints, effort=effort, extra=extra)
    if edit:
        edit(spec.path)
    for name, value in fields.items():
        setattr(spec, name, value)
    env = make_env(spec, objects=objects)
    arm, model = env.create_robot(), env.model
    dofs = [model.joint(name).dofadr[0] for name in arm.joint_names]
    model.dof_armature[dofs], model.dof_damping[dofs] = ARMATURE, DAMPING
    model.dof_frictionloss[dofs] = FRICTION
    for link, factor in enumerate((1.2, 0.8, 1.15)):
        model.body(f"link{link}").mass *= factor
        model.body(f"link{link}").ipos += 0.01
    env.refresh()
    return arm


def waves(arm, duration=5.0, amplitude=(0.8, 0.7, 0.9)):
    """Two sines on each joint, from rest."""
    start, omega = arm.jnt_pos_msr, np.array([[1.3, 1.9, 1.1], [3.1, 4.3, 3.7]])
    swing = np.array([[1.0], [-0.4]]) * amplitude

    def sample(t):
        cos, sin = np.cos(omega * t), np.sin(omega * t)
        parts = np.array([1 - cos, omega * sin, omega**2 * cos])
        q, v, a = (swing * parts).sum(axis=1)
        return start + q, v, a

    return controllers.FunctionTrajectory(sample, duration)


def logged(arm, folder, *tasks, law=controllers.ComputedTorque, **motion):
    """The trial of `waves`, with other tasks beside it."""
    with mjkin.TrialLog(arm.env, folder / "trial.mcap", ros_rate=None) as log:
        trajectory = waves(arm, **motion)
        arm.env.run(*tasks, law(arm).follow(trajectory), duration=trajectory.duration)
    return mjkin.load_trial(log.path)


def torque_error(arm, belief):
    """Each joint's RMS error against `mj_inverse` in random states, and the RMS torque."""
    model, data = arm.env.model, mujoco.MjData(arm.env.model)
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_LIMIT)
    random, errors, torques = np.random.default_rng(0), [], []
    for _ in range(100):
        q, a = random.uniform(-3, 3, (2, 3))
        v = random.uniform(0.3, 1.5, 3) * random.choice([-1, 1], 3)
        data.qpos[-3:], data.qvel[-3:], data.qacc[-3:] = q, v, a  # objects come first
        mujoco.mj_inverse(model, data)
        believed = pin.rnea(belief, belief.createData(), q, v, a)
        believed += belief.damping * v + belief.upperDryFrictionLimit * np.sign(v)
        torques.append(data.qfrc_inverse[-3:].copy())
        errors.append(believed - arm.chain.passive_torque(q, 0 * v) - torques[-1])
    return np.sqrt(np.mean(np.square([errors, torques]), axis=1))


def assert_right(arm, found, within=0.005):
    errors, torques = torque_error(arm, found.model)
    assert (errors < within * torques).all(), errors / torques
    assert found.warnings == ()


def assert_physical(model):
    for inertia in list(model.inertias)[1:]:
        least, middle, most = np.linalg.eigvalsh(inertia.inertia)
        assert inertia.mass > 0 and least > 0 and least + middle > most
    assert min(*model.armature, *model.damping, *model.upperDryFrictionLimit) >= 0
