"""What a robot touches."""

import numpy as np

from mjkin.mjmodel.names import is_free, joints_of, subtree
from mjkin.sim.frames import Frames
from mjkin.sim.physics import Contact


def contacts_of(frames: Frames, held: list[str]) -> list[Contact]:
    """The last step's contacts of the moving links and the free bodies among `held`."""
    physics, model = frames.physics, frames.physics.model
    contacts = physics.step_contacts()
    roots = {int(model.body(name).rootid[0]) for name in held}
    free = [root for root in roots if any(is_free(model, j) for j in joints_of(model, root))]
    carried = [body for root in free for body in subtree(model, root)]
    moving = np.isin(contacts.bodies, [*subtree(model, frames.first_link), *carried])
    in_hand = np.isin(contacts.bodies, [*subtree(model, model.body_weldid[frames.tip]), *carried])
    chosen = contacts.acting & moving.any(axis=1) & ~in_hand.all(axis=1)
    return [
        contacts.describe(index, first_side=0 if moving[index, 0] else 1)
        for index in np.flatnonzero(chosen).tolist()
    ]
