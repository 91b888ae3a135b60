import mujoco
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from PIL import Image

from mjkin.errors import SceneError
from mjkin.scene.files import load_model
from tests.scene.files.samples import (
    FACES,
    ascii_stl,
    binary_stl,
    corners,
    dae,
    extent,
    inertial,
    load,
    meshed,
    obj,
    pendulum,
    write,
)

EXTENT = [[0, 0, 0], [0.1, 0.2, 0.3]]
Y_UP_BOX = trimesh.Trimesh(corners((0.1, 0.3, -0.2)), FACES)
FORMS = {
    "binary.STL": binary_stl(),
    "says solid.stl": binary_stl(header=b"solid part"),
    "padded.stl": binary_stl() + b"\0\0\n",
    "ascii.stl": ascii_stl(),
    "plain.obj": obj(),
    "plain.ply": trimesh.Trimesh(corners(), FACES).export(file_type="ply"),
    "y_up.glb": Y_UP_BOX.export(file_type="glb"),
    "plain.DAE": dae(),
    "millimetres.dae": dae((100, 200, 300), '<unit name="mm" meter="0.001"/>'),
    "unnamed unit.dae": dae((10, 20, 30), '<unit meter="0.01"/>'),
    "y_up_is_ignored_as_in_ros.dae": dae(asset="<up_axis>Y_UP</up_axis>"),
    "node.dae": dae((0.2, 0.1, 0.3), node="<translate>.1 0 0</translate><rotate>0 0 1 90</rotate>"),
    "latin.obj": f"# pièce\n{obj()}".encode("cp1252"),
    "utf16.dae": dae().encode("utf-16"),
    "broken material.dae": dae(looks=["<color>1 0 0 1</color>"] * 2).replace('"#e1"', '"#gone"'),
    "lost texture.dae": dae(looks=['<texture texture="sam" texcoord="t"/>'], image="gone.png"),
}


@pytest.mark.parametrize("role", ["visual", "collision"])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_one_box_is_that_box(tmp_path, name, role):
    write(tmp_path / name, FORMS[name])
    model, repairs = load(tmp_path / "r.urdf", meshed(name, role))
    assert_allclose(extent(model), EXTENT, atol=1e-6)
    assert repairs == ""


@pytest.mark.parametrize("name", ["ascii.stl", "millimetres.dae", "binary.STL"])
def test_mjcf_takes_them_too(tmp_path, name):
    write(tmp_path / name, FORMS[name])
    text = f"""<mujoco><asset><mesh file="{name}" scale="2 2 2"/></asset><worldbody>
        <body><geom type="mesh" mesh="{name[:-4]}"/></body></worldbody></mujoco>"""
    model, _ = load(tmp_path / "r.xml", text)
    assert_allclose(extent(model) / 2, EXTENT, atol=1e-6)
    assert model.body_mass[1] == pytest.approx(48, rel=1e-5)


@pytest.mark.parametrize("name", ["binary.STL", "plain.DAE"])
def test_a_mirrored_mesh_faces_outwards(tmp_path, name):
    write(tmp_path / name, FORMS[name])
    model, _ = load(tmp_path / "r.urdf", meshed(name, "visual", 'scale="-1 1 2"'))
    assert_allclose(extent(model), [[-0.1, 0, 0], [0, 0.2, 0.6]], atol=1e-6)
    assert trimesh.Trimesh(model.mesh_vert, model.mesh_face).volume == pytest.approx(0.012)


def test_dae_colours_are_kept_and_its_collision_is_one_hull(tmp_path):
    write(tmp_path / "m.dae", dae(looks=["<color>1 0 0 1</color>", "<color>0 0 1 1</color>"]))
    visual, _ = load(tmp_path / "r.urdf", meshed("m.dae", "visual"))
    assert visual.geom_rgba.tolist() == [[1, 0, 0, 1], [0, 0, 1, 1]]
    assert load(tmp_path / "r.urdf", meshed("m.dae"))[0].ngeom == 1


def textured(folder, image):
    Image.new("RGB", (4, 4), (10, 200, 30)).save(folder / image, quality=100)
    look = '<texture texture="sam" texcoord="t"/>'
    write(folder / "m.dae", dae(looks=[look], image=image.replace(" ", "%20")))
    return load_model(write(folder / "r.urdf", meshed("m.dae", "visual"))).spec


def test_a_png_texture_is_kept_through_saving(tmp_path):
    spec = textured(tmp_path, "skin 1.png").copy()
    spec.encode(str(tmp_path / "r.mjz"), spec.compile())
    model = load_model(tmp_path / "r.mjz").spec.compile()
    assert model.tex_data[:3].tolist() == [10, 200, 30]
    assert (model.geom_matid[0], model.mesh_texcoordnum[0]) == (0, 8)


def test_a_jpeg_texture_is_shown_too(tmp_path):
    model = textured(tmp_path, "skin.jpg").compile()
    assert_allclose(model.tex_data[:3], (10, 200, 30), atol=2)
    assert model.geom_matid[0] == 0


def test_obj_colours_come_from_its_mtl(tmp_path):
    write(tmp_path / "m.mtl", "newmtl green\nKd 0 1 0\n")
    write(tmp_path / "m.obj", f"mtllib m.mtl\nusemtl green\n{obj()}")
    model, _ = load(tmp_path / "r.urdf", meshed("m.obj", "visual"))
    assert model.geom_rgba.tolist() == [[0, 1, 0, 1]]


def test_the_objects_of_an_obj_collide_as_separate_hulls(tmp_path):
    write(tmp_path / "m.obj", f"o a\n{obj()}o b\n{obj(shift=1, first=9)}")
    model, _ = load(tmp_path / "r.urdf", meshed("m.obj"))
    assert model.ngeom == 2
    assert_allclose(extent(model), [[0, 0, 0], [1.1, 1.2, 1.3]], atol=1e-6)


def test_same_named_meshes_stay_apart_also_when_saved(tmp_path):
    content = inertial()
    for role, size in (("visual", 1), ("collision", 2)):
        write(tmp_path / role / "m.stl", binary_stl([size] * 3))
        content += f'<{role}><geometry><mesh filename="{role}/m.stl"/></geometry></{role}>'
    spec = load_model(write(tmp_path / "r.urdf", pendulum(content))).spec
    spec.encode(str(tmp_path / "r.mjz"), spec.compile())
    model = mujoco.MjSpec.from_file(str(tmp_path / "r.mjz")).compile()
    assert_allclose(model.geom_pos, [[0.5] * 3, [1] * 3], atol=1e-6)


@pytest.mark.parametrize("role", ["visual", "collision"])
def test_a_single_triangle_loads(tmp_path, role):
    write(tmp_path / "m.stl", binary_stl(faces=FACES[:1]))
    model, _ = load(tmp_path / "r.urdf", meshed("m.stl", role))
    assert_allclose(extent(model), [[0, 0, 0], [0, 0.2, 0.3]], atol=1e-3)


def test_an_stl_with_more_faces_than_mujoco_reads(tmp_path):
    one = binary_stl()
    write(tmp_path / "m.stl", one[:80] + (12 * 17_000).to_bytes(4, "little") + one[84:] * 17_000)
    spec = load_model(write(tmp_path / "r.urdf", meshed("m.stl"))).spec
    assert_allclose(extent(spec.compile()), EXTENT, atol=1e-6)
    # MuJoCo caches a mesh that is a file, and processes one given as numbers at every compile.
    assert spec.meshes[0].file in spec.assets


@pytest.mark.parametrize("content", [bytes(80), binary_stl(faces=FACES[:0]), "solid\nendsolid"])
def test_the_empty_stl_of_a_cad_export_is_left_out(tmp_path, content):
    write(tmp_path / "m.stl", content)
    model, repairs = load(tmp_path / "r.urdf", meshed("m.stl"))
    assert model.ngeom == 0
    assert "'arm' have no extent" in repairs


def test_a_mesh_in_millimetres_is_pointed_out(tmp_path):
    write(tmp_path / "m.stl", binary_stl((100, 200, 300)))
    assert 'scale="0.001' in load(tmp_path / "r.urdf", meshed("m.stl"))[1]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.stl", binary_stl()[:-60], "cut short"),
        ("m.stl", ascii_stl()[:-300], "cut short"),
        ("m.stl", binary_stl((1, 1, np.nan)), "not finite"),
        ("m.dae", dae()[:900], "damaged"),
        ("m.stl", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("m.step", "ISO-10303-21;", "Export it as STL"),
    ],
    ids=range(6),
)
def test_a_bad_mesh_is_an_error_to_collide_and_a_warning_to_see(tmp_path, name, content, cause):
    write(tmp_path / name, content)
    with pytest.raises(SceneError, match=f"r.urdf, line 3: .*{name}.*{cause}"):
        load(tmp_path / "r.urdf", meshed(name))
    model, repairs = load(tmp_path / "r.urdf", meshed(name, "visual"))
    assert model.ngeom == 0
    assert cause in repairs


def test_an_edited_mesh_is_read_again(tmp_path):
    for size in (0.5, 0.25):
        write(tmp_path / "m.dae", dae([size] * 3))
        assert_allclose(extent(load(tmp_path / "r.urdf", meshed("m.dae"))[0])[1], size, atol=1e-6)
