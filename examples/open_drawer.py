"""Open a drawer by pulling the wrong way: a spring that is soft sideways lets the rails guide."""

import numpy as np
from _show import show

import mjkin
from mjkin import assets, controllers, robots

PULL = 0.15  # m along the world's -x
SKEW = np.radians(10)  # between that and the rails

table = mjkin.SceneObject(name="table", path=assets.path("table"))
cabinet = mjkin.SceneObject(
    name="cabinet", path=assets.path("cabinet"), attach_to="table_top",
    pos=(0.45, 0.05, 0), quat=(0, 0, np.sin(SKEW / 2), np.cos(SKEW / 2)),
)  # fmt: skip
gen3 = robots.kinova_gen3(ft_sensor=True, gripper=True, attach_to="table_top", pos=(-0.5, 0, 0))
scene = mjkin.SceneSpec(
    timestep=0.002, add_floor=True, add_skybox=True, objects=[table, cabinet], robots=[gen3]
)
env = mjkin.Env(scene)
arm = env.create_robot()
osc = controllers.OperationalSpace(arm)
spring = controllers.CartesianImpedance(arm, stiffness=(2000, 50, 500, 30, 30, 30))
drawer = env.bind_joint("top_drawer")
forces = []


def open_the_drawer():
    handle = env.site_pose("top_handle")
    back_off = mjkin.pose((0, 0, -0.06))  # along the tool's own z
    yield from mjkin.together(osc.move_to(handle * back_off), arm.gripper.move_to(0.04))
    yield from osc.move_to(handle)
    yield from arm.gripper.grasp()

    for _ in spring.move_to(mjkin.pose((-PULL, 0, 0)) * handle, 1.5):
        forces.append(np.linalg.norm(arm.ft_sensor().external[:3]))
        yield

    spring.hold()  # relax the spring before letting go
    yield from arm.gripper.move_to(0.04)
    yield from osc.move_to(arm.tcp_pose * back_off)


with show(env, mjkin.FreeCamera((0.02, 0, 1.03), 1.45, azimuth=65, elevation=-22)):
    env.run(open_the_drawer())

print(f"Drawer open by: {1000 * drawer.position:.1f} mm")
print(f"Peak force on the gripper: {max(forces):.1f} N")
