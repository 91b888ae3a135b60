"""Small model and mesh files for the tests to write."""

import itertools
import struct

import mujoco
import numpy as np

from mjkin.scene.files import load_model

BOX = '<geometry><box size="0.1 0.2 0.3"/></geometry>'
LIMIT = '<limit lower="-1" upper="2" effort="300" velocity="3"/>'
_QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
FACES = np.array([face for a, b, c, d in _QUADS for face in ((a, b, c), (a, c, d))])


def corners(size=(0.1, 0.2, 0.3)):
    """Of a box that reaches from the origin to `size`."""
    return np.array(list(itertools.product((0, 1), repeat=3))) * size


def binary_stl(size=(0.1, 0.2, 0.3), header=b"", faces=FACES):
    records = [struct.pack("<12fH", 0, 0, 0, *c.ravel(), 0) for c in corners(size)[faces]]
    return header.ljust(80) + struct.pack("<I", len(records)) + b"".join(records)


def ascii_stl(size=(0.1, 0.2, 0.3)):
    lines = ["solid part"]
    for triangle in corners(size)[FACES]:
        vertices = [f"    vertex {x:e} {y:e} {z:e}" for x, y, z in triangle]
        lines += ["facet normal 0 0 0", "  outer loop", *vertices, "  endloop", "endfacet"]
    return "\r\n".join([*lines, "endsolid part", ""])


def obj(size=(0.1, 0.2, 0.3), shift=0.0, first=1):
    vertices = "".join(f"v {x} {y} {z}\n" for x, y, z in corners(size) + shift)
    return vertices + "".join(f"f {a} {b} {c}\n" for a, b, c in FACES + first)


def dae(size=(0.1, 0.2, 0.3), asset="", node="", looks=("<color>1 0 0 1</color>",), image=""):
    """A box whose six quads are shared out among the materials."""
    sampler = image and (
        '<newparam sid="sur"><surface type="2D"><init_from>image</init_from></surface></newparam>'
        '<newparam sid="sam"><sampler2D><source>sur</source></sampler2D></newparam>'
    )
    effects = materials = polygons = bindings = ""
    for i, look in enumerate(looks):
        quads = np.array(_QUADS[i :: len(looks)])
        effects += f"""<effect id="e{i}"><profile_COMMON>{sampler}<technique sid="common">
            <phong><diffuse>{look}</diffuse></phong></technique></profile_COMMON></effect>"""
        materials += f'<material id="m{i}"><instance_effect url="#e{i}"/></material>'
        polygons += f"""<polylist count="{len(quads)}" material="m{i}">
            <input semantic="VERTEX" source="#v" offset="0"/>
            <input semantic="TEXCOORD" source="#t" offset="0" set="0"/>
            <vcount>{"4 " * len(quads)}</vcount><p>{_words(quads)}</p></polylist>"""
        bindings += f'<instance_material symbol="m{i}" target="#m{i}"/>'
    images = image and f'<image id="image"><init_from>{image}</init_from></image>'
    return f"""<?xml version="1.0" encoding="utf-8"?>
    <COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
    <asset>{asset}</asset><library_images>{images}</library_images>
    <library_effects>{effects}</library_effects><library_materials>{materials}</library_materials>
    <library_geometries><geometry id="g"><mesh>
      {_source("p", corners(size), "XYZ")}{_source("t", corners((1, 1, 1))[:, 1:], "ST")}
      <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>{polygons}
    </mesh></geometry></library_geometries>
    <library_visual_scenes><visual_scene id="s"><node id="n">{node}<instance_geometry url="#g">
      <bind_material><technique_common>{bindings}</technique_common></bind_material>
    </instance_geometry></node></visual_scene></library_visual_scenes>
    <scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


def _source(name, values, axes):
    parameters = "".join(f'<param name="{axis}" type="float"/>' for axis in axes)
    return f"""<source id="{name}">
        <float_array id="{name}a" count="{values.size}">{_words(values)}</float_array>
        <technique_common><accessor source="#{name}a" count="{len(values)}" stride="{len(axes)}">
        {parameters}</accessor></technique_common></source>"""


def _words(values):
    return " ".join(map(str, values.ravel()))


def inertial(mass=2, diagonal=(0.01, 0.01, 0.01), origin='xyz="0.5 0 0"', products=(0, 0, 0)):
    names = ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")
    tensor = " ".join(f'{n}="{v}"' for n, v in zip(names, (*diagonal, *products), strict=True))
    return f'<inertial><origin {origin}/><mass value="{mass}"/><inertia {tensor}/></inertial>'


def link(name, content=""):
    return f'<link name="{name}">{content}</link>'


def joint(name, parent, child, kind="revolute", content=LIMIT):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{content}</joint>'


def robot(*elements):
    """Element `i` stands on line `i + 2`."""
    return "\n".join(['<robot name="r">', *elements, "</robot>\n"])


def pendulum(content=None, joint_content=LIMIT, kind="revolute", more=()):
    """The link "arm" is on line 3, and its joint "j" on line 4."""
    arm = link("arm", inertial() if content is None else content)
    return robot(link("base"), arm, joint("j", "base", "arm", kind, joint_content), *more)


def meshed(filename, role="collision", attributes=""):
    mesh = f'<mesh filename="{filename}" {attributes}/>'
    return pendulum(f"{inertial()}<{role}><geometry>{mesh}</geometry></{role}>")


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def load(file, content, **options):
    """The compiled model of `content`, and its repairs as one text."""
    loaded = load_model(write(file, content), **options)
    return loaded.spec.compile(), "\n".join(loaded.repairs)


def extent(model):
    """The corners of the box around all mesh geoms, in the world."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    points = []
    for geom in np.flatnonzero(model.geom_dataid >= 0):
        mesh = model.mesh(model.geom_dataid[geom])
        vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        points += list(vertices @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom])
    return np.array([np.min(points, axis=0), np.max(points, axis=0)])
