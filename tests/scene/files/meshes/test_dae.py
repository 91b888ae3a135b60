"""COLLADA as exporters write it. The oracle is assimp, through coal."""

import re

import coal
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mjkin.scene.files import load_model
from tests.scene.files.samples import corners, dae, extent, meshed, write

MOVED = dae(node="<translate>0.5 0 0</translate>")
VERTEX = '<input semantic="VERTEX" source="#v" offset="0"/>'
SKIN = """<library_controllers><controller id="c"><skin source="#g">
    <bind_shape_matrix>1 0 0 0 0 1 0 0 0 0 1 2 0 0 0 1</bind_shape_matrix>
    <source id="j"><Name_array id="ja" count="1">n</Name_array><technique_common>
      <accessor source="#ja" count="1"><param name="JOINT" type="name"/></accessor>
    </technique_common></source>
    <source id="b"><float_array id="ba" count="16">1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1</float_array>
      <technique_common><accessor source="#ba" count="1" stride="16">
      <param name="TRANSFORM" type="float4x4"/></accessor></technique_common></source>
    <source id="w"><float_array id="wa" count="1">1</float_array><technique_common>
      <accessor source="#wa" count="1"><param name="WEIGHT" type="float"/></accessor>
    </technique_common></source>
    <joints><input semantic="JOINT" source="#j"/><input semantic="INV_BIND_MATRIX" source="#b"/>
    </joints><vertex_weights count="8"><input semantic="JOINT" source="#j" offset="0"/>
      <input semantic="WEIGHT" source="#w" offset="1"/><vcount>1 1 1 1 1 1 1 1</vcount>
      <v>0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0</v></vertex_weights></skin></controller>
    </library_controllers><library_visual_scenes>"""
PADDED = " ".join(map(str, np.c_[corners(), np.ones(8)].ravel()))


def with_primitive(text):
    return MOVED.replace("</mesh>", f"{text}</mesh>")


ODD = {
    "line strips": with_primitive(f'<linestrips count="1">{VERTEX}<p>0 1 2</p></linestrips>'),
    "lines": with_primitive(f'<lines count="1">{VERTEX}<p>0 1</p></lines>'),
    "no triangles": with_primitive(f'<triangles count="0">{VERTEX}</triangles>'),
    "empty triangles": with_primitive(f'<triangles count="0">{VERTEX}<p/></triangles>'),
    "unit in a comment": MOVED.replace("<asset>", '<asset><!-- <unit meter="0.001"/> -->'),
    "decimal commas": re.sub(r"(?<=[> ]\d)\.(?=\d)", ",", MOVED),
    "no namespace": re.sub(r'xmlns="[^"]*"', "", MOVED),
    "version 1.5": MOVED.replace("2005/11", "2008/03").replace("1.4.1", "1.5.0"),
    "skin": MOVED.replace("<library_visual_scenes>", SKIN)
    .replace("instance_geometry", "instance_controller")
    .replace('url="#g"', 'url="#c"'),
    "stride of four": re.sub(
        r'(id="pa") count="24">[^<]*', rf'\1 count="32">{PADDED}', MOVED
    ).replace('stride="3"', 'stride="4"'),
    "unnamed parameters": re.sub(r'<param name="\w"', "<param", MOVED),
    "effect without a profile": re.sub(
        r"<profile_COMMON>.*</profile_COMMON>", "", MOVED, flags=re.S
    ),
    "broken light": MOVED.replace("</node>", '<instance_light url="#gone"/></node>'),
}


def loaded(folder, text, role):
    write(folder / "m.dae", text)
    return load_model(write(folder / "r.urdf", meshed("m.dae", role)))


@pytest.mark.parametrize("name", ODD)
def test_the_shape_is_the_one_that_assimp_reads(tmp_path, name):
    file = loaded(tmp_path, ODD[name], "collision")
    model = file.spec.compile()
    assert_allclose(extent(model), [[0.5, 0, 0], [0.6, 0.2, 0.3]], atol=1e-6)
    assert model.mesh_facenum[0] == 12
    assert file.repairs == []
    if name != "unnamed parameters":  # assimp takes those for columns to skip
        points = coal.MeshLoader().load(str(tmp_path / "m.dae")).vertices()
        assert_allclose(extent(model), [points.min(axis=0), points.max(axis=0)], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (ODD["line strips"], "<linestrips> of m.dae"),
        (MOVED.replace('source="#t"', 'source="#gone"'), "faulty normals or texture"),
        (MOVED.replace("1 0 0 1</color>", "red</color>"), "faulty material 'm0'"),
        (dae(looks=['<texture texture="sam" texcoord="t"/>'], image="gone.png"), "'gone.png'"),
        (MOVED.replace("</node>", '<instance_geometry url="#gone"/></node>'), "#gone"),
    ],
    ids=range(5),
)
def test_whatever_is_skipped_is_noted(tmp_path, text, note):
    file = loaded(tmp_path, text, "visual")
    assert file.spec.compile().mesh_facenum.tolist() == [12]
    assert note in " ".join(file.notes)
