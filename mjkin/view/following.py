"""The check that everything which follows an `Env` makes first."""

from mjkin.errors import SimulationError
from mjkin.view.render.quality import RenderValueError


def check_open(env: object, follower: str) -> None:
    """Raise unless `env` is an `Env` that is still open."""
    if not hasattr(env, "add_observer"):
        raise RenderValueError(f"{follower} takes an Env first, but got {env!r}.")
    if getattr(env, "closed", False):
        raise SimulationError(f"{follower} needs an open Env, but this one is closed.")
