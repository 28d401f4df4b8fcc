"""Any task as a Gymnasium vector environment, stepped in one compiled call."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from feint.envs.stepper import Stepper, checked_actions, spaces_of
from feint.rl.task import Task


class BatchedTaskEnv(VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    metadata: dict[str, Any] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, task: Task, num_envs: int, low: float = 0.0, high: float = 1.0) -> None:
        if num_envs < 1:
            raise ValueError(f"num_envs must be 1 or more, not {num_envs}")
        self.task, self.num_envs, self._stepper = task, num_envs, Stepper(task, num_envs)
        self.single_observation_space, self.single_action_space = spaces_of(task, low, high)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        return self._stepper.reset(self.np_random), {}

    def step(
        self, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        seen = self._stepper.step(
            checked_actions(actions, self.num_envs, self.task.actions, self.task.continuous)
        )
        info = {"parts": seen.parts} | seen.metrics
        info |= {f"_{name}": np.ones(self.num_envs, bool) for name in info}
        return (
            seen.observations,
            seen.parts @ self._stepper.weights,
            seen.done,
            np.zeros_like(seen.done),
            info,
        )
