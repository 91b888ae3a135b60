"""The models that come with mjkin: an arm, a wrist sensor, a gripper and some furniture."""

from pathlib import Path

from mjkin.errors import unknown_name

__all__ = ["names", "path"]

_FOLDER = Path(__file__).resolve().parent


def names() -> list[str]:
    """The names that `path` takes."""
    return sorted(file.stem for file in _FOLDER.glob("*.xml"))


def path(name: str) -> Path:
    """The MJCF file of an embedded model, named with or without `.xml`."""
    stem = str(name).removesuffix(".xml")
    if stem not in names():
        raise unknown_name("embedded model", name, names())
    return _FOLDER / f"{stem}.xml"
