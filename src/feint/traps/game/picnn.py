"""A partially input convex network (Amos, Xu and Kolter 2017): minus one player's utility.

It is convex in the player's own strategy y, and free in u, which encodes the state and the opponent's strategy:

    u' = relu(W u + b)
    z' = g( Wz (z * relu(Wzu u + bz)) + Wy (y * (Wyu u + by)) + Wu u + b )

That holds because Wz is never negative and g is convex and never falls: softplus, and last the identity.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
from equinox.nn import Linear
from jax import Array


class ConvexLayer(eqx.Module):
    from_z: Array  # Wz before softplus.
    gate_z: Linear
    from_y: Linear
    gate_y: Linear
    from_u: Linear

    def __init__(self, u_size: int, y_size: int, z_size: int, size: int, key: Array) -> None:
        keys = jax.random.split(key, 5)
        self.from_z = jax.random.normal(keys[0], (size, z_size)) - 5
        self.gate_z = Linear(u_size, z_size, key=keys[1])
        self.from_y = Linear(y_size, size, use_bias=False, key=keys[2])
        self.gate_y = Linear(u_size, y_size, key=keys[3])
        self.from_u = Linear(u_size, size, key=keys[4])
        if size == 1:  # The output sums y's terms, so that no action starts with a weight near zero.
            self.from_y = eqx.tree_at(lambda linear: linear.weight, self.from_y, jnp.ones((1, y_size)))

    def __call__(self, u: Array, y: Array, z: Array) -> Array:
        bent = jax.nn.softplus(self.from_z) @ (z * jax.nn.relu(self.gate_z(u)))
        return bent + self.from_y(y * self.gate_y(u)) + self.from_u(u)


class Picnn(eqx.Module):
    encoding: Array  # [state, action, width]: u is linear in the opponent's strategy at the state.
    context: list[Linear]
    layers: list[ConvexLayer]

    def __init__(
        self, states: int, actions: int, key: Array, width: int = 64, convex_width: int = 16
    ) -> None:
        keys = jax.random.split(key, 4)
        self.encoding = 0.05 * jax.random.normal(keys[0], (states, actions, width))
        self.context = [Linear(width, width, key=keys[1])]
        self.layers = [
            ConvexLayer(width, actions, 1, convex_width, keys[2]),
            ConvexLayer(width, actions, convex_width, 1, keys[3]),
        ]

    def __call__(self, state: Array, opponent: Array, own: Array) -> Array:
        u, z = opponent @ self.encoding[state], jnp.zeros(1)
        for context, layer in zip(self.context, self.layers, strict=False):
            u, z = jax.nn.relu(context(u)), jax.nn.softplus(layer(u, own, z))
        return self.layers[-1](u, own, z)[0]
