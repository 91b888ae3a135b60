"""The torque that acted, from a trial file that has a servo's torque at one end of each step.

mjkin 0.1.0 logged MuJoCo's `qfrc_actuator`, though most integrators evaluate a servo's feedback at
another moment. Uncorrected, kv · timestep would be identified as armature.
"""

import mujoco
import numpy as np

from mjkin.mjmodel.actuators import gear_of
from mjkin.mjmodel.linkages import actuated_joint
from mjkin.mjmodel.names import id_of
from mjkin.scene.drives.actuators import law_of
from mjkin.spatial import Array
from mjkin.trials.log.trial import Trial

# The shares of a step's change in position and in velocity that the logged feedback lacks.
_LACKING = {
    mujoco.mjtIntegrator.mjINT_IMPLICIT: (0.0, 1.0),
    mujoco.mjtIntegrator.mjINT_IMPLICITFAST: (0.0, 1.0),
    mujoco.mjtIntegrator.mjINT_DISCRETE: (1.0, 1.0),
    mujoco.mjtIntegrator.mjINT_RK4: (-0.5, -0.5),  # it was logged at the step's end
}
_AT_LIMIT = 0.9  # of the force limit, for a noisy torque that is flagged as saturated


def lacking_feedback(trial: Trial, robot: str, rows: slice, q: Array, v: Array) -> Array:
    """What to add to the logged torque of each step between `rows`, whose states are given."""
    model, _ = trial.state_at(trial.elapsed[rows.start])
    integrator = mujoco.mjtIntegrator(model.opt.integrator)
    uses_pgs = model.opt.solver == mujoco.mjtSolver.mjSOL_PGS
    lacking = np.zeros_like(q[1:])
    if integrator not in _LACKING or (integrator == integrator.mjINT_DISCRETE and uses_pgs):
        return lacking
    of_position, of_velocity = _LACKING[integrator]
    dq, dv = of_position * np.diff(q, axis=0), of_velocity * np.diff(v, axis=0)
    modes, torque, limits, saturated = (
        trial.read(f"{robot}/{name}", rows)
        for name in ("ctrl_mode", "jnt_trq_msr", "joint_force_limits", "jnt_saturated")
    )
    joints = [id_of(model, "joint", name) for name in trial.robots[robot]["joint_names"]]
    for actuator in range(model.nactuator):
        joint, law = actuated_joint(model, actuator), law_of(model, actuator)
        if joint in joints and law is not None:
            index, active = joints.index(joint), modes[:-1] == law.mode.value
            feedback = law.kp * dq[active, index] + law.kv * dv[active, index]
            lacking[active, index] -= gear_of(model, actuator) ** 2 * feedback
    clamped = (saturated > 0) & (np.abs(torque) > _AT_LIMIT * limits)
    return np.where(clamped[1:], 0.0, lacking)
