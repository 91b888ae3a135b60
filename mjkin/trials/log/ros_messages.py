"""Standard ROS 2 messages, packed a block at a time: a serialiser per message is too slow."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mjkin.trials.log.format import Block, Schema, nanoseconds

_LITTLE_ENDIAN_CDR = b"\x00\x01\x00\x00"
_NANOSECONDS = 1_000_000_000
_FIELDS = {
    "builtin_interfaces/Time": "int32 sec, uint32 nanosec",
    "std_msgs/Header": "builtin_interfaces/Time stamp, string frame_id",
    "geometry_msgs/Point": "float64 x, float64 y, float64 z",
    "geometry_msgs/Vector3": "float64 x, float64 y, float64 z",
    "geometry_msgs/Quaternion": "float64 x, float64 y, float64 z, float64 w",
    "geometry_msgs/Pose": "geometry_msgs/Point position, geometry_msgs/Quaternion orientation",
    "geometry_msgs/Wrench": "geometry_msgs/Vector3 force, geometry_msgs/Vector3 torque",
    "geometry_msgs/PoseStamped": "std_msgs/Header header, geometry_msgs/Pose pose",
    "geometry_msgs/WrenchStamped": "std_msgs/Header header, geometry_msgs/Wrench wrench",
    "sensor_msgs/JointState": (
        "std_msgs/Header header, string[] name, "
        "float64[] position, float64[] velocity, float64[] effort"
    ),
}


@dataclass(frozen=True)
class RosTopic:
    """Messages that differ only in their stamp and in the signals at fixed byte offsets."""

    name: str
    kind: str
    template: bytes
    offsets: dict[str, int]

    def schema(self) -> Schema:
        """The message type's full name, and its definition with those it depends on."""
        kinds, parts = [self.kind], []
        for kind in kinds:
            fields = _FIELDS[kind].split(", ")
            for used in (field.split()[0] for field in fields):
                if used in _FIELDS and used not in kinds:
                    kinds.append(used)
            heading = [] if kind == self.kind else ["=" * 80, f"MSG: {kind}"]
            parts += heading + fields
        return Schema(self.kind.replace("/", "/msg/"), "ros2msg", "\n".join([*parts, ""]).encode())

    def messages(self, block: Block) -> list[bytes]:
        """One message per record."""
        packed = np.tile(np.frombuffer(self.template, np.uint8), (len(block), 1))
        stamps = np.column_stack(np.divmod(nanoseconds(block["elapsed"]), _NANOSECONDS))
        start = len(_LITTLE_ENDIAN_CDR)
        packed[:, start : start + 8] = stamps.astype("<u4").view(np.uint8)
        for signal, offset in self.offsets.items():
            raw = np.ascontiguousarray(block[signal]).view(np.uint8)
            packed[:, offset : offset + raw.shape[1]] = raw
        return [message.tobytes() for message in packed]


class _Template:
    """Builds a CDR message with a header, and notes where each signal's numbers go."""

    def __init__(self, frame_id: str) -> None:
        self._body = bytearray(8)  # the stamp
        self._offsets: dict[str, int] = {}
        self.text(frame_id)

    def _align(self, size: int) -> None:
        self._body += bytes(-len(self._body) % size)

    def count(self, number: int) -> None:
        self._align(4)
        self._body += struct.pack("<I", number)

    def text(self, text: str) -> None:
        encoded = text.encode() + b"\0"
        self.count(len(encoded))
        self._body += encoded

    def numbers(self, signal: str, count: int) -> None:
        self._align(8)
        self._offsets[signal] = len(_LITTLE_ENDIAN_CDR) + len(self._body)
        self._body += bytes(8 * count)

    def topic(self, name: str, kind: str) -> RosTopic:
        return RosTopic(f"/{name}", kind, _LITTLE_ENDIAN_CDR + self._body, self._offsets)


def joint_states(robot: str, joint_names: Sequence[str]) -> RosTopic:
    """`sensor_msgs/JointState` from a robot's measured ports."""
    template = _Template("")
    template.count(len(joint_names))
    for name in joint_names:
        template.text(name)
    for port in ("jnt_pos_msr", "jnt_vel_msr", "jnt_trq_msr"):
        template.count(len(joint_names))
        template.numbers(f"{robot}/{port}", len(joint_names))
    return template.topic(f"{robot}/joint_states", "sensor_msgs/JointState")


def pose_stamped(signal: str) -> RosTopic:
    """`geometry_msgs/PoseStamped` from a signal that is a pose in the world."""
    template = _Template("world")
    template.numbers(signal, 7)
    return template.topic(signal, "geometry_msgs/PoseStamped")


def wrench_stamped(signal: str, frame_id: str) -> RosTopic:
    """`geometry_msgs/WrenchStamped` from a signal that is a wrench."""
    template = _Template(frame_id)
    template.numbers(signal, 6)
    return template.topic(signal, "geometry_msgs/WrenchStamped")
