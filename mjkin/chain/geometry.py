"""The joints and frames of a Pinocchio model, read from a compiled MuJoCo model."""

import mujoco
import numpy as np
import pinocchio as pin

from mjkin.chain.topology import body_name, chain_bodies, chain_joints, joint_name
from mjkin.mjmodel.names import is_hinge, joints_of
from mjkin.spatial import Array, pose, pose_from_mujoco

_ALIGNED_HINGES = (pin.JointModelRX, pin.JointModelRY, pin.JointModelRZ)
_ALIGNED_SLIDES = (pin.JointModelPX, pin.JointModelPY, pin.JointModelPZ)


def one_dof_joint(axis: Array, *, slide: bool) -> pin.JointModel:
    """A hinge or a slide, of Pinocchio's faster aligned kind where the axis allows."""
    for index, aligned in enumerate(_ALIGNED_SLIDES if slide else _ALIGNED_HINGES):
        if np.array_equal(axis, np.eye(3)[index]):
            return aligned()
    unaligned = pin.JointModelPrismaticUnaligned if slide else pin.JointModelRevoluteUnaligned
    return unaligned(np.array(axis))


def joint_twist(joint: pin.JointModel) -> Array:
    """What a unit speed of a one-dof joint does in its own frame, linear part first."""
    data = joint.createData()
    return np.array(data.S).reshape(6)


def hinges(model: pin.Model) -> np.ndarray:
    """Which joints of a chain turn. The others slide."""
    return np.array([joint_twist(joint)[3:].any() for joint in list(model.joints)[1:]])


def parent_T_body(model: mujoco.MjModel, body: int) -> pin.SE3:
    """Where a body is in its parent, with its joints at their reference."""
    return pose_from_mujoco(model.body_pos[body], model.body_quat[body])


def add_tcp_frame(target: pin.Model, joint_T_tcp: pin.SE3) -> int:
    """Add a frame called "tcp", with underscores if that name is taken, to the last joint."""
    name = "tcp"
    while target.existFrame(name):
        name += "_"
    last = target.njoints - 1
    parent = target.getFrameId(target.names[last], pin.FrameType.JOINT)
    return target.addFrame(pin.Frame(name, last, parent, joint_T_tcp, pin.FrameType.OP_FRAME))


def skeleton(model: mujoco.MjModel, base_id: int, tip_id: int) -> pin.Model:
    """A model with the chain's joints and a frame for each joint and body, not yet placed."""
    chain_joints(model, base_id, tip_id)
    target = pin.Model()
    target.name = f"{body_name(model, base_id)} to {body_name(model, tip_id)}"
    unplaced = pin.SE3.Identity()
    index = 0
    frame = target.addBodyFrame(body_name(model, base_id), index, unplaced, 0)
    for body in chain_bodies(model, base_id, tip_id):
        for joint in joints_of(model, body):
            slide = not is_hinge(model, joint)
            kind = one_dof_joint(model.jnt_axis[joint], slide=slide)
            index = target.addJoint(index, kind, unplaced, joint_name(model, joint))
            frame = target.addJointFrame(index, frame)
        frame = target.addBodyFrame(body_name(model, body), index, unplaced, frame)
    return target


def place(
    target: pin.Model, model: mujoco.MjModel, base_id: int, tip_id: int
) -> dict[int, pin.SE3]:
    """Place a skeleton's joints and body frames. Returns each body's pose in its joint's frame."""
    body_frames = [frame for frame in target.frames if frame.type == pin.FrameType.BODY][1:]
    placements = {}
    index = 0
    joint_T_body = pin.SE3.Identity()
    for body, frame in zip(chain_bodies(model, base_id, tip_id), body_frames, strict=True):
        joint_T_body = joint_T_body * parent_T_body(model, body)
        for joint in joints_of(model, body):
            index += 1
            twist = joint_twist(target.joints[index])
            body_T_joint = _body_T_joint(model, joint, twist[:3] + twist[3:])
            # MuJoCo draws the body where it is at `ref`, and Pinocchio where it is at zero.
            to_zero = pin.exp6(-model.qpos0[model.jnt_qposadr[joint]] * twist)
            target.jointPlacements[index] = joint_T_body * body_T_joint * to_zero
            joint_T_body = body_T_joint.inverse()
        frame.placement = placements[body] = joint_T_body
    return placements


def _body_T_joint(model: mujoco.MjModel, joint: int, built_axis: Array) -> pin.SE3:
    """The joint's frame: at its anchor, in the body's axes.

    Every `pin.Data` holds a copy of the axis, so the axis cannot change. If the user has edited
    it in MuJoCo, the frame is turned instead.
    """
    axis = model.jnt_axis[joint]
    if np.array_equal(axis, built_axis):
        return pose(model.jnt_pos[joint])
    return pose(model.jnt_pos[joint], pin.Quaternion.FromTwoVectors(built_axis, axis).coeffs())
