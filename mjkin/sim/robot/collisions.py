"""Would a robot collide at some joint position? Answered on a copy of the live scene."""

import functools

import mujoco
import numpy as np

from mjkin.mjmodel.names import free_joint_of, is_free, joints_of, qpos_of, subtree
from mjkin.mjmodel.sampling import follow_leaders
from mjkin.sim.physics import Physics
from mjkin.spatial import Array, mujoco_quat, pose_from_mujoco

_GRAZING = 1e-4  # m of overlap that is still only a touch


class CollisionProbe:
    """Tests the links that a chain moves, and what its gripper holds, against all else."""

    def __init__(self, physics: Physics, qpos_at: np.ndarray, first_link: int, tip: int) -> None:
        self.physics = physics
        self._qpos_at, self._first_link, self._tip = qpos_at, first_link, tip

    @functools.cached_property
    def _data(self) -> mujoco.MjData:
        return mujoco.MjData(self.physics.model)

    def collides(self, q: Array, held: set[int]) -> bool:
        """Those of the `held` bodies that are free move along with the tip."""
        model, live, data = self.physics.model, self.physics.data, self._data
        data.qpos[:] = live.qpos
        data.mocap_pos[:], data.mocap_quat[:] = live.mocap_pos, live.mocap_quat
        data.qpos[self._qpos_at] = q
        follow_leaders(model, data.qpos, self._qpos_at)
        roots = {int(model.body_rootid[body]) for body in held if body > 0}
        held = {b for b in roots if any(is_free(model, j) for j in joints_of(model, b))}
        mujoco.mj_fwdKinematics(model, data)
        if held:
            moved = pose_from_mujoco(data.xpos[self._tip], data.xquat[self._tip])
            moved *= self.physics.body_pose(self._tip).inverse()
            for body in held:
                pose = moved * self.physics.body_pose(body)
                where = qpos_of(model, free_joint_of(model, body))
                data.qpos[where] = np.concatenate([pose.translation, mujoco_quat(pose)])
            mujoco.mj_fwdKinematics(model, data)
        mujoco.mj_collision(model, data)

        geoms = data.contact.geom[data.contact.dist < -_GRAZING]
        bodies = np.where(geoms >= 0, model.geom_bodyid[geoms], 0)
        carried = [body for each in held for body in subtree(model, each)]
        moving = np.isin(bodies, [*subtree(model, self._first_link), *carried])
        # Fingers that press on each other or on the load do so wherever the arm is.
        in_hand = np.isin(bodies, [*subtree(model, model.body_weldid[self._tip]), *carried])
        return bool((moving.any(axis=1) & ~in_hand.all(axis=1)).any())
