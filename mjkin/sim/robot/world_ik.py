"""An IK problem in the world frame, restated for the chain, which knows only its base."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pinocchio as pin

from mjkin.chain.ik.solver import REFUSED, IKResult
from mjkin.errors import ControlError
from mjkin.spatial import vector

if TYPE_CHECKING:
    from mjkin.collision import CollisionWorld

_POSITION = (True, True, True, False, False, False)


def ik_request(
    world_T_base: pin.SE3,
    target: Any,
    world: "CollisionWorld | None",
    position_only: bool,
    axes: Sequence[bool] | None,
    task_frame: str | pin.SE3,
    options: dict[str, Any],
) -> pin.SE3:
    """The target in the base frame. The chain's options are added to `options`."""
    if position_only:
        if axes is not None:
            raise ControlError("Give IK either position_only or axes, not both.")
        axes = _POSITION
        if not isinstance(target, pin.SE3):
            target = pin.SE3(np.eye(3), vector(target, 3, "The IK target"))
    if not isinstance(target, pin.SE3):
        raise ControlError(
            f"The IK target must be a pose, but is {target!r}. Make one with mjkin.pose(), "
            "or pass position_only=True with a point."
        )
    if axes is not None:
        if isinstance(task_frame, pin.SE3):
            world_R_task = task_frame.rotation
        elif task_frame in ("world", "tcp"):
            world_R_task = target.rotation if task_frame == "tcp" else np.eye(3)
        else:
            raise ControlError(f'task_frame must be "world", "tcp" or a pose, not {task_frame!r}.')
        options.update(axes=axes, axes_rotation=world_T_base.rotation.T @ world_R_task)
    if world is not None:
        also = options.get("accept")
        options["accept"] = lambda q: world.is_free(q) and (also is None or also(q))
    return world_T_base.actInv(target)


def blame_collision(miss: IKResult, world: "CollisionWorld") -> IKResult:
    """Name the colliding pair in a failed result that reached its target."""
    if miss.reason == REFUSED:
        for collision in world.collisions(miss.q)[:1]:
            miss.reason = (
                f"Every solution that was found is in collision. In this one, {collision}."
            )
    return miss
