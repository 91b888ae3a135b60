"""How force laws name their sensor, so that a snapshot holds no live object."""

from mjkin import ControlError, Robot


def sensor_name(arm: Robot, sensor: object) -> str:
    """The name of one of the arm's F/T sensors, given the sensor or its name."""
    if isinstance(sensor, str):
        sensor = arm.ft_sensor(sensor)
    for own in arm.ft_sensors:
        if own is sensor:
            return own.name
    raise ControlError(f"sensor must be this robot's own, from arm.ft_sensor(), but is {sensor!r}.")
