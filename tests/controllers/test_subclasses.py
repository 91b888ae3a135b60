"""What a program may do with a law besides running it: derive from it, copy it, call its parts."""

import copy

import numba
import numpy as np
import pytest

from mjkin import controllers
from tests.controllers import rigs
from tests.controllers.rigs import LAWS, miss, shifted


def test_motions_go_through_an_overridden_set_target(gen3):
    start = gen3.tcp_pose
    ceiling = start.translation[2] + 0.02

    class Fenced(controllers.OperationalSpace):
        def set_target(self, target, velocity=None, acceleration=None):
            if target.translation[2] > ceiling:
                target = shifted(target, (0, 0, ceiling - target.translation[2]))
                velocity = acceleration = None
            super().set_target(target, velocity, acceleration)

    gen3.env.run(Fenced(gen3).move_to(shifted(start, (0, 0, 0.05)), 0.6))
    assert gen3.tcp_pose.translation[2] == pytest.approx(ceiling, abs=1e-3)


def test_a_motion_through_an_overridden_set_target_still_stops_when_it_is_left(gen3):
    class Relay(controllers.ComputedTorque):
        def set_target(self, *arguments):
            super().set_target(*arguments)

    law = Relay(gen3)
    move = law.move_to(gen3.jnt_pos_msr + 0.1, 0.4)
    gen3.env.run(move, duration=0.2)
    assert law.target_velocity.all()
    gen3.env.run(duration=0.01)
    assert not law.target_velocity.any()


@pytest.mark.parametrize("name", [*rigs.POSE_LAWS, *rigs.FORCE_LAWS])
def test_calling_command_directly_is_a_whole_tick(arm_named, name):
    ends = []
    for tick in ("__call__", "command"):
        arm = arm_named("gen3")
        law = LAWS[name](arm)
        law.set_target(shifted(arm.tcp_pose, (0, 0.15, 0)))
        law.wrench_on_world = (0, 0, -3, 0, 0, 0)
        getattr(law, tick)()
        for _ in range(50):
            arm.env.step()
            getattr(law, tick)()
        ends.append(arm.jnt_pos_msr)
    np.testing.assert_allclose(*ends, atol=1e-9)


@pytest.mark.parametrize("name", ["computed_torque", "operational_space", "admittance_torque"])
def test_a_deep_copy_for_the_same_arm_tracks_as_the_original(arm_named, name):
    ends = []
    for duplicate in (lambda law, memo: law, copy.deepcopy):
        arm = arm_named("gen3")
        law, q = duplicate(LAWS[name](arm), {id(arm): arm}), arm.jnt_pos_msr + 0.05
        arm.env.run(law.move_to(q if name == "computed_torque" else arm.fk(q), 0.3))
        assert miss(arm, arm.fk(q))[0] < 1e-3
        ends.append(arm.jnt_pos_msr)
    np.testing.assert_allclose(*ends, atol=1e-9)


@pytest.mark.parametrize("name", LAWS)
def test_a_setting_of_any_numeric_type_reaches_the_compiled_law_as_floats(gen3, name):
    law = LAWS[name](gen3)
    made = numba.typeof(law._inputs())
    for field, attribute in vars(type(law)).items():
        if isinstance(attribute, property) and attribute.fset and field != "limit_margin":
            whole = np.ceil(gen3.jnt_pos_msr if field == "posture" else getattr(law, field))
            for odd in (
                whole.astype(int).tolist(),
                whole.astype(np.float32)[()],
                np.stack([whole, whole], axis=-1).astype(">i4")[..., 0][()],
            ):
                setattr(law, field, odd)
                assert np.array_equal(getattr(law, field), whole)
                assert numba.typeof(law._inputs()) == made, field


@pytest.mark.parametrize("base", [controllers.ComputedTorque, controllers.OperationalSpace])
def test_a_subclass_may_use_the_obvious_private_names(gen3, base):
    class Own(base):
        def __init__(self, arm):
            super().__init__(arm)
            self._model, self._data, self._clock, self._law = "model", "data", 0.0, "law"

    law, q = Own(gen3), gen3.jnt_pos_msr + 0.05
    gen3.env.run(law.move_to(q if base is controllers.ComputedTorque else gen3.fk(q), 0.3))
    twin = Own.from_state(gen3, law.get_state())
    assert (twin._model, twin._data, twin._clock, twin._law) == ("model", "data", 0.0, "law")
