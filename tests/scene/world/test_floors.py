import mujoco

import mjkin
from tests.scenes import mjcf, scene


def test_a_files_own_floor_gives_way_to_the_scenes():
    def planes(add_floor):
        file = mjcf(
            '<geom type="plane" size="1 1 1"/><light/><body><joint/><geom size=".1"/></body>'
        )
        spec = scene(mjkin.RobotSpec(path=file), add_floor=add_floor, floor_z=-0.7)
        model, data = mjkin.build_scene(spec)
        return data.geom_xpos[model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE, 2].tolist()

    assert (planes(True), planes(False)) == ([-0.7], [0.0])
