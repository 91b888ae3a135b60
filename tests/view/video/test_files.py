"""No recording or still harms a finished file, or shares one with another writer."""

import resource

import mujoco
import pytest

import mjkin
from mjkin.view.video.writer import VideoWriter
from tests.processes.waiting import PATIENCE
from tests.view.scenes import SMALL, coloured, decode, ffmpeg_writing, space, start_script

EARLIER = "an earlier video"


def contents(folder):
    return {each.name: each.read_text() for each in folder.iterdir()}


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
def test_a_failed_recording_leaves_the_earlier_file(tmp_path, name):
    (tmp_path / name).write_text(EARLIER)
    with space(timestep=0.01) as env:
        mjkin.VideoRecorder(env, tmp_path / name, **SMALL)
        env.run(duration=1.0)
        ffmpeg_writing(tmp_path / name).kill()
        with pytest.raises(mjkin.RenderError, match="left as it was"):
            env.run(duration=60.0)
    assert contents(tmp_path) == {name: EARLIER}


def test_a_rendering_that_is_cut_short_leaves_the_earlier_file(tmp_path):
    (tmp_path / "a.mp4").write_text(EARLIER)
    model = mujoco.MjModel.from_xml_string("<mujoco/>")
    with pytest.raises(KeyboardInterrupt), VideoWriter(tmp_path / "a.mp4", **SMALL) as writer:
        writer.write(model, model.qpos0)
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a.mp4": EARLIER}


def test_a_still_on_a_full_disk_leaves_the_earlier_file(tmp_path):
    (tmp_path / "a.png").write_text(EARLIER)
    with space() as env:
        camera = mjkin.Camera(env, **SMALL)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, limits[1]))
        try:
            with pytest.raises(mjkin.RenderError, match="Cannot write"):
                camera.save(tmp_path / "a.png")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        with pytest.raises(mjkin.RenderError, match="must be a file name"):
            camera.save(None)
    assert contents(tmp_path) == {"a.png": EARLIER}


def test_only_a_video_is_replaced_under_a_name_that_is_not_a_videos(tmp_path):
    (tmp_path / "notes.txt").write_text("results")
    (tmp_path / "link.mp4").symlink_to("notes.txt")
    with space() as env:
        for name in ("notes.txt", "link.mp4"):
            with pytest.raises(mjkin.RenderError, match=r"notes\.txt is not a video"):
                mjkin.VideoRecorder(env, tmp_path / name, **SMALL)
        for seconds in (0.2, 0.1):
            with mjkin.VideoRecorder(env, tmp_path / "gain_0.5", **SMALL):
                env.run(duration=seconds)
    assert (tmp_path / "notes.txt").read_text() == "results"
    assert len(decode(tmp_path / "gain_0.5")[0]) == 3


def test_other_processes_and_forks_leave_a_recording_alone(tmp_path):
    script = start_script(
        tmp_path,
        """
        import os, pytest
        env = space(timestep=0.01)
        recorder = mjkin.VideoRecorder(env, "a.mp4", **SMALL)
        still, camera = mjkin.VideoRecorder(env, "a.png", **SMALL), mjkin.Camera(env, **SMALL)
        env.run(duration=0.5)
        if os.fork() == 0:
            env.model.geom_rgba[:] = BLUE
            env.run(duration=1.0)
            assert recorder.closed and coloured(camera.rgb(), 2).any()
            with pytest.raises(mjkin.RenderError, match="Another recorder is writing"):
                mjkin.VideoRecorder(env, "a.mp4", **SMALL)
            with pytest.raises(mjkin.RenderError, match="Another recorder is writing"):
                camera.save("a.png")
            env.close()
            sys.exit()
        assert os.wait()[1] == 0 and os.path.getsize("a.png") == 0
        env.run(duration=0.5)
        assert coloured(camera.rgb(), 0).any()
        env.close()
        """,
    )
    _, errors = script.communicate(timeout=2 * PATIENCE)
    assert (script.returncode, errors) == (0, "")
    frames = decode(tmp_path / "a.mp4")[0]
    assert len(frames) == 30
    assert all(coloured(frame, 0).any() for frame in frames + decode(tmp_path / "a.png")[0])
