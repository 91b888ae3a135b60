"""Keeps a model's meshes, textures, height fields and skins in memory, named by their content.

A scene then survives changes to the files on disk, two files of one name never clash, and MuJoCo,
which caches assets by name, processes each one once however often the scene is compiled.
"""

import hashlib
import re
import zipfile
from pathlib import Path

import mujoco

_PATH_ADDRESSES = {
    "meshes": "mesh_pathadr",
    "textures": "tex_pathadr",
    "hfields": "hfield_pathadr",
    "skins": "skin_pathadr",
}
_DIGESTS = re.compile(r"(-[0-9a-f]{12,16})+$")


def store(spec: mujoco.MjSpec, file_name: str, content: bytes) -> str:
    """Put a file into the spec's memory, and return the name that it has there."""
    file = Path(file_name)
    stem = re.sub(r"[^\w.-]", "_", _DIGESTS.sub("", file.stem), flags=re.ASCII)[:80]
    # MuJoCo compares these names in lower case.
    name = f"{stem}-{hashlib.sha256(content).hexdigest()[:16]}{file.suffix}".lower()
    spec.assets[name] = content
    return name


def embed_absolute_paths(spec: mujoco.MjSpec) -> None:
    """Read into memory every asset that is given by the absolute path of an existing file."""
    for kind in _PATH_ADDRESSES:
        for asset in getattr(spec, kind):
            asset.file = _embedded(spec, asset.file)
    for texture in spec.textures:
        texture.cubefiles = [_embedded(spec, side) for side in texture.cubefiles]


def embed_remaining(spec: mujoco.MjSpec, compiled: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """Embed the assets with relative paths too. `model` is from `compiled`, a copy of `spec`.

    Only the compiled model tells which folder an asset of an attached spec came from.
    """
    in_memory = dict(spec.assets)
    by_name = {Path(name).name.lower(): content for name, content in in_memory.items()}
    used = set()

    def embed(path: Path) -> str:
        content = in_memory.get(path.as_posix()) or by_name.get(path.name.lower())
        if content is None:
            name = _embedded(spec, str(path.absolute()))
        elif path.name in in_memory and _DIGESTS.search(path.stem):
            name = path.name
        else:
            name = store(spec, path.name, content)
        used.add(name)
        return name

    for kind, field in _PATH_ADDRESSES.items():
        for asset, twin in zip(getattr(spec, kind), getattr(compiled, kind), strict=True):
            start = getattr(model, field)[twin.id]
            if asset.file and start >= 0:
                asset.file = embed(Path(model.paths[start : model.paths.index(0, start)].decode()))
    for texture in spec.textures:
        folder = Path(spec.modelfiledir, texture.compiler.texturedir)
        texture.cubefiles = [side and embed(folder / side) for side in texture.cubefiles]
    for name in in_memory.keys() - used:
        del spec.assets[name]
    spec.modelfiledir = ""  # if that is an archive, MuJoCo looks nowhere else


def _embedded(spec: mujoco.MjSpec, path: str) -> str:
    if not Path(path).is_absolute() or path in spec.assets:
        return path
    try:
        return store(spec, path, _read(Path(path)))
    except (OSError, KeyError, zipfile.BadZipFile):
        return path  # MuJoCo reports it, if the file is needed


def _read(path: Path) -> bytes:
    """MuJoCo names a file in an archive as if the archive were a folder."""
    for archive in path.parents:
        if archive.suffix.lower() in (".mjz", ".zip") and archive.is_file():
            with zipfile.ZipFile(archive) as members:
                return members.read(path.relative_to(archive).as_posix())
    return path.read_bytes()
