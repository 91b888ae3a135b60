"""`mjkin.plan`, judged by MuJoCo at every millisecond, beside OMPL's search and toppra's timing.

`MJKIN_PLANNING_PROBLEMS` names a JSON list of problems for Menagerie's Panda, such as those of
MotionBenchMaker. Each has a `start` and a `goal`, and `obstacles` with `shape`, `size` (MuJoCo's),
`pos` and `quat` (x, y, z, w). `python -m benchmarks.planning N` takes only every Nth problem.
"""

import json
import os
import signal
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import toppra
from ompl import base, geometric, util

import mjkin
from benchmarks.reference import Row, best_cpu_times, print_rows
from mjkin import controllers, robots

TICK = 0.001  # s
OVERLAP = 1e-4  # m
OMPL_RESOLUTION, OMPL_SECONDS = 0.03, 5.0
EXECUTED = 10  # one problem in this many
DOWN = (1.0, 0.0, 0.0, 0.0)


def fixed(name: str, shape: str, size: Any, pos: Any, **more: Any) -> mjkin.SceneObject:
    shape = mjkin.Shape[shape.upper()]
    return mjkin.SceneObject(name=name, shape=shape, size=size, pos=pos, fixed=True, **more)


def arm_among(robot: mjkin.RobotSpec, objects: list, floor: bool = False) -> mjkin.Robot:
    scene = mjkin.SceneSpec(
        timestep=TICK, add_floor=floor, add_skybox=False, robots=[robot], objects=objects
    )
    return mjkin.Env(scene).create_robot()


def cpu_time(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def samples(path: mjkin.JointPath) -> np.ndarray:
    """Positions, velocities and accelerations at every tick; shape (3, ticks, joints)."""
    return np.array([path(t) for t in np.arange(0, path.duration + TICK, TICK)]).swapaxes(0, 1)


class Judge:
    """MuJoCo's own collisions and inverse dynamics, on a copy of the present state."""

    def __init__(self, arm: mjkin.Robot) -> None:
        self.arm, self.model = arm, arm.env.model
        self.data = mujoco.MjData(self.model)
        mujoco.mj_copyData(self.data, self.model, arm.env.data)
        joints = [self.model.joint(name) for name in arm.joint_names]
        self.at = np.array([joint.qposadr[0] for joint in joints])
        self.dofs = np.array([joint.dofadr[0] for joint in joints])

    def overlap(self, q: Any) -> float:
        self.data.qpos[self.at] = q
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_collision(self.model, self.data)
        return -self.data.contact.dist.min() if self.data.ncon else 0.0

    def torque(self, q: np.ndarray, v: np.ndarray, a: np.ndarray) -> np.ndarray:
        model, data, torque = self.model, self.data, np.empty(self.model.nv)
        data.qpos[self.at], data.qvel[self.dofs], data.qacc[:] = q, v, 0.0
        data.qacc[self.dofs] = a
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_tendon, mujoco.mj_makeM):
            stage(model, data)
        mujoco.mj_fwdVelocity(model, data)
        mujoco.mj_mulM(model, data, torque, data.qacc)
        return (torque + data.qfrc_bias - data.qfrc_passive)[self.dofs]

    def load(self, path: mjkin.JointPath) -> float:
        """The greatest share of any limit that a path takes; inf beyond a joint's range."""
        q, v, a = samples(path)
        if np.abs(q - np.clip(q, *self.arm.joint_limits.T)).max() > 1e-8:
            return np.inf
        used = v, a, np.diff(a, axis=0) / TICK, list(map(self.torque, q, v, a))
        return max((np.abs(x) / limit).max() for x, limit in zip(used, path.limits, strict=True))


def ompl_search(judge: Judge, start: Any, goal: Any) -> tuple[float, float]:
    """The CPU time of RRTConnect's search, and the length of its simplified path, or NaN."""
    model, data, n = judge.model, judge.data, len(start)
    space, bounds = base.RealVectorStateSpace(n), base.RealVectorBounds(n)
    bounds.low, bounds.high = judge.arm.joint_limits.T.tolist()
    space.setBounds(bounds)
    setup, qpos = geometric.SimpleSetup(space), data.qpos[judge.at[0] :][:n]

    def is_free(state: Any) -> bool:
        qpos[:] = state[0:n]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        return not data.ncon

    setup.setStateValidityChecker(is_free)
    information = setup.getSpaceInformation()
    information.setStateValidityCheckingResolution(OMPL_RESOLUTION / space.getMaximumExtent())
    ends = space.allocState(), space.allocState()
    ends[0][0:n], ends[1][0:n] = start, goal
    setup.setStartAndGoalStates(*ends)
    setup.setPlanner(geometric.RRTConnect(information))
    setup.setup()
    deadline = time.process_time() + OMPL_SECONDS
    out_of_time = base.PlannerTerminationCondition(lambda: time.process_time() > deadline)
    seconds, _ = cpu_time(lambda: setup.solve(out_of_time))
    if not setup.haveExactSolutionPath():
        return seconds, np.nan
    setup.simplifySolution()
    return seconds, setup.getSolutionPath().length()


def toppra_duration(judge: Judge, path: mjkin.JointPath) -> float:
    """The least duration on the same curve and limits, but with any jerk."""
    q = samples(path)[0]
    arcs = np.concatenate([[0.0], np.cumsum(np.linalg.norm(np.diff(q, axis=0), axis=1))])
    chosen = np.unique(np.searchsorted(arcs, np.linspace(0, arcs[-1], 300)))
    curve = toppra.SplineInterpolator(arcs[chosen], q[chosen])
    velocity, acceleration, _, torque = (np.column_stack([-x, x]) for x in path.limits)
    rigid = judge.arm.chain.inverse_dynamics  # toppra cannot express the joints' damping
    constraints = [
        toppra.constraint.JointVelocityConstraint(velocity),
        toppra.constraint.JointAccelerationConstraint(acceleration),
        toppra.constraint.JointTorqueConstraint(rigid, torque, np.zeros(len(torque))),
    ]
    problem = toppra.algorithm.TOPPRA(constraints, curve, gridpoints=arcs[chosen])
    speeds = problem.compute_parameterization(0, 0)[1]
    return float(np.sum(2 * np.diff(arcs[chosen]) / (speeds[1:] + speeds[:-1])))


def touches_when_executed(arm: mjkin.Robot, path: mjkin.JointPath) -> bool:
    contacts = []
    arm.set_joint_pos(path(0)[0])
    motion = controllers.ComputedTorque(arm).follow(path)
    arm.env.run(motion, lambda: contacts.append(arm.env.data.ncon))
    return any(contacts)


def measure_problem(index: int, problem: dict) -> dict[str, float]:
    obstacles = [fixed(f"obstacle{k}", **each) for k, each in enumerate(problem["obstacles"])]
    arm = arm_among(robots.panda(gripper=True), obstacles)
    with arm.env:
        judge, figures = Judge(arm), {}
        figures["ompl"], figures["ompl length"] = ompl_search(
            judge, problem["start"], problem["goal"]
        )
        try:
            figures["plan"], path = cpu_time(
                lambda: mjkin.plan(arm, problem["goal"], start=problem["start"])
            )
        except mjkin.PlanningError as error:
            print(f"problem {index}: {error}", file=sys.stderr)
            return figures
        q = samples(path)[0]
        figures["length"] = np.linalg.norm(np.diff(q, axis=0), axis=1).sum()
        figures["overlap"], figures["load"] = max(map(judge.overlap, q)), judge.load(path)
        figures["duration"] = path.duration / toppra_duration(judge, path)
        if index % EXECUTED == 0:
            figures["touches"] = touches_when_executed(arm, path)
    return figures


def problem_set(every: int) -> list[Row]:
    if "MJKIN_PLANNING_PROBLEMS" not in os.environ:
        return [("Planning problems", "", "not run: MJKIN_PLANNING_PROBLEMS is not set", False)]
    problems = json.loads(Path(os.environ["MJKIN_PLANNING_PROBLEMS"]).read_text())[::every]
    util.setLogLevel(util.LogLevel.LOG_ERROR)
    results = [measure_problem(*each) for each in enumerate(problems)]
    names = "plan", "ompl", "length", "ompl length", "overlap", "load", "duration", "touches"
    plan, ompl, length, ompl_length, overlap, load, duration, touches = (
        np.array([each.get(name, np.nan) for each in results], float) for name in names
    )
    solved, both = np.isfinite(plan), np.isfinite(length + ompl_length)
    median, mean = np.nanmedian(plan) / np.median(ompl), np.nanmean(plan) / ompl.mean()
    lengths, touches = (
        (length[both].mean(), ompl_length[both].mean()),
        touches[np.isfinite(touches)],
    )
    return [
        (
            f"{len(problems)} Panda problems",
            "all solved, no overlap over 0.1 mm, inside all limits",
            f"{solved.sum()} solved, overlap {np.nanmax(overlap) * 1e3:.3f} mm, "
            f"{np.nanmax(load):.2%} of a limit",
            bool(solved.all() and overlap.max() <= OVERLAP and load.max() <= 1),
        ),
        (
            "CPU time of `plan`, beside RRTConnect's search",
            "median at most 1x, mean at most 0.2x",
            f"median {median:.2f}x ({np.nanmedian(plan) * 1e3:.1f} ms), mean {mean:.3f}x "
            f"({np.nanmean(plan) * 1e3:.1f} ms); OMPL solves {np.isfinite(ompl_length).sum()}",
            bool(median <= 1 and mean <= 0.2),
        ),
        (
            "Mean length, beside OMPL's simplified paths",
            "no longer",
            "{:.2f} rad, and {:.2f} rad".format(*lengths),
            bool(lengths[0] <= lengths[1]),
        ),
        (
            "Duration, beside toppra's with no limit on jerk",
            "at most 1.15x",
            f"mean {np.nanmean(duration):.3f}x, worst {np.nanmax(duration):.3f}x",
            bool(np.nanmax(duration) <= 1.15),
        ),
        (
            "Executed under `ComputedTorque`",
            "no contact",
            f"{touches.sum():.0f} of {len(touches)} touch",
            not touches.any(),
        ),
    ]


def walled_arm(clutter: int = 0) -> tuple[mjkin.Robot, np.ndarray]:
    """A Gen3 that points down on one side of a wall, among small balls; and the other side."""
    rng = np.random.default_rng(0)
    spots = rng.uniform((-1, -1, 0), (1, 1, 1.2), (4 * clutter, 3))
    in_the_way = (np.abs(spots - (0.3, 0, 0.3)) < (0.5, 0.5, 0.6)).all(axis=1)
    objects = [fixed("wall", "box", (0.2, 0.01, 0.2), (0.55, 0, 0.2))]
    objects += [
        fixed(f"ball{k}", "sphere", (0.01,), spot)
        for k, spot in enumerate(spots[~in_the_way][:clutter])
    ]
    arm = arm_among(robots.kinova_gen3(gripper=True), objects, floor=True)
    here, there = (
        arm.ik(mjkin.pose((0.5, y, 0.1), DOWN), avoid_collisions=True).q for y in (-0.25, 0.25)
    )
    arm.set_joint_pos(here)
    return arm, there


def greatest_tilt(arm: mjkin.Robot, path: mjkin.JointPath) -> float:
    judge = Judge(arm)
    up_in_tool = judge.data.body(arm.tip_body).xmat[6:]
    at_start, cosines = up_in_tool.copy(), [1.0]
    for q in samples(path)[0]:
        judge.overlap(q)
        cosines.append(up_in_tool @ at_start)
    return np.arccos(min(cosines))


def carrying_upright() -> Row:
    arm, there = walled_arm()
    plans = [partial(mjkin.plan, arm, arm.fk(there), max_tilt=0.1, seed=k) for k in range(10)]
    seconds, paths = zip(*map(cpu_time, plans), strict=True)
    tilt = max(greatest_tilt(arm, path) for path in paths)
    overlap = max(max(map(Judge(arm).overlap, samples(path)[0])) for path in paths)
    measured = f"{tilt:.4f} rad at most on 10 paths, planned in {np.median(seconds) * 1e3:.0f} ms"
    return "Over a wall with `max_tilt=0.1`", "kept", measured, tilt <= 0.1 and overlap <= OVERLAP


def scaling() -> Row:
    def plan_five(arm: mjkin.Robot, goal: np.ndarray) -> None:
        for seed in range(5):
            mjkin.plan(arm, goal, seed=seed)

    work = {str(count): partial(plan_five, *walled_arm(count)) for count in (10, 100, 1000)}
    seconds, peaks = np.array(list(best_cpu_times(work, rounds=3).values())) / 5, []
    for run in work.values():
        tracemalloc.start()
        run()
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    measured = "{:.0f}, {:.0f} and {:.0f} ms; {:.1f}, {:.1f} and {:.1f} MB"
    met = bool(seconds[-1] < 10 * seconds[0] and peaks[-1] < 10 * peaks[0])
    wanted = "under 10x from first to last"
    return "Among 10, 100 and 1000 obstacles", wanted, measured.format(*seconds * 1e3, *peaks), met


def hopeless() -> list[Row]:
    """Under a low ceiling the Panda cannot lift its arm, nor turn it past a fin."""
    fin = fixed("fin", "box", (0.6, 0.005, 1.0), (0.76, 0, 0.5))
    ceiling = fixed("ceiling", "box", (1.5, 1.5, 0.01), (0, 0, 0.56))
    arm = arm_among(robots.panda(gripper=True), [fin, ceiling], floor=True)
    start, goal = ([turn, 1.5, 0, -0.1, 0, 3.0, 0.785] for turn in (-1.2, 1.2))

    def fail(expected: type[BaseException]) -> None:
        try:
            mjkin.plan(arm, goal, start=start)
        except expected as error:
            assert expected is KeyboardInterrupt or "No way" in str(error), error
        else:
            raise AssertionError("The hopeless query was solved.")

    seconds, _ = cpu_time(partial(fail, mjkin.PlanningError))
    signal.signal(signal.SIGALRM, signal.default_int_handler)  # as Ctrl-C does
    due = time.perf_counter() + seconds / 2
    signal.setitimer(signal.ITIMER_REAL, seconds / 2)
    fail(KeyboardInterrupt)
    delay = time.perf_counter() - due
    return [
        ("A hopeless query", "gives up within 5 s", f"{seconds:.1f} s", seconds < 5),
        ("Ctrl-C in it", "within 0.1 s", f"{delay * 1e3:.0f} ms", delay < 0.1),
    ]


def measure(every: int = 1) -> list[Row]:
    """The rows of this benchmark: work, target, measured, target met."""
    mjkin.plan(*walled_arm())  # loads the kernels
    return [*problem_set(every), carrying_upright(), scaling(), *hopeless()]


if __name__ == "__main__":
    print_rows(measure(*map(int, sys.argv[1:])))
