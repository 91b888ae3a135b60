import os

import pytest

from mjkin.errors import SceneError
from tests.scene.files.samples import binary_stl, extent, load, meshed, write

URL = "package://arm/meshes/m.stl"


@pytest.fixture(autouse=True)
def no_ros(monkeypatch):
    monkeypatch.delenv("ROS_PACKAGE_PATH", raising=False)
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)


def size_found(file, reference, **options):
    return round(extent(load(file, meshed(reference), **options)[0])[1, 0], 4)


def declare(folder, name):
    write(folder / "package.xml", f"<package><name> {name} </name></package>")


@pytest.mark.parametrize(
    ("urdf", "mesh", "reference"),
    [
        ("arm/urdf/deep/r.urdf", "arm/meshes/m.stl", URL),
        ("repo/cell/urdf/r.urdf", "repo/arm/meshes/m.stl", URL),
        ("arm/arm/urdf/r.urdf", "arm/arm/meshes/m.stl", URL),
        ("src/mine/cell/r.urdf", "src/vendor/robots/arm/meshes/m.stl", URL),
        ("arm/r.urdf", "arm/meshes/m.stl", "package://meshes/m.stl"),
        ("arm/r.urdf", "arm/meshes/m.stl", "model://arm/meshes/m.stl"),
        ("arm/r.urdf", "arm/meshes/m.stl", "file://$(find arm)/meshes/m.stl"),
        ("arm/urdf/r.urdf", "arm/meshes/m.stl", "../meshes/m.stl"),
        ("arm/urdf/r.urdf", "arm/meshes/m.stl", "meshes/m.stl"),
        ("arm/urdf/r.urdf", "arm/meshes/m.stl", "..\\Meshes\\M.STL"),
        ("r.urdf", "far/m.stl", "file://ROOT/far/m.stl"),
        ("r.urdf", "far/m.stl", "ROOT/far/m.stl"),
        ("bras é/r.URDF", "bras é/pièce 1.stl", "file://ROOT/bras%20%C3%A9/pi%C3%A8ce%201.stl"),
        ("r.urdf", "pie\u0300ce.stl", "pièce.stl"),
    ],
)
def test_found_from_the_files_own_place(tmp_path, urdf, mesh, reference):
    write(tmp_path / mesh, binary_stl())
    model, repairs = load(tmp_path / urdf, meshed(reference.replace("ROOT", str(tmp_path))))
    assert (model.nmesh, repairs) == (1, "")


def test_a_package_is_known_by_its_declared_name(tmp_path):
    declare(tmp_path / "arm-main", "arm")
    write(tmp_path / "arm-main/meshes/m.stl", binary_stl())
    assert load(tmp_path / "arm-main/urdf/r.urdf", meshed(URL))[1] == ""


@pytest.mark.parametrize(
    "reference", [URL, "file:///home/someone/share/arm/meshes/m.stl", "C:\\cad\\meshes\\m.stl"]
)
def test_a_guess_is_reported(tmp_path, reference):
    write(tmp_path / "renamed/meshes/m.stl", binary_stl())
    model, repairs = load(tmp_path / "renamed/urdf/r.urdf", meshed(reference))
    assert model.nmesh == 1
    assert str(tmp_path / "renamed") in repairs


def test_another_packages_mesh_is_never_taken(tmp_path):
    declare(tmp_path / "gripper", "gripper")
    write(tmp_path / "gripper/meshes/m.stl", binary_stl())
    with pytest.raises(SceneError, match="no package 'arm'"):
        load(tmp_path / "gripper/r.urdf", meshed(URL))


def test_the_order_of_places(tmp_path, monkeypatch):
    places = ["given/deep/arm", "own/arm", "ros/stack/arm", "ament/share/arm"]
    for size, place in enumerate(places, start=1):
        write(tmp_path / place / "meshes/m.stl", binary_stl([size] * 3))
    monkeypatch.setenv("ROS_PACKAGE_PATH", f"{tmp_path}/gone{os.pathsep}{tmp_path}/ros")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "ament"))
    for size, place in enumerate(places, start=1):
        assert (
            size_found(tmp_path / "own/arm/r.urdf", URL, package_dirs=[tmp_path / "given"]) == size
        )
        (tmp_path / place / "meshes/m.stl").unlink()


@pytest.mark.parametrize("given", ["far", "far/arm"])
def test_package_dirs_takes_the_package_or_its_parent_even_as_one_string(tmp_path, given):
    write(tmp_path / "far/arm/meshes/m.stl", binary_stl())
    assert size_found(tmp_path / "a/r.urdf", URL, package_dirs=str(tmp_path / given)) == 0.1


def test_a_missing_collision_mesh_lists_where_it_was_looked_for(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "ros"))
    (tmp_path / "given").mkdir()
    with pytest.raises(SceneError) as raised:
        load(tmp_path / "a/r.urdf", meshed(URL), package_dirs=[tmp_path / "given"])
    for part in ("line 3", URL, "/given (package_dirs)", "/ros)", "AMENT_PREFIX_PATH (not set)"):
        assert part in str(raised.value)


def test_a_missing_visual_mesh_is_a_warning(tmp_path):
    model, repairs = load(tmp_path / "r.urdf", meshed(URL, "visual"))
    assert model.ngeom == 0
    assert "'arm' were left out" in repairs
    assert URL in repairs


def test_a_mistyped_package_dir_is_refused(tmp_path):
    with pytest.raises(SceneError, match="nowhere is in package_dirs"):
        load(tmp_path / "r.urdf", meshed(URL), package_dirs=[tmp_path / "nowhere"])


def test_nothing_is_downloaded(tmp_path):
    with pytest.raises(SceneError, match="not a local file"):
        load(tmp_path / "r.urdf", meshed("https://127.0.0.1/m.stl"))


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize(
    ("reference", "mesh", "decoy"),
    [
        ("package://collision/base.stl", "meshes/arm/collision/base.stl", "meshes/visual/base.stl"),
        ("package://big/a/b/arm/meshes/x.stl", "meshes/x.stl", "urdf/meshes/old/x.stl"),
        ("package://arm/meshes/x.stl", "meshes/v2/x.stl", "../other/meshes/x.stl"),
        ("../../cad/collision/X.STL", "meshes/collision/x.stl", "urdf/x.stl"),
        ("D:\\export\\x.stl", "meshes/x.stl", "../other/x.stl"),
    ],
)
def test_found_by_the_longest_end_of_its_path(tmp_path, reference, mesh, decoy, declared):
    if declared:
        declare(tmp_path / "arm", "arm")
    write(tmp_path / "other/urdf/other.urdf", meshed("x.stl"))
    write(tmp_path / "arm" / mesh, binary_stl())
    (tmp_path / "arm/urdf").mkdir()
    write(tmp_path / "arm" / decoy, binary_stl((1, 1, 1)))
    model, repairs = load(tmp_path / "arm/urdf/r.urdf", meshed(reference))
    assert extent(model)[1, 0] == pytest.approx(0.1)
    assert f"read from {(tmp_path / 'arm' / mesh).parent}." in repairs


def test_two_equally_good_matches_are_not_chosen_from_unless_they_are_copies(tmp_path):
    file, reference = tmp_path / "arm/urdf/r.urdf", "package://collision/base.stl"
    write(tmp_path / "arm/meshes/a/collision/base.stl", binary_stl())
    second = write(tmp_path / "arm/meshes/b/collision/base.stl", binary_stl())
    assert size_found(file, reference) == 0.1
    write(second, binary_stl((1, 1, 1)) + b"\0")
    with pytest.raises(SceneError, match=r"line 3.*several.*a/collision/base.*b/collision/base"):
        load(file, meshed(reference))
    model, repairs = load(file, meshed(reference, "visual"))
    assert model.ngeom == 0
    assert "several files" in repairs
    assert size_found(file, reference, package_dirs=[tmp_path / "arm/meshes/b"]) == 1


def test_the_mesh_of_a_neighbouring_robot_is_never_taken(tmp_path):
    write(tmp_path / "other/urdf/other.urdf", meshed("../meshes/base.stl"))
    write(tmp_path / "other/meshes/base.stl", binary_stl())
    with pytest.raises(SceneError, match="was not found"):
        load(tmp_path / "arm/urdf/r.urdf", meshed("../meshes/base.stl"))
