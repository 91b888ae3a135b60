import runpy
import subprocess
import sys
from pathlib import Path

import imageio.v2 as imageio
import pytest
from gymnasium.utils.env_checker import check_env

import mjkin

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, *arguments, cwd):
    command = [sys.executable, EXAMPLES / name, *arguments]
    ended = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_gym_reach_reaches_its_goals(tmp_path):
    assert "Reached 3 of 3 goals" in run("gym_reach.py", "--episodes", "3", cwd=tmp_path)


@pytest.mark.filterwarnings("ignore:.*(infinity|not having a spec)")
def test_gymnasium_accepts_gym_reach():
    with runpy.run_path(str(EXAMPLES / "gym_reach.py"))["make_reach"]() as task:
        check_env(task)


def test_sweep_pick_picks_and_renders_its_worst_trial(tmp_path):
    printed = run("sweep_pick.py", "--trials", "2", "--out", "o", "--video", "w.png", cwd=tmp_path)
    assert "Picked 2 of 2 cubes (100%)" in printed
    worst = max(mjkin.load_sweep(tmp_path / "o"), key=lambda row: row["error"])
    assert f"Worst is {worst['log']}" in printed
    trial = mjkin.load_trial(tmp_path / worst["log"])
    assert trial.state_at(trial.span[1])[1].body("cube").xpos[2] == pytest.approx(0.17, abs=0.01)
    assert trial["robot0/gripper/width"][-1] == pytest.approx(0.04, abs=0.001)
    assert imageio.imread(tmp_path / "w.png").std() > 10


def test_pick_dataset_replays_what_it_exported(tmp_path):
    printed = run("pick_dataset.py", "--trials", "1", "--size", "32", "24", cwd=tmp_path)
    assert "Exported 1 of 1" in printed and "1 of 1 succeed" in printed
