"""A `SceneObject` to a spec whose root body has the object's name."""

from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np

from mjkin.errors import SceneError
from mjkin.mjmodel.names import GENERATED
from mjkin.scene.contacts import SOFT, set_contact
from mjkin.scene.engine import compile_spec
from mjkin.scene.options import Options
from mjkin.scene.parts import NamedState, Part
from mjkin.scene.placing import attach
from mjkin.scene.specs import SceneObject, Shape
from mjkin.scene.world.floors import drop_floors, own_floors
from mjkin.scene.world.object_files import check_file_options, load_object_file
from mjkin.scene.world.textures import Image, load_images, texture_object
from mjkin.spatial import mujoco_quat, pose_from_mujoco, positive, vector

_SIZES = {
    Shape.BOX: (mujoco.mjtGeom.mjGEOM_BOX, "three half-lengths", 3),
    Shape.SPHERE: (mujoco.mjtGeom.mjGEOM_SPHERE, "the radius", 1),
    Shape.CYLINDER: (mujoco.mjtGeom.mjGEOM_CYLINDER, "the radius and the half-length", 2),
    Shape.CAPSULE: (mujoco.mjtGeom.mjGEOM_CAPSULE, "the radius and the half-length", 2),
    Shape.ELLIPSOID: (mujoco.mjtGeom.mjGEOM_ELLIPSOID, "three radii", 3),
}
_DEFAULT_RGBA = (0.85, 0.35, 0.15, 1.0)
_FREE_JOINT_ATTRIBUTES = (
    "damping", "stiffness", "springdamper", "armature", "frictionloss", "solref_friction",
    "solimp_friction", "group", "userdata",
)  # fmt: skip
_DEFAULT_FRICTION = (1.0, 0.005, 0.0001)


@dataclass
class LoadedObject:
    """An object ready to be placed: a model with all its final names, or one geom."""

    source: SceneObject
    spec: mujoco.MjSpec | None = None
    geom: dict[str, Any] = field(default_factory=dict)
    options: Options | None = None
    keyframes: dict[str, NamedState] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    brings_floor: bool = False
    images: list[Image] = field(default_factory=list)

    @property
    def label(self) -> str:
        """Its name in messages."""
        return f"object {self.source.name!r}"

    def place(self, scene: mujoco.MjSpec, frame: mujoco.MjsFrame) -> None:
        """Put it into `scene`, at `frame`."""
        self._add_bodies(scene, frame)
        if self.images:
            has_colour = self.source.rgba is not None
            texture_object(scene, self.source.name, self.spec, self.images, tint=has_colour)

    def _add_bodies(self, scene: mujoco.MjSpec, frame: mujoco.MjsFrame) -> None:
        name = self.source.name
        if self.spec is not None:
            attach(scene, self.spec, frame, "", self.label)
            return
        free = not self.source.fixed
        if free and frame.parent.name != "world":
            raise SceneError(
                f"Cannot attach the free {self.label} to {frame.parent.name!r}: only the world can "
                "be the parent of a free body. Set fixed=True, or leave attach_to out and give "
                "its pos in the world."
            )
        try:
            body = frame.add_body(name=name)
            body.simple = False  # or its centre of mass cannot be edited at run time
            body.add_geom(name=name, **self.geom)
            if free:
                body.add_freejoint(name=f"{name}:free")
        except ValueError:
            raise SceneError(f"Duplicate name: {name!r} is taken. Rename {self.label}.") from None


def load_object(obj: SceneObject, has_floor: bool, contact: dict[str, Any]) -> LoadedObject:
    """Check an object and read its file, if it has one, for a scene that may have a floor.

    `contact` has the scene's contact parameters, for an object that sets none.
    """
    if not obj.name:
        raise SceneError("A SceneObject needs a name.")
    what = f"object {obj.name!r}"
    if (obj.path is None) == (obj.shape is None) or (obj.path is not None and obj.size is not None):
        raise SceneError(f"Give {what} either a path, or a shape and a size.")
    check_file_options(obj, what)
    if obj.solref is not None or obj.solimp is not None:
        contact = {}
    images = load_images(obj.texture, f"the texture of {what}")
    if obj.path is None:
        return LoadedObject(obj, geom=_primitive(obj, what) | contact, images=images)
    part = load_object_file(obj, what, _DEFAULT_RGBA)
    set_contact(part.spec, contact, obj.path)
    if has_floor:
        drop_floors(part)
    keyframes = {name: state.prefixed(obj.prefix) for name, state in part.keyframes.items()}
    spec = _wrapped(obj, part, what)
    vertices = {name for flex in spec.flexes for name in (*flex.vertbody, *flex.nodebody)}
    for body in spec.bodies[1:]:
        if body.geoms or body.name not in vertices:  # on a vertex, it would soften the flex
            body.simple = False  # or its centre of mass cannot be edited at run time
    if obj.mass is not None:
        _scale_masses(spec, positive(obj.mass, f"mass of {what}, in kg,", SceneError), what)
    brings_floor = not has_floor and bool(own_floors(part))
    return LoadedObject(obj, spec, {}, part.options, keyframes, part.notes, brings_floor, images)


def _primitive(obj: SceneObject, what: str) -> dict[str, Any]:
    assert obj.shape is not None
    kind, meaning, count = _SIZES[obj.shape]
    label = f"size of {what} ({meaning})"
    if obj.size is None:
        raise SceneError(f"{label} is not set. Give it in metres.")
    given = np.ravel(obj.size)
    if len(given) == 3 and not given[count:].any():  # MuJoCo's own padding
        given = given[:count]
    size = [positive(each, label, SceneError) for each in vector(given, count, label, SceneError)]
    geom = {"type": kind, "size": size + [0.0] * (3 - count), "rgba": _DEFAULT_RGBA}
    if obj.mass is not None or not obj.fixed:
        geom["mass"] = positive(obj.mass, f"mass of {what}, in kg,", SceneError)
    if obj.friction is None and not obj.fixed:
        raise SceneError(f"friction of {what} is not set. Give one such as (1.0, 0.02, 0.001).")
    return geom | _surface(obj, what)


def _surface(obj: SceneObject, what: str) -> dict[str, Any]:
    """The geom attributes that the object sets."""
    surface: dict[str, Any] = {}
    for name, default in (
        ("friction", _DEFAULT_FRICTION),
        *SOFT.items(),
        ("rgba", _DEFAULT_RGBA),
    ):
        if (value := getattr(obj, name)) is not None:
            given = np.ravel(value)  # as in MJCF, the last numbers may be left out
            padded = [*given, *default[len(given) :]]
            surface[name] = vector(padded, len(default), f"{name} of {what}", SceneError)
            if name != "solref" and (surface[name] < 0).any():
                raise SceneError(f"{name} of {what} must not be negative, but is {value!r}.")
    if "rgba" in surface and (surface["rgba"] > 1).any():
        raise SceneError(f"rgba of {what} must be numbers from 0 to 1, but is {obj.rgba!r}.")
    if obj.condim is not None:
        if obj.condim not in (1, 3, 4, 6):
            raise SceneError(f"condim of {what} must be 1, 3, 4 or 6, but is {obj.condim!r}.")
        surface["condim"] = obj.condim
    if obj.priority is not None:
        if not isinstance(obj.priority, int | np.integer):
            raise SceneError(f"priority of {what} must be an integer, but is {obj.priority!r}.")
        surface["priority"] = obj.priority
    return surface


def _wrapped(obj: SceneObject, part: Part, what: str) -> mujoco.MjSpec:
    """The file's content under a root body with the object's name, free or fixed as asked."""
    content = part.spec
    surface = _surface(obj, what)
    for shapes, no_material in ((content.geoms, ""), (content.flexes, [])):
        for shape in shapes:
            for name, value in surface.items():
                setattr(shape, name, value)
            if "rgba" in surface:
                shape.material = no_material

    roots = content.worldbody.bodies
    free = [joint for joint in content.joints if joint.type == mujoco.mjtJoint.mjJNT_FREE]
    one_body = len(roots) == 1 and not content.worldbody.geoms
    named_root = one_body and obj.prefix + roots[0].name == obj.name
    spec = mujoco.MjSpec()
    holder = spec.worldbody
    mocap = any(root.mocap for root in roots)
    if ((free and not obj.fixed) or mocap) and not one_body:
        # Free and mocap bodies must be children of the world, so an empty body takes the name.
        holder.add_body(name=obj.name)
    elif named_root:
        for joint in free if obj.fixed else ():
            content.delete(joint)
        if obj.fixed is False and not free:
            roots[0].add_freejoint(name=f"{roots[0].name}:free")
    else:
        holder = holder.add_body(name=obj.name)
        floats = bool(free) if obj.fixed is None else not obj.fixed
        if floats and not free:
            holder.add_freejoint(name=f"{obj.name}:free")
        if mocap:
            holder.mocap, roots[0].mocap = not floats, False
        if mocap or (floats and free):  # the object's frame is that of the file's root body
            root = part.model.body(roots[0].name)
            holder.pos, holder.quat = root.pos, root.quat
            holder = _frame_of_parent(holder)
        if floats and free:
            _attach_free_body(spec, content, holder, obj.prefix, what)
            return spec
        for joint in free:
            content.delete(joint)
    # A free body that is tied to the world stays so until the whole object is placed.
    moves_freely = bool(free) and not obj.fixed
    attach(spec, content, holder.add_frame(), obj.prefix, what, keep_world=moves_freely)
    return spec


def _attach_free_body(
    spec: mujoco.MjSpec, content: mujoco.MjSpec, frame: mujoco.MjsFrame, prefix: str, what: str
) -> None:
    """Attach a file of one free body at `frame`, and move its free joint up to the frame's body."""
    (own,) = content.worldbody.bodies[0].joints
    own.type = mujoco.mjtJoint.mjJNT_BALL  # a stand-in: deleting it now would delete its actuators
    attach(spec, content, frame, prefix, what, keep_world=True)
    name = prefix + own.name
    stand_in = spec.joint(name)
    stand_in.name = f"{name}{GENERATED}"
    joint = frame.parent.add_freejoint(name=name)
    for attribute in _FREE_JOINT_ATTRIBUTES:
        setattr(joint, attribute, getattr(own, attribute))
    spec.delete(stand_in)


def _frame_of_parent(body: mujoco.MjsBody) -> mujoco.MjsFrame:
    """A frame in `body` that coincides with the frame of its parent."""
    back = pose_from_mujoco(body.pos, body.quat).inverse()
    return body.add_frame(pos=back.translation, quat=mujoco_quat(back))


def _scale_masses(spec: mujoco.MjSpec, mass: float, what: str) -> None:
    model = compile_spec(spec.copy(), what)
    total = model.body_mass.sum()
    if total <= 0:
        raise SceneError(f"{what} has no body with mass to scale. Leave its mass out.")
    for body in spec.bodies[1:]:
        if body.explicitinertial:  # its pose may be relative to a `<frame>`, so leave that
            body.mass, body.inertia = body.mass * mass / total, body.inertia * mass / total
            body.fullinertia = body.fullinertia * mass / total
            continue
        compiled = model.body(body.name)
        body.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
        body.explicitinertial = True
        body.fullinertia = [np.nan] * 6
        body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        body.ipos, body.iquat = compiled.ipos, compiled.iquat
        body.mass, body.inertia = compiled.mass[0] * mass / total, compiled.inertia * mass / total
