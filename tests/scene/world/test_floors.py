import mujoco
import pytest

import mjkin
from tests.scenes import cube, mjcf, pendulum, scene


def test_a_files_own_floor_gives_way_to_the_scenes():
    def planes(add_floor):
        file = mjcf(
            '<geom type="plane" size="1 1 1"/><light/><body><joint/><geom size=".1"/></body>'
        )
        spec = scene(mjkin.RobotSpec(path=file), add_floor=add_floor, floor_z=-0.7)
        model, data = mjkin.build_scene(spec)
        return data.geom_xpos[model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE, 2].tolist()

    assert (planes(True), planes(False)) == ([-0.7], [0.0])


STAND = """<geom name="floor" type="box" size="1 1 .1" pos="0 0 .1" contype="0" conaffinity="0"/>
    <body name="ball" pos="0 0 .3"><joint type="slide"/><geom name="ball" size=".1" mass="1"/>
    </body>"""
ON_THE_STAND = """<contact><pair geom1="floor" geom2="ball"/></contact>
    <sensor><framepos name="where" objtype="geom" objname="floor"/></sensor>
    <custom><tuple name="both"><element objtype="geom" objname="floor"/></tuple></custom>"""


@pytest.mark.parametrize("role", ["robot", "object", "added object"])
def test_a_box_named_floor_is_renamed_and_keeps_its_pair_and_sensor(role):
    file = mjcf(STAND, ON_THE_STAND)
    stand = mjkin.SceneObject(name="stand", path=file)
    robots = [mjkin.RobotSpec(path=file, modes=[])] * (role == "robot")
    env = mjkin.Env(scene(*robots, add_floor=True, objects=[stand] * (role == "object")))
    if role == "added object":
        env.add_object(stand)
    env.add_object(cube(pos=(3, 0, 0.02)))
    env.run(duration=0.2)
    assert env.model.geom("floor").type == mujoco.mjtGeom.mjGEOM_PLANE
    assert env.model.tuple_objid == [env.model.geom("file_floor").id]
    assert env.bind_contact("ball", "file_floor").force[2] == pytest.approx(9.81, rel=0.01)
    assert env.data.sensor("where").data == pytest.approx([0, 0, 0.1])
    assert sum("renamed 'file_floor'" in note for note in env.notes) == 1


def test_a_urdf_may_have_a_link_and_a_shape_named_floor(tmp_path):
    (tmp_path / "room.urdf").write_text("""<robot name="room"><link name="floor">
        <collision name="floor"><geometry><box size="1 1 .1"/></geometry></collision>
        </link></robot>""")
    room = mjkin.SceneObject(name="room", path=tmp_path / "room.urdf")
    model, _ = mjkin.build_scene(scene(add_floor=True, objects=[room]))
    assert model.geom("floor").type == mujoco.mjtGeom.mjGEOM_PLANE
    assert model.geom_type[model.body("floor").geomadr] == mujoco.mjtGeom.mjGEOM_BOX


def test_a_saved_scene_can_be_loaded_into_one_with_the_same_decorations(tmp_path):
    decorations = {"add_floor": True, "add_skybox": True}
    mjkin.Env(scene(pendulum(), **decorations)).save_model(tmp_path / "m.xml")
    saved = mujoco.MjSpec.from_file(str(tmp_path / "m.xml"))
    saved.body("link").add_geom(name="tile", size=[0.01] * 3, material="mjkin_floor")
    model = mjkin.Env(scene(mjkin.RobotSpec(path=saved), **decorations)).model
    material = model.material("file_mjkin_floor")
    assert model.geom("tile").matid == material.id
    assert model.texture("file_mjkin_floor").id in material.texid
    assert model.light("mjkin_key").active and not model.light("file_mjkin_key").active
