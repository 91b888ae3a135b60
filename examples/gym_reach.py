"""A reaching task as a Gymnasium environment, solved by a policy that heads for the goal."""

import argparse

import numpy as np

import mjkin
from mjkin import controllers, robots
from mjkin.trials.gym import GymEnv

STEP = 0.03  # m of target per unit of action
REACHED = 0.01  # m


def place_goal(task: GymEnv) -> None:
    task.episode["goal"] = task.np_random.uniform((0.35, -0.25, 0.25), (0.6, 0.25, 0.6))


def to_goal(task: GymEnv) -> np.ndarray:
    return task.episode["goal"] - task.arm.tcp_pose.translation


def make_reach(render_mode: str | None = None) -> GymEnv:
    scene = mjkin.SceneSpec(
        timestep=0.002, add_floor=True, add_skybox=True, robots=[robots.kinova_gen3()]
    )
    return GymEnv(
        scene,
        controllers.OperationalSpace,
        action_scale=(STEP, STEP, STEP, 0, 0, 0),  # the tool's orientation is held
        on_reset=place_goal,
        observation=lambda task: {"robot": task.proprioception(), "to_goal": to_goal(task)},
        reward=lambda task: -np.linalg.norm(to_goal(task)),
        terminated=lambda task: np.linalg.norm(to_goal(task)) < REACHED,
        time_limit=4.0,
        render_mode=render_mode,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=10)
    parser.add_argument("--video", metavar="PATH")
    parser.add_argument("--gui", action="store_true")
    args = parser.parse_args()

    with make_reach("human" if args.gui else None) as task:
        if args.video or args.gui:
            overlay = mjkin.Overlay(task.env)
            overlay.axes(lambda: task.episode["goal"])
        if args.video:
            mjkin.VideoRecorder(task.env, args.video)
        reached = 0
        for seed in range(args.episodes):
            observation, _ = task.reset(seed=seed)
            terminated = truncated = False
            while not (terminated or truncated):
                action = np.clip(observation["to_goal"] / STEP, -1, 1)
                observation, _, terminated, truncated, _ = task.step(action)
            reached += terminated
    print(f"Reached {reached} of {args.episodes} goals to within {1000 * REACHED:.0f} mm")


if __name__ == "__main__":
    main()
