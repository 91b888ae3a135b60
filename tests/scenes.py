"""Small scenes that many tests share."""

import mujoco
import numpy as np

import mjkin
from mjkin import robots

DOWN = (1.0, 0.0, 0.0, 0.0)
GEN3_HOME = np.radians([0, 15, 180, -130, 0, 55, 90])
MODES = list(mjkin.CtrlMode)


def scene(*robot_specs, **fields):
    defaults = {"timestep": 0.001, "add_floor": False, "add_skybox": False}
    return mjkin.SceneSpec(robots=list(robot_specs), **(defaults | fields))


def mjcf(body, rest=""):
    return mujoco.MjSpec.from_string(f"<mujoco><worldbody>{body}</worldbody>{rest}</mujoco>")


def pendulum(actuator="", *, joint="", body="", rest="", **fields):
    """2 kg at 0.5 m on a hinge about y: inertia 0.51 kg m², held by -9.81 N m at q = 0."""
    link = f"""<body name="link" {body}><joint name="hinge" axis="0 1 0" {joint}/>
        <inertial pos="0.5 0 0" mass="2" diaginertia="0.01 0.01 0.01"/>
        <site name="end" pos="0.5 0 0"/></body>"""
    return mjkin.RobotSpec(path=mjcf(link, f"<actuator>{actuator}</actuator>{rest}"), **fields)


def cube(name="cube", pos=(0.5, 0.0, 0.02), **fields):
    defaults = {"shape": mjkin.Shape.BOX, "size": (0.02,) * 3, "mass": 0.1}
    return mjkin.SceneObject(
        name=name, pos=pos, **(defaults | {"friction": (1.0, 0.02, 0.001)} | fields)
    )


def cell(menagerie=False, *, scene_fields=None, **fields):
    """The Gen3 with sensor and gripper on the floor, and a cube in front of it."""
    robot = robots.kinova_gen3(ft_sensor=True, gripper=True, menagerie=menagerie, **fields)
    env = mjkin.Env(scene(robot, add_floor=True, objects=[cube()], **(scene_fields or {})))
    return env, env.create_robot()


def put_gripper_around_cube(arm):
    grasp = arm.ik(mjkin.pose(arm.env.body_pose("cube").translation + (0, 0, 0.005), DOWN))
    assert grasp.success
    arm.set_joint_pos(grasp.q)


def random_q(arm, rng):
    return rng.uniform(*np.nan_to_num(arm.joint_limits, posinf=np.pi, neginf=-np.pi).T)


def tcp_travel(arm, seconds, *tasks):
    """The farthest that the TCP gets from where it is now."""
    start, seen = arm.tcp_pose.translation.copy(), []
    arm.env.run(*tasks, lambda: seen.append(arm.tcp_pose.translation - start), duration=seconds)
    return np.linalg.norm(seen, axis=1).max()


def state_of(env):
    kind = mujoco.mjtState.mjSTATE_INTEGRATION
    state = np.empty(mujoco.mj_stateSize(env.model, kind))
    mujoco.mj_getState(env.model, env.data, state, kind)
    return state.tobytes()
