"""Finding an OpenGL back end that works, and saying what to install when none does."""

import logging
import os
import shutil
import sys

from mjkin.errors import RenderError
from mjkin.processes import ChildProcess
from mjkin.view.render.renderer import GLContext

_START_SECONDS = 120.0
# Package manager: its command, the packages for offscreen rendering, and those for a window.
_PACKAGES = {
    "apt-get": ("apt-get install -y", "libegl1 libgl1 libgl1-mesa-dri libosmesa6", "libglx-mesa0"),
    "dnf": ("dnf install -y", "mesa-libEGL mesa-libGL mesa-dri-drivers", ""),
    "zypper": ("zypper install -y", "Mesa-libEGL1 Mesa-libGL1 Mesa-dri", ""),
    "pacman": ("pacman -S --needed", "mesa libglvnd", ""),
}
_worked: list[str] = []  # the back end that worked last, which is tried before the others


def start_gl_process(backend: str, executable: str = sys.executable) -> ChildProcess:
    """A child process in which MuJoCo uses that back end.

    All OpenGL work is done in one. MuJoCo binds to one GL library per process, when it is
    imported, and a failing driver or a lost display ends the process that it is in.
    """
    environment = {
        "MUJOCO_GL": backend,
        "PYOPENGL_PLATFORM": backend if backend in ("egl", "osmesa") else "",
        "OPENBLAS_NUM_THREADS": "1",
    }
    return ChildProcess("The rendering process", RenderError, environment, executable=executable)


def start_renderer() -> tuple[ChildProcess, str]:
    """A child process with a current GL context, and a description of its back end."""
    failures = []
    for backend in _candidates():
        child = start_gl_process(backend)
        try:
            context = child.create(GLContext, timeout=_START_SECONDS)
            description = f"{backend}, {child.call(context, 'describe').result()}"
        except (RenderError, TimeoutError) as error:
            child.kill()
            failures.append(f"  {backend}: {' '.join(str(error).split()) or 'no answer'}")
            continue
        except BaseException:
            child.kill()
            raise
        _worked[:] = [backend]
        logging.getLogger("mjkin").debug("Rendering with %s.", description)
        return child, description
    raise RenderError(
        f"No OpenGL back end works, so nothing can be rendered. {install_advice()}\n"
        "What was tried:\n" + "\n".join(failures)
    )


def install_advice(*, window: bool = False) -> str:
    """A sentence that ends in the command that installs Mesa on this system."""
    if sys.platform == "darwin":
        return "macOS has OpenGL built in; run this from a desktop session."
    manager = next((name for name in _PACKAGES if shutil.which(name)), "apt-get")
    command, offscreen, onscreen = _PACKAGES[manager]
    sudo = "" if os.geteuid() == 0 else "sudo "
    line = f"{sudo}{command} {offscreen} {onscreen if window else ''}".strip()
    return f"Install Mesa, which needs no GPU:\n  {line}"


def has_display() -> bool:
    """Whether the environment names somewhere to open a window."""
    named = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return sys.platform == "darwin" or bool(named)


def _candidates() -> list[str]:
    possible = ["cgl"] if sys.platform == "darwin" else ["egl", "osmesa"]
    if has_display():
        possible.append("glfw")
    preferred = [os.environ.get("MUJOCO_GL", "").strip().lower(), *_worked]
    return [name for name in dict.fromkeys(preferred + possible) if name in possible]
