"""What an arm is touching, for the message of a motion that fails."""

from typing import Any

from mjkin import Robot

_MOST_NAMED = 3


def describe_contacts(arm: Robot) -> str:
    """A sentence on what the moving links, or what they carry, press on; else nothing."""
    model, contacts = arm.env.model, arm.env.data.contact
    geoms = contacts.geom[contacts.efc_address >= 0].tolist()
    # MuJoCo gives a flex's side of a contact the geom -1.
    bodies = [*model.geom_bodyid.tolist(), -1]
    touches = [(own, other) for pair in geoms for own, other in (pair, pair[::-1])]
    moving = _subtree(model, model.joint(arm.joint_names[0]).bodyid[0])
    hand = _subtree(model, model.body(arm.tip_body).weldid[0])
    if arm.has_gripper and arm.gripper.is_holding:
        hand |= _carried(model, hand, {(bodies[own], bodies[other]) for own, other in touches})
        moving |= hand
    found: dict[frozenset[str], str] = {}
    for own, other in touches:
        # Fingers that press on each other or on their load hold nothing back.
        if bodies[own] in moving and not {bodies[own], bodies[other]} <= hand:
            names = _name(model, own), _name(model, other)
            found.setdefault(frozenset(names), " touches ".join(names))
    named = list(found.values())
    if len(named) > _MOST_NAMED:
        named[_MOST_NAMED:] = [f"and {len(named) - _MOST_NAMED} more"]
    return f"It is in contact: {', '.join(named)}. " if named else ""


def _subtree(model: Any, root: int) -> set[int]:
    bodies = {int(root)}
    for body, parent in enumerate(model.body_parentid.tolist()):  # parents come first
        if body and parent in bodies:
            bodies.add(body)
    return bodies


def _carried(model: Any, hand: set[int], touches: set[tuple[int, int]]) -> set[int]:
    """The bodies of the free objects that two or more parts of the hand touch."""
    fingers: dict[int, set[int]] = {}
    for own, other in touches:
        if own in hand and other > 0 and model.body_rootid[other] != model.body_rootid[own]:
            fingers.setdefault(model.body_rootid[other], set()).add(own)
    held = [root for root, on in fingers.items() if len(on) > 1 and model.body_dofnum[root] == 6]
    return {body for root in held for body in _subtree(model, root)}


def _name(model: Any, geom: int) -> str:
    if geom < 0:
        return "a flex"
    body = model.geom_bodyid[geom]
    name = (body and model.body(body).name) or model.geom(geom).name
    return repr(name) if name else f"geom {geom}"
