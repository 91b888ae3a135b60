"""Collect scripted picks in a sweep, export them for LeRobot, and replay them through Gymnasium."""

import argparse
import math
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import mjkin
from mjkin import controllers, robots
from mjkin.trials.gym import GymEnv

HALF_SIDE, LIFT = 0.02, 0.15  # m
CAMERAS = {
    "front": mjkin.FreeCamera((0.45, 0, 0.25), 1.1, azimuth=160, elevation=-25),
    "side": mjkin.FreeCamera((0.4, 0, 0.25), 1.1, azimuth=90, elevation=-30),
}


def make_scene() -> mjkin.SceneSpec:
    cube = mjkin.SceneObject(
        name="cube",
        shape=mjkin.Shape.BOX,
        size=(HALF_SIDE,) * 3,
        mass=0.1,
        friction=(1.0, 0.02, 0.001),
        rgba=(0.85, 0.2, 0.15, 1),
        pos=(0.5, 0, HALF_SIDE),
    )
    return mjkin.SceneSpec(
        timestep=0.002,
        add_floor=True,
        add_skybox=True,
        robots=[robots.kinova_gen3(ft_sensor=True, gripper=True)],
        objects=[cube],
        contacts="firm",
    )


def place_cube(env: mjkin.Env, x: float, y: float, yaw: float) -> None:
    env.set_body_pose("cube", (x, y, HALF_SIDE), (0, 0, math.sin(yaw / 2), math.cos(yaw / 2)))


def is_picked(arm: mjkin.Robot) -> bool:
    return arm.gripper.is_holding and arm.env.body_pose("cube").translation[2] > LIFT


def demonstrate(cube: list[float], path: str) -> dict:
    with mjkin.Env(make_scene()) as env, mjkin.TrialLog(env, path, overwrite=True) as log:
        arm = env.create_robot()
        place_cube(env, *cube)
        osc = controllers.OperationalSpace(arm)
        grasp = env.body_pose("cube") * mjkin.pose((0, 0, 0), (1, 1, 0, 0))  # fingers down
        above = mjkin.pose((0, 0, LIFT)) * grasp

        def pick():
            # In joint space first: the straight line from home passes the wrist's singularity.
            yield from controllers.ComputedTorque(arm).move_to(arm.ik(above))
            yield from osc.move_to(grasp)
            yield from arm.gripper.grasp()
            yield from osc.move_to(above, tolerance=0.01)
            yield from env.wait(0.3)

        env.run(pick())
        log.record("success", is_picked(arm))
        return {"success": is_picked(arm)}


def replay(dataset: Path, cubes: dict[str, list[float]], action: str) -> int:
    """Play each episode's actions where a policy would act, and count the cubes picked."""
    picked = 0
    with GymEnv(
        make_scene(),
        controllers.OperationalSpace if action == "tcp_pose" else controllers.ComputedTorque,
        absolute=True,
        on_reset=lambda task: place_cube(task.env, *task.episode.get("cube", (0.5, 0, 0))),
        reward=lambda task: is_picked(task.arm),
    ) as task:
        for episode in pq.read_table(dataset / "meta/episodes").to_pylist():
            own = [("episode_index", "=", episode["episode_index"])]
            task.reset(options={"cube": cubes[episode["source/trial"]]})
            for step in pq.read_table(dataset / "data", filters=own)["action"].to_pylist():
                _, reward, *_ = task.step(step)
            picked += int(reward)
    return picked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--out", type=Path, default="out/pick_dataset", help="a new folder")
    parser.add_argument("--action", choices=["tcp_pose", "joint_pos"], default="tcp_pose")
    parser.add_argument("--size", type=int, nargs=2, default=(320, 240), help="of the pictures")
    args = parser.parse_args()

    random = np.random.default_rng(0)
    low, high = (0.35, -0.25, -math.pi / 4), (0.6, 0.25, math.pi / 4)  # x, y and yaw
    cubes = {f"pick{k:03}.mcap": random.uniform(low, high).tolist() for k in range(args.trials)}
    trials, dataset = args.out / "trials", args.out / "dataset"
    params = [{"cube": cube, "path": str(trials / name)} for name, cube in cubes.items()]
    mjkin.sweep(demonstrate, params, trials, timeout=120)

    count = mjkin.export_lerobot(
        trials,
        dataset,
        cameras=CAMERAS,
        size=args.size,
        action=args.action,
        task="Pick up the red cube",
        select="success",
    )
    print(f"Exported {count} of {args.trials} demonstrations to {dataset}")
    print(f"Replayed through Gymnasium, {replay(dataset, cubes, args.action)} of {count} succeed")


if __name__ == "__main__":
    main()
