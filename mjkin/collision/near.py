"""The pairs of shapes that are near each other now, and how joints change their distances."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import mujoco
import numpy as np

from mjkin.collision.distance import signed_distance
from mjkin.collision.filters import bodies_of_geoms, may_collide, solid_geoms
from mjkin.collision.links import joint_couplings, read_links
from mjkin.collision.shapes import PLANE, Hulls, read_shapes, to_bounding_box
from mjkin.collision.vectors import (
    ZERO,
    Record,
    Vector,
    add,
    cross,
    dot,
    load,
    norm,
    record_type,
    scale,
    store,
    subtract,
    to_world,
)
from mjkin.collision.world import Ignored, carried_bodies, ignored_pairs
from mjkin.kernel import in_place_kernel, precompile
from mjkin.mjmodel.names import id_of
from mjkin.spatial import Array

_GEOM_FIELDS = ("geom_size", "geom_pos", "geom_quat", "geom_contype", "geom_conaffinity")
_MARGIN = 0.02  # m above its floor within which a pair at rest is reported
_SLACK = 1e-4  # m
_IMMOVABLE = 2e-3  # m per rad or m; joints cannot change such a distance, as of a base to the floor
_SMOOTHING = 0.01  # s
_JUMP = 10.0, 100.0  # m/s and rad/s; a faster body has been put somewhere else
_HELD_INTERVAL = 0.05  # s between looks at what the tools hold
_MOST_ROWS = 256

_BODY = record_type(
    ("origin", float, 3),
    ("axes", float, (3, 3)),
    ("velocity", float, 3),
    ("spin", float, 3),
)


class Gaps(NamedTuple):
    """For each near pair, its distance above its floor, which changes at `jacobian v + rates`.

    The arrays are overwritten by the next query.
    """

    gaps: Array
    jacobian: Array
    rates: Array


@dataclass
class NearMemory:
    """What one query hands to the next, as plain data.

    Attributes:
        layout: Tells the scene that it belongs to from a rebuilt or edited one.
        bodies: Each body's last pose, and its velocity by differences: a mocap body has no other.
        floors: For each pair, the least distance allowed; NaN until it has been looked at.
        held: For each robot, the bodies that its tool holds.
    """

    layout: bytes
    time: float
    bodies: np.ndarray
    floors: Array
    held: list[list[str]]
    held_time: float


class _Geometry(NamedTuple):
    """A shape's `row` is its body, and its `frozen` pose is in that body.

    Attributes:
        pairs: Two shapes, and whether both are parts of one robot.
        joints: For each link, MuJoCo's joint.
        mounts: For each link, the body that carries it when the robots' joints stand still.
    """

    shapes: np.ndarray
    hulls: Hulls
    pairs: np.ndarray
    links: np.ndarray
    joints: np.ndarray
    mounts: np.ndarray


class NearPairs:
    """Watches the links of some robots, and what they hold, in a scene that moves.

    Pairs are those that MuJoCo would test. One that is within the clearance at the start may stay
    as near until it has left it; two links of one robot may halve their distance.
    """

    def __init__(self, robots: Sequence[Any], ignore: Ignored) -> None:
        self._robots, self._env, self._ignore = robots, robots[0].env, ignore
        self._revision, self._layout, self._model = -1, b"", None
        self._kernel: Any = None
        self._held: list[list[str]] | None = None
        n = sum(robot.n_joints for robot in robots)
        self._found = Gaps(np.zeros(_MOST_ROWS), np.zeros((_MOST_ROWS, n)), np.zeros(_MOST_ROWS))

    def start(self, clearance: float) -> NearMemory:
        """A memory that begins now."""
        now, held = self._env.time, [robot.held_bodies for robot in self._robots]
        self._follow_scene(held)
        floors = np.full(len(self._geometry.pairs), np.nan)
        bodies = np.zeros(self._env.model.nbody, _BODY)
        memory = NearMemory(self._layout, now, bodies, floors, held, now)
        self._query(memory, clearance, 0.0, -1.0)
        return memory

    def find(self, memory: NearMemory, clearance: float, horizon: float) -> Gaps:
        """The pairs that could reach their floor within `horizon` seconds. It updates `memory`."""
        now, held = self._env.time, memory.held
        if not 0 <= now - memory.held_time < _HELD_INTERVAL:
            held, memory.held_time = [robot.held_bodies for robot in self._robots], now
        self._follow_scene(held)
        if held != memory.held or memory.layout != self._layout:
            vars(memory).update(vars(self.start(clearance)))
        elapsed, memory.time = now - memory.time, now
        count = self._query(memory, clearance, horizon, elapsed)
        gaps, jacobian, rates = self._found
        return Gaps(gaps[:count], jacobian[:count], rates[:count])

    def _query(self, memory: NearMemory, clearance: float, horizon: float, elapsed: float) -> int:
        options = clearance, horizon, elapsed
        arguments = self._geometry, self._poses, memory.bodies, memory.floors, options, self._found
        if self._kernel is None:
            self._kernel = precompile(_find_gaps, *arguments)
        return self._kernel(*arguments)

    def _follow_scene(self, held: list[list[str]]) -> None:
        self._robots[0].base_pose  # noqa: B018 (it picks up a direct write to qpos)
        model, revision = self._env.model, self._robots[0].chain.revision
        if revision == self._revision and held == self._held:
            return
        layout = model.names + b"".join(getattr(model, name).tobytes() for name in _GEOM_FIELDS)
        if model is not self._model or layout != self._layout or held != self._held:
            data = self._env.data
            self._geometry = _read_geometry(self._robots, held, self._ignore)
            self._poses = data.xpos, data.xmat.reshape(-1, 3, 3), data.xaxis, data.xanchor
            self._kernel = None
        self._model, self._layout, self._held, self._revision = model, layout, held, revision


def _read_geometry(robots: Sequence[Any], held: list[list[str]], ignore: Ignored) -> _Geometry:
    model, data = robots[0].env.model, robots[0].env.data
    chain = [id_of(model, "joint", name) for robot in robots for name in robot.joint_names]
    links, link_of_body = read_links(model, data, chain)
    joints = np.array([0, *sorted(joint_couplings(model, chain))])
    mounts, roots = model.body_parentid[model.jnt_bodyid[joints]], np.arange(len(links))
    for link, parent in enumerate(links["parent"]):
        if parent:
            mounts[link], roots[link] = mounts[parent], roots[parent]
    bodies, solid = bodies_of_geoms(model), solid_geoms(model)
    robot_of_body = roots[link_of_body]
    robot_of_body[mounts[1:]] = np.where(mounts[1:] > 0, roots[1:], 0)

    tips, carried = [id_of(model, "body", robot.tip_body) for robot in robots], []
    on_robots = link_of_body.copy()
    for tip, names in zip(tips, held, strict=True):
        own = carried_bodies(model, names, None, tip, on_robots)
        link_of_body[own] = link_of_body[tip]
        carried += own
    link_of_geom = link_of_body[bodies]
    rows = solid[link_of_geom[solid] > 0]
    tested = may_collide(model, rows, carried) & (link_of_geom[rows, None] != link_of_geom)
    tested &= ~ignored_pairs(model, ignore, tips, bodies[rows], bodies)

    shapes, hulls = read_shapes(model, _poses_in_bodies(model, data), solid)
    shapes["link"], shapes["row"] = link_of_geom[shapes["geom"]], bodies[shapes["geom"]]
    moving = np.flatnonzero(shapes["link"])
    chosen = tested[np.searchsorted(rows, shapes["geom"][moving])][:, shapes["geom"]]
    chosen &= shapes["link"][moving, None] > shapes["link"]  # each pair once
    chosen &= (shapes["kind"][moving] != PLANE)[:, None]
    first, second = np.nonzero(chosen)
    owners = robot_of_body[shapes["row"]]
    same_robot = (owners[moving[first]] == owners[second]) & (owners[second] > 0)
    pairs = np.column_stack([moving[first], second, same_robot]).astype(np.int64, order="C")
    return _Geometry(shapes, hulls, pairs, links, joints, mounts)


def _poses_in_bodies(model: mujoco.MjModel, data: mujoco.MjData) -> Any:
    """The fields of `data` that place shapes, each in its body's frame. A flex is as it is now."""
    rotations = np.zeros((model.ngeom, 9))
    for rotation, quat in zip(rotations, model.geom_quat, strict=True):
        mujoco.mju_quat2Mat(rotation, quat)
    owners = np.repeat(bodies_of_geoms(model)[model.ngeom :], model.flex_vertnum)
    offsets = data.flexvert_xpos - data.xpos[owners]
    vertices = np.einsum("vi,vij->vj", offsets, data.xmat[owners].reshape(-1, 3, 3))
    return SimpleNamespace(geom_xpos=model.geom_pos, geom_xmat=rotations, flexvert_xpos=vertices)


@in_place_kernel
def _find_gaps(
    geometry: _Geometry,
    poses: tuple[Array, Array, Array, Array],
    bodies: np.ndarray,
    floors: Array,
    options: tuple[float, float, float],
    found: Gaps,
) -> int:
    """Fill the first rows of `found`, and return how many."""
    shapes, pairs, links = geometry.shapes, geometry.pairs, geometry.links
    (origins, rotations, axes, anchors), (clearance, horizon, elapsed) = poses, options
    for index in range(len(bodies)):
        _follow_body(bodies[index], origins[index], rotations[index], elapsed)
    for shape in shapes:
        body = bodies[shape.row]
        store(shape.centre, add(load(body.origin), to_world(body.axes, load(shape.frozen_centre))))
        for k in range(3):
            store(shape.axes[k], to_world(body.axes, load(shape.frozen_axes[k])))
    for index in range(1, len(links)):
        store(links[index].axis, load(axes[geometry.joints[index]]))
        store(links[index].anchor, load(anchors[geometry.joints[index]]))

    count = 0
    for index in range(len(pairs)):
        a, b = shapes[pairs[index, 0]], shapes[pairs[index, 1]]
        on_a, on_b, centre = bodies[a.row], bodies[b.row], load(a.centre)
        speed = norm(subtract(_velocity_at(on_a, centre), _velocity_at(on_b, centre)))
        speed += a.bound * norm(subtract(load(on_a.spin), load(on_b.spin)))
        watched = clearance + _MARGIN + horizon * speed
        distance, normal, point = math.inf, ZERO, ZERO
        if norm(to_bounding_box(centre, b)) - a.bound - b.radius < watched:
            distance, normal, point = signed_distance(
                a, b, geometry.hulls, ZERO, -math.inf, watched
            )
        if distance >= clearance:
            floors[index] = clearance
        elif math.isnan(floors[index]):
            floors[index] = min(distance / 2 if pairs[index, 2] else distance, distance) - _SLACK
        if distance >= watched:
            continue

        # With no room left, the widest gap gives way.
        gap, row = distance - floors[index], count
        if count == _MOST_ROWS - 1:
            row = _widest(found.gaps, count)
            if found.gaps[row] < gap:
                continue
        slopes, other_point = found.jacobian[count], add(point, normal, distance)
        for joint in range(len(slopes)):
            slopes[joint] = 0.0
        _add_slopes(slopes, links, b.link, other_point, normal)
        _add_slopes(slopes, links, a.link, point, scale(normal, -1.0))
        if slopes @ slopes < _IMMOVABLE**2:
            continue
        for joint in range(len(slopes)):
            found.jacobian[row, joint] = slopes[joint]
        mover_a = bodies[geometry.mounts[a.link]]
        mover_b = bodies[geometry.mounts[b.link]] if b.link else on_b
        passing = subtract(_velocity_at(mover_b, other_point), _velocity_at(mover_a, point))
        found.gaps[row], found.rates[row] = gap, dot(normal, passing)
        count += row == count
    return count


@in_place_kernel
def _follow_body(body: Record, origin: Array, rotation: Array, elapsed: float) -> None:
    """Take a body's new pose, and update its velocity. A negative `elapsed` starts it at rest."""
    shift, turn = subtract(load(origin), load(body.origin)), ZERO
    for k in range(3):
        axis = rotation[0, k], rotation[1, k], rotation[2, k]
        turn = add(turn, cross(load(body.axes[k]), axis), 0.5)
        store(body.axes[k], axis)
    store(body.origin, load(origin))
    if elapsed < 0 or norm(shift) > _JUMP[0] * elapsed or norm(turn) > _JUMP[1] * elapsed:
        store(body.velocity, ZERO)
        store(body.spin, ZERO)
    elif elapsed > 0:
        span = max(elapsed, _SMOOTHING)
        store(body.velocity, add(scale(load(body.velocity), 1 - elapsed / span), shift, 1 / span))
        store(body.spin, add(scale(load(body.spin), 1 - elapsed / span), turn, 1 / span))


@in_place_kernel
def _velocity_at(body: Record, point: Vector) -> Vector:
    return add(load(body.velocity), cross(load(body.spin), subtract(point, load(body.origin))))


@in_place_kernel
def _add_slopes(
    slopes: Array, links: np.ndarray, index: int, point: Vector, direction: Vector
) -> None:
    """Add how fast each joint moves a point of a link along a direction."""
    while index:
        link = links[index]
        motion = load(link.axis)
        if not link.slides:
            motion = cross(motion, subtract(point, load(link.anchor)))
        slopes[link.leader] += link.polynomial[1] * dot(motion, direction)
        index = link.parent


@in_place_kernel
def _widest(gaps: Array, count: int) -> int:
    widest = 0
    for row in range(count):
        if gaps[row] > gaps[widest]:
            widest = row
    return widest
