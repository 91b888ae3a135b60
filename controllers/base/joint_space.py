"""The base of laws whose target is a joint vector."""

from mjkin import CtrlMode, Robot
from mjkin.controllers.base.controller import Controller
from mjkin.controllers.base.spaces import JointSpace
from mjkin.controllers.base.tracking import Tracking
from mjkin.spatial import Array


class JointSpaceController(Tracking[Array], Controller):
    """Gives a law of your own `set_target`, `move_to` and `follow` for joint vectors.

    Implement `command()`, reading `target`, `target_velocity` and `target_acceleration`.
    A continuous joint's target is taken within half a turn of the target before it.
    """

    _bound = (*Controller._bound, "_joint_space")

    def __init__(self, arm: Robot, mode: CtrlMode = CtrlMode.TORQUE) -> None:
        super().__init__(arm, mode)
        self._seed_reference()

    def seed(self) -> None:
        """Hold where the arm is."""
        self._seed_reference()

    def _bind(self, arm: Robot) -> None:
        super()._bind(arm)
        self._joint_space = JointSpace(arm)

    @property
    def _space(self) -> JointSpace:
        return self._joint_space
