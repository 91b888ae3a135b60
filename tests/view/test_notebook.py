import base64
import io
import re

import numpy as np
from PIL import Image

import mjkin
from tests.view.scenes import SMALL, coloured, space, without_gl


def test_an_env_shows_as_a_picture_while_it_can(tmp_path, monkeypatch, caplog):
    with space() as env:
        with monkeypatch.context() as patch:
            without_gl(tmp_path / "libraries", patch)
            patch.setattr("mjkin.view.render.remote._shared", set())
            assert env._repr_png_() is None and "Install Mesa" in caplog.text
        assert coloured(np.asarray(Image.open(io.BytesIO(env._repr_png_()))), 0).any()
    assert env._repr_png_() is None


def test_a_finished_recorder_shows_its_video(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with space() as env:
        recorder = mjkin.VideoRecorder(env, 'a "b".mp4', **SMALL)
        assert recorder._repr_html_() is None
    embedded = re.match('<video src="data:video/mp4;base64,(.*?)"', recorder._repr_html_())
    assert base64.b64decode(embedded[1]) == recorder.path.read_bytes()
    monkeypatch.setattr("mjkin.view.notebook._LARGEST_EMBEDDED_FILE", 10)
    assert recorder._repr_html_().startswith('<video src="a%20%22b%22.mp4"')
