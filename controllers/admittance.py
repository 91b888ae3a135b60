"""Compliance from a force sensor, around a stiff law."""

import copy
import math
from typing import Any

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from mjkin import ControlError, Robot
from mjkin.controllers.base.task_space import TaskSpaceController
from mjkin.controllers.hybrid_force_motion import HybridForceMotion
from mjkin.controllers.parts.gains import per_axis
from mjkin.controllers.parts.sensing import sensor_name
from mjkin.controllers.parts.task_axes import TaskAxes, TaskFrame, on_both_halves
from mjkin.controllers.trajectories.pose import displaced
from mjkin.controllers.trajectories.trajectory import Reference
from mjkin.spatial import Array

_LEASH = 0.05, 0.3  # m and rad that the virtual body may get away from the TCP


class Admittance(TaskSpaceController):
    """Moves the TCP like a virtual body that the measured wrench pushes.

        mass (ẍ − ẍ_d) + damping (ẋ − ẋ_d) + stiffness (x − x_d) = external + wrench_on_world

    `inner` tracks the body's pose x, and bears the measured wrench so that it adds no give of its
    own. With no stiffness the arm can be led by hand and stays where it is let go; a target's
    position then has no pull, but `move_to` and `follow` still carry the body along. Where the arm
    cannot follow, the body is held within 5 cm and 0.3 rad of the TCP.

    Args:
        inner: The task-space law to drive, in any mode. Command the `Admittance`, not it.
        sensor: The F/T sensor, or its name.
        mass: Six values: kg along x, y, z and kg m² about them.
        damping: N s / m and N m s / rad. Stiff contact needs more than free motion.
        stiffness: N / m and N m / rad.
        task_frame: Whose axes those mean: "world", "tcp" or a pose.
    """

    stiff = False
    _bound = (*TaskSpaceController._bound, "inner")

    def __init__(
        self,
        inner: TaskSpaceController,
        sensor: object,
        mass: ArrayLike = (5.0, 5.0, 5.0, 0.2, 0.2, 0.2),
        damping: ArrayLike = (200.0, 200.0, 200.0, 8.0, 8.0, 8.0),
        stiffness: ArrayLike = 0.0,
        *,
        task_frame: TaskFrame = "world",
    ) -> None:
        if not isinstance(inner, TaskSpaceController) or isinstance(
            inner, Admittance | HybridForceMotion
        ):
            raise ControlError(
                "Admittance needs a law that tracks a pose, such as OperationalSpace(arm) or "
                f"DifferentialIK(arm), but got {inner!r}."
            )
        super().__init__(inner.arm, inner.mode)
        self.inner = inner
        self._sensor = sensor_name(inner.arm, sensor)
        self._axes = TaskAxes(task_frame, np.ones(6, dtype=bool))
        self.mass, self.damping, self.stiffness = mass, damping, stiffness

    @property
    def task_frame(self) -> TaskFrame:
        """Whose axes the options mean. For another frame, make another law."""
        return copy.copy(self._axes.task_frame)

    @property
    def mass(self) -> Array:
        """The virtual body's inertia on each axis."""
        return self._mass.copy()

    @mass.setter
    def mass(self, mass: ArrayLike) -> None:
        self._mass = per_axis(mass, 6, "mass", or_zero=False)

    @property
    def damping(self) -> Array:
        """Its damping on each axis."""
        return self._damping.copy()

    @damping.setter
    def damping(self, damping: ArrayLike) -> None:
        self._damping = per_axis(damping, 6, "damping")

    @property
    def stiffness(self) -> Array:
        """Its pull toward the target on each axis."""
        return self._stiffness.copy()

    @stiffness.setter
    def stiffness(self, stiffness: ArrayLike) -> None:
        self._stiffness = per_axis(stiffness, 6, "stiffness")

    def seed(self) -> None:
        """Put the virtual body where the TCP is."""
        super().seed()
        self.inner.seed()
        self._body = Reference(*self._space.measured(), np.zeros(6))

    def hold(self) -> None:
        """Stop and stay where the arm is, and activate the law."""
        super().hold()
        self._body = self._at_rest(
            self._advance_body(min(self.arm.env.time - self._clock.time, self._clock.period))[0]
        )

    def command(self) -> None:
        """Advance the virtual body, and have the inner law track it."""
        self._tcp.update()
        x, v = self._advance_body(self._clock.elapsed)
        x_d, v_d, a_d, speed_limited = self._reference
        external = self.arm.ft_sensor(self._sensor).external
        to_task = on_both_halves(self._axes.rotation(x.rotation).T)
        force = to_task.dot(external + self.wrench_on_world)
        m, d, k = self._mass, self._damping, self._stiffness

        # Backward Euler, which is stable for any mass, damping and stiffness.
        h = self._clock.period
        offset, rate = to_task.dot(self._axes.error(x, x_d)), to_task.dot(v - v_d)
        a = (force - d * rate - k * (offset + h * rate)) / (m + h * d + h * h * k)
        self._body = Reference(x, v, a_d + a.dot(to_task), speed_limited)
        self.inner._serve(self._body, -external, self._clock)

    def get_state(self) -> dict[str, Any]:
        """A copy of the gains, targets and filters, the inner law's included."""
        return super().get_state() | {"inner": (type(self.inner), self.inner.get_state())}

    def set_state(self, state: dict[str, Any]) -> None:
        """Put back what `get_state()` gave."""
        own = dict(state)
        law, inner_state = own.pop("inner")
        super().set_state(own)
        if type(self.inner) is law:
            self.inner.set_state(inner_state)
        else:
            self.inner = law.from_state(self.arm, inner_state)

    def _bind(self, arm: Robot) -> None:
        super()._bind(arm)
        self.inner = None  # type: ignore[assignment]

    def _halt(self) -> None:
        """The body stops with the target, and keeps only what motion the wrench gave it."""
        x, v, a, _ = self._body
        self._body = Reference(x, v - self._reference.velocity, a - self._reference.acceleration)
        super()._halt()

    def _advance_body(self, elapsed: float) -> tuple[pin.SE3, Array]:
        x, v, a, _ = self._body
        step = elapsed * (v + elapsed / 2 * a)
        v = v + elapsed * a
        x = displaced(x, step)
        away = self._axes.error(x, self._tcp.pose)
        for half, leash in zip((slice(0, 3), slice(3, 6)), _LEASH, strict=True):
            length = math.hypot(*away[half].tolist())
            if length > leash:
                outward = np.zeros(6)
                outward[half] = away[half] / length
                x = displaced(x, (leash - length) * outward)
                v = v - max(v.dot(outward), 0.0) * outward
        return x, v

    def _start_of_move(self) -> Reference[pin.SE3]:
        """On an axis with no stiffness the body does not return to the target, so start at it."""
        start = super()._start_of_move()
        if not self.is_active:
            return start
        x = self._body.target
        to_task = on_both_halves(self._axes.rotation(x.rotation).T)
        loose = to_task.dot(self._axes.error(x, start.target)) * (self._stiffness == 0)
        return start._replace(target=displaced(start.target, loose.dot(to_task)))
