"""A file's elements give way where they have the name of the scene's floor, sky or lights."""

import mujoco

from mjkin.scene.engine import note

_KINDS = {
    "geom": ("geoms", mujoco.mjtObj.mjOBJ_GEOM),
    "light": ("lights", mujoco.mjtObj.mjOBJ_LIGHT),
    "material": ("materials", mujoco.mjtObj.mjOBJ_MATERIAL),
    "texture": ("textures", mujoco.mjtObj.mjOBJ_TEXTURE),
}
_WITH_MATERIAL = ("geoms", "sites", "meshes", "flexes", "skins", "tendons")


def rename_clashes(
    scene: mujoco.MjSpec, file: mujoco.MjSpec, prefix: str, label: str, notes: list[str]
) -> None:
    """Rename what `file` has in common with `scene`, which holds only its decorations so far."""
    for kind, (plural, _) in _KINDS.items():
        for element in getattr(file, plural):
            old = new = element.name
            if not old or getattr(scene, kind)(prefix + old) is None:
                continue
            while getattr(file, kind)(new) is not None:
                new = f"file_{new}"
            element.name = new
            _redirect(file, kind, old, new)
            note(
                notes,
                f"The {kind} {prefix + old!r} of {label} is renamed {prefix + new!r}, as the "
                "scene has one of that name.",
            )


def _redirect(file: mujoco.MjSpec, kind: str, old: str, new: str) -> None:
    """Make what referred to an element by its old name use the new one."""

    def renamed(name: str) -> str:
        return new if name == old else name

    of_kind = _KINDS[kind][1]
    for sensor in file.sensors:
        if sensor.objtype == of_kind:
            sensor.objname = renamed(sensor.objname)
        if sensor.reftype == of_kind:
            sensor.refname = renamed(sensor.refname)
    for group in file.tuples:
        members = zip(group.objtype, group.objname, strict=True)
        group.objname = [renamed(name) if each == of_kind else name for each, name in members]
    if kind == "geom":
        for pair in file.pairs:
            pair.geomname1, pair.geomname2 = renamed(pair.geomname1), renamed(pair.geomname2)
    elif kind == "material":
        for user in (each for plural in _WITH_MATERIAL for each in getattr(file, plural)):
            material = user.material
            user.material = (
                renamed(material) if isinstance(material, str) else list(map(renamed, material))
            )
    elif kind == "texture":
        for material in file.materials:
            material.textures = list(map(renamed, material.textures))
        for light in file.lights:
            light.texture = renamed(light.texture)
