"""Which joints of a robot take commands, and which stay passive."""

from collections.abc import Collection, Sequence

import mujoco

from mjkin.errors import listed
from mjkin.mjmodel import linkages
from mjkin.mjmodel.names import is_scalar
from mjkin.scene.drives.modes import ModeRequest
from mjkin.scene.drives.sag import all_deflections
from mjkin.scene.engine import note
from mjkin.scene.specs import CtrlMode


def drivable_joints(model: mujoco.MjModel, fingers: Collection[int]) -> list[int]:
    """The hinges and slides that can take commands: not those of fingers, flexes or linkages."""
    actuated = {linkages.actuated_joint(model, actuator) for actuator in range(model.nactuator)}
    passive = {*fingers, *all_deflections(model)} | (linkages.flex_joints(model) - actuated)
    for linkage in linkages.find_linkages(model):
        inputs = actuated if linkage.actuators else {linkages.leader_of(model, linkage)}
        passive |= set(linkage.joints) - inputs
    return [j for j in range(model.njnt) if is_scalar(model, j) and j not in passive]


def keep_passive(
    model: mujoco.MjModel,
    joints: Sequence[str],
    requests: dict[str, dict[CtrlMode, ModeRequest]],
    label: str,
    notes: list[str],
) -> None:
    """Withdraw the `requests` for joints that a file with actuators means to be passive.

    Those are the ones among its `joints` that have no actuator, but a spring or an actuated loop.
    One that a `CtrlModeSpec` names is driven all the same.
    """
    actuated = {j for each in range(model.nactuator) for j in linkages.moved_joints(model, each)}
    in_loops = {j for loop in linkages.loops(model).values() if actuated & set(loop) for j in loop}
    sprung: list[str] = []
    looped: list[str] = []
    motorised: list[str] = []
    for name in joints:
        joint = model.joint(name).id
        if joint in actuated or not requests[name]:
            continue
        if any(request.spec.joints is not None for request in requests[name].values()):
            motorised.append(name)
        elif _has_spring(model, joint):
            sprung.append(name)
        else:
            (looped if joint in in_loops else motorised).append(name)
    for names, reason in ((sprung, "have a spring"), (looped, "have a closed loop")):
        requests.update({name: {} for name in names})
        if names:
            note(
                notes,
                f"The joints {listed(names)} {reason} and no actuator in {label}, so they stay "
                "passive. To drive one, name it in CtrlModeSpec.joints.",
            )
    if motorised:
        note(
            notes,
            f"The joints {listed(motorised)} have no actuator in {label}, and were given motors. "
            "To keep one passive, leave it out of CtrlModeSpec.joints.",
        )


def _has_spring(model: mujoco.MjModel, joint: int) -> bool:
    tendons = [t for t in range(model.ntendon) if joint in linkages.tendon_joints(model, t)]
    coefficients = (
        model.jnt_stiffness[joint],
        model.jnt_stiffnesspoly[joint],
        model.tendon_stiffness[tendons],
        model.tendon_stiffnesspoly[tendons],
    )
    return any(each.any() for each in coefficients)
