"""No output harms a finished file, and no two writers share one."""

import contextlib
import gc
import os
import resource
import signal

import numpy as np
import pytest

import mjkin
from mjkin import TrialError, TrialLog, load_trial
from mjkin.cli import main
from tests.trials import rigs
from tests.trials.rigs import steps

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@pytest.fixture
def env():
    with mjkin.Env(rigs.scene()) as env:
        env.create_robot()
        yield env


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mcap"


@pytest.fixture
def trial(env, path):
    with TrialLog(env, path):
        steps(env, 20)
    return load_trial(path)


@contextlib.contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def in_forked_child(work):
    """Whether `work` ran without an exception."""
    if (child := os.fork()) == 0:
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def test_a_cell_that_is_run_again_closes_its_first_log(path, caplog):
    first_env, second_env = mjkin.Env(rigs.scene()), mjkin.Env(rigs.scene())
    first = TrialLog(first_env, path, overwrite=True)
    steps(first_env, 700)
    with TrialLog(second_env, path, overwrite=True):
        assert first.closed and "still writing" in caplog.text
        steps(second_env, 1500)
        steps(first_env, 700)
    finished = path.read_bytes()
    first_env.close()
    del first, first_env
    gc.collect()
    assert path.read_bytes() == finished
    assert load_trial(path).complete and len(load_trial(path).time) == 1500


def test_another_process_cannot_take_a_log_that_is_being_written(env, path):
    def overwrite():
        with pytest.raises(TrialError, match="is writing"):
            TrialLog(env, path, overwrite=True)

    with TrialLog(env, path):
        steps(env, 3)
        assert in_forked_child(overwrite)
        steps(env, 3)
    assert len(load_trial(path).time) == 6


def test_a_forked_child_writes_nothing(env, path):
    def carry_on():
        env.add_object(rigs.ball("second", (1, 1, 1)))
        env.run(lambda: log.record("child", 1), duration=2)
        env.close()

    with TrialLog(env, path) as log:
        steps(env, 5)
        assert in_forked_child(carry_on)
        steps(env, 5)
    trial = load_trial(path)
    assert trial.complete and len(trial.time) == 10 and "child" not in trial


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", mjkin.Trial.to_csv),
        ("a.npz", mjkin.Trial.to_npz),
        ("a.mjz", mjkin.Trial.save_model),
        ("a.svg", lambda trial, path: mjkin.plot_trial(trial, path, signals=["robot0/tcp_pose"])),
    ],
)
def test_outputs_keep_the_old_file_on_a_full_disk_and_never_replace_a_trial(trial, name, write):
    out = trial.path.with_name(name)
    write(trial, out)
    old = out.read_bytes()
    with pytest.raises(TrialError, match="left as it was"), full_disk():
        write(trial, out)
    assert out.read_bytes() == old and set(out.parent.iterdir()) == {out, trial.path}
    out.write_bytes(trial.path.read_bytes())
    with pytest.raises(TrialError, match="is a trial file"):
        write(trial, out)
    with pytest.raises(TrialError, match="must be a file name"):
        write(trial, 3)


def test_a_log_that_cannot_start_keeps_the_old_trial(env, trial, monkeypatch):
    def fail(*arguments):
        raise OSError(28, "No space left on device")

    old = trial.path.read_bytes()
    monkeypatch.setattr("mcap.writer.Writer.add_attachment", fail)
    for path in (trial.path, trial.path.with_name("new.mcap")):
        with pytest.raises(TrialError, match="left as it was"):
            TrialLog(env, path, overwrite=True)
    assert trial.path.read_bytes() == old and list(trial.path.parent.iterdir()) == [trial.path]


def test_the_render_command_does_not_make_a_trial_a_video(trial, capsys):
    other = trial.path.with_name("b.mcap")
    other.write_bytes(trial.path.read_bytes())
    assert main(["render", str(trial.path), "-o", str(other)]) == 1
    assert "trial file" in capsys.readouterr().err and load_trial(other).complete


def test_a_loaded_trial_outlives_its_file_and_one_on_the_disk_notices(env, trial, monkeypatch):
    monkeypatch.setattr("mjkin.trials.log.file_reader._CACHE_BYTES_ON_DISK", 0)
    monkeypatch.setattr("mjkin.trials.log.file_reader._CACHE_BYTES_IN_MEMORY", 0)
    with TrialLog(env, trial.path, overwrite=True):
        steps(env, 1500)
    loaded, on_disk = load_trial(trial.path), load_trial(trial.path, in_memory=False)
    with TrialLog(env, trial.path, overwrite=True):
        steps(env, 1500)
    assert loaded.time[0] == pytest.approx(0.04)
    with pytest.raises(TrialError, match="changed while it was being read"):
        on_disk["robot0/tcp_pose"]


def test_ctrl_c_while_a_log_opens_or_closes_leaves_a_whole_file(env, path, monkeypatch):
    def interrupted(self, *arguments, read=mjkin.trials.log.probes.StateProbe.read):
        signal.raise_signal(signal.SIGINT)
        return read(self, *arguments)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        log = TrialLog(env, path)
        steps(env, 4)
        monkeypatch.setattr("mjkin.trials.log.probes.StateProbe.read", interrupted)
        with pytest.raises(KeyboardInterrupt):
            log.close()
        assert load_trial(path).complete and len(load_trial(path).time) == 4
        with pytest.raises(KeyboardInterrupt):
            TrialLog(env, path, overwrite=True)
        assert load_trial(path).complete
    finally:
        monkeypatch.undo()
        signal.signal(signal.SIGINT, previous)


def test_a_hundred_interrupts_at_random_instants_lose_no_row(env, path):
    handlers = {
        signal.SIGINT: signal.default_int_handler,
        signal.SIGALRM: lambda *_: signal.raise_signal(signal.SIGINT),
    }
    previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        with TrialLog(env, path) as log:
            for delay in np.random.default_rng(0).uniform(1e-4, 4e-3, 100):
                with pytest.raises(KeyboardInterrupt):
                    signal.setitimer(signal.ITIMER_REAL, delay)
                    env.run(lambda: log.record("t", env.time), duration=1e6)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    trial = load_trial(path)
    assert trial.time == pytest.approx(0.002 * np.arange(round(env.time / 0.002)))
    assert trial.complete and (trial["t"] == trial.time).all()
