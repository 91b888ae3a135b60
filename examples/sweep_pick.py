"""Pick cubes of random pose, mass and friction, in parallel, and render the worst trial."""

import argparse
import math
from pathlib import Path

import numpy as np

import mjkin
from mjkin import controllers, robots

HALF_SIDE, LIFT = 0.02, 0.15  # m
MOST_ERROR = 0.01  # m between the cube and where it should end up


def pick(x: float, y: float, yaw: float, mass: float, friction: float, log: str) -> dict:
    cube = mjkin.SceneObject(
        name="cube",
        shape=mjkin.Shape.BOX,
        size=(HALF_SIDE,) * 3,
        pos=(x, y, HALF_SIDE),
        quat=(0, 0, math.sin(yaw / 2), math.cos(yaw / 2)),
        mass=mass,
        friction=(friction, 0.02, 0.001),
        priority=3,  # its friction counts, not the pads'
        condim=4,
    )
    robot = robots.kinova_gen3(ft_sensor=True, gripper=True)
    scene = mjkin.SceneSpec(
        timestep=0.002,
        add_floor=True,
        add_skybox=True,
        robots=[robot],
        objects=[cube],
        contacts="firm",
    )
    with mjkin.Env(scene) as env, mjkin.TrialLog(env, log, overwrite=True):
        arm = env.create_robot()
        osc = controllers.OperationalSpace(arm)
        fingers_down = mjkin.pose((0, 0, 0), (1, 1, 0, 0))
        grasp = env.body_pose("cube") * fingers_down
        above = mjkin.pose((0, 0, LIFT)) * grasp

        def motion():
            # In joint space first: the straight line from home passes the wrist's singularity.
            yield from controllers.ComputedTorque(arm).move_to(arm.ik(above))
            yield from osc.move_to(grasp)
            yield from arm.gripper.grasp()
            yield from osc.move_to(above, tolerance=MOST_ERROR)
            yield from env.wait(0.3)

        env.run(motion())
        error = np.linalg.norm(env.body_pose("cube").translation - above.translation)
        return {"success": arm.gripper.is_holding and error < MOST_ERROR, "error": error}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--out", type=Path, default="out/sweep_pick", help="resumed if it exists")
    parser.add_argument("--video", metavar="PATH", help="default: worst.mp4 in that folder")
    args = parser.parse_args()

    random = np.random.default_rng(0)
    params = [
        {
            "x": random.uniform(0.35, 0.6),
            "y": random.uniform(-0.25, 0.25),
            "yaw": random.uniform(-math.pi / 4, math.pi / 4),
            "mass": random.uniform(0.05, 0.5),
            "friction": random.uniform(0.4, 1.2),
            "log": str(args.out / f"trial{index:03}.mcap"),
        }
        for index in range(args.trials)
    ]
    rows = mjkin.sweep(pick, params, args.out, timeout=120)

    picked = sum(row.get("success", False) for row in rows)
    print(f"Picked {picked} of {len(rows)} cubes ({picked / len(rows):.0%})")
    worst = max(rows, key=lambda row: row.get("error", math.inf))
    outcome = worst["trial_error"] or f"it ends {1000 * worst['error']:.1f} mm off"
    print(f"Worst is {worst['log']}, a cube of {worst['mass']:.2f} kg: {outcome}")
    video = args.video or args.out / "worst.mp4"
    mjkin.render_trial(worst["log"], video, size="480p", progress=True)
    print(f"Wrote {video}")


if __name__ == "__main__":
    main()
