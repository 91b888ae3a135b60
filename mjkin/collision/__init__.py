"""Distance and collision queries on a frozen copy of a scene."""

from mjkin.collision.world import Collision, CollisionWorld

__all__ = ["Collision", "CollisionWorld"]
