import sys

import numpy as np
import pytest

from mjkin.errors import SceneError
from mjkin.scene.files import load_model
from tests.scene.files.samples import (
    BOX,
    binary_stl,
    inertial,
    joint,
    link,
    load,
    pendulum,
    robot,
    write,
)


@pytest.fixture
def package(tmp_path):
    """Laid out as Universal Robots' description is: arguments, YAML, macros and `$(find)`."""
    folder = tmp_path / "arm"
    write(folder / "meshes/m.stl", binary_stl())
    write(folder / "config/big.yaml", "mass: 7\nreach: !degrees 90\n")
    mesh = '<geometry><mesh filename="file://$(find arm)/meshes/m.stl"/></geometry>'
    macro = robot(
        '<xacro:macro name="arm" params="p">',
        link("épaule", inertial("${p.mass}") + f"<collision>{mesh}</collision>"),
        joint("j", "base", "épaule", content='<limit upper="${p.reach}" effort="1" velocity="1"/>'),
        "</xacro:macro>",
    )
    write(folder / "urdf/macro.xacro", macro.encode("utf-16"))
    main = robot(
        '<xacro:arg name="tool" default="false"/>',
        '<xacro:include filename="$(find arm)/urdf/macro.xacro"/>',
        '<xacro:include filename="$(find extras)/more.xacro" optional="true"/>',
        '<xacro:property name="file" value="../config/$(arg size).yaml"/>',
        link("base") + '<xacro:arm p="${xacro.load_yaml(file)}"/>',
        f'<xacro:if value="$(arg tool)">{link("t")}{joint("f", "épaule", "t", "fixed")}</xacro:if>',
        '<gazebo><plugin file="$(find not_installed)/c.yaml"/></gazebo>',
    )
    return write(folder / "urdf/arm.urdf.XACRO", main)


@pytest.mark.parametrize("tool", [False, True])
def test_arguments_yaml_includes_and_packages(package, tool):
    loaded = load_model(package, xacro_args={"size": "big", "tool": tool})
    model = loaded.spec.compile()
    assert (model.body("épaule").mass[0], model.nbody, model.nmesh) == (7, 3 + tool, 1)
    assert model.jnt_range[0, 1] == pytest.approx(np.pi / 2)
    assert loaded.repairs == []


def test_a_required_argument_is_asked_for(package):
    with pytest.raises(SceneError, match=r"'size' has no default\. Give it in xacro_args"):
        load_model(package)


def test_a_misspelt_argument_is_reported(package):
    (repair,) = load_model(package, xacro_args={"size": "big", "tol": True}).repairs
    assert "Did you mean 'tool'" in repair


def test_a_file_of_macros_alone_says_so(package):
    with pytest.raises(SceneError, match=r"only defines macros \('arm'\)"):
        load_model(package.with_name("macro.xacro"))


def test_a_fault_after_expansion_is_reported_at_the_macros_line(package):
    (package.parents[1] / "meshes/m.stl").unlink()
    with pytest.raises(SceneError, match=r"macro.xacro, line 3: The collision mesh"):
        load_model(package, xacro_args={"size": "big"})


@pytest.mark.parametrize(
    ("element", "message"),
    [
        ('<link name="${nmae}"/>', "nmae"),
        ("<xacro:wrist/>", "unknown macro name: xacro:wrist"),
        ('<xacro:include filename="r.xacro"/>', "cycle: r.xacro -> r.xacro"),
        ('<xacro:include filename="$(find gone)/x.xacro"/>', "no package 'gone'.*package_dirs"),
        ("""<link name="${xacro.load_yaml('$(find gone)/x.yaml')}"/>""", "no package 'gone'"),
        ('<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>', "calls itself"),
    ],
)
def test_faults_are_named_with_file_and_line(tmp_path, element, message):
    with pytest.raises(SceneError, match=f"r.xacro, line 3: .*{message}"):
        load(tmp_path / "r.xacro", robot(link("base"), element))


def test_xacro_is_known_by_its_content_and_may_make_mjcf(tmp_path):
    text = """<mujoco><xacro:property name="r" value="0.25"/>
        <worldbody><geom size="${2 * r}"/></worldbody></mujoco>"""
    assert load(tmp_path / "r.xml", text)[0].geom_size[0, 0] == 0.5


def test_without_the_library_the_extra_is_named(package, monkeypatch):
    monkeypatch.setitem(sys.modules, "xacro", None)
    with pytest.raises(SceneError, match=r"\.\[xacro\]"):
        load_model(package)


def test_robotiqs_xacro_gives_the_urdf_that_ros_made_of_it(models):
    file = next((models / "urdf/robotiq_2f85").rglob("*_model.urdf"))
    ours, theirs = (load_model(f).spec.compile() for f in (file.with_suffix(".xacro"), file))
    assert ours.names == theirs.names
    for field in ("body_pos", "body_quat", "body_mass", "jnt_range", "eq_data", "geom_pos"):
        assert np.array_equal(getattr(ours, field), getattr(theirs, field))


@pytest.mark.parametrize("has_library", [True, False])
@pytest.mark.parametrize(
    "leftover",
    [
        "<xacro:grey/>",
        '<xacro:gazebo_colour name="${c}"><a/></xacro:gazebo_colour>',
        '<xacro:include filename="$(find gone)/materials.xacro"/>',
    ],
)
def test_xacro_left_in_an_expanded_urdf_is_skipped(tmp_path, monkeypatch, leftover, has_library):
    if not has_library:
        monkeypatch.setitem(sys.modules, "xacro", None)
    text = pendulum(f"{inertial()}<visual>{BOX}{leftover}</visual>")
    model, repairs = load(tmp_path / "r.urdf", text)
    assert (model.njnt, model.ngeom) == (1, 1)
    assert f"{leftover.split()[0].strip('/>')}> is ignored (r.urdf, line 3)" in repairs


def test_the_macros_that_a_urdf_defines_are_still_expanded(tmp_path):
    macro = f'<xacro:macro name="mass">{inertial(5)}<xacro:grey/></xacro:macro>'
    text = pendulum("<xacro:mass/>").replace("\n", f"\n{macro}", 1)
    assert load(tmp_path / "r.urdf", text)[0].body("arm").mass[0] == 5


def test_a_urdf_that_needs_its_xacro_is_not_loaded_in_part(tmp_path):
    tool = f'<xacro:if value="$(arg tool)">{link("t")}{joint("f", "arm", "t", "fixed")}</xacro:if>'
    with pytest.raises(SceneError, match="'tool' has no default"):
        load(tmp_path / "r.urdf", pendulum(more=[tool]))


def test_a_macro_that_calls_itself_twice_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("mjkin.scene.files.macros._MAX_EXPANDED_ELEMENTS", 500)  # for speed
    calls = '<xacro:m n="${n - 1}"/>' * 2
    macro = f'<xacro:macro name="m" params="n"><xacro:if value="${{n}}">{calls}</xacro:if>'
    with pytest.raises(SceneError, match="more than 500 elements"):
        load(tmp_path / "r.xacro", pendulum(more=[macro, '</xacro:macro><xacro:m n="30"/>']))
