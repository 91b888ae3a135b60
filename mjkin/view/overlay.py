"""Traces, axes, arrows and text, drawn by the viewer and in videos alike."""

import itertools
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

import mujoco
import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from mjkin.errors import unknown_name
from mjkin.sim import Bystander, Env, Robot
from mjkin.spatial import Array, checked_pose, positive, vector
from mjkin.view.checks import check_open
from mjkin.view.render.drawing import Drawing
from mjkin.view.render.quality import RenderValueError
from mjkin.view.render.viewpoints import body_names
from mjkin.view.trace import Trace

Place: TypeAlias = Robot | str | pin.SE3 | ArrayLike | Callable[[], pin.SE3 | ArrayLike]

_TRACE_PERIOD = 0.01
_MOST_TRACE_POINTS = 5000
_ARROW_RADIUS = 0.005
_AXIS_RADIUS_PER_LENGTH = 0.035
_AXIS_COLOURS = np.array([[0.9, 0.1, 0.1, 1.0], [0.1, 0.7, 0.1, 1.0], [0.1, 0.3, 1.0, 1.0]])
_FORCE_COLOUR = np.array([0.95, 0.2, 0.6, 1.0])
_TORQUE_COLOUR = np.array([0.1, 0.75, 0.85, 1.0])

# Each is kept alive by its Env, as an observer.
_layers: weakref.WeakValueDictionary[int, "_Layer"] = weakref.WeakValueDictionary()
_layer_numbers = itertools.count()


class Overlay:
    """A layer of marks that every viewer and recorder of an `Env` draws. A `Camera` does not.

    A *place* is a `Robot` (its TCP), the name of a site or else a body, a pose, a point, or a
    function that gives a pose or a point. Marks follow their places, and stay until `clear()`.
    Use several overlays for marks that come and go separately.
    """

    def __init__(self, env: Env) -> None:
        check_open(env, "Overlay")
        self._env = env
        self._layer: _Layer | None = None

    def trace(
        self, place: Place, *, rgba: ArrayLike = (1.0, 0.5, 0.0, 1.0), max_points: int = 500
    ) -> None:
        """Draw the path of a place from now on, starting again at each reset or restore.

        Only corners are kept, and the oldest are dropped beyond `max_points`.
        """
        if not (isinstance(max_points, int | np.integer) and 2 <= max_points <= _MOST_TRACE_POINTS):
            raise RenderValueError(
                f"max_points must be a whole number from 2 to {_MOST_TRACE_POINTS}, "
                f"but is {max_points!r}."
            )
        locate, colour, trace = self._locator(place), _colour(rgba), Trace(int(max_points))

        def draw(drawing: Drawing) -> None:
            now = locate()  # not stored, so that drawing never changes the trace
            end = [] if now is None else [now.translation]
            drawing.lines.append((np.vstack([trace.points(), *end]), colour))

        self._add(draw).traces.append((trace, locate))

    def axes(self, place: Place, *, length: float = 0.1) -> None:
        """Draw the axes of a place: x red, y green and z blue."""
        locate, length = self._locator(place), positive(length, "length", RenderValueError)

        def draw(drawing: Drawing) -> None:
            if (pose := locate()) is not None:
                origin, radius = pose.translation.copy(), _AXIS_RADIUS_PER_LENGTH * length
                for axis, colour in zip(pose.rotation.T, _AXIS_COLOURS, strict=True):
                    drawing.arrows.append((origin, origin + length * axis, radius, colour))

        self._add(draw)

    def arrow(
        self,
        place: Place,
        direction: ArrayLike | Callable[[], ArrayLike],
        *,
        scale: float = 1.0,
        rgba: ArrayLike = (1.0, 0.8, 0.0, 1.0),
    ) -> None:
        """Draw a world vector, or what a function gives, from a place: `scale` metres per unit."""
        self._add(self._arrow(place, direction, scale, rgba))

    def wrench(
        self,
        robot: Robot,
        sensor: str | None = None,
        *,
        force_scale: float = 0.01,
        torque_scale: float = 0.1,
    ) -> None:
        """Draw an F/T sensor's `external` at the TCP: force in magenta, torque in cyan.

        The scales are in metres per N and per N m.
        """
        if not hasattr(robot, "ft_sensor"):
            raise RenderValueError(
                f"wrench() takes a Robot, but got {robot!r}. Draw any other force with arrow()."
            )
        ft = robot.ft_sensor(sensor)
        force = self._arrow(robot, lambda: ft.external[:3], force_scale, _FORCE_COLOUR)
        torque = self._arrow(robot, lambda: ft.external[3:], torque_scale, _TORQUE_COLOUR)
        self._add(force, torque)

    def text(self, text: str | Callable[[], object]) -> None:
        """Write a line in the top left corner. A function is asked again for each frame."""
        self._add(lambda drawing: drawing.texts.append(str(text() if callable(text) else text)))

    def clear(self) -> None:
        """Remove every mark of this overlay."""
        if self._layer is not None:
            self._layer.marks.clear()
            if not self._env.closed:
                self._env.remove_observer(self._layer)
            self._layer = None

    def _add(self, *marks: Callable[[Drawing], None]) -> "_Layer":
        for mark in marks:
            mark(Drawing())  # a faulty mark fails here, on the line that made it
        if self._layer is None:
            self._layer = _layers[next(_layer_numbers)] = _Layer(self._env)
            self._env.add_observer(self._layer)
        self._layer.marks += marks
        return self._layer

    def _arrow(
        self, place: Place, direction: Any, scale: float, rgba: ArrayLike
    ) -> Callable[[Drawing], None]:
        locate, colour = self._locator(place), _colour(rgba)
        scale = positive(scale, "An arrow's scale", RenderValueError)
        if not callable(direction):
            direction = vector(direction, 3, "direction", RenderValueError).copy

        def draw(drawing: Drawing) -> None:
            if (pose := locate()) is not None:
                tail = pose.translation.copy()
                span = scale * vector(direction(), 3, "direction", RenderValueError)
                if span.dot(span) > _ARROW_RADIUS**2:
                    drawing.arrows.append((tail, tail + span, _ARROW_RADIUS, colour))

        return draw

    def _locator(self, place: Any) -> Callable[[], pin.SE3 | None]:
        """A function that gives the place's pose, or None once it has left the scene."""
        if isinstance(place, str):
            return _named_locator(self._env, place)
        if hasattr(place, "tcp_pose"):
            return lambda: place.tcp_pose
        if callable(place):
            return lambda: _as_pose(place())
        return _as_pose(place).copy


class _Layer(Bystander):
    def __init__(self, env: Env) -> None:
        self.env = env
        self.marks: list[Callable[[Drawing], None]] = []
        self.traces: list[tuple[Trace, Callable[[], pin.SE3 | None]]] = []
        self._steps_to_skip = 0

    def before_step(self, env: Env) -> bool:
        self._steps_to_skip -= 1
        if self._steps_to_skip <= 0:
            self._steps_to_skip = round(_TRACE_PERIOD / env.timestep)
            for trace, locate in self.traces:
                if (pose := locate()) is not None:
                    trace.add(pose.translation.copy())
        return True

    def reset(self, env: Env) -> None:
        self._steps_to_skip = 0
        for trace, _ in self.traces:
            trace.clear()

    restored = reset


def drawing_of(env: Env) -> Drawing:
    """What all of an `Env`'s overlays show now."""
    drawing = Drawing()
    for layer in list(_layers.values()):
        if layer.env is env:
            for mark in layer.marks:
                mark(drawing)
    return drawing


def _named_locator(env: Env, name: str) -> Callable[[], pin.SE3 | None]:
    def locate() -> pin.SE3 | None:
        if mujoco.mj_name2id(env.model, mujoco.mjtObj.mjOBJ_SITE, name) >= 0:
            return env.site_pose(name)
        if mujoco.mj_name2id(env.model, mujoco.mjtObj.mjOBJ_BODY, name) >= 0:
            return env.body_pose(name)
        return None

    if locate() is None:
        sites = [env.model.site(index).name for index in range(env.model.nsite)]
        raise unknown_name("site or body", name, sites + body_names(env.model))
    return locate


def _as_pose(value: Any) -> pin.SE3:
    if isinstance(value, pin.SE3):
        return checked_pose(value, "A place", RenderValueError)
    what = "A place that is not a robot, a name or a pose"
    return pin.SE3(np.eye(3), vector(value, 3, what, RenderValueError))


def _colour(rgba: ArrayLike) -> Array:
    colour = vector(rgba, 4, "rgba", RenderValueError)
    if colour.min() < 0 or colour.max() > 1:
        raise RenderValueError(f"rgba must be four numbers from 0 to 1, but is {rgba!r}.")
    return colour
