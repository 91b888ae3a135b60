"""Files whose writer was killed, and files that are cut, damaged or not ours."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from mcap.writer import Writer

import mjkin
from mjkin import TrialError, TrialLog, load_trial
from tests.trials import rigs

ROOT = Path(__file__).parents[3]
SCRIPT = """
import os, resource, signal, sys, mjkin
from tests.trials import rigs
env = mjkin.Env(rigs.scene())
env.create_robot()
log = mjkin.TrialLog(env, sys.argv[1])
"""


def run_script(ending, path):
    command = [sys.executable, "-c", SCRIPT + ending, str(path)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "run.mcap"
    with mjkin.Env(rigs.scene(timestep=0.01)) as env, TrialLog(env, path, ros_rate=5):
        env.create_robot().jnt_pos_cmd = (1, 0.1)
        rigs.steps(env, 400)
    return path.read_bytes(), load_trial(path)["robot0/jnt_pos_msr"]


def test_a_killed_writer_loses_less_than_a_second(tmp_path, caplog):
    path = tmp_path / "run.mcap"
    ended = run_script("rigs.steps(env, 1349); os.kill(os.getpid(), signal.SIGKILL)", path)
    assert ended.returncode == -signal.SIGKILL
    trial = load_trial(path)
    assert not trial.complete and "cut short" in caplog.text
    assert 1349 - 500 < len(trial.time) == len(trial["robot0/tcp_pose"])
    t = trial.span[1]
    assert trial.state_at(t)[1].body("ball").xpos[2] == pytest.approx(1 - 9.81 * t**2 / 2, rel=5e-3)


def test_a_slow_loop_is_written_by_the_wall_clock(tmp_path, monkeypatch):
    clock = iter(range(10**6))
    monkeypatch.setattr("mjkin.trials.log.trial_log.monotonic", lambda: next(clock))
    with mjkin.Env(rigs.scene()) as env, TrialLog(env, tmp_path / "run.mcap") as log:
        rigs.steps(env, 3)
        assert len(load_trial(log.path).time) == 3


def test_a_script_that_never_closes_its_log_leaves_a_whole_file(tmp_path):
    assert run_script("rigs.steps(env, 7)", tmp_path / "run.mcap").returncode == 0
    trial = load_trial(tmp_path / "run.mcap")
    assert trial.complete and len(trial.time) == 7


def test_a_full_disk_stops_the_log_and_not_the_simulation(tmp_path):
    ending = """
rigs.steps(env, 500)
resource.setrlimit(resource.RLIMIT_FSIZE, (log.path.stat().st_size + 100,) * 2)
try:
    rigs.steps(env, 500)
except mjkin.TrialError as error:
    print(error)
rigs.steps(env, 500)
env.close()
"""
    ended = run_script(ending, tmp_path / "run.mcap")
    assert ended.returncode == 0 and "The log has stopped" in ended.stdout
    trial = load_trial(tmp_path / "run.mcap")
    assert not trial.complete and len(trial.time) > 0


def test_ctrl_c_in_the_middle_of_a_write_loses_nothing(tmp_path, monkeypatch):
    def interrupted(self, *arguments, add=Writer.add_message):
        os.kill(os.getpid(), signal.SIGINT)
        add(self, *arguments)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with mjkin.Env(rigs.scene()) as env, TrialLog(env, tmp_path / "run.mcap") as log:
            with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                patch.setattr(Writer, "add_message", interrupted)
                rigs.steps(env, 1000)
            taken = round(env.time / env.timestep)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert load_trial(log.path).complete and len(load_trial(log.path).time) == taken


def test_a_file_cut_anywhere_gives_a_true_beginning_or_says_so(whole, tmp_path):
    content, expected = whole
    path, lengths = tmp_path / "cut.mcap", set()
    for size in [*range(12), *range(12, len(content), 997), len(content) - 1]:
        path.write_bytes(content[:size])
        try:
            trial = load_trial(path)
        except TrialError as error:
            assert "cut short before any data" in str(error) and not lengths
            continue
        assert not trial.complete
        lengths.add(len(trial.time))
        if len(trial.time):
            assert (trial["robot0/jnt_pos_msr"] == expected[: len(trial.time)]).all()
    assert {0, 400} < lengths


def test_a_damaged_byte_never_gives_wrong_numbers(whole, tmp_path):
    content, expected = whole
    path, refused = tmp_path / "bad.mcap", 0
    places = [*range(0, 300, 3), *np.random.default_rng(0).integers(len(content), size=100)]
    for place in places:
        path.write_bytes(content[:place] + bytes([content[place] ^ 0x41]) + content[place + 1 :])
        try:
            trial = load_trial(path)
        except TrialError as error:
            assert "damaged" in str(error) or "not a trial file" in str(error)
            refused += 1
        else:  # only the index at the end, which is not used, may be damaged unnoticed
            assert (trial["robot0/jnt_pos_msr"] == expected).all()
    assert refused > 0.9 * len(places)


def test_what_precedes_damage_can_be_salvaged(whole, tmp_path):
    content, expected = whole
    path, middle = tmp_path / "bad.mcap", len(content) * 2 // 3
    path.write_bytes(content[:middle] + bytes(3000) + content[middle + 3000 :])
    with pytest.raises(TrialError, match="salvage=True"):
        load_trial(path)
    trial = load_trial(path, salvage=True)
    assert not trial.complete and 100 < len(trial.time) < 400
    assert (trial["robot0/jnt_pos_msr"] == expected[: len(trial.time)]).all()


@pytest.mark.parametrize(
    ("name", "metadata", "message"),
    [
        ("rosbag2", {}, "an MCAP file, but not a trial file"),
        ("mjkin", {"format_version": "2"}, "format version 2.*Upgrade mjkin"),
    ],
)
def test_foreign_and_newer_files(tmp_path, name, metadata, message):
    with (tmp_path / "other.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        writer.add_metadata(name, metadata)
        writer.add_message(writer.register_channel("/chatter", "json", 0), 0, b"{}", 0)
        writer.finish()
    with pytest.raises(TrialError, match=message):
        load_trial(tmp_path / "other.mcap")


def test_paths_that_hold_no_trial(tmp_path):
    for path, message in [
        (tmp_path / "missing.mcap", "No such file"),
        (tmp_path, "Is a directory"),
        (Path(__file__), "not a trial file"),
        (None, "must be a file name"),
    ]:
        with pytest.raises(TrialError, match=message):
            load_trial(path)
