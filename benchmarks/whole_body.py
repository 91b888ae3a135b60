"""Whole-body control: the trials of its tests in every mode, its speed, and mink beside it."""

import time

import mink
import numpy as np

import mjkin
from benchmarks.reference import Row, print_rows
from mjkin import CtrlMode, controllers, robots
from tests.controllers.rigs import miss, point_down, rms, shifted
from tests.controllers.whole_body import trials

CLEARANCE = 0.04


def timed(times: list[float], work, *arguments):
    """Call `work`, and note its CPU time in microseconds."""
    start = time.thread_time_ns()
    result = work(*arguments)
    times.append((time.thread_time_ns() - start) / 1000)
    return result


def our_tick(arm: mjkin.Robot):
    task = controllers.PoseTask(arm)
    law = controllers.WholeBody(arm, [task, controllers.PostureTask(arm)], mode=CtrlMode.POSITION)

    def tick(point, times):
        task.set_target(*point)
        timed(times, law)

    return tick


def mink_tick(arm: mjkin.Robot):
    """The same weights and limits. Its command gets the lead that cancels the servos' lag."""
    model, period = arm.env.model, arm.env.timestep
    state = mink.Configuration(model, arm.env.data.qpos)
    task, posture = mink.FrameTask(arm.tip_body, "body", 1.0, 0.3), mink.PostureTask(model, 0.01)
    posture.set_target(state.q)
    speeds = dict(zip(arm.joint_names, arm.joint_velocity_limits, strict=True))
    limits = [mink.ConfigurationLimit(model), mink.VelocityLimit(model, speeds)]
    tcp_T_tip, (kp, kv) = arm.tcp_pose.actInv(arm.env.body_pose(arm.tip_body)), arm.servo_gains

    def solve():
        v = mink.solve_ik(state, [task, posture], period, "daqp", limits=limits)
        state.integrate_inplace(v, period)
        arm.jnt_pos_cmd = state.q + kv / kp * v

    def tick(point, times):
        task.set_target(mink.SE3.from_matrix((point[0] * tcp_T_tip).homogeneous))
        timed(times, solve)

    return tick


def beside_mink() -> list[Row]:
    """Each drives its own Gen3 round a 10 cm circle in position mode. They take turns."""
    arms = [point_down(trials.make_env([robots.kinova_gen3()]).create_robot()) for _ in range(2)]
    ticks, start = (our_tick(arms[0]), mink_tick(arms[1])), arms[0].tcp_pose
    circle = controllers.Arc(start, start.translation - (0.1, 0, 0), (0, 0, 1), 2 * np.pi, 3.0)
    times, errors = ([], []), ([], [])
    for stretch in np.split(np.arange(0, 3.5, 0.002), 35):
        for arm, tick, own_times, own_errors in zip(arms, ticks, times, errors, strict=True):
            for t in stretch:
                point = circle(t)
                own_errors.append(1000 * miss(arm, point[0])[0])
                tick(point, own_times)
                arm.env.step()
    (ours, theirs), (moving, their_moving) = map(np.median, times), map(rms, errors)
    return [
        (
            "a pose and a posture task: error",
            "no more than mink's",
            f"{moving:.3f} mm RMS and {errors[0][-1]:.4f} mm at rest, against "
            f"{their_moving:.3f} and {errors[1][-1]:.4f}",
            moving <= their_moving and errors[0][-1] <= errors[1][-1],
        ),
        (
            "a pose and a posture task: time a tick",
            "at most half of mink's",
            f"{ours / theirs:.2f} ({ours:.0f} us against {theirs:.0f} us)",
            ours <= theirs / 2,
        ),
    ]


def two_arm_tick() -> Row:
    """Menagerie's Gen3 with 2F-85, twice, sent into each other above a table."""
    table = trials.block("table", (0.2, 0.4, 0.1), (0.5, 0, 0.1))
    arms = trials.two_arms([table], 0.001, gripper=True, menagerie=True)
    env, tasks, times = arms[0].env, [controllers.PoseTask(arm) for arm in arms], []
    law = controllers.WholeBody(arms, tasks, clearance=CLEARANCE)
    for task, other in zip(tasks, arms[::-1], strict=True):
        task.set_target(shifted(other.tcp_pose, (0, 0, -0.1)))
    for _ in range(2000):
        timed(times, law)
        env.step()
    middle, slow = np.percentile(times, (50, 99))
    work = "two arms in torque mode, with `clearance`: a tick"
    return work, "99% under 1 ms", f"{slow:.0f} us (median {middle:.0f} us)", slow < 1000


def obstacles() -> list[Row]:
    laws = {
        **{f"`WholeBody`, {mode.value}": whole_body_in(mode) for mode in CtrlMode},
        "`OperationalSpace`": controllers.OperationalSpace,
        "`DifferentialIK`": controllers.DifferentialIK,
    }
    arm, rows = trials.arm_with_obstacles(gripper=True), []
    start = arm.env.snapshot()
    for name, make in laws.items():
        arm.env.restore(start)
        wall = trials.target_in_obstacle(arm, make(arm, clearance=CLEARANCE))[0]
        arm.env.restore(start)
        make(arm, clearance=CLEARANCE).activate()
        ball, error = trials.ball_at_elbow(arm)
        rows.append((
            f"{name}: a target in a block; a ball at the elbow",
            "40 mm kept to 10%; the TCP holds",
            f"{1000 * wall:.1f} mm; {1000 * ball:.1f} mm, TCP within {1000 * error:.2f} mm",
            min(wall, ball) > 0.9 * CLEARANCE and error < 1e-3,
        ))  # fmt: skip
    return rows


def whole_body_in(mode: CtrlMode):
    return lambda arm, **options: trials.pose_task(arm, mode, **options)


def measure() -> list[Row]:
    error, squeeze = trials.carry_box()
    rows: list[Row] = [(
        "two arms carry 2 kg on an arc",
        "relative error under 0.5 mm; squeeze under 2 N",
        f"{1000 * error:.2f} mm; {squeeze:.2f} N",
        error < 5e-4 and squeeze < 2,
    )]  # fmt: skip
    for mode in CtrlMode:
        for as_one_chain in False, True:
            error, touches, turn = trials.tidybot_reach(mode, as_one_chain=as_one_chain)
            rows.append((
                f"TidyBot as {'one robot' if as_one_chain else 'base and arm'}, {mode.value}",
                "within 1 mm, no contact, no joint wound up",
                f"{1000 * error:.2f} mm; {touches} contacts; largest turn {turn:.2f} rad",
                error < 1e-3 and not touches and turn < 0.5,
            ))  # fmt: skip
    return [*rows, *obstacles(), *beside_mink(), two_arm_tick()]


if __name__ == "__main__":
    print_rows(measure())
