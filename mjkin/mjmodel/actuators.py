"""MuJoCo's three index spaces for actuators: their ids, their controls and their outputs.

An actuator has any number of controls and of outputs, so an id is no index into the other two.

| Indexed by | Arrays |
|---|---|
| id | gain, bias, group, transmission, `actuator_forcerange` |
| `ctrl_of` | `ctrl`, `actuator_ctrlrange`, `actuator_ctrllimited` |
| `outputs_of` | `actuator_gear`, `actuator_length`, `actuator_velocity`, `actuator_force` |
"""

import mujoco


def ctrl_of(model: mujoco.MjModel, actuator: int) -> slice:
    """The rows of an actuator's controls."""
    start = int(model.actuator_ctrladr[actuator])
    return slice(start, start + int(model.actuator_ctrlnum[actuator]))


def act_of(model: mujoco.MjModel, actuator: int) -> slice:
    """The rows of an actuator's activation states, in `act`."""
    start = max(int(model.actuator_actadr[actuator]), 0)
    return slice(start, start + int(model.actuator_actnum[actuator]))


def outputs_of(model: mujoco.MjModel, actuator: int) -> slice:
    """The rows of an actuator's outputs."""
    start = int(model.actuator_outadr[actuator])
    return slice(start, start + int(model.actuator_outnum[actuator]))


def output_of(model: mujoco.MjModel, actuator: int) -> int:
    """The row of an actuator's first output, which for a joint or a tendon is its only one."""
    return outputs_of(model, actuator).start


def gear_of(model: mujoco.MjModel, actuator: int) -> float:
    """The gear ratio of an actuator on a joint or a tendon."""
    return float(model.actuator_gear[output_of(model, actuator), 0])
