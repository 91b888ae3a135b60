import math
import time

import numpy as np
import psutil
import pytest

import mjkin
from mjkin.view.render.text import with_text
from mjkin.view.viewer.pacing import Pacer
from mjkin.view.viewer.status import status_lines
from tests.processes.waiting import until
from tests.view.desktop import LEFT, RIGHT, WHEEL_UP, virtual_desktop
from tests.view.scenes import BLUE, FRONT, cell, centre, coloured, cube, decode, space

TOP = mjkin.CameraSpec(name="top", pos=(0.25, 0, 2), fovy=45)


@pytest.fixture
def desktop():
    with virtual_desktop() as desktop:
        yield desktop


def after(viewer, condition):
    """Wait, with time standing still, for what the user did to take effect."""
    until(condition, doing=viewer.update, pause=0.01)


def shows(desktop, viewer, channel, across, down):
    """Wait for something of that colour to be at that place in the window."""

    def is_there():
        mask = coloured(desktop.screenshot(), channel)
        return mask.any() and abs(centre(mask) / desktop.size - (across, down)).max() < 0.02

    until(is_there, doing=viewer.update, pause=0.03)


def select_the_middle(desktop, viewer):
    # On a busy machine the two clicks can be seen too far apart, so it may take another try.
    def double_click():
        desktop.xdotool("click", "--repeat", 2, "--delay", 5, LEFT)
        for _ in range(30):
            viewer.update()
            time.sleep(0.015)

    desktop.move(0.5, 0.5)
    until(lambda: viewer.selected_body, doing=double_click)


def drag(desktop, button, condition, doing):
    """Hold a button, and move to the right until it has had its effect."""
    places = iter(np.linspace(0.5, 0.9, 200))

    def nudge():
        desktop.move(next(places, 0.9), 0.5)
        for _ in range(10):
            doing()
            time.sleep(0.002)

    desktop.move(0.5, 0.5)
    desktop.xdotool("mousedown", button)
    until(condition, doing=nudge)


def test_keys_pause_pace_reset_and_close(desktop, caplog):
    with space() as env, mjkin.Viewer(env, title="my title", realtime_factor=0.5) as viewer:
        desktop.enter("my title")
        started = time.perf_counter()
        env.run(duration=0.3)
        assert time.perf_counter() - started > 0.3  # never faster than asked, whatever the load

        desktop.key("period", "period")
        after(viewer, lambda: viewer.realtime_factor == 2.0)
        desktop.key("comma")
        after(viewer, lambda: viewer.realtime_factor == 1.0)

        paused_at = []
        viewer.on_key("P", lambda: (paused_at.append(env.time), desktop.key("o")))
        viewer.on_key("o", lambda: (paused_at.append(env.time), desktop.key("space")))
        desktop.key("space", "p")
        until(lambda: len(paused_at) == 2, doing=env.step)
        assert paused_at[0] == paused_at[1]
        assert not viewer.paused

        assert not viewer.key_pressed("Left")
        desktop.xdotool("keydown", "Left")
        until(lambda: viewer.key_pressed("left"), doing=env.step)
        env.run(duration=0.1)
        assert viewer.key_pressed("left")
        desktop.xdotool("keyup", "Left")
        until(lambda: not viewer.key_pressed("left"), doing=env.step)
        with pytest.raises(mjkin.RenderError, match="Did you mean 'escape'"):
            viewer.key_pressed("esc")

        typed = []
        for key in "+=/":
            viewer.on_key(key, lambda key=key: typed.append(key))
        env.run(duration=0.1)
        desktop.xdotool("keydown", "plus")
        until(lambda: viewer.key_pressed("+"), doing=env.step)
        desktop.xdotool("keyup", "plus", "key", "slash", "equal")
        until(lambda: typed[-2:] == ["/", "="] and not viewer.key_pressed("+"), doing=env.step)
        assert typed.count("+") == 1

        resets = []
        env.on_reset = lambda env: resets.append(env.time)
        desktop.key("BackSpace")
        until(lambda: resets, doing=env.step)
        env.run(duration=0.1)
        assert resets == [0]

        desktop.key("ctrl+q")
        until(lambda: not env.step())
        assert not viewer.is_open
        assert not env.step()
        viewer.hold()
        viewer.close()
        assert env.step()
    assert "lost" not in caplog.text


def test_the_panels_reset_button_runs_the_envs_own_reset():
    with virtual_desktop("450x810") as desktop, space() as env, mjkin.Viewer(env) as viewer:
        resets = []
        env.on_reset = resets.append
        desktop.enter()
        desktop.key("Tab")
        until(lambda: desktop.screenshot()[487, :100].mean() > 30, doing=env.step, pause=0.01)
        assert not resets
        desktop.xdotool("mousemove", "--window", desktop.window, 56, 487, "click", LEFT)
        after(viewer, lambda: resets)
        assert env.time == 0


def test_the_mouse_moves_the_view_and_it_follows_cameras_and_rebuilds(desktop):
    with space(cameras=[TOP]) as env, mjkin.Viewer(env, camera=FRONT) as viewer:
        desktop.enter()
        shows(desktop, viewer, 0, 0.5, 0.5)
        metre = 1 / (4 * math.tan(math.radians(22.5)))  # of the window's height
        env.add_object(cube("other", (0, 0, 0.4), BLUE))
        shows(desktop, viewer, 2, 0.5, 0.5 - 0.4 * metre)
        mjkin.Overlay(env).arrow((0, 0, -0.4), (0.1, 0, 0), rgba=(0, 1, 0, 1))
        shows(desktop, viewer, 1, 0.5 + 0.05 * metre * 0.75, 0.5 + 0.4 * metre)
        viewer.use_camera(mjkin.TrackingCamera("other", 2, 90, 0))
        shows(desktop, viewer, 2, 0.5, 0.5)
        env.remove_object("other")
        viewer.use_camera("top")
        shows(desktop, viewer, 0, 0.5 - 0.25 * metre * 0.75, 0.5)
        after(viewer, lambda: viewer.camera == "top")
        with pytest.raises(mjkin.SceneError, match="Did you mean 'top'"):
            viewer.use_camera("tpo")
        viewer.set_free_camera((0, 0, 0), 2, 90, 0)
        after(viewer, lambda: viewer.camera == FRONT)

        desktop.xdotool("click", WHEEL_UP)
        after(viewer, lambda: viewer.camera.distance != 2)
        drag(desktop, RIGHT, lambda: viewer.camera.lookat[0] < -0.01, viewer.update)
        desktop.xdotool("mouseup", RIGHT)
        drag(desktop, LEFT, lambda: viewer.camera.azimuth < 85, viewer.update)


@pytest.mark.usefixtures("models")
def test_a_drag_on_real_meshes_is_felt_by_the_wrist_sensor_on_top_of_a_wrench_slot(desktop):
    with cell(menagerie=True) as env:
        arm = env.create_robot()
        hand = env.model.body(env.model.site("g_pinch").bodyid[0]).name
        env.bind_wrench(hand).wrench = (0, 0, -5, 0, 0, 0)
        env.run(duration=0.5)
        palm = (arm.tcp_pose * mjkin.pose((0, 0, -0.12))).translation
        viewer = mjkin.Viewer(env, camera=mjkin.FreeCamera(palm, 0.8, 90, 0))
        sensor = arm.ft_sensor()
        desktop.enter()
        select_the_middle(desktop, viewer)
        assert viewer.selected_body.startswith("g_")

        desktop.xdotool("keydown", "ctrl")
        drag(desktop, RIGHT, lambda: sensor.external[0] > 2, env.step)
        env.run(duration=0.2)
        force = sensor.external[:3]
        assert force[0] > 1.5
        np.testing.assert_allclose(force[1:], (0, -5), atol=0.1 * force[0])
        while_dragged = env.snapshot()
        desktop.xdotool("mouseup", RIGHT)
        until(lambda: abs(sensor.external[:3] - (0, 0, -5)).max() < 0.05, doing=env.step)
        env.restore(while_dragged)
        env.run(duration=0.5)
        np.testing.assert_array_equal(env.data.xfrc_applied.sum(axis=0), (0, 0, -5, 0, 0, 0))

        resting = sensor.external
        drag(desktop, LEFT, lambda: abs(sensor.external - resting)[3:].max() > 0.02, env.step)
        np.testing.assert_allclose(sensor.external[:3], (0, 0, -5), atol=0.1)
        desktop.xdotool("mouseup", LEFT, "keyup", "ctrl", "key", "d")
        until(lambda: viewer.selected_body is None, doing=env.step)
    assert not viewer.is_open


def test_keys_record_from_each_kind_of_camera(desktop, tmp_path):
    (tmp_path / "recording-001.mp4").write_text("an earlier video")
    settings = {"video_folder": tmp_path, "video_size": (160, 120), "video_fps": 10}
    with space(cameras=[TOP]) as env, mjkin.Viewer(env, camera=FRONT, **settings) as viewer:
        desktop.enter()
        desktop.key("F9")
        after(viewer, lambda: viewer.recorder)
        for camera in (FRONT, None, mjkin.TrackingCamera("cube"), "top"):
            after(viewer, lambda camera=camera: viewer.recorder.camera == camera)
            env.run(duration=0.1)
            desktop.key("F10")
        desktop.key("F9")
        after(viewer, lambda: viewer.recorder is None)
    frames, meta = decode(tmp_path / "recording-002.mp4")
    assert (len(frames), meta["size"]) == (4, (160, 120))
    assert len({coloured(frame, 0).tobytes() for frame in frames}) == 4
    assert (tmp_path / "recording-001.mp4").read_text() == "an earlier video"


def test_overlay_text_is_drawn_in_the_font_of_videos(desktop):
    with space() as env, mjkin.Viewer(env) as viewer:
        desktop.enter()
        overlay = mjkin.Overlay(env)
        overlay.text("θ = 30°, 5 µm")
        expected = (
            with_text(np.zeros_like(desktop.screenshot()), ["θ = 30°, 5 µm"])[:50, :200] == 255
        )

        def white():
            return desktop.screenshot()[:50, :200] == 255

        until(lambda: (white() == expected).all(), doing=viewer.update, pause=0.03)
        overlay.clear()
        until(lambda: not white().any(), doing=viewer.update, pause=0.03)


def test_losing_the_display_ends_the_loop_and_not_the_process(desktop, caplog):
    before = set(psutil.Process().children())
    with space() as env, mjkin.Viewer(env):
        desktop.server.terminate()
        until(lambda: not env.step())
        assert set(psutil.Process().children()) <= before
        assert "window was lost" in caplog.text
        with (
            pytest.raises(mjkin.RenderError, match="did not open"),
            pytest.MonkeyPatch.context() as patch,
        ):
            patch.setenv("DISPLAY", "not a display")
            mjkin.Viewer(env)


def test_no_display_and_bad_input_raise(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with space() as env:
        with pytest.raises(mjkin.RenderError, match=r"needs a display.*VideoRecorder"):
            mjkin.Viewer(env)
        with pytest.raises(ValueError, match="realtime_factor must be a positive"):
            mjkin.Viewer(env, realtime_factor=0)
        with pytest.raises(ValueError, match="even width"):
            mjkin.Viewer(env, video_size=(161, 120))
        assert env.step()


def test_the_status_names_mode_saturation_and_wrench():
    with cell() as env:
        arm = env.create_robot()
        hand = env.model.body(env.model.site("g_pinch").bodyid[0]).name
        env.bind_wrench(hand).wrench = (0, 0, -5, 0, 0, 0)
        env.run(duration=0.25)
        lines = dict(status_lines(env, Pacer(0.5, 0), paused=True))
        assert lines["Time"] == "0.25 s"
        assert lines["Speed"] == "paused (of 0.5x)"
        assert lines["robot0"] == "position"
        assert lines["  wrist"] == "+0.0  +0.0  -5.0 N"
        arm.set_control_mode(mjkin.CtrlMode.TORQUE)
        arm.jnt_trq_cmd[1] = 1e4
        env.step()
        assert ("robot0", "torque, SATURATED: joint 2") in status_lines(env, Pacer(1, 0), False)
