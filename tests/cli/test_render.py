import imageio.v2 as imageio
import numpy as np
import pytest

import mjkin
from mjkin.cli import main
from tests.trials import rigs
from tests.trials.rigs import BLUE, RED, centre_of

SMALL = ["--size", "160x120", "--quality", "plain"]
SIDE = mjkin.CameraSpec(name="side", pos=(0, 3, 0.5), look_at=(0, 0, 0.5), fovy=45)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A red ball falls for 0.4 s, twice; a blue one joins the second fall. Also filmed live."""
    folder = tmp_path_factory.mktemp("render")
    options = {"size": (160, 120), "fps": 10, "camera": "side", "quality": "plain"}
    with (
        mjkin.Env(rigs.scene(cameras=[SIDE])) as env,
        mjkin.TrialLog(env, folder / "run.mcap"),
        mjkin.VideoRecorder(env, folder / "live.mp4", **options),
    ):
        env.run(duration=0.4)
        env.reset()
        env.add_object(rigs.ball("blue", (-0.5, 0.5, 1), BLUE))
        env.run(duration=0.4)
    return folder / "run.mcap"


def render(run, out, *options):
    assert main(["render", str(run), "-o", str(out), *SMALL, *options]) == 0
    return [imageio.imread(out)] if out.suffix == ".png" else imageio.mimread(out)


def test_it_shows_what_a_live_recording_showed(run, tmp_path, capsys):
    frames = render(run, tmp_path / "a.mp4", "--camera", "side", "--fps", "10")
    assert "(8 frames)" in capsys.readouterr().out
    live = imageio.mimread(run.with_name("live.mp4"))
    assert np.abs(np.array(frames, float) - live).mean() < 0.01
    assert [centre_of(frame, BLUE) is not None for frame in frames] == [False] * 4 + [True] * 4


def test_slow_motion_of_a_span_follows_free_fall(run, tmp_path):
    span = ["--start", "0.2", "--end", "0.35", "--speed", "0.25", "--fps", "20"]
    frames = render(run, tmp_path / "a.mp4", "--camera", "side", *span)
    t = 0.2 + np.arange(12) * 0.0125
    pixels_per_metre = 60 / np.tan(np.radians(22.5)) / 2.5
    rows = 59.5 - (0.5 - 9.81 * t**2 / 2) * pixels_per_metre
    assert [centre_of(frame, RED)[0] for frame in frames] == pytest.approx(rows, abs=1.0)


def test_a_body_that_comes_later_can_be_tracked(run, tmp_path):
    frames = render(run, tmp_path / "a.mp4", "--track", "blue", "--distance", "2", "--fps", "5")
    assert centre_of(frames[0], BLUE) is None
    for frame in frames[2:]:
        assert centre_of(frame, BLUE) == pytest.approx((59.5, 79.5), abs=2)


def test_a_still_from_a_free_camera(run, tmp_path):
    view = ["--lookat", "0", "0.5", "1", "--azimuth", "-90", "--elevation", "0"]
    [frame] = render(run, tmp_path / "a.png", *view, "--start", "0")
    assert centre_of(frame, RED) == pytest.approx((59.5, 79.5), abs=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--camera", "sied"], "Did you mean 'side'"),
        (["--start", "5"], "runs from 0 to 0.8 s"),
        (["--start", "0.3", "--end", "0.1"], "Nothing lies between"),
        (["--speed", "0"], "speed must be a positive"),
        (["--azimuth", "10"], "needs --track"),
        (["--size", "huge"], "720p"),
    ],
)
def test_bad_options_leave_the_output_alone(run, tmp_path, capsys, options, message):
    out = tmp_path / "a.mp4"
    out.write_text("earlier")
    assert main(["render", str(run), "-o", str(out), *options]) == 1
    assert message in capsys.readouterr().err
    assert out.read_text() == "earlier"


def test_neither_the_trial_nor_an_unnamed_file_is_replaced(run, capsys):
    run.with_suffix(".mp4").touch()
    assert main(["render", str(run)]) == main(["render", str(run), "-o", str(run)]) == 1
    errors = capsys.readouterr().err
    assert "name it with -o" in errors and "trial file itself" in errors
    assert mjkin.load_trial(run).complete
