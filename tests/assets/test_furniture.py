import mujoco
import numpy as np
import pytest

from tests.assets.rigs import add_cube, run, spec_of, start

DRAWERS = ("top", "middle", "bottom")


def test_a_cube_rests_on_the_table_without_visible_sinking():
    spec = spec_of("table")
    top = spec.site("table_top").pos[2]
    add_cube(spec, (0.6, 0.4, top + 0.02))
    model, data = start(spec)
    run(model, data, 1)
    assert 0 < top + 0.02 - data.body("cube").xpos[2] < 7e-4
    assert np.abs(data.qvel).max() < 1e-6


@pytest.mark.parametrize(
    ("name", "site"),
    [("bin", "bin_floor"), *(("shelf", f"shelf_{board}") for board in ("lower", "upper", "top"))],
)
def test_the_sites_of_the_bin_and_the_shelf_are_where_things_rest(name, site):
    spec = spec_of(name)
    rest = spec.site(site).pos + np.array([0, 0, 0.02])
    add_cube(spec, rest)
    model, data = start(spec)
    run(model, data, 0.5)
    assert data.body("cube").xpos == pytest.approx(rest, abs=5e-4)


def test_a_tool_slides_over_the_table_without_chatter():
    spec = spec_of("table")
    spec.option.timestep = 0.001
    tool = spec.worldbody.add_body(pos=(-0.3, 0, 0.76))
    tool.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(1, 0, 0), damping=200)
    tool.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(0, 0, 1))
    tool.add_geom(type=mujoco.mjtGeom.mjGEOM_SPHERE, size=(0.01, 0, 0), mass=1)
    model, data = start(spec)
    data.qfrc_applied[0] = 16
    run(model, data, 1)
    for _ in range(500):
        mujoco.mj_step(model, data)
        assert data.qfrc_constraint[1] == pytest.approx(9.81, abs=0.1)
    assert data.qvel[0] == pytest.approx((16 - 0.6 * 9.81) / 200, rel=0.05)


@pytest.mark.parametrize("name", DRAWERS)
def test_a_drawer_holds_against_a_light_pull_and_opens_to_a_firm_one(name):
    model, data = start(spec_of("cabinet"))
    drawer = data.joint(f"{name}_drawer")
    shut = data.site(f"{name}_handle").xpos.copy()
    drawer.qfrc_applied = 1
    run(model, data, 1)
    assert abs(drawer.qpos[0]) < 1e-4

    drawer.qfrc_applied = 5
    for _ in range(10):
        run(model, data, 0.1)
        assert data.ncon == 0
    assert data.site(f"{name}_handle").xpos - shut == pytest.approx((-0.18, 0, 0), abs=2e-4)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", DRAWERS)
def test_a_gripper_at_a_handle_site_clears_the_cabinet_and_closes_on_the_bar(
    name, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    spec = spec_of("cabinet")
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(1, 1, 1))
    _, data = start(spec)
    handle = data.site(f"{name}_handle")
    gripper = spec_of("gripper_85")
    gripper.body("base").pos = -gripper.site("pinch").pos
    gripper.body("base").quat = (1, 0, 0, 0)
    frame = spec.worldbody.add_frame(pos=handle.xpos, quat=spec.site(handle.name).quat)
    spec.attach(gripper, frame=frame, prefix="g_")
    model, data = start(spec)
    assert data.ncon == 0

    data.ctrl = 0.795
    run(model, data, 0.5)

    touching = {model.geom(geom).name for geom in data.contact.geom.ravel()}
    assert touching == {f"{name}_handle", "g_left_pad", "g_right_pad"}
