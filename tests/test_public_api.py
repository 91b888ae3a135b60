import inspect
import subprocess
import sys

import mjkin
import mjkin.trials
import mjkin.view
from scripts import api_reference


def test_public_signatures_are_as_pinned():
    """A pinned line may give way only to one that every existing call still fits."""
    assert api_reference.signatures() == api_reference.PINNED.read_text("utf-8").splitlines()


def test_the_reference_is_that_of_the_docstrings():
    assert api_reference.REFERENCE.read_text("utf-8") == api_reference.reference(), (
        "run python -m scripts.api_reference"
    )


def test_the_namespace_is_all_and_every_name_is_documented():
    assert dir(mjkin) == sorted(mjkin.__all__)
    assert set(mjkin.view.__all__) | set(mjkin.trials.__all__) <= set(mjkin.__all__)
    assert [
        name
        for name, value in api_reference.public_objects()
        if value is not mjkin.Motion and not inspect.getdoc(value)
    ] == []


def test_importing_loads_nothing_heavy_beyond_the_engines():
    code = """
import sys, mujoco, pinocchio
before = set(sys.modules)
import mjkin
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert set(run.stdout.split()) <= {"mjkin", "numpy"}
