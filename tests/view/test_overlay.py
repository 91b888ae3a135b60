import numpy as np
import pytest

import mjkin
from mjkin.view.overlay import drawing_of
from mjkin.view.render.text import with_text
from mjkin.view.trace import Trace
from tests.view.scenes import BLUE, FRONT, cell, coloured, cube, decode, space

GREEN = (0, 1, 0, 1)
PIXELS_PER_METRE = 240 / (2.0 * np.tan(np.radians(22.5)))


def extent(mask):
    """The lowest and highest x and z that a mask covers, seen from FRONT at 640 x 480."""
    rows, columns = np.nonzero(mask)
    points = np.column_stack([columns - 319.5, 239.5 - rows]) / PIXELS_PER_METRE
    return np.array([points.min(axis=0), points.max(axis=0)])


def test_marks_are_drawn_where_they_belong_in_a_video(tmp_path):
    with space(cube(pos=(-0.5, 0, 0.2), rgba=(0.2, 0.2, 0.2, 1), half=0.004)) as env:
        mjkin.VideoRecorder(env, tmp_path / "a.mp4", size=(640, 480), fps=2, camera=FRONT)
        lasting, passing = mjkin.Overlay(env), mjkin.Overlay(env)
        lasting.trace("cube", rgba=GREEN)
        passing.arrow((0.2, 0, -0.5), lambda: (0, 0, 40), scale=0.01, rgba=BLUE)
        passing.text(lambda: f"t = {env.time:.1f} s")
        env.data.qvel[0] = 1.0
        env.run(duration=1.0)
        passing.clear()
        env.run(duration=0.5)
        env.reset()
        passing.axes(mjkin.pose((0.1, 0, 0.1), (0, 1, 0, 0)), length=0.3)
        env.step()
    start, halfway, cleared, after_reset = decode(tmp_path / "a.mp4")[0]
    np.testing.assert_allclose(extent(coloured(halfway, 1)), [(-0.5, 0.2), (0, 0.2)], atol=0.015)
    np.testing.assert_allclose(extent(coloured(start, 2)), [(0.2, -0.5), (0.2, -0.1)], atol=0.018)
    assert (start[:40, :120] > 200).sum() > 100
    assert abs(start[:40, :120].astype(int) - halfway[:40, :120]).max() > 100
    np.testing.assert_allclose(extent(coloured(cleared, 1)), [(-0.5, 0.2), (0.5, 0.2)], atol=0.015)
    assert not coloured(cleared, 2).any()
    assert cleared[:40, :120].max() < 50
    x_axis, z_axis = extent(coloured(after_reset, 0)), extent(coloured(after_reset, 2))
    np.testing.assert_allclose(x_axis, [(-0.2, 0.1), (0.1, 0.1)], atol=0.018)
    np.testing.assert_allclose(z_axis, [(0.1, -0.2), (0.1, 0.1)], atol=0.018)
    assert coloured(after_reset, 1).sum() < 150  # the y axis, end on, and no trace


def test_each_greek_letter_and_unit_has_a_glyph_of_its_own():
    black, missing = np.zeros((480, 100, 3), np.uint8), "\U0010fffd"
    symbols = "αβγδεζηθλμπρστφχψωΔΩ°±²·" + missing
    assert len({with_text(black, [each]).tobytes() for each in symbols}) == len(symbols)
    assert (with_text(black, ["\N{MICRO SIGN}"]) != with_text(black, [missing])).any()


def test_the_wrench_arrow_points_along_the_push():
    with cell() as env, space() as other:
        arm = env.create_robot()
        mjkin.Overlay(env).wrench(arm)
        env.bind_wrench(env.model.body(env.model.site("g_pinch").bodyid[0]).name).wrench = (
            *(0, 10, 0),
            *(0, 0, 0),
        )
        env.run(duration=0.3)
        tail, tip, *_ = drawing_of(env).arrows[0]
        np.testing.assert_allclose(tail, arm.tcp_pose.translation)
        np.testing.assert_allclose(tip - tail, (0, 0.1, 0), atol=0.002)
        assert not drawing_of(other).arrows


def test_a_mark_on_a_body_that_is_removed_goes_with_it():
    with space(cube(), cube("other", (1, 0, 0))) as env:
        overlay = mjkin.Overlay(env)
        overlay.axes("other")
        overlay.trace("other")
        assert len(drawing_of(env).arrows) == 3
        env.remove_object("other")
        env.run(duration=0.05)
        assert not drawing_of(env).arrows


def test_a_trace_stays_bounded_and_close_to_the_path():
    angles = np.linspace(0, 40 * np.pi, 20_000)
    path = 0.1 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    trace = Trace(100)
    for point in path:
        trace.add(point)
    kept = trace.points()
    assert len(kept) == 100
    np.testing.assert_allclose(kept[-1], path[-1], atol=2e-4)
    assert np.linalg.norm((kept[1:] + kept[:-1]) / 2, axis=1).min() > 0.1 - 2e-4
    trace.clear()
    for x in (*range(1000), *range(1000, 500, -1)):
        trace.add(np.array([x * 1e-3, 0, 0]))
    np.testing.assert_allclose(trace.points()[:, 0], (0, 1, 0.501))


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        (lambda overlay: overlay.trace("cub"), "Did you mean 'cube'"),
        (lambda overlay: overlay.trace("cube", max_points=10**6), "max_points"),
        (lambda overlay: overlay.trace("cube", rgba=(255, 0, 0, 1)), "from 0 to 1"),
        (lambda overlay: overlay.wrench("cube"), "takes a Robot"),
        (lambda overlay: overlay.axes(lambda: None), "3 numbers"),
        (lambda overlay: overlay.arrow("cube", lambda: np.zeros(6)), "direction must be 3"),
    ],
)
def test_a_bad_mark_is_refused_where_it_is_made(mark, message):
    with space() as env:
        with pytest.raises(mjkin.MjkinError, match=message):
            mark(mjkin.Overlay(env))
        assert drawing_of(env).lines == drawing_of(env).arrows == []
