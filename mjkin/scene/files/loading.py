"""The one way in: a path or a spec becomes a fresh spec that is ready to attach."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco

from mjkin.errors import SceneError
from mjkin.scene.specs import FilePath, ModelSource


@dataclass
class ModelFile:
    """A model as it was read."""

    spec: mujoco.MjSpec
    label: str
    repairs: list[str]


def load_model(
    path: ModelSource,
    *,
    package_dirs: Sequence[FilePath] = (),
    xacro_args: Mapping[str, Any] | None = None,
) -> ModelFile:
    """Read a model file, or copy a spec."""
    if isinstance(path, mujoco.MjSpec):
        return ModelFile(path.copy(), f"the MjSpec {path.modelname!r}", [])
    file = Path(path).expanduser().absolute()
    try:
        return ModelFile(mujoco.MjSpec.from_file(str(file)), str(file), [])
    except ValueError as error:
        raise SceneError(f"{file} cannot be read: {error}") from None
