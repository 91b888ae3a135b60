from functools import cache

import mujoco
import pytest

from tests.chain.rig import AWKWARD, MENAGERIE, Rig


@pytest.fixture
def awkward():
    return Rig(AWKWARD, "base")


@pytest.fixture(scope="session")
def menagerie(models):
    """Gives the rig of a Menagerie arm by its short name. Tests share it, so must not edit it."""

    @cache
    def rig(name):
        path, base, tip = MENAGERIE[name]
        return Rig(mujoco.MjModel.from_xml_path(str(models / "menagerie" / path)), base, tip)

    return rig
