"""What logging, loading and sweeping cost."""

import statistics
import tempfile
import time
import tracemalloc
from pathlib import Path

import mjkin
from benchmarks.reference import reference_scene
from mjkin import controllers, robots

_REPEATS = 21
_SWEEP_TRIALS = 12


def _holding_env() -> mjkin.Env:
    env = mjkin.Env(reference_scene(menagerie=False))
    controllers.OperationalSpace(env.create_robot()).activate()
    return env


def _cpu_seconds(env: mjkin.Env, duration: float) -> float:
    start = time.process_time()
    env.run(duration=duration)
    return time.process_time() - start


def _logging_ratio(folder: Path) -> float:
    """The median over short runs in turn, each long enough to hold one write to the file."""
    with _holding_env() as plain, _holding_env() as logged:
        mjkin.TrialLog(logged, folder / "ratio.mcap")
        return statistics.median(
            _cpu_seconds(logged, 0.9) / _cpu_seconds(plain, 0.9) for _ in range(_REPEATS)
        )


def _minute(folder: Path) -> tuple[float, float]:
    """Seconds to load every signal of a minute in motion, and that file's megabytes."""
    path = folder / "minute.mcap"
    with _holding_env() as env, mjkin.TrialLog(env, path):
        osc, start = env.robots[0].controller, env.robots[0].tcp_pose

        def sway():
            while True:
                yield from osc.move_to(mjkin.pose((-0.1, 0.2, 0.1)) * start, 1.0)
                yield from osc.move_to(start, 1.0)

        env.run(sway(), duration=60)
    begin = time.process_time()
    trial = mjkin.load_trial(path)
    assert all(len(trial[name]) == 60_000 for name in trial.names)
    return time.process_time() - begin, path.stat().st_size / 1e6


def _hourly_growth(folder: Path) -> float:
    """Megabytes gained in an hour. They grow with the chunks, not the steps, so steps are long."""
    scene = mjkin.SceneSpec(
        timestep=0.3,
        gravity=(0, 0, 0),
        add_floor=False,
        add_skybox=False,
        robots=[robots.kinova_gen3()],
    )
    with mjkin.Env(scene) as env, mjkin.TrialLog(env, folder / "hour.mcap"):
        env.create_robot()
        env.run(duration=9)
        tracemalloc.start()
        try:
            env.run(duration=3600)
            return tracemalloc.get_traced_memory()[0] / 1e6
        finally:
            tracemalloc.stop()


def _hold(repeat: int) -> dict:
    with _holding_env() as env:
        env.run(duration=10)
        return {"height": env.robots[0].tcp_pose.translation[2]}


def _sweep_seconds(folder: Path, workers: int) -> float:
    params = [{"repeat": repeat} for repeat in range(_SWEEP_TRIALS)]
    start = time.perf_counter()
    rows = mjkin.sweep(_hold, params, folder / f"sweep{workers}", workers=workers, progress=False)
    assert all(row["trial_status"] == "ok" for row in rows)
    return time.perf_counter() - start


def measure() -> list[tuple[str, str, str, bool]]:
    """Rows of (work, target, measured, target met)."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ratio = _logging_ratio(folder)
        load, size = _minute(folder)
        growth = _hourly_growth(folder)
        gain = _sweep_seconds(folder, 1) / _sweep_seconds(folder, 2)
    return [
        ("Operational-space loop, logged / not logged", "at most 2", f"{ratio:.2f}", ratio <= 2),
        ("Load a minute at 1 kHz", "under 2 s", f"{load:.2f} s ({size:.0f} MB)", load < 2),
        ("Memory gained in an hour of logging", "under 10 MB", f"{growth:.1f} MB", growth < 10),
        ("Sweep, two workers / one (wall time)", "at least 1.7", f"{gain:.2f}", gain >= 1.7),
    ]


if __name__ == "__main__":
    for row in measure():
        print(*row, sep=" | ")
