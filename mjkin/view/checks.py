"""The check of the `Env` that is given to a camera, a recorder, an overlay or a viewer."""

from mjkin.errors import SimulationError
from mjkin.view.render.quality import RenderValueError


def check_open(env: object, class_name: str) -> None:
    """Raise unless `env` is an `Env` that is still open."""
    if not hasattr(env, "add_observer"):
        raise RenderValueError(f"{class_name} takes an Env first, but got {env!r}.")
    if getattr(env, "closed", False):
        raise SimulationError(f"{class_name} needs an open Env, but this one is closed.")
