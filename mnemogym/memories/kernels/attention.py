"""`kv`'s default read, cosine attention with a null slot and lags, as compiled passes.

A copy's rows are the inputs in its store and then those of the block. Each step attends to a window
of the rows before its own. The backward pass computes the weights again, so none is kept.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from mnemogym.memories.kernels.activations import ONE
from mnemogym.memories.kernels.matmul import multiply_add, product, transposed
from mnemogym.memories.kernels.tensors import arrays
from mnemogym.theory.jit import borrowed, compiled, inlined, vectorised

# Steps that are worked on together. Only the rows that one of them can see are multiplied.
_TILE = 32
_ZERO = np.float32(0)
_SHORTEST = np.float32(1e-12)  # As in torch's `normalize`.
# Fainter weights become zero, because arithmetic on denormal numbers is very slow.
_FAINTEST_LOG = np.float32(-50)


def attend(
    history: Tensor, stored: Tensor, first: Tensor, usual: Tensor, *weights: Tensor
) -> tuple[Tensor, Tensor]:
    """Σ_j α_j x_j + b_t−j (x_j − usual) as [T, B, D], and how many steps are then stored [B].

    `history` [B, capacity + T, D] ends with the block, which `stored` [B] rows come before.
    `weights` are the query's and the key's [D, H], the sharpness, the null logit, and b [lags].
    """
    (batch, length, width), (query, key, *_) = history.shape, weights
    # Compiled loops check no bounds.
    if not (first.shape[1:] == stored.shape == (batch,) and len(first) <= length) or not (
        usual.shape == query.shape[:1] == (width,) and query.shape == key.shape
    ):
        raise ValueError(f"The store {history.shape} and first {first.shape} do not fit.")
    oldest, after = _windows(length - len(first), *arrays(stored, first))
    given = *arrays(history, usual), oldest
    if torch.is_grad_enabled():
        return _Attend.apply(given, *weights), torch.from_numpy(after)
    return torch.from_numpy(_forward(given, tuple(arrays(*weights)))), torch.from_numpy(after)


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, given: Any, *weights: Tensor) -> Tensor:
        ctx.given = given
        ctx.save_for_backward(*weights)
        return torch.from_numpy(_forward(given, tuple(arrays(*weights))))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_read: Tensor) -> tuple[Tensor | None, ...]:
        weights = ctx.saved_tensors
        found = _backward(ctx.given, tuple(arrays(*weights)), *arrays(d_read))
        return None, *map(Tensor.view_as, map(torch.from_numpy, found), weights, strict=True)


@compiled
def _windows(capacity: int, stored: Any, first: Any) -> tuple[Any, Any]:
    """The oldest row [B, T] that each step sees, and how many steps [B] are stored afterwards."""
    steps, batch = first.shape
    oldest, after = np.empty((batch, steps), np.intp), np.empty_like(stored)
    for b in range(batch):
        began = capacity - min(max(stored[b], 0), capacity)
        for t in range(steps):
            began = capacity + t if first[t, b] else began
            oldest[b, t] = max(began, t)
        after[b] = min(capacity + steps - began, capacity)
    return oldest, after


@vectorised
def _directions(rows: Any, weight: Any) -> tuple[Any, Any]:
    """rows @ weight as unit vectors, and the reciprocals of their lengths."""
    units, shrink = product(rows, weight), np.empty(len(rows), np.float32)
    for i in range(len(units)):
        square = _ZERO
        for k in range(units.shape[1]):
            square += units[i, k] * units[i, k]
        factor = shrink[i] = ONE / np.maximum(np.sqrt(square), _SHORTEST)
        for k in range(units.shape[1]):
            units[i, k] *= factor
    return units, shrink


@vectorised
def _d_directions(rows: Any, units: Any, shrink: Any, d_units: Any, d_weight: Any) -> None:
    for i in range(len(units)):
        along, factor = _ZERO, shrink[i]
        for k in range(units.shape[1]):
            along += units[i, k] * d_units[i, k]
        for k in range(units.shape[1]):
            d_units[i, k] = (d_units[i, k] - along * units[i, k]) * factor
    multiply_add(rows.T, d_units, d_weight)


@inlined
def _softmax(similarity: Any, sharpness: Any, null: Any, alpha: Any) -> Any:
    """Fill `alpha`, and return the null slot's weight."""
    top = null
    for j in range(len(alpha)):
        top = max(top, sharpness * similarity[j])
    total = unmatched = math.exp(null - top)
    for j in range(len(alpha)):
        logit = sharpness * similarity[j] - top
        alpha[j] = _ZERO if logit < _FAINTEST_LOG else math.exp(logit)
        total += alpha[j]
    share = ONE / total
    for j in range(len(alpha)):
        alpha[j] *= share
    return unmatched * share


@compiled
def _forward(given: Any, weights: Any) -> Any:
    (history, usual, oldest), (query, key, sharpness, null, lag) = borrowed((given, weights))
    (batch, steps), capacity = oldest.shape, history.shape[1] - oldest.shape[1]
    read = np.zeros((steps, batch, len(usual)), np.float32)
    for b in range(batch):
        skipped = oldest[b, 0]
        queries, _ = _directions(history[b, capacity:], query)
        keys = transposed(_directions(history[b, skipped:-1], key)[0])
        for start in range(0, steps, _TILE):
            stop = min(start + _TILE, steps)
            low, high = oldest[b, start], capacity + stop - 1
            similarity = product(queries[start:stop], keys[:, low - skipped : high - skipped])
            mixture = np.zeros_like(similarity)
            for t in range(start, stop):
                window = slice(oldest[b, t] - low, capacity + t - low)
                shares, lagged = mixture[t - start, window], _ZERO
                _softmax(similarity[t - start, window], sharpness[0], null[0], shares)
                for back in range(min(len(lag), len(shares))):
                    shares[len(shares) - 1 - back] += lag[back]
                    lagged += lag[back]
                for k in range(len(usual)):
                    read[t, b, k] = -lagged * usual[k]
            multiply_add(mixture, history[b, low:high], read[start:stop, b])
    return read


@vectorised
def _d_softmax(similarity: Any, alpha: Any, slopes: Any, sharpness: Any) -> tuple[Any, Any]:
    """Turn `alpha` into ∂/∂S, given `slopes` ∂/∂α. Returns Σ α ∂/∂α, and ∂/∂sharpness."""
    mean = d_sharpness = _ZERO
    for j in range(len(alpha)):
        mean += alpha[j] * slopes[j]
    for j in range(len(alpha)):
        d_logit = alpha[j] * (slopes[j] - mean)
        d_sharpness += d_logit * similarity[j]
        alpha[j] = d_logit * sharpness
    return mean, d_sharpness


@compiled
def _backward(given: Any, weights: Any, d_read: Any) -> tuple[Any, ...]:
    """The gradients of the five weights."""
    (history, usual, oldest), d_read = borrowed((given, d_read))
    query, key, sharpness, null, lag = borrowed(weights)
    (batch, steps), capacity = oldest.shape, history.shape[1] - oldest.shape[1]
    d_query, d_key, d_lag = np.zeros_like(query), np.zeros_like(key), np.zeros_like(lag)
    d_sharpness, d_null = np.zeros_like(sharpness), np.zeros_like(null)
    for b in range(batch):
        skipped = oldest[b, 0]
        own, past = history[b, capacity:], history[b, skipped:-1]
        queries, query_shrink = _directions(own, query)
        keys, key_shrink = _directions(past, key)
        d_queries, d_keys = np.zeros_like(queries), np.zeros_like(keys)
        key_columns, past_columns = transposed(keys), transposed(past)
        for start in range(0, steps, _TILE):
            stop = min(start + _TILE, steps)
            low = oldest[b, start]
            seen = slice(low - skipped, capacity + stop - 1 - skipped)
            similarity = product(queries[start:stop], key_columns[:, seen])
            d_mixture = product(d_read[start:stop, b], past_columns[:, seen])
            d_similarity = np.zeros_like(similarity)
            for t in range(start, stop):
                at = t - start, slice(oldest[b, t] - low, capacity + t - low)
                slopes, d_usual = d_mixture[at], _ZERO
                for k in range(len(usual)):
                    d_usual += d_read[t, b, k] * usual[k]
                for back in range(min(len(lag), len(slopes))):
                    d_lag[back] += slopes[len(slopes) - 1 - back] - d_usual
                unmatched = _softmax(similarity[at], sharpness[0], null[0], d_similarity[at])
                mean, along = _d_softmax(similarity[at], d_similarity[at], slopes, sharpness[0])
                d_sharpness[0] += along
                d_null[0] -= unmatched * mean
            multiply_add(d_similarity, keys[seen], d_queries[start:stop])
            multiply_add(d_similarity.T, queries[start:stop], d_keys[seen])
        _d_directions(own, queries, query_shrink, d_queries, d_query)
        _d_directions(past, keys, key_shrink, d_keys, d_key)
    return d_query, d_key, d_sharpness, d_null, d_lag
