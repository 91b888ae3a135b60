"""An rclpy node that knows nothing of mjkin. It moves an arm in real time, and looks at a ball."""

import json
import sys

import numpy as np
import rclpy
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rosgraph_msgs.msg import Clock
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

rclpy.init()
node = rclpy.create_node("plain")


def spin_until(condition):
    while not condition():
        rclpy.spin_once(node, timeout_sec=0.05)


def next_message(kind, topic, condition=lambda message: True):
    found = []
    subscription = node.create_subscription(
        kind, topic, lambda message: condition(message) and found.append(message), 1
    )
    spin_until(lambda: found)
    node.destroy_subscription(subscription)
    return found[0]


def send(topic, message):
    publisher = node.create_publisher(type(message), topic, 1)
    spin_until(publisher.get_subscription_count)
    publisher.publish(message)


def arrive(goal):
    def is_there(state):
        return np.allclose(state.position[:7], goal, atol=1e-4, rtol=0)

    return next_message(JointState, "/joint_states", is_there)


def seconds(time):
    return time.sec + 1e-9 * time.nanosec


def matrix(pose):
    p, q, result = pose.position, pose.orientation, np.eye(4)
    result[:3] = np.column_stack(
        [Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix(), (p.x, p.y, p.z)]
    )
    return result


start = next_message(JointState, "/joint_states")
first, second = np.array(start.position[:7]) + [[0.02], [0.1]]
send("/forward_position_controller/commands", Float64MultiArray(data=first.tolist()))
before = arrive(first)
second[0] -= 0.2
point = JointTrajectoryPoint(
    positions=second[::-1].tolist(), velocities=[0.0] * 7, time_from_start=Duration(sec=1)
)
send(
    "/joint_trajectory_controller/joint_trajectory",
    JointTrajectory(joint_names=start.name[:7][::-1], points=[point]),
)
after = arrive(second)
clock = next_message(Clock, "/clock").clock
tcp = next_message(PoseStamped, "/tcp_pose_broadcaster/pose")
force = next_message(WrenchStamped, "/force_torque_sensor_broadcaster/wrench").wrench.force

info = next_message(CameraInfo, "/side/camera_info")
camera = next_message(PoseStamped, "/side/pose")
image = next_message(Image, "/side/image_raw")
depth = next_message(Image, "/side/depth/image_raw")
rgb = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3).astype(int)
rows, columns = np.nonzero(rgb[..., 0] > 2 * rgb[..., 1:].max(axis=2) + 20)
u, v = columns.mean(), rows.mean()
z = np.frombuffer(depth.data, np.float32).reshape(depth.height, depth.width)[round(v), round(u)]
surface = np.linalg.solve(np.reshape(info.k, (3, 3)), (u, v, 1)) * z
centre = surface * (1 + float(sys.argv[1]) / np.linalg.norm(surface))

report = {
    "imports_mjkin": "mjkin" in sys.modules,
    "goal": second.tolist(),
    "names": list(start.name),
    "times": [seconds(before.header.stamp), seconds(after.header.stamp), seconds(clock)],
    "tcp": [tcp.header.frame_id, matrix(tcp.pose).tolist()],
    "force": [force.x, force.y, force.z],
    "ball": (matrix(camera.pose) @ (*centre, 1))[:3].tolist(),
    "images": [[m.header.frame_id, m.encoding, m.step] for m in (image, depth)],
    "info": [info.header.frame_id, info.width, info.height],
    "k": list(info.k),
    "p": list(info.p),
}
print(json.dumps(report))
