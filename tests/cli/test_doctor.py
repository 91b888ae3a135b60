import re

import mujoco

from mjkin.cli import main
from tests.view.desktop import virtual_desktop
from tests.view.scenes import without_gl


def test_it_reports_versions_and_what_works(capsys):
    with virtual_desktop("320x240"):
        assert main(["doctor"]) == 0
    report = capsys.readouterr().out
    assert re.search(rf"^mujoco +{mujoco.__version__}$", report, re.MULTILINE)
    for line in (r"OpenGL +ok: \w+, ", r"ffmpeg +ok: \S*\d", "video +ok", "viewer +ok"):
        assert re.search(f"^{line}", report, re.MULTILINE)


def test_without_gl_it_fails_and_says_what_to_install(capsys, tmp_path, monkeypatch):
    without_gl(tmp_path / "libraries", monkeypatch)
    assert main(["doctor"]) == 1
    report = capsys.readouterr().out
    assert re.search(r"Install Mesa.*\n.*mesa", report)
    assert "It needs OpenGL." in report
    assert "DISPLAY is not set" in report


def test_without_ffmpeg_it_fails_and_says_what_to_install(capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(tmp_path / "no-ffmpeg"))
    monkeypatch.delenv("DISPLAY", raising=False)
    assert main(["doctor"]) == 1
    assert "pip install --force-reinstall imageio-ffmpeg" in capsys.readouterr().out
