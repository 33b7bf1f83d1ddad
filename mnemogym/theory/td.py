"""Temporal-difference learning of a linear value V = w·z, on plain arrays.

Time comes first. `reward[t]` arrives with the features z[t], so the prediction error is
δ_t = r_t + γV_t − V_t−1 and δ_0 = 0. A terminal state has the features 0.
"""

from typing import Any

import numpy as np

from mnemogym.specs import InputError
from mnemogym.specs.options import Probability, checked
from mnemogym.theory.arrays import Array
from mnemogym.theory.jit import compiled, vectorised

_CHUNK = 2**22
# Skipping zeros beats a matrix product where fewer than one feature in so many is not zero.
_SPARSE, _SAMPLED_ROWS = 16, 256
# Features in float32 that sum to a constant, as beliefs do, are collinear only to this precision.
_RANK_TOLERANCE = 1e-8


@compiled
def discounted_sums(values: Any, decay: float) -> Any:
    """s_t = values_t + decay · s_t−1, for values [T, N]."""
    sums = values.copy()
    for t in range(1, len(sums)):
        for n in range(sums.shape[1]):
            sums[t, n] += decay * sums[t - 1, n]
    return sums


@vectorised
def learn_online(
    features: Any,
    reward: Any,
    steps: Any,
    weights: Any,
    traces: Any,
    largest: Any,
    rate: float,
    gamma: float,
    td_lambda: float,
) -> Any:
    """TD(λ) in place, through one episode after another: e ← γλe + z_t−1, and w += αδe/largest.

    `features` is [T, B, K], `reward` [T, B], and `steps` [B] counts each episode's transitions.
    `traces` [B, K] holds each episode's e, which is zero unless it goes on from an earlier call.
    `largest` [1] tracks the greatest ‖z‖², so that one rate suits features of any size.
    Returns the values and the errors [T, B] as they were experienced.
    """
    value, error = np.zeros(reward.shape, np.float32), np.zeros(reward.shape, np.float32)
    width = len(weights)
    for b in range(len(steps)):
        trace = traces[b].copy()
        for t in range(1, steps[b] + 1):
            before = after = size = 0.0
            for k in range(width):
                z = features[t - 1, b, k]
                before += weights[k] * z
                after += weights[k] * features[t, b, k]
                size += z * z
                trace[k] = gamma * td_lambda * trace[k] + z
            largest[0] = max(largest[0], size)
            value[t - 1, b], value[t, b] = before, after
            error[t, b] = reward[t, b] + gamma * after - before
            change = rate * error[t, b] / largest[0]
            for k in range(width):
                weights[k] += change * trace[k]
        for k in range(width):
            traces[b, k] = trace[k]
    return value, error


@compiled
def _add_sparse(system: Any, z: Any, reward: Any, gamma: float) -> None:
    """`accumulate` with no traces, over only the features that are not zero."""
    before, now = np.zeros(len(system), np.uint64), np.zeros(len(system), np.uint64)
    earlier = 0
    for t in range(len(z)):
        count = 0
        for k in range(z.shape[1]):
            if z[t, k]:
                now[count] = k
                count += 1
        for a in range(earlier):
            row, trace = before[a], np.float64(z[t - 1, before[a]])
            for b in range(earlier):
                system[row, before[b]] += trace * z[t - 1, before[b]]
            for b in range(count):
                system[row, now[b]] -= trace * gamma * z[t, now[b]]
            system[row, -1] += trace * reward[t]
        before, now, earlier = now, before, count


@vectorised
def read_out(features: Any, weights: Any) -> Any:
    """V = w·z in double precision, with no double-precision copy of the features [T, K]."""
    value = np.zeros(len(features))
    for t in range(len(features)):
        total = 0.0
        for k in range(len(weights)):
            total += features[t, k] * weights[k]
        value[t] = total
    return value


def accumulate(
    system: Array,
    features: Array,
    reward: Array,
    gamma: float,
    decay: float,
    trace: Array | None = None,
) -> None:
    """Add one sequence to the equations [A | b] of LSTD, [K, K + 1], with traces that `decay`.

    A = Σ e_t−1 (z_t−1 − γz_t)ᵀ and b = Σ e_t−1 r_t. A `trace` [K] carries e from call to call.
    """
    if features.shape[1] != len(system) or len(reward) != len(features):
        raise ValueError(f"{features.shape} and {reward.shape} do not fit {system.shape}.")
    sampled = features[:: len(features) // _SAMPLED_ROWS + 1]
    if not decay and np.count_nonzero(sampled) * _SPARSE < sampled.size:
        _add_sparse(system, np.ascontiguousarray(features), np.ascontiguousarray(reward), gamma)
        return
    rows = max(_CHUNK // system.shape[1], 1)
    carried = np.zeros(len(system)) if trace is None else trace
    for start in range(0, len(features) - 1, rows):
        z = np.asarray(features[start : start + rows + 1], np.float64)
        traces = z[:-1]
        if decay:
            traces = discounted_sums(np.vstack([carried, traces]), decay)[1:]
            carried[:] = traces[-1]
        paid = reward[start + 1 : start + rows + 1]
        system += traces.T @ np.column_stack([z[:-1] - gamma * z[1:], paid])


def solve(system: Array, ridge: float = 0.0) -> Array:
    """The shortest w that best solves (A + ridge·I)w = b."""
    matrix = system[:, :-1] + ridge * np.eye(len(system))
    return np.asarray(np.linalg.lstsq(matrix, system[:, -1], rcond=_RANK_TOLERANCE)[0])


@checked
def lstd(features: Any, reward: Any, gamma: Probability, td_lambda: Probability = 0.0) -> Array:
    """The weights [K] of least-squares TD, from one sequence of features [T, K] and rewards [T].

    Append a column of ones for a bias.

    >>> lstd([[1, 0], [0, 1], [0, 0]], [0, 0, 1], gamma=0.5)
    array([0.5, 1. ])
    """
    features, reward = np.asarray(features), np.asarray(reward)
    if features.ndim != 2 or reward.shape != features.shape[:1]:
        raise InputError(
            f"lstd takes features [T, K] and rewards [T], not {features.shape} and {reward.shape}."
        )
    if not (np.isfinite(features).all() and np.isfinite(reward).all()):
        raise InputError("The features and rewards must be finite.")
    system = np.zeros((features.shape[1], features.shape[1] + 1))
    accumulate(system, features, reward, gamma, gamma * td_lambda)
    return solve(system)
