"""Any task as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from feint.envs.stepper import Stepper, checked_actions, spaces_of
from feint.rl.task import Task


class TaskEnv(gymnasium.Env[np.ndarray, Any]):
    """The clock is in the observation, so an episode that runs out of time is terminated, never truncated.

    `info` holds the reward's `parts` and the task's metrics.
    """

    def __init__(self, task: Task, low: float = 0.0, high: float = 1.0) -> None:
        self.task, self._stepper = task, Stepper(task, 1)
        self.observation_space, self.action_space = spaces_of(task, low, high)
        self._choices = (task.actions, task.continuous)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        return self._stepper.reset(self.np_random)[0], {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        seen = self._stepper.step(checked_actions([action], 1, *self._choices))
        info = {"parts": seen.parts[0]} | {name: values.item() for name, values in seen.metrics.items()}
        return (
            seen.observations[0],
            float(seen.parts[0] @ self._stepper.weights),
            bool(seen.done[0]),
            False,
            info,
        )
