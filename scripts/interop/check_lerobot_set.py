"""The second half of `make interop`, in LeRobot's environment: does it read what mjkin saw?"""

import sys
from pathlib import Path

import lerobot
import numpy as np
import torch
from lerobot.datasets.dataset_tools import delete_episodes, merge_datasets
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.policies.utils import prepare_observation_for_inference
from torch.utils.data import DataLoader, default_collate

MOST_PIXEL_ERROR = 4.0  # of 255, on average over a frame: H.264 is lossy


def open_dataset(root: Path, **options: object) -> LeRobotDataset:
    return LeRobotDataset("mjkin/interop", root=root, **options)


def check_frames(dataset: LeRobotDataset, live: dict[str, np.ndarray]) -> None:
    read = default_collate([dataset[index] for index in range(len(dataset))])
    assert list(read["task"]) == live["task"].tolist()
    for name in live.keys() - {"task", *dataset.meta.video_keys}:
        np.testing.assert_allclose(read[name], live[name], rtol=0, atol=1e-6, err_msg=name)
    for name in dataset.meta.video_keys:
        pictures = 255 * read[name].permute(0, 2, 3, 1).numpy()
        errors = np.abs(pictures - live[name]).mean(axis=(1, 2, 3))
        one_frame_off = np.abs(pictures[:-1] - live[name][1:]).mean(axis=(1, 2, 3))
        assert errors.max() < MOST_PIXEL_ERROR and (errors[:-1] < one_frame_off).all(), name
        print(f"{name}: at most {errors.max():.2f} of 255 from the live picture")


def check_statistics(dataset: LeRobotDataset, live: dict[str, np.ndarray]) -> None:
    for name in live.keys() - {"task"}:
        is_video = name in dataset.meta.video_keys
        values = live[name].reshape(-1, 3) / 255 if is_video else live[name].astype(float)
        expected = {"mean": values.mean(axis=0), "std": values.std(axis=0)}
        for key, value in (expected | {"q50": np.median(values, axis=0)}).items():
            stated = dataset.meta.stats[name][key].ravel()
            np.testing.assert_allclose(stated, value, atol=0.02 if is_video else 1e-5)


def check_training_batches(root: Path, live: dict[str, np.ndarray]) -> None:
    """One episode, with chunks of future actions, as a policy is trained on."""
    dataset = open_dataset(root, episodes=[1], delta_timestamps={"action": [0, 1 / 30, 2 / 30]})
    batch = next(iter(DataLoader(dataset, batch_size=4)))
    first = int(batch["index"][0])
    np.testing.assert_allclose(batch["action"][0], live["action"][first : first + 3], atol=1e-6)


def check_policy_input(dataset: LeRobotDataset, live: dict[str, np.ndarray]) -> None:
    """An observation from `GymEnv` becomes what a policy was trained on."""
    observation = {name: values[5] for name, values in live.items() if "observation" in name}
    batch = prepare_observation_for_inference(dict(observation), torch.device("cpu"))
    for name in observation:
        assert (batch[name][0] - dataset[5][name]).abs().mean() < MOST_PIXEL_ERROR / 255, name


def check_editing(dataset: LeRobotDataset, live: dict[str, np.ndarray], folder: Path) -> None:
    """LeRobot's own tools can cut the set and merge it with another."""
    cut = delete_episodes(dataset, [0], folder / "cut", "mjkin/cut")
    merge_datasets([cut, dataset], "mjkin/merged", folder / "merged")
    merged = open_dataset(folder / "merged")
    check_frames(merged, {name: np.concatenate([v[-len(cut) :], v]) for name, v in live.items()})


def main(folder: Path) -> None:
    live, dataset = dict(np.load(folder / "live.npz")), open_dataset(folder / "dataset")
    check_frames(dataset, live)
    check_statistics(dataset, live)
    check_training_batches(folder / "dataset", live)
    check_policy_input(dataset, live)
    check_editing(dataset, live, folder)
    print(f"lerobot {lerobot.__version__} reads all {len(dataset)} frames as mjkin saw them.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
