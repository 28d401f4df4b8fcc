"""The one kind of network that every learner uses, and its optimiser."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

BLOCK_ROWS = 128

T = TypeVar("T")


class Layer(NamedTuple):
    weight: Array  # inputs x outputs
    bias: Array


Network = tuple[Layer, ...]


def new_network(random: np.random.Generator, sizes: Sequence[int], last_gain: float = 1.0) -> Network:
    """Orthogonal weights (Saxe et al. 2014), drawn by NumPy because that needs no compilation."""
    gains = [2**0.5] * (len(sizes) - 2) + [last_gain]
    layers = []
    for gain, shape in zip(gains, pairwise(sizes), strict=True):
        left, _, right = np.linalg.svd(random.normal(size=shape), full_matrices=False)
        arrays = (gain * left @ right, np.zeros(shape[1]))
        layers.append(Layer(*(jax.device_put(array.astype(np.float32)) for array in arrays)))
    return tuple(layers)


@jax.custom_vjp
def forward(network: Network, inputs: Array) -> Array:
    """(..., inputs) to (..., outputs), with ReLU between the layers. Its gradient needs rows x inputs."""
    return _forward(network, inputs)[0]


def _forward(network: Network, inputs: Array) -> tuple[Array, tuple[Network, list[Array]]]:
    seen = [inputs]
    for weight, bias in network[:-1]:
        seen.append(jnp.maximum(seen[-1] @ weight + bias, 0))
    return seen[-1] @ network[-1].weight + network[-1].bias, (network, seen)


def _backward(kept: tuple[Network, list[Array]], slope: Array) -> tuple[Network, Array]:
    """Backpropagation, in forms that XLA runs faster on a CPU than those that `jax.grad` derives."""
    gradient: list[Layer] = []
    for depth, ((weight, _), seen) in reversed(list(enumerate(zip(*kept, strict=True)))):
        gradient.insert(0, Layer(_summed_products(seen, slope), slope.sum(0)))
        slope = slope @ weight.T
        if depth:
            slope *= jnp.minimum(seen * 1e30, 1)  # seen > 0, in a form that vectorises.
    return tuple(gradient), slope


def _summed_products(left: Array, right: Array) -> Array:
    """left.T @ right, a block of rows at a time.

    XLA splits a longer sum among its threads, and the rounding would then depend on the number of cores.
    """
    if right.shape[1] < left.shape[1]:  # The product is fast only with its wide side last.
        return _summed_products(right, left).T
    padding = ((0, -len(left) % BLOCK_ROWS), (0, 0))
    blocks = (jnp.pad(side, padding).reshape(-1, BLOCK_ROWS, side.shape[1]) for side in (left, right))
    return jax.lax.optimization_barrier(jnp.einsum("bri,bro->bio", *blocks)).sum(0)


forward.defvjp(_forward, _backward)


def new_moments(parameters: Any) -> optax.OptState:
    """Adam's state before its first step."""
    shapes = jax.eval_shape(optax.scale_by_adam().init, parameters)
    return jax.tree.map(lambda shape: np.zeros(shape.shape, shape.dtype), shapes)


def descend(
    parameters: T, moments: optax.OptState, gradient: T, rate: Array | float, longest: float
) -> tuple[T, optax.OptState]:
    """One step of Adam, on the gradient shortened to a norm of at most `longest`."""
    shortening = longest / jnp.maximum(optax.tree.norm(gradient), longest)
    direction, moments = optax.scale_by_adam(eps=1e-5).update(optax.tree.scale(shortening, gradient), moments)
    return optax.tree.add_scale(parameters, -rate, direction), moments
