"""A `CollisionWorld` of the live scene, made again only when that has changed."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mjkin.collision import CollisionWorld

_MODEL_FIELDS = ("geom_size", "geom_contype", "geom_conaffinity", "jnt_axis", "jnt_pos", "eq_data")
_DATA_FIELDS = ("qpos", "geom_xpos", "geom_xmat")


class WorldCache:
    """Keeps a robot's last `CollisionWorld`, with the default options."""

    def __init__(self) -> None:
        self._state: list = []

    def current(self, arm: Any) -> "CollisionWorld":
        """The world as it is now."""
        state = [arm.base_pose.translation.tobytes(), arm.held_bodies]
        model, data = arm.env.model, arm.env.data
        state += [model, *(getattr(model, field).tobytes() for field in _MODEL_FIELDS)]
        state += [getattr(data, field).tobytes() for field in _DATA_FIELDS]
        if state != self._state:
            from mjkin.collision import CollisionWorld  # slow to import

            self._world, self._state = CollisionWorld(arm), state
        return self._world
