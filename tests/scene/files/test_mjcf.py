import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mjkin.errors import SceneError
from mjkin.scene.files import load_model
from tests.scene.files.samples import binary_stl, load, meshed, write

PART = """<mujoco><compiler meshdir="meshes"/><asset><mesh file="m.stl"/></asset>
    <worldbody><body name="b"><geom type="mesh" mesh="m"/></body></worldbody></mujoco>"""


def attached(*specs):
    parent = mujoco.MjSpec()
    for i, spec in enumerate(specs):
        parent.attach(spec, prefix=f"{i}_", frame=parent.worldbody.add_frame())
    return parent


@pytest.mark.parametrize("name", ["robotiq_2f85/scene.xml", "wonik_allegro/scene_left.xml"])
def test_a_sound_file_compiles_bit_for_bit_as_in_mujoco(models, name):
    file = models / "menagerie" / name
    ours, theirs = load_model(file).spec.compile(), mujoco.MjModel.from_xml_path(str(file))
    for field in dir(theirs):
        names_files = field == "_sizes" or field.endswith("pathadr")
        if isinstance(getattr(theirs, field), np.ndarray) and not names_files:
            assert np.array_equal(getattr(ours, field), getattr(theirs, field)), field


def test_includes_nest_in_any_encoding_and_bring_their_own_assets(tmp_path):
    write(tmp_path / "parts/m.stl", binary_stl())
    write(tmp_path / "parts/geom.xml", '<x><geom type="mesh" mesh="m"/></x>'.encode("utf-16"))
    write(
        tmp_path / "parts/body.xml",
        """<mujocoinclude><asset><mesh file="m.stl"/></asset><worldbody><body name="b">
        <include file="geom.xml"/></body></worldbody></mujocoinclude>""",
    )
    model, _ = load(tmp_path / "r.xml", '<mujoco><include file="parts/body.xml"/></mujoco>')
    assert model.body("b").mass[0] == pytest.approx(6, rel=1e-5)


def test_submodels_keep_their_own_folders_and_settings(tmp_path):
    assets = bodies = ""
    for size, name in enumerate("ab", start=1):
        write(tmp_path / name / "meshes/m.stl", binary_stl([size / 10] * 3))
        write(tmp_path / name / "p.xml", PART.replace("<compiler", '<compiler boundmass="3"'))
        assets += f'<model name="{name}" file="{name}/p.xml"/>'
        bodies += f'<attach model="{name}" body="b" prefix="{name}_"/>'
    text = f"<mujoco><asset>{assets}</asset><worldbody>{bodies}</worldbody></mujoco>"
    scene = attached(load_model(write(tmp_path / "r.xml", text)).spec)
    scene.encode(str(tmp_path / "r.mjz"), scene.compile())
    assert_allclose(load_model(tmp_path / "r.mjz").spec.compile().body_mass, [0, 3, 8], rtol=1e-5)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ('<geom sise="1"/>', "sise"),
        ('<geom size="-1"/>', "size"),
        ("<body><joint/></body>", "mass"),
        ('<include file="gone.xml"/>', "'gone.xml' was not found"),
    ],
)
def test_a_fault_in_an_included_file_is_reported_at_its_line(tmp_path, fault, message):
    write(tmp_path / "part.xml", f"<mujoco><!--\n\n--><worldbody>\n{fault}\n</worldbody></mujoco>")
    with pytest.raises(SceneError, match=f"part.xml, line 4: .*{message}"):
        load(tmp_path / "r.xml", '<mujoco>\n<include file="part.xml"/></mujoco>')


@pytest.mark.parametrize("element", ['<include file="{}"/>', '<asset><model file="{}"/></asset>'])
def test_a_cycle_is_an_error(tmp_path, element):
    write(tmp_path / "b.xml", f"<mujoco>{element.format('a.xml')}</mujoco>")
    with pytest.raises(SceneError, match=r"b.xml, line 1: .*cycle: a.xml -> b.xml -> a.xml"):
        load(tmp_path / "a.xml", f"<mujoco>{element.format('b.xml')}</mujoco>")


@pytest.mark.parametrize(("depth", "copies", "limit"), [(40, 1, "32"), (25, 2, "2000 files")])
def test_includes_are_limited(tmp_path, depth, copies, limit):
    for i in range(depth):
        includes = f'<include file="{i + 1}.xml"/>' * copies
        write(tmp_path / f"{i}.xml", f"<mujoco>{includes}</mujoco>")
    write(tmp_path / f"{depth}.xml", "<mujoco><option/></mujoco>")
    with pytest.raises(SceneError, match=limit):
        load_model(tmp_path / "0.xml")


@pytest.mark.filterwarnings("ignore:compiler attribute 'settotalmass'")
@pytest.mark.parametrize(
    "setting",
    [
        'boundmass="5"',
        'boundinertia="5"',
        'balanceinertia="true"',
        'settotalmass="9"',
        'inertiafromgeom="true"',
        'inertiafromgeom="false"',
        'inertiagrouprange="1 2"',
        'alignfree="true" boundmass="2"',
        'fitaabb="true"',
        'angle="radian" eulerseq="ZYX"',
    ],
)
def test_compiler_settings_mean_the_same_attached_and_saved(tmp_path, monkeypatch, setting):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "m.stl", binary_stl())
    moments = 'diaginertia="1 1 3"' if "balance" in setting else 'fullinertia="1 1.2 1.4 .1 0 0"'
    text = f"""<mujoco><compiler {setting}/><asset><mesh file="m.stl"/></asset><worldbody>
        <body euler="1 2 3"><joint range="0 1"/><geom size=".1"/>
          <frame pos="0 1 0" euler="1 0 0"><inertial pos="0 0 1" mass="1" {moments}/></frame>
          <body><geom size=".2"/><geom size=".1" group="2" pos="1 0 0"/>
            <frame pos="1 0 0" euler="0 1 0"><geom type="sphere" mesh="m"/></frame></body></body>
        <body><freejoint/><inertial pos="1 0 0" euler="1 0 0" mass="1" diaginertia="1 2 2.5"/>
          <geom size=".1"/></body></worldbody></mujoco>"""
    expected = mujoco.MjModel.from_xml_path(str(write(tmp_path / "r.xml", text)))
    scene = attached(load_model("r.xml").spec)
    scene.compiler.savecompiled = False
    scene.encode("r.mjz", scene.compile())
    fields = "body_mass body_ipos body_pos body_quat geom_size geom_pos jnt_range dof_M0"
    for model in (scene.compile(), mujoco.MjSpec.from_file("r.mjz").compile()):
        for field in fields.split():
            assert_allclose(
                getattr(model, field), getattr(expected, field), atol=1e-9, err_msg=field
            )


def test_fixed_bodies_and_visuals_are_kept_whatever_the_file_says(tmp_path):
    text = """<mujoco><compiler fusestatic="true" discardvisual="true"/><worldbody>
        <body name="a"><geom size="1" contype="0" conaffinity="0"/></body></worldbody></mujoco>"""
    model, _ = load(tmp_path / "r.xml", text)
    assert (model.nbody, model.ngeom) == (2, 1)


def test_a_spec_is_copied_and_no_longer_needs_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for size, name in enumerate("ab", start=1):
        write(tmp_path / name / "meshes/m.stl", binary_stl([size] * 3))
        write(tmp_path / name / "p.xml", PART)
    own = attached(mujoco.MjSpec.from_file("a/p.xml"), mujoco.MjSpec.from_file("b/p.xml"))
    loaded = load_model(own)
    monkeypatch.chdir(tmp_path / "a")
    assert_allclose(attached(loaded.spec).compile().body_mass, [0, 1000, 8000], rtol=1e-5)
    assert [(mesh.name, mesh.file) for mesh in own.meshes] == [("0_m", "m.stl"), ("1_m", "m.stl")]


def test_same_named_assets_in_memory_stay_apart():
    specs = [
        load_model(mujoco.MjSpec.from_string(PART, assets={name: binary_stl([size] * 3)})).spec
        for name, size in (("meshes/m.stl", 1), ("meshes/m.stl", 2), ("m.stl", 3))
    ]
    assert len({name for spec in specs for name in spec.assets}) == 3
    assert_allclose(attached(*specs).compile().body_mass, [0, 1e3, 8e3, 27e3], rtol=1e-5)


def test_a_spec_that_does_not_compile_is_named():
    spec = mujoco.MjSpec()
    spec.modelname = "mine"
    spec.worldbody.add_body(name="ghost").add_joint()
    with pytest.raises(SceneError, match=r"the MjSpec 'mine': .*ghost"):
        load_model(spec)


def test_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "meshes/m.stl", binary_stl())
    write(tmp_path / "r.urdf", meshed("meshes/m.stl"))
    write(tmp_path / "p.xml", PART.replace("<compiler", '<option impratio="3"/><compiler'))
    warns = """<mujoco><option impratio="2"/><asset><model name="p" file="p.xml"/></asset>
        <worldbody><attach model="p" body="b" prefix="p_"/></worldbody></mujoco>"""
    write(tmp_path / "r.xml", warns)
    before = sorted(tmp_path.rglob("*"))
    load_model("r.urdf")
    load_model("r.xml")
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "content",
    [
        '<custom><text name="t"><![CDATA[a <!-- b --> "c"\n d]]></text></custom>',
        '<asset><mesh file="no_such_folder/../m.stl"/></asset>',
        '<compiler discardvisual="true"/><asset><texture type="2d" file="gone.png"/></asset>',
        f"<worldbody>{'<body>' * 450}{'</body>' * 450}</worldbody>",
        "loose text & more",
    ],
    ids=range(5),
)
def test_what_mujoco_loads_loads(tmp_path, content):
    write(tmp_path / "m.stl", binary_stl())
    ours, _ = load(tmp_path / "r.xml", f"<mujoco>{content}</mujoco>")
    theirs = mujoco.MjModel.from_xml_path(str(tmp_path / "r.xml"))
    assert (ours.nbody, ours.nmesh, ours.text_data) == (
        theirs.nbody,
        theirs.nmesh,
        theirs.text_data,
    )
