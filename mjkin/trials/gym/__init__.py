"""Any scene as a Gymnasium environment. It needs the `gym` extra."""

from mjkin.trials.gym.env import GymEnv

__all__ = ["GymEnv"]
