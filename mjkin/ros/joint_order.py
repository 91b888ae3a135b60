"""A command has no joint names. Its order is the controller's `joints` parameter."""

from collections.abc import Sequence
from time import monotonic, sleep
from typing import Any

from mjkin.errors import DriverError
from mjkin.ros.node import Node, message_class

_DISCOVERY = 2.0  # s that a controller's service may take to appear, once its topic has
_RETRY = 1.0  # s; a reply is lost if the controller has not discovered the client yet
_POLL = 0.01  # s


def _service(command_topic: str) -> tuple[Any, str]:
    """The type and the name of the parameter service of the node that has a topic."""
    from rcl_interfaces.srv import GetParameters

    return GetParameters, f"{command_topic.rpartition('/')[0]}/get_parameters"


def offer_joint_order(node: Node, command_topic: str, names: Sequence[str]) -> None:
    """Answer for the parameter, as a controller does."""
    value = message_class("rcl_interfaces/ParameterValue")
    kind = message_class("rcl_interfaces/ParameterType").PARAMETER_STRING_ARRAY

    def answer(request: Any, response: Any) -> Any:
        joints = value(type=kind, string_array_value=list(names))
        response.values = [joints if name == "joints" else value() for name in request.names]
        return response

    node.handle.create_service(*_service(command_topic), answer)


def ask_joint_order(node: Node, command_topic: str, timeout: float) -> list[str]:
    """The controller's joints; none if it has no such parameter."""
    kind, name = _service(command_topic)
    client, started, asked = node.handle.create_client(kind, name), monotonic(), None
    try:
        while (response := client.handle.take_response(kind.Response)[1]) is None:
            now = monotonic()
            if asked is None and now > started + _DISCOVERY and not client.service_is_ready():
                return []
            if asked is not None and now > started + _DISCOVERY + timeout:
                raise DriverError(f"{name} does not answer. Check that the controller is running.")
            if (asked is None or now > asked + _RETRY) and client.service_is_ready():
                client.handle.send_request(kind.Request(names=["joints"]))
                asked = now
            sleep(_POLL)
        return [joint for value in response.values for joint in value.string_array_value]
    finally:
        node.handle.destroy_client(client)
