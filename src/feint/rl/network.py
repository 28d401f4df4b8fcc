"""The one kind of network that every learner uses, and its optimiser."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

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


def forward(network: Network, inputs: Array) -> Array:
    """(..., inputs) to (..., outputs), with ReLU between the layers."""
    for weight, bias in network[:-1]:
        inputs = jax.nn.relu(inputs @ weight + bias)
    return inputs @ network[-1].weight + network[-1].bias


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
