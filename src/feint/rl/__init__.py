"""Reinforcement learning in JAX, blind to security. Start at `task.Task` and `training.train`."""
