"""A loaded model needs no file on disk."""

import shutil

import mujoco
import pytest
from PIL import Image

from mjkin.scene.files import load_model
from tests.scene.files.samples import ascii_stl, binary_stl, meshed, write

MJCF = """<mujoco><compiler assetdir="parts"/><asset><mesh file="m.stl"/><mesh file="text.stl"/>
    <texture name="flat" type="2d" file="t.png"/><texture name="cube" fileleft="t.png"/>
    <hfield name="h" file="t.png" size="1 1 1 1"/></asset>
    <worldbody><body><geom type="mesh" mesh="m"/></body></worldbody></mujoco>"""


@pytest.mark.parametrize("source", ["mjcf", "urdf", "spec", "mjz"])
def test_the_files_may_go_after_loading(tmp_path, source):
    folder = tmp_path / "robot"
    write(folder / "parts/m.stl", binary_stl())
    write(folder / "parts/text.stl", ascii_stl() if source == "mjcf" else binary_stl())
    Image.new("RGB", (4, 4), (10, 200, 30)).save(folder / "parts/t.png")
    path = write(folder / "r.xml", meshed("parts/m.stl") if source == "urdf" else MJCF)
    if source in ("spec", "mjz"):
        path = mujoco.MjSpec.from_file(str(path))
    if source == "mjz":
        path.encode(str(folder / "r.mjz"), path.compile())
        path = folder / "r.mjz"
    spec = load_model(path).spec
    before = spec.copy().compile()
    shutil.rmtree(folder)
    mujoco.mj_clearCache(mujoco.mj_getCache())
    after = spec.compile()
    assert after.mesh_vert.size
    for field in ("mesh_vert", "tex_data", "hfield_data"):
        assert (getattr(before, field) == getattr(after, field)).all()
