import mujoco
import pytest

from mjkin import assets
from mjkin.errors import SceneError
from mjkin.scene.world.decorations import add_floor, add_skybox
from mjkin.scene.world.lights import add_lights
from tests.assets.rigs import spec_of


def test_a_model_is_found_with_or_without_its_extension():
    assert assets.path("table") == assets.path("table.xml")
    assert assets.path("table").is_file()


@pytest.mark.parametrize(
    ("name", "offer"), [("kinova", "kinova_gen3"), ("../README", "cabinet"), (None, "table")]
)
def test_an_unknown_name_is_met_with_names_that_exist(name, offer):
    with pytest.raises(SceneError, match=offer):
        assets.path(name)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_all_models_share_a_scene_without_prefixes_and_stay_cheap_to_draw(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene = mujoco.MjSpec()
    add_floor(scene, -0.5, [])
    add_skybox(scene, [])
    add_lights(scene, None)
    for name in assets.names():
        scene.attach(spec_of(name), frame=scene.worldbody.add_frame(), prefix="")
    scene.compile()

    model = mujoco.MjModel.from_xml_string(scene.to_xml())

    assert model.geom("floor").pos[2] == -0.5
    assert model.light_castshadow.sum() == 1
    meshes = model.geom_dataid[model.geom_type == mujoco.mjtGeom.mjGEOM_MESH]
    assert 0 < model.mesh_facenum[meshes].sum() < 12_000
