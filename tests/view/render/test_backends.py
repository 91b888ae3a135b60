import os

import pytest

import mjkin
from mjkin.view.render.backends import start_renderer
from tests.processes.waiting import PATIENCE
from tests.view.desktop import virtual_desktop
from tests.view.scenes import SMALL, decode, space, start_script, without_gl


def test_with_no_gl_the_error_gives_the_install_line(tmp_path, monkeypatch):
    without_gl(tmp_path / "libraries", monkeypatch)
    (tmp_path / "kept.mp4").write_text("an earlier video")
    with space() as env:
        with pytest.raises(mjkin.RenderError, match=r"(?s)Install Mesa.*mesa.*egl: .*osmesa: "):
            mjkin.VideoRecorder(env, tmp_path / "kept.mp4")
        assert env.step()
    assert (tmp_path / "kept.mp4").read_text() == "an earlier video"


def test_osmesa_takes_over_when_egl_fails(tmp_path, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "egl")
    monkeypatch.setenv("MUJOCO_EGL_DEVICE_ID", "99")
    monkeypatch.setattr("mjkin.view.render.backends._worked", [])
    with space() as env:
        mjkin.VideoRecorder(env, tmp_path / "a.mp4", **SMALL)
    assert decode(tmp_path / "a.mp4")[0][0].max() > 100


def test_the_back_end_that_the_user_names_comes_first(monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "glfw")
    monkeypatch.setattr("mjkin.view.render.backends._worked", ["egl"])
    with virtual_desktop("320x240"):
        child, description = start_renderer()
        child.stop()
    assert description.startswith("glfw")


def test_all_work_together_beside_the_users_own_renderer_and_after_a_fork(tmp_path):
    with virtual_desktop("320x240"):
        script = start_script(
            tmp_path,
            """
            import mujoco, os
            with space() as env, mujoco.Renderer(env.model) as own:
                viewer = mjkin.Viewer(env)
                mjkin.VideoRecorder(env, "a.mp4", **SMALL)
                camera = mjkin.Camera(env, **SMALL)
                env.run(duration=0.1)
                own.update_scene(env.data)
                assert coloured(own.render(), 0).any() and coloured(camera.rgb(), 0).any()
                if os.fork() == 0:
                    os._exit(int(not coloured(mjkin.Camera(space(), **SMALL).rgb(), 0).any()))
                assert os.wait()[1] == 0
                env.run(duration=0.1)
                assert viewer.is_open
            """,
            env={**os.environ, "MUJOCO_GL": "osmesa", "PYOPENGL_PLATFORM": ""},
        )
        _, errors = script.communicate(timeout=2 * PATIENCE)
    assert script.returncode == 0, errors
    assert len(decode(tmp_path / "a.mp4")[0]) == 6
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.mp4", "script.py"]
