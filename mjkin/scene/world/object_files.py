"""Loads the file of a `SceneObject`, a mesh or a model, as its `scale` and `collision` ask."""

import numpy as np

from mjkin.errors import SceneError
from mjkin.scene.engine import compile_spec
from mjkin.scene.parts import Part, load_part
from mjkin.scene.specs import SceneObject
from mjkin.spatial import Array, positive, vector

_COLLISIONS = ("auto", "hull", "convex")


def check_file_options(obj: SceneObject, what: str) -> None:
    """Refuse a `collision` that does not exist, and a `scale` on anything but a mesh."""
    if not isinstance(obj.collision, str) or obj.collision not in _COLLISIONS:
        raise SceneError(
            f'collision of {what} must be "auto", "hull" or "convex", but is {obj.collision!r}.'
        )
    if (_scale(obj, what) != 1).any() and not _is_mesh(obj):
        raise SceneError(f"scale of {what} applies only to a mesh file. Change its size instead.")


def load_object_file(obj: SceneObject, what: str, rgba: tuple[float, ...]) -> Part:
    """The content of `obj.path`. `rgba` is the colour of a mesh that has none."""
    # Imported here because they are slow to import, and many scenes have no file.
    from mjkin.scene.files.loading import existing_file
    from mjkin.scene.files.notes import Notes

    assert obj.path is not None
    notes = Notes()
    if _is_mesh(obj):
        from mjkin.scene.files.solids.mesh_object import mesh_object

        file = existing_file(obj.path)
        spec = mesh_object(
            file,
            obj.name,
            notes,
            scale=_scale(obj, what),
            mass=None if obj.mass is None else positive(obj.mass, f"mass of {what}", SceneError),
            rgba=rgba,
            is_free=not obj.fixed,
            in_pieces=obj.collision != "hull",
        )
        part = load_part(spec, obj, obj.name)
        part.label = file.name
    else:
        part = load_part(obj.path, obj, obj.name)
        if part.model.nmesh:
            from mjkin.scene.files.solids import hulls

            if obj.collision == "convex":
                hulls.replace_hulls(part.spec, part.model, notes)
                part.model = compile_spec(part.spec, part.label)
            else:
                hulls.warn_of_hulls(part.spec, part.model, notes)
    for sentences in notes.publish(f"{part.label}, {what}"):
        part.notes += sentences
    return part


def _is_mesh(obj: SceneObject) -> bool:
    from mjkin.scene.files.meshes.reader import is_mesh_file

    return is_mesh_file(obj.path)


def _scale(obj: SceneObject, what: str) -> Array:
    given = [obj.scale] * 3 if np.ndim(obj.scale) == 0 else obj.scale
    scale = vector(given, 3, f"scale of {what}", SceneError)  # type: ignore[arg-type]
    if not scale.all():
        raise SceneError(f"scale of {what} must not be zero, but is {obj.scale!r}.")
    return scale
