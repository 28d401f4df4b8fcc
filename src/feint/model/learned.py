"""What training leaves behind, as plain numbers: a policy, its curve, and enough to go on."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Point(Struct, frozen=True):
    """The episodes that ended in one stretch of training, exploration included. None ended: no point."""

    steps: int  # Since training began.
    episodes: int
    mean_return: float  # Undiscounted, under the task's true weights.
    metrics: dict[str, float]  # The task's own, each as a mean for one episode.
    stage: str = ""  # For a learner that has several.


class StoredPolicy(Struct, frozen=True):
    """A network of (weight, bias) layers with ReLU between them; `rl.policy.Policy` plays it."""

    layers: tuple[tuple[Floats, Floats], ...]
    noise: Floats
    continuous: bool

    def __post_init__(self) -> None:
        arrays = [self.noise, *(array for layer in self.layers for array in layer)]
        if not all(array.dtype == np.float32 and np.isfinite(array).all() for array in arrays):
            raise ValueError("the policy's numbers must be finite, in 32 bits")
        inputs = [weight.shape[:1] for weight, _ in self.layers] + [self.noise.shape]
        if not self.layers or any(
            weight.ndim != 2 or not weight.shape[1:] == bias.shape == following
            for (weight, bias), following in zip(self.layers, inputs[1:], strict=True)
        ):
            raise ValueError("the policy's layers do not fit together")


class Run(Struct, frozen=True):
    """What decides a training's result, and how far it has come."""

    algorithm: str
    settings: dict[str, int | float | tuple[int, ...]]
    seed: int
    task_digest: str  # Of the task's data and of any policy that training started from.
    rounds_done: int
    rounds: int
    curve: tuple[Point, ...]


class Checkpoint(Struct, frozen=True):
    """A policy to play and, while training is unfinished, the learner's whole state."""

    policy: StoredPolicy
    run: Run
    state: tuple[NDArray[np.generic], ...] = ()
    about: dict[str, str] = {}  # The caller's own notes, such as the scenario's name.

    @property
    def finished(self) -> bool:
        return self.run.rounds_done == self.run.rounds
