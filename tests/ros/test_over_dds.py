"""Runs each file of `isolated/` in a network namespace, where real DDS can reach nothing else."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PYTHON = ["sh", ROOT / "scripts" / "isolated-ros.sh", sys.executable]
FILES = sorted(Path(__file__).with_name("isolated").glob("check_*.py"))


def run(*arguments):
    return subprocess.run(
        [*PYTHON, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=900
    )


@pytest.fixture(scope="session")
def ros():
    probe = run("-c", "import importlib.util; print(bool(importlib.util.find_spec('rclpy')))")
    if probe.returncode:
        pytest.skip(f"no network namespace can be made: {probe.stderr.strip()}")
    if probe.stdout.strip() != "True":
        pytest.skip("no rclpy: 'make test-ros' installs it for Python 3.11 on Linux x86-64")


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_in_a_namespace(ros, file, tmp_path):
    # A sourced ROS brings pytest plugins of its own.
    options = ["--disable-plugin-autoload", "-p", "no:cacheprovider", "--tb=short"]
    result = run("-m", "pytest", *options, "--basetemp", tmp_path / "inner", file)
    assert result.returncode == 0, result.stdout + result.stderr
