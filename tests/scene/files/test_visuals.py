"""No fault in a visual, a texture or a material stops a robot."""

import io
import struct
import zlib

import pytest
from PIL import Image

from mjkin.errors import SceneError
from tests.scene.files.samples import binary_stl, dae, load, meshed, obj, write

LOOKS_ONLY = 'type="mesh" mesh="m" contype="0" conaffinity="0"'


def png_with_short_sbit():
    """RGBA, with the three bytes of significant bits that RGB would have."""
    stream = io.BytesIO()
    Image.new("RGBA", (4, 4), (10, 200, 30, 255)).save(stream, "PNG")
    chunk = b"sBIT\x08\x08\x08"
    chunk = struct.pack(">I", 3) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return stream.getvalue()[:33] + chunk + stream.getvalue()[33:]


def arm(assets, geom):
    return f"""<mujoco><asset>{assets}</asset><worldbody><body><joint/>
        <geom size=".1" mass="2"/><geom {geom}/></body></worldbody></mujoco>"""


@pytest.mark.parametrize("kind", ["urdf", "xml"])
@pytest.mark.parametrize("is_readable", [True, False])
def test_a_texture_that_mujoco_refuses(tmp_path, kind, is_readable):
    write(tmp_path / "t.png", png_with_short_sbit()[: None if is_readable else 60])
    write(tmp_path / "m.dae", dae(looks=['<texture texture="sam" texcoord="t"/>'], image="t.png"))
    assets = '<texture type="2d" file="t.png"/><material name="m" texture="t"/>'
    text = meshed("m.dae", "visual") if kind == "urdf" else arm(assets, 'size="1" material="m"')
    model, repairs = load(tmp_path / f"r.{kind}", text)
    assert model.tex_data[:3].tolist() == ([10, 200, 30] if is_readable else [])
    assert model.geom_matid[-1] == 0
    assert ("texture 't' was left out" in repairs) != is_readable


@pytest.mark.parametrize(
    ("assets", "geom", "note"),
    [
        ('<mesh name="m" file="gone.stl"/>', LOOKS_ONLY, "'gone.stl' was not found"),
        ('<mesh name="m" file="cut.stl"/>', LOOKS_ONLY, "cut short"),
        ('<mesh name="m" file="empty.obj"/>', LOOKS_ONLY, "visual mesh 'm' was left out"),
        ('<mesh name="m" vertex="0 0 0 1 0 0 0 1 0"/>', LOOKS_ONLY, "visual mesh 'm'"),
        ('<texture name="t" file="gone.png"/><material name="a" texture="t"/>', 'size="1"', "gone"),
        ('<texture name="t" fileleft="a.png" fileup="b.png"/>', 'size="1"', "texture 't'"),
        ('<material name="a" texture="gone"/>', 'size="1" material="a"', "'gone' are not defined"),
        ('<material name="a" rgba="red"/>', 'size="1" material="a"', "<material> was left out"),
        ('<material name="a"/><material name="a"/>', 'size="1"', "repeated name"),
        ("", 'size="1" material="gold"', "'gold' are not defined"),
    ],
)
def test_a_faulty_visual_of_an_mjcf_is_left_out(tmp_path, assets, geom, note):
    write(tmp_path / "cut.stl", binary_stl()[:-60])
    write(tmp_path / "empty.obj", "# nothing")
    model, repairs = load(tmp_path / "r.xml", arm(assets, f'{geom} density="0"'))
    assert (model.njnt, model.body_mass[1]) == (1, 2)
    assert note in repairs


@pytest.mark.parametrize("geom", [LOOKS_ONLY, 'type="mesh" mesh="m" density="0"'])
def test_a_mesh_that_weighs_or_collides_is_never_left_out(tmp_path, geom):
    with pytest.raises(SceneError, match=r"line 1: 'gone.stl' was not found"):
        load(tmp_path / "r.xml", arm('<mesh name="m" file="gone.stl"/>', geom))


@pytest.mark.parametrize("mtl", ["newmtl a\nKd red\n", "newmtl a\nmap_Kd t.png\n", b"\xff\x00"])
def test_a_faulty_material_does_not_cost_an_obj_its_shape(tmp_path, mtl):
    write(tmp_path / "t.png", png_with_short_sbit()[:60])
    write(tmp_path / "m.mtl", mtl)
    write(tmp_path / "m.obj", f"mtllib m.mtl\nusemtl a\n{obj()}")
    assert load(tmp_path / "r.urdf", meshed("m.obj"))[0].mesh_facenum.tolist() == [12]
