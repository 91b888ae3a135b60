import logging

import mujoco
import pytest

import mjkin
from mjkin import robots
from tests.scenes import pendulum, scene


def test_a_grippers_options_survive_attaching(menagerie):
    model, _ = mjkin.build_scene(scene(robots.kinova_gen3(gripper=True, menagerie=menagerie)))
    assert model.opt.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    assert model.opt.cone == mujoco.mjtCone.mjCONE_ELLIPTIC
    assert model.opt.impratio == 10


def test_the_scene_wins_then_the_first_file_and_losers_are_logged(caplog):
    first = pendulum(rest='<option impratio="3" integrator="Euler" gravity="0 0 -2"/>')
    second = pendulum(
        rest='<option impratio="5" iterations="7"><flag warmstart="disable"/></option>', prefix="b_"
    )
    with caplog.at_level(logging.INFO, "mjkin"):
        env = mjkin.Env(scene(first, second, options={"iterations": 33, "energy": "enable"}))
    option = env.model.opt
    assert (option.impratio, option.iterations, option.gravity[2]) == (3, 33, -2)
    assert option.integrator == mujoco.mjtIntegrator.mjINT_EULER
    assert option.disableflags & mujoco.mjtDisableBit.mjDSBL_WARMSTART
    assert option.enableflags == mujoco.mjtEnableBit.mjENBL_ENERGY
    assert "impratio=5" in caplog.text
    assert any("iterations=7" in note for note in env.notes)


@pytest.mark.parametrize("name", ["tolerance", "density", "noslip_iterations", "ccd_iterations"])
def test_an_option_set_to_mujocos_default_still_wins(name):
    default = getattr(mujoco.MjOption(), name)
    model, _ = mjkin.build_scene(
        scene(pendulum(rest=f'<option {name}="3"/>'), options={name: default})
    )
    assert getattr(model.opt, name) == default
