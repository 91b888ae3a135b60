"""Redrawing only what has changed must give the picture that drawing everything gives."""

import mujoco
import numpy as np
import pytest

from mjkin import FreeCamera
from mjkin.view.render.backends import start_renderer
from mjkin.view.render.drawing import Drawing
from mjkin.view.render.frame import FrameSource
from mjkin.view.render.renderer import Renderer
from tests.view.scenes import centre, coloured

SCENE = """
<mujoco>
  <worldbody>
    <light pos="1 -1 3" dir="-0.3 0.3 -1" cutoff="60"/>
    <light type="directional" pos="-1 -1 3" dir="0.6 0.3 -1"/>
    <geom type="plane" size="0 0 1"/>
    <geom name="table" type="box" size="0.4 0.3 0.02" pos="0 0 0.4" euler="0 0 25"/>
    <geom type="box" size="0.02 0.5 0.4" pos="0.7 0 0.4"/>
    <body pos="0 0 0.6">
      <freejoint/>
      <geom name="pill" type="capsule" size="0.03 0.06" rgba="1 0 0 1"/>
      <site pos="0.15 0 0" size="0.02" rgba="0 1 0 1"/>
    </body>
    <body mocap="true" pos="-0.3 0 0.7"><geom type="cylinder" size="0.05 0.02"/></body>
  </worldbody>
</mujoco>"""


@pytest.fixture(scope="module")
def child():
    process, _ = start_renderer()
    yield process
    process.stop()


@pytest.mark.parametrize("quality", ["shadows", "smooth"])
def test_partial_and_whole_pictures_agree(child, quality):
    model, random = mujoco.MjModel.from_xml_string(SCENE), np.random.default_rng(0)
    partial, whole = (child.create(Renderer, (240, 180), quality) for _ in range(2))
    source, camera = FrameSource(), FreeCamera((0, 0, 0.4), 2.0, 60, -30)
    qpos, mocap = model.qpos0.copy(), np.array([[-0.3, 0, 0.7]])
    path = random.uniform(-0.03, 0.05, (36, 3)).cumsum(axis=0) + np.array([-0.6, 0, 0.5])
    for number in range(36):
        drawing = Drawing(texts=["text"] * (number % 3))
        if number % 4:
            qpos[:3] = random.uniform((-0.6, -0.5, 0.1), (0.5, 0.5, 0.9))
            qpos[3:] = random.normal(size=4)
        if number % 5 == 0:
            mocap[0] += random.uniform(-0.1, 0.1, 3)
        drawing.lines.append((path[number // 2 : number + 1], np.array([1, 1, 0, 1])))
        if number % 8 == 0:
            tail, tip = random.uniform(0, 0.8, (2, 3))
            drawing.arrows.append((tail, tip, 0.02, np.ones(4)))
            drawing.lines.append((random.uniform(-0.3, 0.5, (3, 3)), np.ones(4)))
        if number == 14:
            model.geom("pill").size[:2] = 0.05, 0.25
        if number == 21:
            model.geom("table").rgba[3] = 0
        if number == 30:
            camera = FreeCamera((0, 0, 0.6), 0.5, 100, -10)
        frame = source.make(model, qpos, mocap, None, drawing)
        patched = child.call(partial, "next_rgb", frame, camera).result().astype(int)
        wrong = (abs(patched - child.call(whole, "rgb", frame, camera).result()) > 8).any(axis=2)
        assert wrong.sum() <= 4, f"frame {number}"  # an edge can round the other way


def test_a_creep_too_slow_to_see_in_one_frame_still_shows(child):
    model = mujoco.MjModel.from_xml_string(SCENE)
    renderer, source = child.create(Renderer, (80, 60), "plain"), FrameSource()
    camera, qpos, columns = FreeCamera((0, 0, 0.6), 1.0, 90, 0), model.qpos0.copy(), []
    for _ in range(101):
        frame = source.make(model, qpos, None, None, Drawing())
        picture = child.call(renderer, "next_rgb", frame, camera).result()
        columns.append(centre(coloured(picture, 0))[0])
        qpos[0] += 0.0005  # 0.036 pixels
    assert columns[-1] - columns[0] == pytest.approx(3.6, abs=0.7)
