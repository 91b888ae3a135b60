"""A virtual X display with a keyboard and a mouse."""

import contextlib
import os
import shutil
import subprocess

import numpy as np
import pytest
from PIL import ImageGrab

from tests.processes.waiting import PATIENCE

LEFT, RIGHT, WHEEL_UP = 1, 3, 4


class Desktop:
    def __init__(self, display):
        self.display = display
        self.window = None

    def xdotool(self, *words):
        return subprocess.run(
            ["xdotool", *map(str, words)],
            env={**os.environ, "DISPLAY": self.display},
            capture_output=True,
            text=True,
            check=True,
            timeout=PATIENCE,
        ).stdout

    def enter(self, title="mjkin"):
        """Wait for a window. With no window manager, keys go to the one under the pointer."""
        self.window = self.xdotool("search", "--sync", "--name", f"^{title}$").split()[0]
        lines = self.xdotool("getwindowgeometry", "--shell", self.window).split()
        geometry = {name: int(value) for name, value in (line.split("=") for line in lines)}
        self.corner = geometry["X"], geometry["Y"]
        self.size = geometry["WIDTH"], geometry["HEIGHT"]
        self.move(0.5, 0.5)

    def move(self, across, down):
        x, y = round(across * self.size[0]), round(down * self.size[1])
        self.xdotool("mousemove", "--window", self.window, x, y)

    def key(self, *keys):
        self.xdotool("key", *keys)

    def screenshot(self):
        screen = np.asarray(ImageGrab.grab(xdisplay=self.display))
        return screen[self.corner[1] :, self.corner[0] :][: self.size[1], : self.size[0]]


@contextlib.contextmanager
def virtual_desktop(screen="720x540"):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("install xvfb and xdotool to test the viewer")
    read_end, write_end = os.pipe()
    options = f"-displayfd {write_end} -nolisten tcp -noreset -screen 0 {screen}x24"
    server = subprocess.Popen(
        ["Xvfb", *options.split()], pass_fds=[write_end], stderr=subprocess.DEVNULL
    )
    os.close(write_end)
    try:
        with os.fdopen(read_end) as pipe:
            desktop = Desktop(f":{int(pipe.readline())}")
        desktop.server = server
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("DISPLAY", desktop.display)
            patch.delenv("WAYLAND_DISPLAY", raising=False)
            yield desktop
    finally:
        server.terminate()
        server.wait()
