"""Ctrl-C at any line leaves cameras, recorders and the viewer usable, and loses no frame."""

import itertools
import math
import os
import signal
import time

import numpy as np
import psutil

import mjkin
from tests.processes.waiting import PATIENCE, interrupted_at, until
from tests.view.desktop import virtual_desktop
from tests.view.scenes import (
    BLUE,
    FRONT,
    RED,
    SMALL,
    coloured,
    cube,
    decode,
    seen_from_front,
    space,
    start_script,
)


def change_colour(env, number):
    """Red and blue in turn. Returns the colour's channel."""
    env.model.geom_rgba[:] = (RED, BLUE)[number % 2]
    return 2 * (number % 2)


def test_a_camera_still_shows_the_edit_that_was_being_sent():
    with space() as env:
        camera = mjkin.Camera(env, FRONT, size=(64, 48), quality="plain")
        for line in itertools.count(1):
            channel = change_colour(env, line)
            interrupted = interrupted_at(line, camera.rgb)
            assert coloured(camera.rgb(), channel).any(), line
            if not interrupted:
                break
    assert line > 30


def test_a_recorder_takes_every_frame_once(tmp_path):
    with space(cube(half=0.2), timestep=0.1) as env:
        recorder = mjkin.VideoRecorder(env, tmp_path / "a.mp4", fps=10, camera=FRONT, **SMALL)
        channels = []
        for line in itertools.count(1):
            channels.append(change_colour(env, line))
            interrupted = interrupted_at(line, env.step)
            if env.time < 0.1 * line - 0.05:
                env.step()
            if not interrupted:
                break
    frames = decode(recorder.path)[0]
    assert len(frames) == recorder.frame_count == line > 30
    assert all(coloured(*pair).any() for pair in zip(frames, channels, strict=True))


def test_starting_and_closing_a_recorder_can_be_interrupted(tmp_path):
    path = tmp_path / "a.mp4"
    path.write_text("an earlier video")
    before = set(psutil.Process().children())
    with space() as env:
        for line in (60, 100, 140):
            assert interrupted_at(line, lambda: mjkin.VideoRecorder(env, path, **SMALL))
            assert set(psutil.Process().children()) <= before
        assert [each.read_text() for each in tmp_path.iterdir()] == ["an earlier video"]
        recorder = mjkin.VideoRecorder(env, path, **SMALL)
        env.run(duration=0.2)
        for line in itertools.count(1):
            if not interrupted_at(line, recorder.close) or recorder.closed:
                break
        assert len(decode(path)[0]) == 6


def test_the_viewer_still_shows_a_rebuild_and_one_press_ends_a_paused_step():
    with virtual_desktop("320x240") as desktop, space() as env:
        viewer = mjkin.Viewer(env, camera=FRONT, realtime_factor=math.inf)
        desktop.enter()
        env.add_object(cube("other", (0, 0, 0.4), BLUE))
        for line in range(1, 200, 3):
            time.sleep(0.02)  # so that a redraw is due
            interrupted_at(line, env.step)
        until(lambda: coloured(desktop.screenshot(), 2).any(), doing=env.step, pause=0.03)
        viewer.paused, paused_at = True, env.time
        assert interrupted_at(100, env.step)
        assert viewer.is_open and env.time == paused_at


def test_ctrl_c_to_the_whole_process_group_spares_the_renderers(tmp_path):
    script = start_script(
        tmp_path,
        """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with space(cube(pos=(-0.4, 0, 0)), timestep=0.01) as env:
            mjkin.VideoRecorder(env, "a.mp4", camera=FRONT, **SMALL)
            camera = mjkin.Camera(env, FRONT, **SMALL)
            env.data.qvel[0] = 1.0
            for _ in range(4):
                try:
                    env.run(duration=0.2)
                    print(flush=True)
                    while True:
                        camera.rgb()
                except KeyboardInterrupt:
                    assert coloured(camera.rgb(), 0).any()
        """,
        start_new_session=True,
    )
    while script.stdout.readline():
        os.killpg(script.pid, signal.SIGINT)
    assert script.communicate(timeout=PATIENCE)[1] == ""
    places = [seen_from_front(frame)[0] for frame in decode(tmp_path / "a.mp4")[0]]
    np.testing.assert_allclose(places, -0.4 + np.arange(24) / 30, atol=0.02)
