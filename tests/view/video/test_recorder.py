import math
import os
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from PIL import Image

import mjkin
from mjkin import controllers
from tests.processes.waiting import PATIENCE, has_ended, until
from tests.view.scenes import (
    BLUE,
    FRONT,
    SMALL,
    cell,
    coloured,
    cube,
    decode,
    ffmpeg_writing,
    seen_from_front,
    space,
    start_script,
)

ONE_PIXEL = 0.015


def test_frames_follow_simulated_time_in_several_recorders_at_once(tmp_path):
    plans = {"slow.mp4": (7.5, 1), "faster_than_physics.mkv": (150, 1), "half.mov": (30, 0.5)}
    with space(cube(pos=(-0.4, 0, 0.2)), timestep=0.008) as env:
        for name, (fps, speed) in plans.items():
            mjkin.VideoRecorder(env, tmp_path / name, fps=fps, speed=speed, camera=FRONT, **SMALL)
        env.data.qvel[0] = 1.0
        env.run(duration=0.8)
    for name, (fps, speed) in plans.items():
        frames, meta = decode(tmp_path / name)
        assert (meta["codec"], meta["size"]) == ("h264", (160, 120))
        assert len(frames) == 0.8 * fps / speed
        assert meta["duration"] == pytest.approx(0.8 / speed, abs=0.011)
        expected = [(-0.4 + k * speed / fps, 0.2) for k in range(len(frames))]
        seen = [seen_from_front(frame) for frame in frames]
        np.testing.assert_allclose(seen, expected, atol=ONE_PIXEL / 2 + 0.01)  # and one step


def test_a_video_runs_on_through_reset_restore_rebuild_and_edits(tmp_path, caplog):
    with space() as env:
        recorder = mjkin.VideoRecorder(env, tmp_path / "a.mp4", fps=10, camera=FRONT, **SMALL)
        start = env.snapshot()
        for interrupt in (env.reset, lambda: env.restore(start)):
            env.data.qvel[0] = 1.0
            env.run(duration=0.3)
            with env.rollout():
                env.run(duration=1.0)
            interrupt()
        env.add_object(cube("other", (0.3, 0, -0.3), BLUE))
        env.run(duration=0.1)
        with pytest.raises(mjkin.SceneError, match="'other'"):
            recorder.camera = mjkin.TrackingCamera("othr")
        recorder.camera = mjkin.TrackingCamera("other", 2.0, 90, 0)
        env.run(duration=0.1)
        env.remove_object("other")
        env.run(duration=0.1)
        env.model.geom_rgba[:] = BLUE
        env.run(duration=0.1)
    assert recorder.closed
    frames, _ = decode(recorder.path)
    assert len(frames) == recorder.frame_count == 10
    xs = [seen_from_front(frame)[0] for frame in frames[:7]]
    np.testing.assert_allclose(xs, [0, 0.1, 0.2, 0, 0.1, 0.2, 0], atol=ONE_PIXEL)
    np.testing.assert_allclose(seen_from_front(frames[6], 2), (0.3, -0.3), atol=ONE_PIXEL)
    np.testing.assert_allclose(seen_from_front(frames[7], 2), (0, 0), atol=ONE_PIXEL)
    assert "is gone" in caplog.text
    assert [coloured(frame, 0).any() for frame in frames[8:]] == [True, False]
    assert [coloured(frame, 2).any() for frame in frames[8:]] == [False, True]


def test_the_physics_is_the_same_bit_for_bit_when_it_is_watched(tmp_path):
    def final_state(watched):
        with cell() as env:
            arm = env.create_robot()
            if watched:
                mjkin.VideoRecorder(env, tmp_path / "a.mp4", size=(160, 120))
                camera, overlay = mjkin.Camera(env, **SMALL), mjkin.Overlay(env)
                overlay.trace("cube")
                overlay.wrench(arm)
            servo = controllers.ComputedTorque(arm)
            look = [lambda: round(env.time * 1e3) % 100 or camera.points()] if watched else []
            env.run(servo.move_to(arm.jnt_pos_msr + 0.05, 0.4), *look)
            return np.concatenate([env.data.qpos, env.data.qvel, env.data.qacc_warmstart])

    assert final_state(True).tobytes() == final_state(False).tobytes()
    frames, _ = decode(tmp_path / "a.mp4")
    assert (abs(frames[0].astype(int) - frames[-1]) > 50).sum() > 100


def test_gif_and_png_take_odd_sizes_and_any_name_works(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    odd = {"size": (161, 119), "camera": FRONT, "quality": "plain"}
    with space() as env:
        mjkin.VideoRecorder(env, "-12:30 é%d.GIF", fps=25, **odd)
        mjkin.VideoRecorder(env, "~last %d.png", **odd)
        mjkin.VideoRecorder(env, "pipe:gain_0.5", size="360p", fps=5, quality="plain")
        env.data.qvel[0] = 1.0
        env.run(duration=0.4)
    with Image.open("-12:30 é%d.GIF") as gif:
        assert (gif.size, gif.n_frames, gif.info["duration"]) == ((161, 119), 10, 40)
        gif.seek(9)
        assert seen_from_front(np.asarray(gif.convert("RGB")))[0] == pytest.approx(0.36, abs=0.02)
    with Image.open("~last %d.png") as still:
        assert still.size == (161, 119)
        assert seen_from_front(np.asarray(still))[0] == pytest.approx(0.4, abs=0.02)
    assert decode(tmp_path / "pipe:gain_0.5")[0][1].shape == (360, 640, 3)
    assert "written as MP4" in caplog.text
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("kept.mp4", {"size": (641, 480)}, r"even.*\(642, 480\)"),
        ("kept.mp4", {"size": (0, 480)}, "from 1 to 8192"),
        ("kept.mp4", {"size": (8194, 480)}, "from 1 to 8192"),
        ("kept.mp4", {"size": (640.0, 480)}, "whole numbers"),
        ("kept.mp4", {"size": "huge"}, "'720p'"),
        ("kept.mp4", {"fps": 0}, "fps must be a positive"),
        ("kept.mp4", {"speed": math.nan}, "speed must be a positive"),
        ("kept.mp4", {"quality": "high"}, "'best'"),
        ("kept.mp4", {"camera": "frnot"}, "Did you mean 'front'"),
        ("kept.mp4", {"camera": 0}, "FreeCamera"),
        ("a.gif", {"fps": 60}, "50 fps"),
        ("missing/a.mp4", {}, "Make its folder"),
        ("kept.mp4/a.mp4", {}, "Cannot write"),
        (".", {}, "Is a directory"),
    ],
)
def test_bad_input_fails_at_once_and_loses_nothing(tmp_path, path, options, message):
    (tmp_path / "kept.mp4").write_text("an earlier video")
    with space(cameras=[mjkin.CameraSpec(name="front", pos=(0, -2, 0), fovy=45)]) as env:
        with pytest.raises(mjkin.MjkinError, match=message):
            mjkin.VideoRecorder(env, tmp_path / path, **options)
        assert env.step()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["an earlier video"]


def test_two_recorders_cannot_share_a_file(tmp_path):
    (tmp_path / "link.mp4").symlink_to("a.mp4")
    with space() as env:
        with mjkin.VideoRecorder(env, tmp_path / "a.mp4", fps=10, **SMALL) as first:
            env.run(duration=0.2)
            with pytest.raises(mjkin.RenderError, match="Another recorder is writing"):
                mjkin.VideoRecorder(env, tmp_path / "link.mp4", **SMALL)
            env.run(duration=0.2)
        assert len(decode(first.path)[0]) == 4
        mjkin.VideoRecorder(env, first.path, **SMALL)
    assert len(decode(first.path)[0]) == 1


def test_a_still_is_kept_when_its_tracked_body_has_gone(tmp_path, caplog):
    with space(cube(), cube("other", (0, 0, 0.5), BLUE)) as env:
        mjkin.VideoRecorder(env, tmp_path / "a.png", camera=mjkin.TrackingCamera("other"), **SMALL)
        env.remove_object("other")
    with Image.open(tmp_path / "a.png") as still:
        assert coloured(np.asarray(still), 0).any()
    assert "is gone" in caplog.text


def test_what_only_watches_cannot_stand_in_for_a_duration(tmp_path):
    with (
        space() as env,
        mjkin.VideoRecorder(env, tmp_path / "a.mp4", **SMALL),
        mjkin.Camera(env, **SMALL),
        mjkin.TrialLog(env, tmp_path / "a.mcap"),
    ):
        mjkin.Overlay(env).text("watching")
        with pytest.raises(mjkin.ControlError, match="never end"):
            env.run(lambda: pytest.fail("it started"))


def test_it_needs_an_open_env(tmp_path):
    with space() as env, pytest.raises(mjkin.RenderError, match="takes an Env first"):
        mjkin.VideoRecorder(tmp_path / "a.mp4", env)
    with pytest.raises(mjkin.SimulationError, match="closed"):
        mjkin.VideoRecorder(env, tmp_path / "a.mp4")


@pytest.mark.parametrize("fault", ["killed", "full"])
def test_a_failing_ffmpeg_raises_and_the_simulation_can_go_on(tmp_path, fault):
    path = tmp_path / "a.mp4"
    with space(timestep=0.01) as env:
        recorder = mjkin.VideoRecorder(env, path, **SMALL)
        env.data.qvel[3:] = 1.0
        env.run(duration=3.0)
        if fault == "killed":
            ffmpeg_writing(path).kill()
        else:
            until(lambda: path.exists() and path.stat().st_size > 2000, pause=0.05)
            ffmpeg_writing(path).rlimit(resource.RLIMIT_FSIZE, (path.stat().st_size,) * 2)
        with pytest.raises(mjkin.RenderError, match=r"ffmpeg stopped.*a\.mp4.*disk space"):
            env.run(duration=60.0)
        assert recorder.closed
        assert env.step()
    assert decode(path)[0]


def test_a_failure_at_the_very_end_is_raised_by_close(tmp_path):
    with space() as env:
        recorder = mjkin.VideoRecorder(env, tmp_path / "a.mp4", **SMALL)
        ffmpeg_writing(recorder.path).kill()
        with pytest.raises(mjkin.RenderError, match="ffmpeg stopped"):
            recorder.close()
        recorder.close()


def test_the_simulation_waits_for_a_stalled_encoder_and_no_frame_is_lost(tmp_path):
    with space(timestep=0.01) as env:
        recorder = mjkin.VideoRecorder(env, tmp_path / "a.mp4", size=(320, 240), quality="plain")
        ffmpeg = ffmpeg_writing(recorder.path)
        ffmpeg.suspend()
        with ThreadPoolExecutor(1) as pool:
            run = pool.submit(env.run, duration=2.0)
            try:
                until(lambda: recorder.frame_count >= 12, pause=0.01)
                with pytest.raises(TimeoutError):
                    run.result(0.3)
                assert recorder.frame_count <= 13  # 0.4 s of them, and one in the pipe
            finally:
                ffmpeg.resume()
            run.result()
    assert len(decode(recorder.path)[0]) == 60


@pytest.mark.parametrize("end", ["exception", "ctrl-c", "kill", "kill everything"])
def test_an_abrupt_end_leaves_a_video_that_plays(tmp_path, end):
    script = start_script(
        tmp_path,
        """
        env = space(timestep=0.01)
        mjkin.VideoRecorder(env, "a.mp4", size=(320, 240), quality="plain")
        env.data.qvel[3:] = 1.0
        env.run(duration=3.0)
        print("ready", flush=True)
        raise RuntimeError(sys.stdin.readline())
        """,
        stdin=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert script.stdout.readline() == "ready\n", script.stderr.read()
    helpers = psutil.Process(script.pid).children(recursive=True)
    if end == "ctrl-c":
        os.killpg(script.pid, signal.SIGINT)
    elif end != "exception":
        for helper in reversed(helpers) if end == "kill everything" else ():
            helper.kill()
        script.kill()
    _, errors = script.communicate(timeout=PATIENCE)
    assert "RenderError" not in errors
    until(lambda: all(has_ended(each.pid) for each in helpers), pause=0.05)
    most_seconds_lost = {"kill": 0.4, "kill everything": 1.2}.get(end, 0)
    assert len(decode(tmp_path / "a.mp4")[0]) >= 90 - 30 * most_seconds_lost
