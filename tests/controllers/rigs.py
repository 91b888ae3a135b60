"""Arms in a working pose, and measurements taken from MuJoCo's own state."""

import mujoco
import numpy as np
import pinocchio as pin

import mjkin
from mjkin import CtrlMode, controllers, robots

ARMS = ("gen3", "ur5e", "panda", "iiwa14")
DOWN = (1.0, 0.0, 0.0, 0.0)
Z_AXIS = (False, False, True, False, False, False)
POSITION_ONLY = (True, True, True, False, False, False)

JOINT_LAWS = {
    "servo_position": lambda arm: controllers.JointServo(arm),
    "servo_velocity": lambda arm: controllers.JointServo(arm, CtrlMode.VELOCITY),
    "joint_impedance": controllers.JointImpedance,
    "computed_torque": controllers.ComputedTorque,
}
POSE_LAWS = {
    "ik_velocity": controllers.DifferentialIK,
    "ik_position": lambda arm, **options: controllers.DifferentialIK(
        arm, CtrlMode.POSITION, **options
    ),
    "operational_space": controllers.OperationalSpace,
    "cartesian_impedance": controllers.CartesianImpedance,
}
FORCE_LAWS = {
    "admittance_torque": lambda arm: controllers.Admittance(
        controllers.OperationalSpace(arm), arm.ft_sensor()
    ),
    "admittance_position": lambda arm: controllers.Admittance(
        controllers.DifferentialIK(arm, CtrlMode.POSITION), arm.ft_sensor()
    ),
    "hybrid": lambda arm: controllers.HybridForceMotion(arm, arm.ft_sensor(), Z_AXIS),
}
LAWS = {"gravity": controllers.GravityCompensation, **JOINT_LAWS, **POSE_LAWS, **FORCE_LAWS}


def spread(laws, main):
    """Pairs of law and arm: the main law on every arm, and the others on one each."""
    others = [name for name in laws if name != main]
    return [(main, arm) for arm in ARMS] + list(zip(others, ARMS, strict=False))


def robot_spec(name, **fields):
    if name == "gen3":
        return robots.kinova_gen3(ft_sensor=True, gripper=True, **fields)
    return getattr(robots, name)(ft_sensor=True, **fields)


def make_env(spec, *, objects=(), timestep=0.002):
    scene = mjkin.SceneSpec(
        timestep=timestep, add_floor=False, add_skybox=False, robots=[spec], objects=list(objects)
    )
    return mjkin.Env(scene)


def point_down(arm, height=0.3, distance=0.5):
    """Put the TCP in front of the base, pointing down, with the elbow up as at home."""
    base, home = arm.base_pose.translation, arm.tcp_pose
    outward = (home.translation - base) * (1, 1, 0)
    position = base + distance * outward / np.linalg.norm(outward) + (0, 0, height)
    upright = pin.Quaternion.FromTwoVectors(home.rotation[:, 2].copy(), np.array([0, 0, -1.0]))
    found = arm.ik(pin.SE3(upright.matrix() @ home.rotation, position))
    assert found.success
    arm.set_joint_pos(found.q)
    return arm


def shifted(pose, shift=(0, 0, 0), turn=(0, 0, 0)):
    rotation = pin.exp3(np.array(turn, dtype=float)) @ pose.rotation
    return pin.SE3(rotation, pose.translation + np.array(shift, dtype=float))


def miss(arm, target):
    """Distance and angle from MuJoCo's TCP to a pose."""
    error = mjkin.pose_error(target, arm.tcp_pose)
    return np.linalg.norm(error[:3]), np.linalg.norm(error[3:])


def watch(env, probe, *tasks, **options):
    """Run, and return what `probe` gave at each tick."""
    seen = []
    env.run(*tasks, lambda: seen.append(probe()), **options)
    return np.array(seen)


def excursion(arm, *tasks, **options):
    """The furthest that the TCP gets from where it is now."""
    start = arm.tcp_pose
    return watch(arm.env, lambda: miss(arm, start)[0], *tasks, **options).max()


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def tool_body(arm):
    """The body just beyond the sensor."""
    model = arm.env.model
    sensor = np.flatnonzero(model.sensor_type == mujoco.mjtSensor.mjSENS_FORCE)[0]
    return int(model.site_bodyid[model.sensor_objid[sensor]])


def push(arm, force=(0, 0, 0), torque=(0, 0, 0)):
    """A task that applies a wrench at the TCP, straight into MuJoCo."""
    data, body = arm.env.data, tool_body(arm)

    def apply():
        lever = arm.tcp_pose.translation - data.xipos[body]
        data.xfrc_applied[body] = [*force, *(torque + pin.skew(lever) @ force)]

    return apply


def circle(start, duration, radius=0.1, frequency=0.5):
    """A level circle through `start` at constant speed, with its centre to the side."""
    omega = 2 * np.pi * frequency
    outward = start.translation * (1, 1, 0) / np.linalg.norm(start.translation[:2])
    side = np.cross((0, 0, 1), outward)

    def sample(t):
        spoke = radius * (np.cos(omega * t) * outward + np.sin(omega * t) * side)
        tangent = radius * omega * (np.cos(omega * t) * side - np.sin(omega * t) * outward)
        pose = shifted(start, spoke - radius * outward)
        return pose, np.r_[tangent, 0, 0, 0], np.r_[-(omega**2) * spoke, 0, 0, 0]

    return controllers.FunctionTrajectory(sample, duration)


def small_env(joints, **options):
    return make_env(small_arm(joints, **options), timestep=0.004)


def small_arm(joints, *, effort=40.0, extra=""):
    """A chain of 0.3 m links; `joints` is a list of MJCF attributes, one string per joint."""
    bodies = "".join(
        f'<body name="link{i}" pos="{0.3 if i else 0} 0 0">'
        f'<joint name="j{i}" armature="0.05" actuatorfrcrange="-{effort} {effort}" '
        f"{joint} {extra}/>"
        '<geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.02" mass="0.7" contype="0"/>'
        for i, joint in enumerate(joints)
    )
    xml = (
        '<mujoco><compiler angle="radian"/><worldbody><body name="base" pos="0 0 1">'
        f'{bodies}<site name="tip" pos="0.3 0 0"/>{"</body>" * len(joints)}'
        "</body></worldbody></mujoco>"
    )
    return mjkin.RobotSpec(
        path=mujoco.MjSpec.from_string(xml),
        tool=mjkin.ToolFrameSpec(tcp_site="tip"),
        home=[0.3, -0.7, 1.2, 0.6, 0.5, 0.7][: len(joints)],
    )
