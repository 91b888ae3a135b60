import sys

import numpy as np
import pytest
from PIL import Image

import mjkin
from mjkin import controllers
from mjkin.cli import main
from tests.trials import rigs


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The tiny arm under a joint law for 0.2 s, then reset and held level for 0.2 s."""
    path = tmp_path_factory.mktemp("plot") / "run.mcap"
    with mjkin.Env(rigs.scene()) as env, mjkin.TrialLog(env, path) as log:
        arm = env.create_robot()
        controllers.ComputedTorque(arm).set_target((0.1, 0.02))
        log.record("phase", "$start_")
        env.run(duration=0.2)
        arm.set_control_mode(mjkin.CtrlMode.POSITION)
        env.reset()
        log.record("gain", (1, 2))
        env.bind_wrench("lower").wrench = (0, 3, 0, 0, 0, 0)
        env.run(duration=0.2)
    return path


def panel(figure, title):
    [axes] = [axes for axes in figure.axes if axes.get_title().startswith(title)]
    return axes.get_ylabel(), [np.asarray(line.get_ydata()) for line in axes.lines]


def test_panels_hold_the_right_numbers_in_the_units_they_name(run):
    figure = mjkin.plot_trial(run)
    holding = -9.81 * (1 * 0.15 + 0.5 * 0.3)
    unit, lines = panel(figure, "Joint torques")
    assert unit == "N m or N" and lines[0][-1] == pytest.approx(holding, rel=1e-3)
    unit, lines = panel(figure, "Torques against their limits")
    assert unit == "% of limit" and lines[0][-1] == pytest.approx(100 * holding / 20, rel=1e-3)
    unit, lines = panel(figure, "Joint tracking error")
    assert unit == "mrad or mm" and [line[0] for line in lines] == pytest.approx([100, 20])
    assert lines[0][-1] == pytest.approx(0, abs=0.01)
    unit, lines = panel(figure, "TCP position")
    assert unit == "m" and [line[0] for line in lines] == pytest.approx([0.3, 0, 0.5])
    unit, lines = panel(figure, "TCP path, from -y")
    assert unit == "z (m)" and lines[0][0] == 0.5
    unit, lines = panel(figure, "External force")
    assert unit == "N" and [line[-1] for line in lines] == pytest.approx([0, 3, 0], abs=1e-3)


def test_a_span_and_a_lone_value(run):
    [line, _] = mjkin.plot_trial(run, signals=["gain"], start=0.101, end=0.299).axes[0].lines
    assert line.get_xdata()[[0, -1]] == pytest.approx([0.102, 0.298])
    assert line.get_marker() == "." and line.get_markevery().sum() == 1


def test_it_writes_beside_the_trial_once(run, capsys):
    assert main(["plot", str(run)]) == 0
    with Image.open(run.with_suffix(".png")) as image:
        assert image.width > 1000 and np.asarray(image).std() > 10
    assert main(["plot", str(run)]) == 1
    assert "name it with -o" in capsys.readouterr().err


def test_own_signals_can_be_listed_and_drawn(run, tmp_path, capsys):
    assert main(["plot", str(run), "--list"]) == 0
    assert "gain (200, 2)" in capsys.readouterr().out
    out = tmp_path / "a.svg"
    assert main(["plot", str(run), "-o", str(out), "--signal", "phase", "--signal", "gain"]) == 0
    assert "start_" in out.read_text() and "Joint" not in out.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--signal", "tcp_pose"], "Did you mean 'robot0/tcp_pose'"),
        (["--robot", "robot1"], "no robot named 'robot1'"),
        (["--start", "9"], "runs from 0 to 0.4 s"),
        (["-o", "a.mp4"], "End the name in"),
        (["-o", "nowhere/a.png"], "no folder"),
    ],
)
def test_bad_options(run, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    assert main(["plot", str(run), "-o", "a.png", *options]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_without_matplotlib_it_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(mjkin.TrialError, match="pip install matplotlib"):
        mjkin.plot_trial(run)
