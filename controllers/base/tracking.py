"""What laws with a target share: `set_target`, `move_to` and `follow`."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mjkin import ControlError, Motion, motion
from mjkin.controllers.base.contacts import describe_contacts
from mjkin.controllers.base.controller import Controller
from mjkin.controllers.trajectories.trajectory import Trajectory, duration_of
from mjkin.spatial import Array, positive, vector

Target = TypeVar("Target")

_PATIENCE = 2.0  # s that a law gets to arrive, once its trajectory has ended
_SETTLING_WINDOW = 0.1  # s; an error that shrinks by under a tenth in this time has settled
_SPOT_ON = 0.02  # of the tolerance: nothing is gained by waiting
_AT_REST = 0.01  # m/s or rad/s
_ROUNDING = 1e-9  # s


class Reference(NamedTuple, Generic[Target]):
    """What a law tracks in one tick. It is replaced, never changed."""

    target: Target
    velocity: Array
    acceleration: Array


class TrackingController(Controller, Generic[Target]):
    """A law that tracks a target, which is a joint vector or a pose."""

    stiff: ClassVar[bool] = True
    """Whether a motion that does not arrive is an error even without a `tolerance`."""

    _default_tolerance: ClassVar[float]
    _reference: Reference[Target]
    _serving = False  # as the inner law of the active one
    _self_timed = False  # whether the reference is from a move that must keep the speed limits

    @abstractmethod
    def _checked(self, target: object) -> Target:
        """A checked copy of a target."""

    @abstractmethod
    def _measured(self) -> tuple[Target, Array]:
        """Where the arm is, and its velocity, in the target's terms."""

    @abstractmethod
    def _distance(self, target: Target) -> float:
        """How far the arm is from `target`, in the tolerance's unit."""

    @abstractmethod
    def _shortfall(self, target: Target) -> str:
        """The distance in words."""

    @abstractmethod
    def _advice(self) -> str:
        """The likely causes of not arriving, and what to do."""

    @abstractmethod
    def _plan(self, start: Reference[Target], goal: Target, duration: float | None) -> Trajectory:
        """A smooth way to rest at `goal`."""

    def seed(self) -> None:
        """Hold where the arm is."""
        target, velocity = self._measured()
        self._self_timed = False
        self._reference = Reference(target, np.zeros_like(velocity), np.zeros_like(velocity))

    @property
    def target(self) -> Target:
        """What is being tracked; while the law is not active, where the arm is."""
        return self._checked(self._reference.target) if self._tracks else self._measured()[0]

    @target.setter
    def target(self, target: Target) -> None:
        self.set_target(target)

    @property
    def target_velocity(self) -> Array:
        """The target's velocity."""
        return self._reference.velocity.copy() if self._tracks else np.zeros(self._size)

    @property
    def target_acceleration(self) -> Array:
        """The target's acceleration."""
        return self._reference.acceleration.copy() if self._tracks else np.zeros(self._size)

    @property
    def _tracks(self) -> bool:
        return self._serving or self.is_active

    @property
    @abstractmethod
    def _size(self) -> int:
        """The length of a velocity."""

    def set_target(
        self,
        target: Target | ArrayLike,
        velocity: ArrayLike | None = None,
        acceleration: ArrayLike | None = None,
    ) -> None:
        """Track `target` from now on, and activate the law.

        Velocity and acceleration are fed forward, and stay until the next target. The target
        itself jumps: for a smooth way there, use `move_to`.
        """
        size = self._size
        reference = Reference(
            self._checked(target),
            np.zeros(size) if velocity is None else vector(velocity, size, "velocity"),
            np.zeros(size) if acceleration is None else vector(acceleration, size, "acceleration"),
        )
        self.activate()
        self._self_timed = False
        self._track(reference)

    def hold(self) -> None:
        """Stop and stay where the arm is, and activate the law."""
        self.activate()
        # Keeping a target that is all but reached saves sagging twice under an undeclared load.
        if self._distance(self._reference.target) < 0.2 * self._default_tolerance:
            self.set_target(self._reference.target)
        else:
            self.set_target(self._measured()[0])

    @motion
    def move_to(
        self,
        target: Target | ArrayLike,
        duration: float | None = None,
        *,
        until: Callable[[], object] | None = None,
        tolerance: float | None = None,
        timeout: float | None = None,
    ) -> Motion[bool]:
        """A motion along a straight line to rest at `target`, carrying on from the present speed.

        Args:
            duration: Seconds for the way. By default it suits the robot's speed and torque limits.
            until: Stops the motion, and holds the arm where it is, as soon as it returns true.
            tolerance: How close counts as arrived: rad for joints (default 0.02); m for a pose
                (default 0.005), with 10 rad allowed per m. Compliant laws check only if given one.
            timeout: Seconds for the whole motion; by default 2 more than the way takes.

        Returns:
            Whether `until` stopped it.

        Raises:
            ControlError: If it does not arrive in time. The arm then holds where it is.
        """
        goal = self._checked(target)
        _check_condition(until)
        if duration is not None:
            duration = positive(duration, "duration")
        if tolerance is not None:
            tolerance = positive(tolerance, "tolerance")
        if timeout is not None and positive(timeout, "timeout") < (duration or 0.0):
            raise ControlError(
                f"timeout ({timeout} s) counts from the start of the motion, so it must be at "
                f"least duration ({duration} s)."
            )
        return self._move(goal, duration, until, tolerance, timeout)

    @motion
    def follow(
        self, trajectory: Trajectory, *, until: Callable[[], object] | None = None
    ) -> Motion[bool]:
        """A motion that tracks `trajectory` from its time zero, then holds its end.

        A trajectory has a `duration`, and `trajectory(t)` gives target, velocity and acceleration.
        It should start where the arm is. `until`, the result and errors are as in `move_to`.
        """
        duration = duration_of(trajectory)
        _check_condition(until)
        return self._perform(trajectory, until, None, duration + _PATIENCE, settle=False)

    def _track(self, reference: Reference[Target]) -> None:
        self._reference = reference

    def _start_of_move(self) -> Reference[Target]:
        """The reference if the arm is on it, so that commands do not jump; else the arm's state."""
        position, velocity = self._measured()
        still = np.zeros(self._size)
        if np.abs(velocity).max() < _AT_REST:
            velocity = still
        if not self.is_active:
            return Reference(position, velocity, still)
        reference = self._reference
        if self.stiff and self._distance(reference.target) > 2 * self._default_tolerance:
            return Reference(position, velocity, still)
        return reference if reference.velocity.any() else reference._replace(velocity=velocity)

    def _move(
        self,
        goal: Target,
        duration: float | None,
        until: Callable[[], object] | None,
        tolerance: float | None,
        timeout: float | None,
    ) -> Motion[bool]:
        way = self._plan(self._start_of_move(), goal, duration)
        timeout = timeout or way.duration + _PATIENCE
        return (
            yield from self._perform(
                way, until, tolerance, timeout, settle=True, self_timed=duration is None
            )
        )

    def _perform(
        self,
        trajectory: Trajectory,
        until: Callable[[], object] | None,
        tolerance: float | None,
        timeout: float,
        *,
        settle: bool,
        self_timed: bool = False,
    ) -> Motion[bool]:
        env, duration = self.arm.env, trajectory.duration
        start = env.time
        checks_arrival = self.stiff or tolerance is not None
        tolerance = tolerance or self._default_tolerance
        earlier_distance, earlier_time = math.inf, -math.inf
        streamed = None
        try:
            while True:
                t = env.time - start
                if t < -_ROUNDING:
                    raise ControlError(
                        "Time went back to before this motion began. After env.reset(), "
                        "env.restore() or a reset in the viewer, start a new motion."
                    )
                if until is not None and until():
                    self.set_target(_sample(trajectory, min(max(t, 0.0), duration))[0])
                    self.hold()
                    return True
                late = t > timeout - _ROUNDING
                if t < duration - _ROUNDING:
                    self.set_target(*_sample(trajectory, max(t, 0.0)))
                    streamed = self._reference
                else:
                    self.set_target(_sample(trajectory, duration)[0])
                    if not checks_arrival:
                        return False
                    distance = self._distance(self._reference.target)
                    settled = late or not settle or distance < _SPOT_ON * tolerance
                    if t - earlier_time > _SETTLING_WINDOW - _ROUNDING:
                        settled = settled or 0.9 < distance / earlier_distance < 1.1
                        earlier_distance, earlier_time = max(distance, 1e-12), t
                    if settled and distance <= tolerance:
                        return False
                if late:
                    shortfall = self._shortfall(_sample(trajectory, duration)[0])
                    cause = describe_contacts(self.arm)
                    self.hold()
                    raise ControlError(
                        f"{type(self).__name__} did not arrive in {timeout:.3g} s (the way takes "
                        f"{duration:.3g} s): it is {shortfall}. {cause}{self._advice()}"
                    )
                self._self_timed = self_timed
                yield
        finally:
            self._self_timed = False
            # A motion that is dropped halfway must not leave its velocity fed forward for ever.
            if streamed is not None and self._reference is streamed:
                still = np.zeros(self._size)
                self._reference = Reference(streamed.target, still, still)


def _sample(trajectory: Trajectory, t: float) -> tuple:
    sample = trajectory(t)
    if not isinstance(sample, tuple | list) or len(sample) != 3 or np.isscalar(sample[0]):
        raise ControlError(
            f"A trajectory must return (target, velocity, acceleration), but gave {sample!r}. "
            "For a function that gives only the target, use FunctionTrajectory."
        )
    return tuple(sample)


def _check_condition(until: object) -> None:
    if until is not None and not callable(until):
        raise ControlError(f"until must be a function, but is {until!r}. Write until=lambda: ...")
