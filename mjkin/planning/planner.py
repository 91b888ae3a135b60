"""`plan`: from goals to a way, to a short way, to a smooth curve, to a trajectory."""

import functools
import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from mjkin.collision.links import place_links
from mjkin.collision.world import CollisionWorld, Held, Ignored, checker_of, padded_checker
from mjkin.errors import ControlError, PlanningError
from mjkin.planning.couplings import Couplings
from mjkin.planning.ends import Goal, checked_start, joint_goals
from mjkin.planning.limits import motion_limits
from mjkin.planning.path import JointPath, checked_speed
from mjkin.planning.search import search
from mjkin.planning.shortening import shorten
from mjkin.planning.smoothing import distinct, smooth
from mjkin.planning.space import Space, Tilt, curve_is_valid, line_is_valid
from mjkin.sim import Robot
from mjkin.spatial import Array, positive

DEFAULT_EFFORT = 50_000
_FIRST_EFFORT = 1024  # spent on the best few goals alone
_BEST_FEW = 3
_NO_CLEARANCE = 1e-9  # m; unlike zero, it does not let bodies graze
_PADDING = 0.01  # of the robot's size


def plan(
    arm: Robot,
    goal: Goal,
    *,
    start: ArrayLike | None = None,
    clearance: float = 0.005,
    held: Held = None,
    ignore: Ignored = (),
    max_tilt: float | None = None,
    speed: float = 1.0,
    seed: int = 0,
    effort: int = DEFAULT_EFFORT,
    max_velocity: ArrayLike | None = None,
    max_acceleration: ArrayLike | None = None,
    max_jerk: ArrayLike | None = None,
) -> JointPath:
    """A short, smooth and fast joint trajectory to `goal` that collides with nothing.

    It goes from rest to rest in the scene as it is now. The same arguments give the same path.

    Args:
        goal: A joint vector, a pose of the TCP, or a list of these of which any will do.
        start: By default where the robot is.
        clearance: Metres to keep from everything. A pair that is nearer at the start or the goal
            may be as near as it is there.
        held, ignore: As for `CollisionWorld`.
        max_tilt: How far the tool may tip from its attitude at the start, in radians. Turning about
            the vertical is no tilt.
        speed: The share of the fastest pace, up to 1.
        seed: Another seed gives another path.
        effort: How many random joint vectors the search may try before it gives up.
        max_velocity, max_acceleration, max_jerk: One number or one per joint, in place of the
            robot's own limits.

    Raises:
        PlanningError: If the start or the goal collides, or no IK solution or no way is found.
    """
    clearance = max(positive(clearance, "clearance, in metres,", or_zero=True), _NO_CLEARANCE)
    limits, speed = (
        motion_limits(arm, max_velocity, max_acceleration, max_jerk),
        checked_speed(speed),
    )
    rng, effort = np.random.default_rng(_whole(seed, "seed")), _whole(effort, "effort")
    world = CollisionWorld(arm, clearance=clearance, held=held, ignore=ignore)
    start = checked_start(arm, world, start)
    world = world.allowing(start)
    couplings = Couplings(arm)
    space = joint_space(arm, world, couplings, start, max_tilt)

    goals = [couplings.reduced(q) for q in joint_goals(arm, world, space, start, goal)]
    waypoints, world = _find_way(world, space, couplings.reduced(start), goals, effort, rng)
    space = space._replace(checker=checker_of(world))
    if len(waypoints) > 2:
        roomy = padded_checker(world, _PADDING * _size(space), waypoints[[0, -1]])
        waypoints = shorten(space, space._replace(checker=roomy), waypoints, rng)

    waypoints = distinct(couplings.complete(waypoints))
    curve = smooth(waypoints, arm.joint_limits, functools.partial(curve_is_valid, space), math.inf)
    return JointPath(arm, waypoints, curve, limits, speed)


def joint_space(
    arm: Robot, world: CollisionWorld, couplings: Couplings, start: Array, max_tilt: float | None
) -> Space:
    checker, gravity = checker_of(world), arm.env.model.opt.gravity
    up = -gravity / np.linalg.norm(gravity) if gravity.any() else np.array([0.0, 0.0, 1.0])
    place_links(checker.links, start)
    carried = checker.links["axes"][checker.tool] @ up
    limit = math.inf if max_tilt is None else positive(max_tilt, "max_tilt, in radians,")
    tilt = Tilt(tuple(up.tolist()), tuple(carried.tolist()), limit)
    return Space(checker, tilt, couplings.lower, couplings.upper, math.tau * couplings.continuous)


def _find_way(
    world: CollisionWorld,
    space: Space,
    start: Array,
    goals: list[Array],
    effort: int,
    rng: np.random.Generator,
) -> tuple[Array, CollisionWorld]:
    """Waypoints to one of the goals, and the world that allows what is near at that goal."""
    goals = sorted(goals, key=lambda q: not world.is_free(q))  # those with the full clearance first
    for group, samples in (goals[:_BEST_FEW], min(_FIRST_EFFORT, effort)), (goals, effort):
        if len(goals) == 1:
            samples = effort
        allowing = world.allowing(*group)
        found = _connect(space._replace(checker=checker_of(allowing)), start, group, samples, rng)
        if found is not None:
            waypoints, index = found
            own = world.allowing(group[index]) if len(group) > 1 else allowing
            own_space = space._replace(checker=checker_of(own))
            if own is allowing or all(
                line_is_valid(own_space, a, b) for a, b in itertools.pairwise(waypoints)
            ):
                return waypoints, own
            # The way came as near to something as only another goal does.
            if found := _connect(own_space, start, [group[index]], samples, rng):
                return found[0], own
        if len(goals) == 1:
            break
    raise PlanningError(
        f"No way to the goal was found in {effort} samples, although the start and the goal are "
        "free. Look for what shuts either of them in. If there is a narrow way, try less "
        f"clearance{', a larger max_tilt' if space.tilt.limit < math.inf else ''} or more effort."
    )


def _connect(
    space: Space, start: Array, goals: list[Array], effort: int, rng: np.random.Generator
) -> tuple[Array, int] | None:
    for index, goal in enumerate(goals):
        if line_is_valid(space, start, goal):
            return np.array([start, goal]), index
    return search(space, start, goals, effort, rng)


def _size(space: Space) -> float:
    """About the robot's length: from joint to joint, and on to the end of the tool."""
    links = space.checker.links
    tool = links[space.checker.tool]
    between = np.linalg.norm(np.diff(links["frozen_anchor"][1:], axis=0), axis=1)
    return float(between[~links["slides"][1:-1]].sum() + 2 * tool["bound"])


def _whole(value: object, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 0:
        raise ControlError(f"{what} must be a whole number, 0 or more, but is {value!r}.")
    return int(value)
