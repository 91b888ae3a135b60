"""Writes the effect of a model's `<compiler>` settings into its elements.

A scene has one `<compiler>` for all its parts. A part's own settings would be dropped when it is
attached, or keep the scene from being saved.
"""

import math

import mujoco

from mjkin.scene.files.assets import embed_absolute_paths, embed_remaining
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.visuals import compile_copy
from mjkin.spatial import mujoco_quat, pose_from_mujoco

_MASS_SETTINGS = {
    "boundmass": 0.0,
    "boundinertia": 0.0,
    "balanceinertia": False,
    "inertiafromgeom": mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO,
}
_ALL_GROUPS = [0, mujoco.mjNGROUP - 1]
_NOT_FITTED = (mujoco.mjtGeom.mjGEOM_MESH, mujoco.mjtGeom.mjGEOM_SDF)


def make_attachable(spec: mujoco.MjSpec, notes: Notes) -> None:
    """Check that `spec` compiles, and make it independent of its files and of any parent spec."""
    # Neither changes the physics, and users need the fixed links' names and the visuals.
    spec.compiler.fusestatic = spec.compiler.discardvisual = False
    total_mass, spec.compiler.settotalmass = spec.compiler.settotalmass, -1
    for joint in spec.joints:
        if joint.align == mujoco.mjtAlignFree.mjALIGNFREE_AUTO and joint.compiler.alignfree:
            joint.align = mujoco.mjtAlignFree.mjALIGNFREE_TRUE

    embed_absolute_paths(spec)
    trial, model = compile_copy(spec, notes)
    scale = total_mass / model.body_mass.sum() if total_mass > 0 and model.body_mass.any() else 1
    adjusted = {}
    for body, compiled in zip(spec.bodies[1:], trial.bodies[1:], strict=True):
        if scale != 1 or _adjusts_masses(body.compiler):
            adjusted[compiled.id] = body
            _write_inertial(body, model, compiled.id, scale)
    for geom, compiled in zip(spec.geoms, trial.geoms, strict=True):
        if geom.compiler.fitaabb and geom.meshname and geom.type not in _NOT_FITTED:
            _write_fit(geom, model, compiled.id)
    embed_remaining(spec, trial, model)
    for body in spec.bodies:
        for name, value in _MASS_SETTINGS.items():
            setattr(body.compiler, name, value)
        body.compiler.inertiagrouprange = _ALL_GROUPS
        body.compiler.alignfree = body.compiler.fitaabb = False
    if adjusted:
        _place_inertials(adjusted, model, compile_copy(spec, notes)[1])


def _adjusts_masses(compiler: mujoco.MjsCompiler) -> bool:
    return list(compiler.inertiagrouprange) != _ALL_GROUPS or any(
        getattr(compiler, name) != value for name, value in _MASS_SETTINGS.items()
    )


def _write_inertial(body: mujoco.MjsBody, model: mujoco.MjModel, index: int, scale: float) -> None:
    body.explicitinertial = True
    body.mass = scale * model.body_mass[index]
    body.inertia = scale * model.body_inertia[index]
    body.ipos, body.iquat = (0, 0, 0), (1, 0, 0, 0)
    body.fullinertia[0] = math.nan
    body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT


def _place_inertials(
    bodies: dict[int, mujoco.MjsBody], wanted: mujoco.MjModel, unplaced: mujoco.MjModel
) -> None:
    """An `<inertial>` may be inside a `<frame>`, whose pose only a compiled model reveals."""
    for index, body in bodies.items():
        body_T_frame, body_T_centre = (
            pose_from_mujoco(model.body_ipos[index], model.body_iquat[index])
            for model in (unplaced, wanted)
        )
        frame_T_centre = body_T_frame.actInv(body_T_centre)
        body.ipos, body.iquat = frame_T_centre.translation, mujoco_quat(frame_T_centre)


def _write_fit(geom: mujoco.MjsGeom, model: mujoco.MjModel, index: int) -> None:
    geom.meshname = ""
    geom.set_frame(geom.parent.add_frame())  # the compiled pose is relative to the body
    geom.size = model.geom_size[index]
    geom.pos, geom.quat = model.geom_pos[index], model.geom_quat[index]
    geom.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
