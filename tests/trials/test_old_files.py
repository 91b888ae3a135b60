"""Every release must read these files. They are never made again: a new format gets new ones."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import mjkin
from tests.trials import rigs

DATA = Path(__file__).parent / "data"


def test_trial_version_1():
    """The tiny arm beside a falling ball: reset at step 10, painted at 15, rebuilt at 20."""
    trial = mjkin.load_trial(DATA / "trial-v1.mcap")
    assert trial.complete and trial.metadata["format_version"] == "1"
    assert trial.time / 0.002 == pytest.approx([*range(10), *range(20)])
    assert trial.elapsed / 0.002 == pytest.approx(range(30))
    assert [(event.kind, event.row) for event in trial.events] == [("reset", 10), ("rebuild", 20)]
    assert trial.robots["robot0"]["joint_names"] == ["shoulder", "reach"]
    assert trial["robot0/jnt_trq_cmd"].tolist() == [[-k / 10, 0] for k in range(30)]
    assert set(trial["robot0/ctrl_mode"]) == {"torque"}
    assert trial["robot0/tcp_pose"][0] == pytest.approx([0.3, 0, 0.5, 0, 0, 0, 1])
    assert trial["robot0/wrist/external"] == pytest.approx(np.zeros((30, 6)), abs=1e-6)
    np.testing.assert_array_equal(trial["k"][:4], [np.nan, 1, np.nan, 3])
    assert trial["phase"][3] == "début"
    for moment, colour in [(0.02, rigs.RED), (0.03, rigs.BLUE), (0.06, rigs.BLUE)]:
        model, data = trial.state_at(moment)
        assert tuple(model.geom_rgba[model.body("ball").geomadr[0]]) == colour
    assert data.body("second").xpos == pytest.approx([1, 0, 2 - 9.81 * 0.02**2 / 2], abs=3e-4)


def test_sweep_version_1_loads_and_resumes(tmp_path):
    out = shutil.copytree(DATA / "sweep-v1", tmp_path / "out")
    offset = np.array([0.1, 0, 0])
    params = [{"gain": g, "mode": mjkin.CtrlMode.TORQUE, "offset": offset} for g in (4, -1, 4, 2.0)]
    loaded = mjkin.load_sweep(out)
    assert loaded[0]["mode"] == "CtrlMode.TORQUE"
    for rows in loaded, mjkin.sweep(lambda **param: {"error": "ran again"}, params, out):
        assert [row["trial_status"] for row in rows] == ["ok", "crashed", "ok", "ok"]
        assert [row.get("error") for row in rows] == [0.25, None, 0.25, 0.5]
        assert rows[0]["q"].tolist() == [[4, 0.5]] and rows[0]["tcp"] == mjkin.pose(offset)
        assert (rows[0]["peak"], rows[0]["by_joint"]) == (np.inf, {1: "slow"})
