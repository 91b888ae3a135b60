"""A flawed trial gives the right model, a warning or an error, and never confident nonsense."""

from pathlib import Path

import numpy as np
import pytest

import mjkin
from mjkin import NoiseSpec, controllers
from tests.trials import rigs as trial_rigs
from tests.trials.identification import rigs


def test_resets_teleports_and_rebuilds_are_no_motion(tmp_path):
    arm = rigs.wrong_arm()
    env, law = arm.env, controllers.ComputedTorque(arm)
    breaks = (
        env.reset,
        lambda: arm.set_joint_pos([1, 0, -2]),
        lambda: env.add_object(trial_rigs.ball(pos=(3, 3, 0))),
    )
    with mjkin.TrialLog(env, tmp_path / "trial.mcap") as log:
        for interrupt in (*breaks, lambda: None):
            law.seed()
            env.run(law.follow(rigs.waves(arm, 3)), duration=2)
            interrupt()
    trial = mjkin.load_trial(log.path)
    found = mjkin.identify_dynamics(trial, arm.chain)
    rigs.assert_right(arm, found)
    assert found.residual.max() < 0.01 and found.seconds_used.min() > 6
    first = mjkin.identify_dynamics(trial, arm.chain, rows=trial.episodes[0])
    assert first.seconds_used.max() < 2


def test_contacts_pushes_and_joint_limits_are_left_out(tmp_path):
    def solid(spec):
        spec.body("link2").geoms[0].contype = 1

    floor = mjkin.SceneObject(
        name="slab", shape=mjkin.Shape.BOX, size=(2, 2, 0.1), pos=(0, 0, 0.7), fixed=True
    )
    joints = [rigs.JOINTS[0] + ' range="-1 1.5"', *rigs.JOINTS[1:]]
    arm = rigs.wrong_arm(joints, objects=[floor], edit=solid)
    hand, touching = arm.env.bind_wrench("link2"), []

    def disturb():
        hand.wrench = [0, 5.0 * (1 < arm.env.time < 3), 0, 0, 0, 0]
        touching.append(arm.env.data.ncon > 0)

    trial = rigs.logged(arm, tmp_path, disturb, duration=10)
    assert np.mean(touching) > 0.1 and trial["robot0/jnt_pos_msr"][:, 0].max() > 1.5
    rigs.assert_right(arm, mjkin.identify_dynamics(trial, arm.chain))


def test_saturated_motors_do_no_harm(tmp_path):
    arm = rigs.wrong_arm(effort=3.5)
    trial = rigs.logged(arm, tmp_path, law=controllers.JointServo)
    assert trial["robot0/jnt_saturated"].any(axis=1).mean() > 0.1
    rigs.assert_right(arm, mjkin.identify_dynamics(trial, arm.chain))


def test_a_payload_that_changes_is_reported(tmp_path, caplog):
    arm = rigs.wrong_arm()

    def load():
        if abs(arm.env.time - 2.5) < 1e-6:
            arm.env.model.body("link2").mass += 0.5
            arm.env.refresh()

    found = mjkin.identify_dynamics(rigs.logged(arm, tmp_path, load), arm.chain)
    assert "No rigid arm explains" in found.warnings[0] and found.warnings[0] in caplog.text


@pytest.mark.parametrize("amplitude", [(0.8, 0, 0.9), (0.03, 0.03, 0.03)], ids=["stuck", "small"])
def test_too_little_motion_is_reported_with_an_honest_uncertainty(amplitude, tmp_path):
    arm = rigs.wrong_arm(torque_noise=NoiseSpec(std=0.02))
    trial = rigs.logged(arm, tmp_path, law=controllers.JointServo, amplitude=amplitude, duration=3)
    found = mjkin.identify_dynamics(trial, arm.chain)
    assert "moves too little" in found.warnings[-1] and "'j1'" in found.warnings[-1]
    errors, _ = rigs.torque_error(arm, found.model)
    assert (errors < 3 * found.uncertainty.torque).all()
    rigs.assert_physical(found.model)
    if not amplitude[1]:
        assert found.seconds_used[1] == 0 and np.isnan(found.residual[1])
        assert found.model.damping[1] < 0.05 * found.uncertainty.damping[1]  # as in the chain


def test_no_motion_and_bad_arguments_are_refused(tmp_path):
    arm = rigs.wrong_arm()
    trial = rigs.logged(arm, tmp_path, law=controllers.JointServo, amplitude=0, duration=1)
    tiny = mjkin.Env(trial_rigs.scene()).create_robot().chain
    old = Path(__file__).parents[1] / "data" / "trial-v1.mcap"
    for arguments, options, message in [
        ((trial, arm.chain), {}, "moves too little"),
        ((trial, arm.chain), {"rows": slice(0, 0)}, "moves too little"),
        ((old, tiny), {}, "moves too little"),
        ((trial, arm), {}, "arm.chain"),
        ((trial, tiny), {}, "The chain has the joints"),
        ((trial, arm.chain), {"robot": "robot1"}, "robot0"),
        ((trial, arm.chain), {"rows": slice(0, 100, 2)}, "consecutive rows"),
    ]:
        with pytest.raises(mjkin.TrialError, match=message):
            mjkin.identify_dynamics(*arguments, **options)


def test_a_base_that_is_carried_about_is_refused(tmp_path):
    def make_movable(spec):
        spec.body("base").mocap = True

    arm = rigs.wrong_arm(edit=make_movable)

    def carry():
        arm.env.data.mocap_pos[0, 0] = 0.1 * arm.env.time
        arm.env.refresh()

    with pytest.raises(mjkin.TrialError, match=r"has 0 s of robot0 .* on a base at rest"):
        mjkin.identify_dynamics(rigs.logged(arm, tmp_path, carry, duration=1), arm.chain)
