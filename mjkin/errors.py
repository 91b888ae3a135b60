"""The exceptions that mjkin raises, and the one way it reports an unknown name."""

import difflib
from collections.abc import Iterable

_MOST_NAMES_LISTED = 20


class MjkinError(Exception):
    """Base of every error that mjkin raises."""


class SceneError(MjkinError, ValueError):
    """A spec, a file or a name is wrong."""


class ControlError(MjkinError, ValueError):
    """A command or a mode is wrong, or a motion failed."""


class PlanningError(ControlError):
    """No path was found: its start or goal collides, is out of reach, or is shut in."""


class SimulationError(MjkinError):
    """The physics diverged, or the `Env` is closed."""


class DriverError(MjkinError):
    """A real robot has been stopped or cannot be reached, or only a simulation can do this."""


class RenderError(MjkinError):
    """A picture, a video or a window could not be made."""


class TrialError(MjkinError, ValueError):
    """A trial file or a sweep's folder cannot be written or read."""


def unknown_name(
    kind: str, name: object, known: Iterable[str], error: type[MjkinError] = SceneError
) -> MjkinError:
    """The error for a failed lookup: it offers close names, else lists those that exist."""
    names = [candidate for candidate in dict.fromkeys(known) if candidate]
    wanted = str(name)
    prefixed = [candidate for candidate in names if wanted and candidate.endswith(wanted)]
    close = list(dict.fromkeys(prefixed[:3] + difflib.get_close_matches(wanted, names)))
    if close:
        remedy = f"Did you mean {' or '.join(map(repr, close))}?"
    elif names:
        remedy = f"Choose from {listed(names)}."
    else:
        remedy = f"No {kind} has been defined; add one first."
    return error(f"There is no {kind} named {name!r}. {remedy}")


def listed(names: Iterable[str]) -> str:
    """Quoted names for a message, cut short when there are many."""
    quoted = [repr(name) for name in names]
    rest = len(quoted) - _MOST_NAMES_LISTED
    return ", ".join(quoted[:_MOST_NAMES_LISTED]) + (f" and {rest} more" if rest > 0 else "")
