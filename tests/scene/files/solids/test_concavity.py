"""The measures that decide whether a mesh is cut, and whether its pieces are accepted."""

import pytest
import trimesh

from mjkin.scene.files.meshes.surfaces import Surface
from mjkin.scene.files.solids.coacd_runner import simplified
from mjkin.scene.files.solids.concavity import covers, depth_inside_hull, gap_below_hull
from tests.scene.files.solids.shapes import box, channel


def surface_of(mesh):
    return Surface(mesh.vertices, mesh.faces)


def test_the_gap_of_a_channel_is_half_its_width():
    assert gap_below_hull(surface_of(channel())) == pytest.approx(0.03, rel=0.02)


def test_a_narrow_hole_is_found_by_its_depth():
    washer = trimesh.creation.annulus(0.002, 0.1, 0.03)
    assert depth_inside_hull(surface_of(washer)) == pytest.approx(0.01)


def test_pieces_that_leave_out_a_part_do_not_cover():
    left, right = box((1, 1, 1)), box((1, 1, 1), (2, 0, 0))
    assert covers([left.vertices, right.vertices], surface_of(left + right), 0.01)
    assert not covers([left.vertices], surface_of(left + right), 0.01)


def test_a_fine_mesh_is_simplified_before_it_is_cut():
    torus = trimesh.creation.torus(0.35, 0.15, 100, 100)
    coarse = simplified(surface_of(torus), 0.005)
    assert len(coarse.faces) <= 2500
    assert trimesh.Trimesh(coarse.vertices, coarse.faces).volume == pytest.approx(
        torus.volume, 0.02
    )
