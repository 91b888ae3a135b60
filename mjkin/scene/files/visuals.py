"""Compiles a spec without the textures, materials and visual meshes that MuJoCo refuses."""

import io
import math
import re
from typing import Any

import mujoco

from mjkin.scene.files.assets import store
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.xml.source_map import plain_message

# MuJoCo quotes an element's `info` in its errors, so a tag in there identifies the culprit.
_TAG = re.compile(r" ?\[(textures|meshes|skins) (\d+)\]")
_UNKNOWN_MATERIAL = "The materials {} are not defined, so what uses them has a plain colour."
_UNKNOWN_TEXTURE = "The textures {} are not defined, so what uses them has a plain colour."


def compile_copy(spec: mujoco.MjSpec, notes: Notes) -> tuple[mujoco.MjSpec, mujoco.MjModel]:
    """A compiled copy of `spec`, and its model. Faulty visuals are removed from `spec` too."""
    _clear_dangling_references(spec, notes)
    while True:
        copy = spec.copy()
        for joint in copy.joints:  # so that what is read back is in the frames as written
            joint.align = mujoco.mjtAlignFree.mjALIGNFREE_FALSE
        for kind in ("textures", "meshes", "skins"):
            for index, asset in enumerate(getattr(copy, kind)):
                asset.info = f"{asset.info} [{kind} {index}]"
        try:
            return copy, copy.compile()
        except ValueError as error:
            tag, message = _TAG.search(str(error)), _TAG.sub("", str(error))
            if not tag or not _repair(spec, tag[1], int(tag[2]), plain_message(message), notes):
                raise ValueError(message) from None


def remove_texture(spec: mujoco.MjSpec, texture: mujoco.MjsTexture) -> None:
    """Remove a texture, so that the materials that use it show their plain colour."""
    for material in spec.materials:
        material.textures = ["" if name == texture.name else name for name in material.textures]
    for light in spec.lights:
        if light.texture == texture.name:
            light.texture = ""
    spec.delete(texture)


def remove_visual_mesh(spec: mujoco.MjSpec, mesh: mujoco.MjsMesh) -> bool:
    """Remove a mesh and its geoms, unless the physics depends on it. Return whether it went."""
    geoms = [geom for geom in spec.geoms if geom.meshname == mesh.name]
    referenced = geoms_named_elsewhere(spec)
    if any(g.contype or g.conaffinity or g.name in referenced or _gives_mass(g) for g in geoms):
        return False
    for element in (*geoms, mesh):
        spec.delete(element)
    return True


def geoms_named_elsewhere(spec: mujoco.MjSpec) -> set[str]:
    """The names of the geoms that a contact pair or a sensor refers to."""
    names = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    for sensor in spec.sensors:
        ends = (sensor.objtype, sensor.objname), (sensor.reftype, sensor.refname)
        names |= {name for kind, name in ends if kind == mujoco.mjtObj.mjOBJ_GEOM}
    return names


def _gives_mass(geom: mujoco.MjsGeom) -> bool:
    body, choices = geom.parent, mujoco.mjtInertiaFromGeom
    setting, (first, last) = body.compiler.inertiafromgeom, body.compiler.inertiagrouprange
    from_geoms = setting == choices.mjINERTIAFROMGEOM_TRUE or (
        setting == choices.mjINERTIAFROMGEOM_AUTO and not body.explicitinertial
    )
    weighs = geom.density if math.isnan(geom.mass) else geom.mass
    return bool(from_geoms and weighs and first <= geom.group <= last and body.name != "world")


def _clear_dangling_references(spec: mujoco.MjSpec, notes: Notes) -> None:
    materials = {"", *(material.name for material in spec.materials)}
    for element in (*spec.geoms, *spec.sites, *spec.tendons, *spec.meshes, *spec.skins):
        if element.material not in materials:
            notes.repair(_UNKNOWN_MATERIAL, element.material)
            element.material = ""
    # An unnamed texture gets its file's name when it is compiled.
    if all(texture.name or not texture.file for texture in spec.textures):
        textures = {"", *(texture.name for texture in spec.textures)}
        for material in spec.materials:
            for name in sorted(set(material.textures) - textures):
                notes.repair(_UNKNOWN_TEXTURE, name)
                material.textures = ["" if each == name else each for each in material.textures]


def _repair(spec: mujoco.MjSpec, kind: str, index: int, cause: str, notes: Notes) -> bool:
    asset: Any = getattr(spec, kind)[index]
    name = asset.name
    if kind == "textures":
        if _encode_again(spec, asset):
            return True
        remove_texture(spec, asset)
    elif kind == "skins":
        spec.delete(asset)
    elif not remove_visual_mesh(spec, asset):
        return False
    noun = {"textures": "texture", "meshes": "visual mesh", "skins": "skin"}[kind]
    notes.repair(f"The {noun} {name!r} was left out. MuJoCo refuses it: {cause}.")
    return True


def _encode_again(spec: mujoco.MjSpec, texture: mujoco.MjsTexture) -> bool:
    """Pillow reads other formats than PNG, and forgives more in a PNG than MuJoCo does."""
    from PIL import Image

    if texture.file not in spec.assets:
        return False
    png = io.BytesIO()
    try:
        with Image.open(io.BytesIO(spec.assets[texture.file])) as image:
            pixels = image.convert("RGBA" if texture.nchannel == 4 else "RGB")
        pixels.info.clear()
        pixels.save(png, "PNG", compress_level=1)
    except Exception:  # Pillow raises all sorts on a damaged file
        return False
    if png.getvalue() == spec.assets[texture.file] and texture.content_type == "image/png":
        return False  # the fault is not in the image
    texture.file = store(spec, f"{texture.file.rpartition('.')[0]}.png", png.getvalue())
    texture.content_type = "image/png"
    return True
