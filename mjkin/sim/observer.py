"""How viewers, recorders and logs follow an `Env`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mjkin.sim.env import Env


class Observer:
    """Override what you need, and attach it with `env.add_observer()`.

    Inside `env.rollout()` an observer hears nothing.
    """

    def before_step(self, env: "Env") -> bool | None:
        """The state is at t and the ports hold the commands to apply from t.

        It may block, to pause. Return False to stop: `env.step()` then returns False at once.
        """
        return True

    def stepped(self, env: "Env") -> None:
        """The state has advanced by one timestep."""

    def reset(self, env: "Env") -> None:
        """`env.reset()` has finished, its hook included. Time is zero again."""

    def restored(self, env: "Env") -> None:
        """`env.restore()` has put back an earlier state."""

    def rebuilt(self, env: "Env") -> None:
        """`env.model` and `env.data` are new objects, and MuJoCo's ids may have changed."""

    def closed(self, env: "Env") -> None:
        """The `Env` is closing; it can still be read."""


class Bystander(Observer):
    """An observer that never stops a run, so it cannot stand in for a duration."""
