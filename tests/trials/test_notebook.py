"""A real Jupyter kernel, whose Stop button is a Ctrl-C."""

import base64
import io
import sys
import threading
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from jupyter_client import KernelManager
from PIL import Image

import mjkin

SETUP = """
import mjkin
from tests.trials import rigs
env = mjkin.Env(rigs.scene(objects=[]))
arm = env.create_robot()
log = mjkin.TrialLog(env, folder + "/run.mcap", overwrite=True)
video = mjkin.VideoRecorder(env, folder + "/run.mp4", size=(64, 48), fps=5, quality="plain")
"""


class Notebook:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def run(self, cell, stop_after=None):
        """The cell's error or None, and what it showed. Its first print starts the Stop timer."""
        shown = {}

        def on_output(message):
            shown.update(message["content"].get("data", {}))
            if stop_after is not None and message["content"].get("name") == "stdout":
                threading.Timer(stop_after, self.manager.interrupt_kernel).start()

        reply = self.client.execute_interactive(
            cell, output_hook=on_output, stop_on_error=False, timeout=120
        )
        return reply["content"].get("ename"), shown


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    manager = KernelManager(ip="127.0.0.1", connection_file=str(tmp_path / "kernel.json"))
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel(cwd=Path(__file__).parents[2])
    client = manager.blocking_client()
    client.start_channels()
    try:
        client.wait_for_ready(timeout=120)
        yield Notebook(manager, client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_the_stop_button_loses_no_row_and_no_frame(notebook, tmp_path):
    assert notebook.run(f"folder = {str(tmp_path)!r}" + SETUP)[0] is None
    loops = ["env.run(duration=1e6)", "while True: log.record('t', env.time); env.step()"]
    for k, delay in enumerate(np.random.default_rng(0).uniform(0, 0.05, 10)):
        cell = f"print(flush=True)\n{loops[k % 2]}"
        assert notebook.run(cell, stop_after=delay)[0] == "KeyboardInterrupt"
    error, shown = notebook.run("env.step(); end = env.time; env.close(); end")
    end = float(shown["text/plain"])

    trial = mjkin.load_trial(tmp_path / "run.mcap")
    assert error is None and trial.complete
    assert trial.time == pytest.approx(0.002 * np.arange(round(end / 0.002)))
    frames, _ = imageio_ffmpeg.count_frames_and_secs(tmp_path / "run.mp4")
    assert frames == np.ceil(5 * end - 1e-6)

    _, shown = notebook.run("mjkin.load_trial(log.path)")
    with Image.open(io.BytesIO(base64.b64decode(shown["image/png"]))) as plot:
        assert plot.width > 800 and np.asarray(plot).std() > 10
