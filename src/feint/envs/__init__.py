"""Feint's games for other people's agents. Importing this registers them with Gymnasium."""

from feint.errors import require_extra

require_extra("jax", "feint.envs")

import gymnasium  # noqa: E402

gymnasium.register(
    "feint/MultiDomain-v0",
    entry_point="feint.envs.defending:DefendingEnv",
    vector_entry_point="feint.envs.defending:BatchedDefendingEnv",
)
gymnasium.register(
    "feint/FlipIt-v0",
    entry_point="feint.envs.flipit:FlipItEnv",
    vector_entry_point="feint.envs.flipit:BatchedFlipItEnv",
)
