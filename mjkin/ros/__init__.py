"""ROS 2, on your own rclpy: a driver for ros2_control robots, and a simulation that acts as one."""

from mjkin.ros.bridge import RosBridge
from mjkin.ros.driver import RosDriver
from mjkin.ros.topics import GripperJoint, Topics

__all__ = ["GripperJoint", "RosBridge", "RosDriver", "Topics"]
