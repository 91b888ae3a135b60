import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def models():
    """The folder of real robot files. It also serves Menagerie offline."""
    folder = os.environ.get("MJKIN_TEST_MODELS")
    if not folder:
        pytest.skip("set MJKIN_TEST_MODELS to a folder of real robot files (docs/architecture.md)")
    root = Path(folder).resolve()
    os.environ["MENAGERIE_ROOT"] = str(root / "menagerie")
    return root


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("MJKIN_FAIL_ON_SKIP"):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure here: {report.longrepr}"
    return report


@pytest.fixture(params=["embedded", "menagerie"])
def menagerie(request):
    """Runs a test on the embedded Gen3 and gripper, then on Menagerie's."""
    if request.param == "menagerie":
        request.getfixturevalue("models")
    return request.param == "menagerie"
