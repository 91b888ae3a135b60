"""How viewers, recorders and logs follow an `Env`."""

from typing import Any, TypeAlias

_Env: TypeAlias = Any  # `mjkin.Env`, which imports this module


class Observer:
    """Override what you need, and attach it with `env.add_observer()`.

    Inside `env.rollout()` an observer hears nothing. A first Ctrl-C waits until every observer has
    heard of the step under way; a second one interrupts at once.
    """

    def before_step(self, env: _Env) -> bool | None:
        """The state is at t and the ports hold the commands to apply from t.

        It may block, to pause. Return False to stop: `env.step()` then returns False at once.
        """
        return True

    def stepped(self, env: _Env) -> None:
        """The state has advanced by one timestep."""

    def reset(self, env: _Env) -> None:
        """`env.reset()` has finished, or its hook has raised. Time is zero again."""

    def restored(self, env: _Env) -> None:
        """`env.restore()` has put back an earlier state."""

    def rebuilt(self, env: _Env) -> None:
        """`env.model` and `env.data` are new objects, and MuJoCo's ids may have changed."""

    def closed(self, env: _Env) -> None:
        """The `Env` is closing; it can still be read."""


class Bystander(Observer):
    """An observer that never stops a run, so it cannot stand in for a duration."""
