import re

import imageio.v3 as iio
import mujoco
import numpy as np
import pytest

import mjkin
from mjkin.cli import demo, main


def figure(pattern, text):
    return float(re.search(pattern + r"\s+([\d.]+)", text)[1])


def test_the_cube_is_weighed_and_placed(menagerie, tmp_path, capsys):
    assert main(["demo", "--no-video", "--out", str(tmp_path), *["--menagerie"] * menagerie]) == 0
    printed = capsys.readouterr().out
    assert figure("placement error", printed) < 0.2
    assert figure("measured mass", printed) == pytest.approx(0.1, rel=0.02)
    assert demo.TOUCH < figure("peak force", printed) < 10
    assert [path.name for path in tmp_path.iterdir()] == ["demo.mcap"]
    assert mjkin.load_trial(tmp_path / "demo.mcap").complete


def test_friction_alone_carries_the_cube_and_the_video_shows_it(tmp_path):
    with mjkin.Env(demo.scene(menagerie=False)) as env:
        task, path = demo.PickAndPlace(env), []
        mjkin.VideoRecorder(
            env, tmp_path / "v.mp4", size=(320, 180), fps=4, camera="demo", quality="plain"
        )

        def watch():
            path.append(env.body_pose("cube").translation)
            assert (np.abs(task.arm.jnt_vel_msr) <= task.arm.joint_velocity_limits).all()
            assert not env.data.xfrc_applied.any()

        env.run(task.motion(), watch)
        seconds = env.time
        assert mujoco.mjtEq.mjEQ_WELD not in env.model.eq_type.tolist()
        assert task.arm.ctrl_mode is mjkin.CtrlMode.TORQUE
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 2e-3
    assert np.linalg.norm(path[-1] - (*demo.GOAL, 0.77)) < 2e-4

    frames = iio.imread(tmp_path / "v.mp4").astype(int)
    assert frames.shape[1:] == (180, 320, 3)
    assert abs(len(frames) - 4 * seconds) <= 1
    orange = [np.argwhere(frame[..., 0] - frame[..., 1] > 70) for frame in frames[[0, -1]]]
    assert orange[1].mean(axis=0)[1] - orange[0].mean(axis=0)[1] > 25


def test_a_reset_with_the_cube_in_hand_starts_the_trial_again(capsys):
    class Backspace(mjkin.Observer):
        def before_step(self, env):
            if task.stage.startswith("carrying"):
                env.remove_observer(self)
                env.reset()

    with mjkin.Env(demo.scene(menagerie=False)) as env:
        task = demo.PickAndPlace(env)
        env.add_observer(Backspace())
        result = env.run(task.from_the_top_at_each_reset())
    assert capsys.readouterr().out.count("reaching") == 2
    assert result.placement_error < 2e-4
    assert result.mass == pytest.approx(demo.MASS, rel=0.02)


def test_an_error_is_one_line_and_a_failing_status(tmp_path, capsys):
    (tmp_path / "taken").touch()
    assert main(["demo", "--no-video", "--out", str(tmp_path / "taken")]) == 1
    assert "taken" in capsys.readouterr().err


def test_the_shelf_task_finds_its_own_grasp_and_path(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(demo.shelf, "ITEMS", {"bar": demo.shelf.ITEMS["bar"]})  # one is quicker
    assert main(["demo", "--task", "shelf", "--no-video", "--out", str(tmp_path)]) == 0
    assert figure("placement error", capsys.readouterr().out) < 1
    assert mjkin.load_trial(tmp_path / "demo.mcap").complete
