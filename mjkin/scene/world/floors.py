"""Keep at most one floor in a scene, since two would double every contact with the ground."""

import mujoco

from mjkin.errors import SceneError
from mjkin.scene.engine import log, note
from mjkin.scene.parts import Part
from mjkin.spatial import pose_from_mujoco


def own_floors(part: Part) -> list[str]:
    """The planes that face up in a file's world. A file with no bodies is scenery, and has none."""
    geoms = map(part.model.geom, range(part.model.body_geomnum[0] * (part.model.nbody > 1)))
    return [
        geom.name
        for geom in geoms
        if geom.type[0] == mujoco.mjtGeom.mjGEOM_PLANE
        and pose_from_mujoco(geom.pos, geom.quat).rotation[2, 2] > 0.999
    ]


def drop_floors(part: Part) -> None:
    """Remove a file's floor, because the scene already has one."""
    for name in own_floors(part):
        if any(name in (pair.geomname1, pair.geomname2) for pair in part.spec.pairs):
            raise SceneError(
                f"{part.label} has contact pairs with its own floor, so it cannot share another. "
                "Set add_floor=False, and put it before other files that have a floor."
            )
        note(part.notes, f"The floor of {part.label} is left out, as the scene has one.")
        if height := part.model.geom(name).pos[2]:
            log.warning(
                "The floor of %s was %g m from its origin: set floor_z or its pos to match.",
                part.label,
                height,
            )
        part.spec.delete(part.spec.geom(name))
