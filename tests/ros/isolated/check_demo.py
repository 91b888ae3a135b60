import json
import subprocess
import sys
from pathlib import Path

import imageio.v2 as imageio
import numpy as np
import pytest

import mjkin
from mjkin import CtrlMode
from mjkin.cli import demo
from mjkin.ros import RosDriver
from tests.ros.isolated.rigs import PATIENT


def test_the_demo_picks_and_places_through_a_bridge_in_another_process(tmp_path):
    scene, trial = demo.scene(False), tmp_path / "ros.mcap"
    chain = mjkin.load_chain(scene.robots[0])
    command = [sys.executable, Path(__file__).with_name("demo_bridge.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as bridge:
        driver = RosDriver(
            list(chain.model.names)[1:],
            modes=[CtrlMode.TORQUE],
            chain=chain,
            ft_sensor="wrist",
            gripper=True,
            connect_timeout=PATIENT,
        )
        safety = mjkin.SafetyLimits(command_timeout=PATIENT)
        with mjkin.Env(scene, driver=driver, safety=safety) as env:
            task = demo.PickAndPlace(env)
            with mjkin.TrialLog(env, trial):
                result = env.run(task.watch, task.motion())
            assert env.overruns == 0
        truth = json.loads(bridge.communicate(timeout=PATIENT)[0])

    error = np.linalg.norm(np.subtract(truth["cube"], (*demo.GOAL, 0.02)))
    print(f"placement error {1000 * error:.3f} mm, mass {result.mass:.5f} kg")
    assert error < 1e-3 and truth["held"] == []
    assert result.mass == pytest.approx(demo.MASS, rel=0.02)

    mjkin.plot_trial(trial, tmp_path / "curves.png")
    assert imageio.imread(tmp_path / "curves.png").std() > 10
    mjkin.render_trial(trial, tmp_path / "replay.mp4", camera="demo", size=(320, 240), fps=1)
    frames = np.array(imageio.mimread(tmp_path / "replay.mp4"), float)
    assert len(frames) > 8 and np.abs(frames[0] - frames[-1]).max() > 100
