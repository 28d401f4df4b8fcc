"""Boosted trees as two plain arrays, and their evaluation.

LightGBM only grows the trees. A model file never reaches its parser, and prediction is vectorised over
rows with QuickScorer's bit masks (Lucchese et al., SIGIR 2015): each split that sends a row right rules
out the leaves to its left, and the row ends in the first leaf that remains.
"""

from typing import Any

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from feint.model.detector import Array

LEAVES = 16
_ALL_LEAVES = (1 << LEAVES) - 1
_BLOCK_ROWS = 256
_first_bit: Any = trailing_zeros


def flatten(booster: Any) -> tuple[Array, Array]:
    """`splits` (trees, LEAVES - 1, 3) of feature, threshold and mask, and `leaves` (trees, LEAVES)."""
    trees = booster.dump_model()["tree_info"]
    splits = np.tile(np.array([0, 0, _ALL_LEAVES], np.float32), (len(trees), LEAVES - 1, 1))
    leaves = np.zeros((len(trees), LEAVES), np.float32)

    def walk(tree: int, node: dict[str, Any], first: int) -> int:
        """Numbers the leaves under `node` from `first`, and returns the next free number."""
        if "leaf_value" in node:
            leaves[tree, first] = node["leaf_value"]
            return first + 1
        middle = walk(tree, node["left_child"], first)
        threshold = np.float32(node["threshold"])
        if float(threshold) > node["threshold"]:  # Rounding down leaves every 32-bit input on its side.
            threshold = np.nextafter(threshold, np.float32(-np.inf))
        mask = _ALL_LEAVES ^ ((1 << middle) - (1 << first))
        splits[tree, node["split_index"]] = node["split_feature"], threshold, mask
        return walk(tree, node["right_child"], middle)

    for place, tree in enumerate(trees):
        walk(place, tree["tree_structure"], 0)
    return splits, leaves


def forest_logits(splits: Array, leaves: Array, inputs: Array, classes: int) -> Array:
    """(rows, classes), from finite `inputs`. Tree k adds to class k modulo `classes`."""
    if splits.shape[1:] != (LEAVES - 1, 3) or leaves.shape != (len(splits), LEAVES) or not len(splits):
        raise ValueError("the trees have the wrong shape")
    features, thresholds, masks = (np.ascontiguousarray(splits[..., k]) for k in range(3))
    if not 0 <= features.min() <= features.max() < inputs.shape[1]:
        raise ValueError("a tree asks for a feature that is not there")
    columns = np.ascontiguousarray(inputs.T, np.float32)
    masks = masks.clip(0, _ALL_LEAVES).astype(np.int32)
    return _sum_trees(features.astype(np.int64), thresholds, masks, leaves.copy(), columns, classes).T


@numba.njit(cache=True, nogil=True)
def _sum_trees(
    features: Array, thresholds: Array, masks: Array, leaves: Array, columns: Array, classes: int
) -> Array:
    rows = columns.shape[1]
    logits = np.zeros((classes, rows), np.float32)
    remaining = np.empty(_BLOCK_ROWS, np.int32)
    for start in range(0, rows, _BLOCK_ROWS):
        block = columns[:, start : start + _BLOCK_ROWS].copy()
        size = block.shape[1]
        for tree in range(len(features)):
            remaining[:] = _ALL_LEAVES
            for split in range(LEAVES - 1):
                feature, threshold, mask = features[tree, split], thresholds[tree, split], masks[tree, split]
                if mask != _ALL_LEAVES:
                    for row in range(size):
                        remaining[row] &= mask if block[feature, row] > threshold else np.int32(-1)
            sums = logits[tree % classes, start : start + size]
            for row in range(size):
                sums[row] += leaves[tree, _first_bit(remaining[row] | 1 << (LEAVES - 1))]
    return logits
