"""Tiny tasks whose answers can be worked out by hand."""

import jax
import jax.numpy as jnp
import numpy as np

from feint.rl.task import Step, Task


class Corridor(Task):
    """Five cells. Action 0 leaves with 0.3, 1 walks on, and 2 pays 5 but is never allowed.

    Walking out of the last cell pays 1. With a discount of 0.6 that is worth 0.13, 0.22, 0.36, 0.6 and 1 from
    the five cells, so the best policy leaves from the first two and walks from the others.
    """

    weights: np.ndarray
    actions: int = 3

    def reset(self, key):
        return jax.random.randint(key, (), 0, 5)

    def observe(self, cell):
        return jax.nn.one_hot(cell, 5)

    def allowed(self, cell):
        return jnp.array([True, True, False])

    def step(self, key, cell, action):
        arrived, cheated = (action == 1) & (cell == 4), action == 2
        rewards = jnp.array([0.3 * (action == 0), 1.0 * arrived + 5.0 * cheated])
        return Step(cell + 1, rewards, arrived | (action != 1), {"cheated": cheated, "arrived": arrived})


class Aim(Task):
    """See x, drawn from [-1, 1], and lose the squared distance of the action from `slope` * x."""

    weights: np.ndarray
    slope: np.ndarray
    actions: int = 2
    continuous: bool = True

    def reset(self, key):
        return jax.random.uniform(key, (1,), minval=-1)

    def observe(self, x):
        return x

    def step(self, key, x, action):
        return Step(x, -jnp.square(action - self.slope * x), jnp.bool_(True))


CORRIDOR = Corridor(np.ones(2, np.float32))
AIM = Aim(np.ones(2, np.float32), np.array([0.5, -0.7], np.float32))
