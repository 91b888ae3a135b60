"""The pull of the mouse on a body."""

from typing import Any

import mujoco

from mjkin.interrupts import uninterrupted
from mjkin.sim import MOUSE_CHANNEL, Env


class Drag:
    """MuJoCo's spring and damper from a body to the pointer, through a wrench slot of its own.

    It is worked out at every step: a wrench held from one redraw to the next would be unstable.
    """

    def __init__(self, env: Env) -> None:
        self._env = env
        self._perturb = mujoco.MjvPerturb()
        self._body: str | None = None
        self._slot: Any = None

    def follow(self, body: str | None, fields: dict[str, Any] | None) -> None:
        """Take the pointer's new position. With no `fields`, let go."""
        if fields is None or body != self._body:
            self.release()
        if fields is None or body is None or not self._env.is_simulated:
            return
        for name, value in fields.items():
            setattr(self._perturb, name, value)
        self._perturb.select = mujoco.mj_name2id(self._env.model, mujoco.mjtObj.mjOBJ_BODY, body)
        if self._slot is None and self._perturb.select > 0:
            self._body, self._slot = body, self._env.bind_wrench(body, channel=MOUSE_CHANNEL)

    def apply(self) -> None:
        """Set the wrench for the next step. A mocap body is moved instead."""
        if self._slot is None:
            return
        model, data = self._env.model, self._env.data
        if model.body_mocapid[self._perturb.select] >= 0:
            mujoco.mjv_applyPerturbPose(model, data, self._perturb, 0)
            return
        applied = data.xfrc_applied[self._perturb.select]  # MuJoCo has nowhere else to put it
        with uninterrupted():
            before = applied.copy()
            applied[:] = 0
            mujoco.mjv_applyPerturbForce(model, data, self._perturb)
            wrench, applied[:] = applied.copy(), before
        self._slot.wrench = wrench

    def release(self) -> None:
        """Stop pulling."""
        if self._slot is not None and self._slot.bound:
            self._slot.unbind()
        self._body = self._slot = None
