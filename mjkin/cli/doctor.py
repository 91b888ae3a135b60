"""`mjkin doctor`: what is installed, what works, and what to install for the rest."""

import argparse
import platform
import textwrap
from importlib import metadata

import mjkin

_LIBRARIES = ("mujoco", "pin", "numpy", "scipy", "numba", "matplotlib", "imageio-ffmpeg", "glfw")
_EXTRAS = {
    "menagerie": "mujoco-menagerie",
    "xacro": "xacro",
    "dask": "dask",
    "gym": "gymnasium",
    "export": "pyarrow",
}
_NAME_WIDTH = 18


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has no options."""
    parser.epilog = "The exit status is 0 if video can be made, with or without a display, else 1."


def run(args: argparse.Namespace) -> int:
    """Print the report."""
    _print("mjkin", mjkin.__version__)
    _print("Python", f"{platform.python_version()}, {platform.system()} {platform.machine()}")
    for library in _LIBRARIES:
        _print(library, _version(library) or f"missing: pip install {library}")
    print()
    for extra, library in _EXTRAS.items():
        _print(library, _version(library) or f'optional; in the clone: pip install ".[{extra}]"')
    print()
    findings = mjkin.check_graphics()
    for name, finding in findings.items():
        _print(name, f"{'ok' if finding.works else 'unavailable'}: {finding.detail}")
    return 0 if findings["video"].works else 1


def _version(library: str) -> str | None:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return None


def _print(name: str, text: str) -> None:
    print(name.ljust(_NAME_WIDTH) + textwrap.indent(text, " " * _NAME_WIDTH).lstrip(), flush=True)
