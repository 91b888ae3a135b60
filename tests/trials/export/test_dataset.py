"""Which episodes are exported, and that a data set is whole or absent."""

import signal
import sys

import numpy as np
import psutil
import pytest

import mjkin
from mjkin import TrialError
from mjkin.cli import main
from mjkin.trials.export.statistics import Statistics
from tests.trials import rigs
from tests.trials.export.datasets import Dataset


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """120 short episodes. Episode k commands k mrad, and every third one succeeds at its end."""
    path = tmp_path_factory.mktemp("export") / "run.mcap"
    with mjkin.Env(rigs.scene(timestep=0.01)) as env, mjkin.TrialLog(env, path) as log:
        arm = env.create_robot()
        for k in range(120):
            arm.jnt_pos_cmd = (k / 1000, 0)
            log.record("side", ["left", "right"][k % 2])
            if k != 1:  # that one has no verdict, and must not get the one before it
                env.run(lambda: log.record("success", False), duration=0.1)
                log.record("success", k % 3 == 0)
            else:
                env.run(duration=0.1)
            env.reset()
    return path


def test_episodes_span_several_tables_and_have_the_right_statistics(run, tmp_path):
    assert mjkin.export_lerobot(run, tmp_path / "set", action="joint_pos") == 120
    dataset = Dataset(tmp_path / "set")
    assert (dataset.info["total_episodes"], dataset.info["total_frames"]) == (120, 240)
    for k in (0, 99, 100, 119):
        episode = dataset.episodes[k]
        assert dataset.column(k, "action")[:, 0] == pytest.approx([k / 1000] * 2)
        span = range(episode["dataset_from_index"], episode["dataset_to_index"])
        assert dataset.column(k, "index").tolist() == list(span) == [2 * k, 2 * k + 1]
        assert (episode["source/trial"], episode["source/first_row"]) == ("run.mcap", 10 * k)
    commands = np.repeat(np.arange(120) / 1000, 2)
    expected = {"min": 0, "max": 0.119, "mean": commands.mean(), "std": commands.std()}
    expected |= {"q90": np.quantile(commands, 0.9), "count": 240}
    assert {key: dataset.stats["action"][key][0] for key in expected} == pytest.approx(expected)


def test_quantiles_of_more_than_the_sample_holds_are_those_of_the_whole():
    total = Statistics(1, seed=0)
    for seed, part in enumerate(np.split(np.linspace(0, 1, 200_000), [1000, 150_000])):
        statistics = Statistics(1, seed)
        statistics.add(part)
        total.merge(statistics)
    quantiles = [total.summary()[key][0] for key in ("q01", "q50", "q99")]
    assert quantiles == pytest.approx([0.01, 0.5, 0.99], abs=0.01)


def test_episodes_are_chosen_and_described_by_what_was_recorded(run, tmp_path):
    def task(trial, rows):
        return f"Go {trial.last_value('side', rows)}"

    options = {"action": "joint_pos", "select": "success", "task": task}
    assert mjkin.export_lerobot([run], tmp_path / "set", **options) == 40
    dataset = Dataset(tmp_path / "set")
    assert [e["source/first_row"] for e in dataset.episodes] == list(range(0, 1200, 30))
    assert dataset.tasks[dataset.column(1, "task_index")[0]] == "Go right"
    assert dataset.episodes[2]["tasks"] == ["Go left"]


def test_the_command_exports_a_folder_and_never_overwrites(run, tmp_path, capsys):
    command = ["export", str(run.parent), "-o", str(tmp_path / "a/set"), "--select", "success"]
    assert main([*command, "--task", "Reach"]) == 0
    assert "(40 episodes)" in capsys.readouterr().out
    assert main(command) == 1 and "already exists" in capsys.readouterr().err
    assert Dataset(tmp_path / "a/set").tasks == ["Reach"]


def test_a_seed_gives_each_episode_its_own_look_on_any_number_of_workers(run, tmp_path):
    def first_pictures(workers):
        mjkin.export_lerobot(
            run,
            tmp_path / str(workers),
            cameras={"a": mjkin.TrackingCamera("ball", distance=0.3)},
            size=(32, 32),
            select=lambda trial, rows: rows.start < 30,
            appearance_seed=7,
            workers=workers,
        )
        return np.array([Dataset(tmp_path / str(workers)).pictures(k, "a")[0] for k in range(3)])

    pictures = first_pictures(1)
    assert (pictures == first_pictures(2)).all()
    assert np.abs(np.diff(pictures.astype(float), axis=0)).mean(axis=(1, 2, 3)).min() > 1


def test_ctrl_c_leaves_no_folder_and_no_process(run, tmp_path, monkeypatch):
    def interrupt(self, episode):
        signal.default_int_handler(signal.SIGINT, None)

    monkeypatch.setattr("mjkin.trials.export.lerobot_files.DatasetWriter.add", interrupt)
    children = set(psutil.Process().children())
    with pytest.raises(KeyboardInterrupt):
        cameras = mjkin.TrackingCamera("ball")
        mjkin.export_lerobot(run, tmp_path / "set", cameras=cameras, size=(32, 32), workers=2)
    assert not list(tmp_path.iterdir()) and set(psutil.Process().children()) <= children


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trials": 3}, "must be a file name"),
        ({"trials": []}, "None of the 0 episodes"),
        ({"folder": None}, "must be a file name"),
        ({"fps": 29.97}, "whole number"),
        ({"fps": 500}, "fewer steps per second"),
        ({"action": "tcp"}, "tcp_pose"),
        ({"select": "sucess"}, "Check select='sucess'"),
        ({"select": "side"}, "not true or false"),
        ({"task": None}, "task must be text"),
        ({"cameras": ["wrist"]}, "no camera named 'wrist'"),
        ({"cameras": [None]}, "Each camera must be"),
        ({"cameras": ["a"], "size": (33, 32)}, "even width"),
    ],
)
def test_bad_arguments_leave_nothing(run, tmp_path, options, message):
    with pytest.raises(mjkin.MjkinError, match=message):
        mjkin.export_lerobot(**({"trials": run, "folder": tmp_path / "set"} | options))
    assert not list(tmp_path.iterdir())


def test_trials_of_different_robots_are_refused(run, tmp_path):
    with mjkin.Env(rigs.gen3_scene()) as env, mjkin.TrialLog(env, tmp_path / "gen3.mcap"):
        env.create_robot()
        env.step()
    with pytest.raises(TrialError, match="one kind of robot"):
        mjkin.export_lerobot([run, tmp_path / "gen3.mcap"], tmp_path / "set")


def test_without_pyarrow_it_says_what_to_install(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(TrialError, match="pip install pyarrow"):
        mjkin.export_lerobot(run, tmp_path / "set")
