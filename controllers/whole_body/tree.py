"""The chains of several robots as one kinematic tree in the world frame."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin

from mjkin import ControlError, Robot
from mjkin.controllers.base.settings import default_guards
from mjkin.controllers.parts.kinematics import Frames
from mjkin.controllers.parts.model import Dynamics, Joints, Model, Servos
from mjkin.mjmodel import names
from mjkin.spatial import Array, pose_from_mujoco


class Point(NamedTuple):
    """A frame on the tree. `support` is 1 for each joint that moves it, else 0."""

    frames: Frames
    support: Array


class Tree:
    """Joins the robots' beliefs, so that a rider loads its carrier and moves with it.

    It has no memory. Joint vectors list a carrier before its riders.

    Attributes:
        robots: In that order.
        slices: Each robot's part of a joint vector.
        revision: Goes up whenever the parameters have been read again.
    """

    def __init__(self, robots: Sequence[Robot]) -> None:
        self._env = robots[0].env
        scene = self._env.model
        # MuJoCo numbers joints depth first, which is the order that Pinocchio needs.
        self.robots = sorted(robots, key=lambda robot: scene.joint(robot.joint_names[0]).id)
        ends = np.cumsum([robot.n_joints for robot in self.robots]).tolist()
        self.slices = {r: slice(e - r.n_joints, e) for r, e in zip(self.robots, ends, strict=True)}
        self.size: int = ends[-1]
        self._models = [Model(robot) for robot in self.robots]
        self._chains = [robot.chain for robot in self.robots]
        self._model = model = pin.Model()
        for robot in self.robots:
            parent, _ = self.locate(robot.base_body, f"The base of {robot!r}")
            for name, joint in zip(robot.joint_names, robot.chain.model.joints[1:], strict=True):
                parent = model.addJoint(parent, joint, pin.SE3.Identity(), name)
        self._data = model.createData()
        self._mass, self._bias = self._data.M.reshape(self.size, -1).T, self._data.nle
        self._zeros = np.zeros(self.size)
        self.revision = 0
        self.read_parameters()

    def read_parameters(self) -> None:
        """Read what does not change from step to step. Some of it depends on the control mode."""
        self._revisions = [chain.revision for chain in self._chains]
        self.revision += 1
        for each in self._models:
            each.read_parameters()
        self.servos: Servos = _joined([each.servos for each in self._models])
        joints = _joined([each.joints for each in self._models])
        self.joints: Joints = joints._replace(torques=self.servos.torques)
        self.margin = np.concatenate([default_guards(each).limit_margin for each in self.robots])
        self._passive = [
            (robot.chain, part)
            for robot, part in self.slices.items()
            if robot.chain.has_passive_torque
        ]

        model, scene = self._model, self._env.model
        first = self.robots[0]
        model.gravity.linear = first.base_pose.rotation @ first.chain.model.gravity.linear
        self._inertias = model.inertias
        for robot, part in self.slices.items():
            own = robot.chain.model
            for index in range(1, own.njoints):
                model.jointPlacements[part.start + index] = own.jointPlacements[index]
                model.inertias[part.start + index] = own.inertias[index]
            model.jointPlacements[part.start + 1] = (
                self.locate(robot.base_body)[1] * own.jointPlacements[1]
            )
            model.armature[part] = own.armature

        # A carrier's own chain lumps its riders, which here have links of their own.
        riders: dict[int, np.ndarray] = {}
        for robot, part in self.slices.items():
            first_link = int(scene.joint(robot.joint_names[0]).bodyid[0])
            mask = riders.setdefault(model.parents[part.start + 1], np.zeros(scene.nbody, bool))
            mask[names.subtree(scene, first_link)] = True
        self._changing = [
            (part.start + index, robot.chain, index, riders.get(part.start + index))
            for robot, part in self.slices.items()
            for index in robot.chain._link_inertias.with_hanging_bodies()
        ]

    def measured(self) -> tuple[Array, Array]:
        """The joint positions and velocities."""
        if len(self.robots) == 1:
            return self.robots[0].jnt_pos_msr, self.robots[0].jnt_vel_msr
        return (
            np.concatenate([robot.jnt_pos_msr for robot in self.robots]),
            np.concatenate([robot.jnt_vel_msr for robot in self.robots]),
        )

    def update(self, q: Array, v: Array) -> Dynamics:
        """Evaluate the dynamics, and the kinematics of every `Point`."""
        if [chain.revision for chain in self._chains] != self._revisions:
            self.read_parameters()
        for joint, chain, index, riders in self._changing:  # fingers move with no new revision
            self._inertias[joint] = (
                chain.model.inertias[index]
                if riders is None
                else chain._link_inertias.without(index, riders, self._env.data)
            )
        pin.computeAllTerms(self._model, self._data, q, v)
        passive = np.zeros(self.size) if self._passive else self._zeros
        for chain, part in self._passive:
            passive[part] = chain.passive_torque(q[part], v[part])
        return Dynamics(q, v, self._mass, self._bias, passive)

    def tcp(self, robot: Robot) -> Point:
        """A robot's TCP."""
        chain = robot.chain
        return self._point(
            self.slices[robot].stop, chain.model.frames[chain.tcp_frame_id].placement
        )

    def frame(self, name: str) -> Point:
        """A site or a body."""
        scene = self._env.model
        body, body_T_frame = names.site_or_body(scene, name)
        joint, joint_T_body = self._locate_id(body, f"The frame {name!r}")
        return self._point(joint, joint_T_body * body_T_frame)

    def locate(self, body: str, what: str = "") -> tuple[int, pin.SE3]:
        """The tree's joint that a body is fixed to, and its pose in that joint's frame."""
        return self._locate_id(self._env.model.body(body).id, what)

    def _locate_id(self, body: int, what: str) -> tuple[int, pin.SE3]:
        scene = self._env.model
        joints = names.joints_between(scene, 0, body)
        if not joints and scene.body_mocapid[scene.body_rootid[body]] < 0:
            return 0, self._at_reference(0, body)
        last = scene.joint(joints[-1]).name if joints else ""
        carrier = next((robot for robot in self.robots if last in robot.joint_names), None)
        if carrier is None:
            mover = f"joint {last!r}" if joints else "a mocap body"
            raise ControlError(
                f"{what} moves with {mover}, which none of WholeBody's robots drives. "
                "Add the robot that carries it to robots."
            )
        # Through the carrier's base, for a user's model may have joint frames of its own.
        own, index = carrier.chain.model, carrier.joint_names.index(last) + 1
        data = own.createData()
        addresses = [scene.joint(name).qposadr[0] for name in carrier.joint_names]
        pin.forwardKinematics(own, data, scene.qpos0[addresses])
        base_T_body = self._at_reference(scene.body(carrier.base_body).id, body)
        return self.slices[carrier].start + index, data.oMi[index].actInv(base_T_body)

    def _at_reference(self, ancestor: int, body: int) -> pin.SE3:
        """A body's pose in one above it, with the joints between them at their reference."""
        scene, pose = self._env.model, pin.SE3.Identity()
        while body != ancestor:
            pose = pose_from_mujoco(scene.body_pos[body], scene.body_quat[body]) * pose
            body = scene.body_parentid[body]
        return pose

    def _point(self, joint: int, joint_T_frame: pin.SE3) -> Point:
        data, support = self._data, np.zeros(self.size)
        support[[each - 1 for each in self._model.supports[joint] if each]] = 1.0
        views = data.oMi[joint].rotation, data.oMi[joint].translation
        motion = data.v[joint].vector, data.a[joint].vector
        columns = data.J.reshape(6, -1).T
        frames = Frames(np.eye(4), *views, joint_T_frame.homogeneous, *motion, columns, np.zeros(6))
        return Point(frames, support)


def _joined(parts: list[Any]) -> Any:
    """Named tuples of per-joint arrays, as one. Of a single number, the greatest counts."""
    fields = zip(*parts, strict=True)
    return type(parts[0])(
        *(np.concatenate(each) if np.ndim(each[0]) else max(each) for each in fields)
    )
