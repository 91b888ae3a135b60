"""MuJoCo's model and data: stepping, the forces of the last step, and rebuilds."""

from mjkin.sim.physics.contacts import Contact, StepContacts
from mjkin.sim.physics.physics import (
    NO_ROTATION,
    SWAP_HALVES,
    Physics,
    StateWrite,
    closed_error,
)

__all__ = [
    "NO_ROTATION",
    "SWAP_HALVES",
    "Contact",
    "Physics",
    "StateWrite",
    "StepContacts",
    "closed_error",
]
