import numpy as np
import pytest

import mjkin
from mjkin import CtrlMode, robots
from tests.scenes import cube, mjcf, pendulum, scene


def test_building_writes_and_prints_nothing(tmp_path, monkeypatch, capfd, recwarn):
    monkeypatch.chdir(tmp_path)
    env = mjkin.Env(scene(robots.kinova_gen3(gripper=True), objects=[cube()]))
    env.data.qvel[0] = 1e20
    with pytest.raises(mjkin.SimulationError):
        env.step()
    assert (list(tmp_path.iterdir()), capfd.readouterr().out, recwarn.list) == ([], "", [])


BOTH = mjcf('<body name="x"><joint/><geom size=".1"/><site name="x"/></body>')
CAMERA = {"name": "c", "pos": (1, 0, 0), "fovy": 45}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (mjkin.SceneSpec(add_floor=True, add_skybox=True), "timestep"),
        (scene(timestep=0), "timestep.*positive"),
        (scene(timestep=float("nan")), "timestep.*positive"),
        (mjkin.SceneSpec(timestep=0.001, add_skybox=True), "add_floor.*True or False"),
        (scene(gravity=(0, 0)), "gravity.*3 numbers"),
        (scene(seed=-1), "seed"),
        (scene(options={"imprato": 3}), "Did you mean 'impratio'"),
        (scene(options={"cone": "eliptic"}), "Did you mean 'elliptic'"),
        (scene(options={"iterations": "many"}), "SceneSpec.options"),
        (scene(mjkin.RobotSpec(path="nowhere.xml")), "nowhere.xml"),
        (scene("robot.xml"), "takes RobotSpecs"),
        (scene(pendulum(quat=(0, 0, 0, 0))), "zero quaternion"),
        (scene(pendulum(pos=(0, np.nan, 0))), "pos of.*finite"),
        (scene(pendulum(tool="end")), "tool must be a ToolFrameSpec"),
        (scene(pendulum(modes=None)), "modes must be a list"),
        (scene(pendulum(prefix=None)), "prefix must be a str"),
        (scene(pendulum(tool=mjkin.ToolFrameSpec(gripper=True))), "GripperSpec"),
        (scene(pendulum(modes=[mjkin.CtrlModeSpec(mode=CtrlMode.VELOCITY, kp=1)])), "no such gain"),
        (scene(objects=[cube(shape=mjkin.Shape.CYLINDER)]), "radius and the half-length"),
        (scene(pendulum(), pendulum()), "Duplicate names.*'link'.*prefix"),
        (scene(pendulum(attach_to="table_top")), "table_top"),
        (scene(pendulum(home=[0, 0])), "home.*1 numbers"),
        (scene(pendulum(home="hoem")), "keyframe"),
        (scene(pendulum(joint='range="0 90"', home=[90])), "outside its limits"),
        (scene(pendulum(armature=-1)), "armature.*negative"),
        (scene(pendulum(command_delay=-1)), "command_delay"),
        (scene(pendulum(modes=["torque"])), "CtrlMode"),
        (
            scene(pendulum(modes=[mjkin.CtrlModeSpec(mode=CtrlMode.TORQUE, joints=["hnge"])])),
            "Did you mean 'hinge'",
        ),
        (scene(pendulum(contact_exclusions=[("link", "lnk")])), "Did you mean 'link'"),
        (scene(pendulum(tool=mjkin.ToolFrameSpec(tcp_site="ned"))), "Did you mean 'end'"),
        (scene(mjkin.RobotSpec(path=BOTH), pendulum(attach_to="x")), "ambiguous"),
        (scene(objects=[cube(size=None)]), "size of object 'cube'"),
        (scene(objects=[cube(size=(0.1, 0, 0.1))]), "size of object 'cube'.*positive"),
        (scene(objects=[cube(size=(0.1,))]), "three half-lengths"),
        (scene(objects=[cube(mass=None)]), "mass of object 'cube'"),
        (scene(objects=[cube(mass=-1)]), "mass of object 'cube'"),
        (scene(objects=[cube(friction=None)]), "friction of object 'cube'"),
        (scene(objects=[cube(rgba=(255, 0, 0, 1))]), "0 to 1"),
        (scene(objects=[cube(condim=2)]), "condim"),
        (scene(objects=[cube(shape=None)]), "path, or a shape"),
        (scene(objects=[cube(), cube()]), "Duplicate name.*'cube'"),
        (scene(objects=[cube("floor")], add_floor=True), "Duplicate name.*'floor'"),
        (scene(objects=[cube(fixed=True), cube("b", attach_to="cube")]), "fixed=True"),
        (scene(cameras=[mjkin.CameraSpec(**CAMERA)] * 2), "Duplicate"),
        (scene(cameras=[mjkin.CameraSpec(**CAMERA | {"fovy": 0})]), "fovy"),
        (scene(cameras=[mjkin.CameraSpec(**CAMERA, look_at=(1, 0, 0))]), "look_at"),
    ],
)
def test_a_bad_spec_is_refused_with_its_cause(spec, message):
    with pytest.raises(mjkin.SceneError, match=message):
        mjkin.Env(spec)
