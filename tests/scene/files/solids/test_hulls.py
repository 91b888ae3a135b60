"""`collision=` on an object's URDF or MJCF."""

import pytest
from numpy.testing import assert_allclose

import mjkin
from tests.scene.files.samples import inertial, link, robot, write
from tests.scene.files.solids.shapes import ball_above, box, channel, env_with, resting_height

# In both, the mesh lies on its side, in millimetres, and the file stands it up 5 cm high.
URDF = robot(
    link(
        "m",
        f"""{inertial()}<collision><origin xyz="0 0 0.05" rpy="1.5707963 0 0"/>
        <geometry><mesh filename="u.stl" scale="0.001 0.001 0.001"/></geometry></collision>""",
    )
)
MJCF = """<mujoco><default><mesh scale="0.001 0.001 0.001"/></default>
    <asset><mesh file="u.stl"/></asset><worldbody><body name="m">
    <frame pos="0 0 0.05" euler="60 0 0">
    <geom name="u" type="mesh" mesh="u" euler="30 0 0" friction="0.3" condim="4"/>
    </frame></body></worldbody></mujoco>"""


def thing(folder, text, mesh=None, **fields):
    mesh = channel() if mesh is None else mesh
    mesh.vertices = 1000 * mesh.vertices[:, [0, 2, 1]] * (1, 1, -1)
    mesh.export(folder / "u.stl")
    return mjkin.SceneObject(name="m", path=write(folder / "m.xml", text), **fields)


@pytest.mark.parametrize("text", [URDF, MJCF], ids=["urdf", "mjcf"])
def test_the_hull_stays_with_a_warning_until_convex_is_asked_for(tmp_path, text):
    with (
        env_with(thing(tmp_path, text), ball_above(z=0.2)) as hull,
        env_with(thing(tmp_path, text, collision="convex"), ball_above(z=0.2)) as pieces,
    ):
        for env, height in ((hull, 0.15), (pieces, 0.07)):
            assert resting_height(env) == pytest.approx(height, abs=0.002)
            assert any('collision="convex"' in note for note in env.notes) == (env is hull)
        for field in ("body_mass", "body_ipos", "body_inertia"):
            assert_allclose(getattr(pieces.model, field), getattr(hull.model, field), atol=1e-9)
        whole, last = (env.model.geom(env.model.ngeom - 2) for env in (hull, pieces))
        assert (last.friction[0], last.condim[0]) == (whole.friction[0], whole.condim[0])


def test_a_convex_mesh_is_not_warned_of(tmp_path):
    with env_with(thing(tmp_path, MJCF, box((0.3, 0.01, 0.1)))) as env:
        assert not any("hull" in note for note in env.notes)


def test_a_geom_that_a_sensor_names_keeps_its_hull(tmp_path):
    text = MJCF.replace("</mujoco>", '<sensor><contact geom1="u"/></sensor></mujoco>')
    with env_with(thing(tmp_path, text, collision="convex")) as env:
        assert any("'u' keep their hulls" in note for note in env.notes)
