"""The first half of `make interop`: export a data set, and keep what a policy saw and did live."""

import sys
from pathlib import Path

import numpy as np

import mjkin
from mjkin import controllers, robots
from mjkin.trials.gym import GymEnv

FPS, SIZE = 30, (160, 120)
CAMERAS = {
    "front": mjkin.FreeCamera((0.45, 0, 0.35), 1.2),
    "hand": mjkin.TrackingCamera("bracelet_link", distance=0.6),
}
TRIALS = {"left": [12, 20], "right": [15]}  # the frames of each episode


def record(task: GymEnv, side: str, frames: int) -> list[dict]:
    observation, _ = task.reset()
    start, seen = task.arm.tcp_pose, []
    for k in range(1, frames + 1):
        target = mjkin.pose((0, 0.02 * k * (1 if side == "left" else -1), 0)) * start
        action = np.float32([*target.translation, *mjkin.quat_of(target), 0.08 - 0.003 * k])
        seen.append(observation | {"action": action, "task": f"Move {side}"})
        observation = task.step(action)[0]
    return seen


def main(folder: Path) -> None:
    cube = mjkin.SceneObject(
        name="cube",
        shape=mjkin.Shape.BOX,
        size=(0.08,) * 3,
        mass=1.0,
        friction=(1.0, 0.02, 0.001),
        rgba=(0.9, 0.1, 0.1, 1),
        pos=(0.5, 0.2, 0.9),
    )
    arm = robots.kinova_gen3(ft_sensor=True, gripper=True)
    scene = mjkin.SceneSpec(
        timestep=1 / 510, add_floor=True, add_skybox=True, robots=[arm], objects=[cube]
    )
    options = {"rate": FPS, "absolute": True, "observation_cameras": CAMERAS, "size": SIZE}
    seen = []
    with GymEnv(scene, controllers.OperationalSpace, reward=lambda task: 0, **options) as task:
        for side, episodes in TRIALS.items():
            with mjkin.TrialLog(task.env, folder / "trials" / f"{side}.mcap", state_rate=FPS):
                for frames in episodes:
                    seen += record(task, side, frames)
    np.savez(folder / "live.npz", **{name: [each[name] for each in seen] for name in seen[0]})
    mjkin.export_lerobot(
        folder / "trials",
        folder / "dataset",
        fps=FPS,
        cameras=CAMERAS,
        size=SIZE,
        task=lambda trial, rows: f"Move {trial.path.stem}",
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
