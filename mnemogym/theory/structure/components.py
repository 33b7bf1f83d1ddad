"""Learn how many components a Gaussian mixture has, one point at a time.

A posterior is a vector over the mixtures of one size K, in the order of `all_mixtures`.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from mnemogym.theory.arrays import Array
from mnemogym.theory.elementary import exp, log
from mnemogym.theory.jit import borrowed, compiled, inlined, vectorised
from mnemogym.theory.mixtures import GRID, MAX_COMPONENTS, all_mixtures
from mnemogym.theory.streams import normal, randint, uniform
from mnemogym.theory.structure.learner import StructureLearner, learn, winner

# A density is at least exp(−_FLOOR) times the nearest grid point's, so that a product of a few
# cannot underflow.
_FLOOR = 70.0
# Most loops over mixtures are short, so each pass takes this many points to share their overhead.
_GROUP = 4
_QUADRATURE_NODES = 48


class _Model(NamedTuple):
    noise: float
    members: Array
    """[H, most]: each mixture's means, as indices into the grid."""
    starts: Array
    """[most + 1]: structure k, of k + 1 components, owns the mixtures from starts[k]."""
    priors: Array
    """[H]: each mixture's prior, given its number of components."""
    fit: Array
    """[grid, H]: each mixture's expected log density for a point drawn around a grid point."""


@inlined
def _next_count(count: int, j: int, size: int) -> int:
    """From how many mixtures of this size have no mean above j, how many have none above j + 1."""
    return count * (j + size + 1) // (j + 1)


@vectorised
def _densities(model: _Model, x: float, sums: Array) -> float:
    """Each grid point's density at x, less a common factor, whose log is returned."""
    nearest = np.inf
    for j in range(len(GRID)):
        sums[j] = ((x - GRID[j]) / model.noise) ** 2 / 2
        nearest = min(nearest, sums[j])
    for j in range(len(GRID)):
        sums[j] = exp(-min(sums[j] - nearest, _FLOOR))
    return -nearest


@vectorised
def _add_up(model: _Model, structure: int, sums: Array) -> None:
    """From `_densities`, sum the components of each mixture in the structures up to this one."""
    model, sums = borrowed((model, sums))
    # The mixtures whose highest mean is j add j to the first few of the structure below.
    for k in range(1, structure + 1):
        smaller, at, count = sums[model.starts[k - 1] :], model.starts[k], 1
        for j in range(len(GRID)):
            larger, added = sums[at : at + count], sums[j]
            for h in range(count):
                larger[h] = smaller[h] + added
            at, count = at + count, _next_count(count, j, k)


@vectorised
def _total(weights: Array) -> float:
    """`weights.sum()`, which numba adds up one at a time."""
    total = 0.0
    for h in range(len(weights)):
        total += weights[h]
    return total


@vectorised
def _normalise(weights: Array) -> None:
    total = _total(weights)
    for h in range(len(weights)):
        weights[h] /= total


@vectorised
def _multiply(model: _Model, structure: int, sums: Array, scale: float, weights: Array) -> None:
    """Multiply a structure's weights by `scale` and by each mixture's density at a group of points.

    Each row of `sums` has one point's sums for the smaller structures.
    """
    if not structure:
        for j in range(len(GRID)):
            weights[j] *= scale * sums[0, j] * sums[1, j] * sums[2, j] * sums[3, j]
        return
    below, at, count = model.starts[structure - 1], 0, 1
    a, b, c, d = sums[0, below:], sums[1, below:], sums[2, below:], sums[3, below:]
    scale /= (structure + 1) ** _GROUP
    for j in range(len(GRID)):
        run, a_j, b_j, c_j, d_j = weights[at:], sums[0, j], sums[1, j], sums[2, j], sums[3, j]
        for h in range(count):
            run[h] *= scale * (a[h] + a_j) * (b[h] + b_j) * (c[h] + c_j) * (d[h] + d_j)
        at, count = at + count, _next_count(count, j, structure)


@inlined
def _fill(values: Array, value: float) -> None:
    for h in range(len(values)):
        values[h] = value


@vectorised
def _weigh(model: _Model, points: Array, structure: int, weights: Array, sums: Array) -> float:
    """Multiply by the points' densities. Returns the log of the factor left out.

    `weights` covers the last mixtures of the structures up to this one. `sums` is from `_room`.
    """
    model, weights, sums = borrowed((model, weights, sums))
    skipped, log_scale = model.starts[structure + 1] - len(weights), 0.0
    for first in range(0, len(points), _GROUP):
        for i in range(_GROUP):
            if first + i < len(points):
                log_scale += _densities(model, points[first + i, 0], sums[i])
                _add_up(model, structure - 1, sums[i])
            else:  # A density of 1 everywhere.
                for k in range(max(structure, 1)):
                    _fill(sums[i, model.starts[k] : model.starts[k + 1]], k + 1)
        total = _total(weights) if first else 1.0
        log_scale += math.log(total)
        for k in range(structure + 1):
            if model.starts[k] >= skipped:
                _multiply(model, k, sums, 1 / total, weights[model.starts[k] - skipped :])
    return log_scale


@inlined
def _room(model: _Model, structure: int) -> Array:
    return np.empty((_GROUP, model.starts[max(structure, 1)]))


@inlined
def _own(model: _Model, structure: int, posterior: Array) -> Array:
    return posterior[: model.starts[structure + 1] - model.starts[structure]]


@vectorised
def _predictive(model: _Model, structure: int, weights: Array, chances: Array) -> None:
    """The chance that the next point is drawn around each grid point: `_add_up` in reverse."""
    mass = np.zeros(model.starts[structure + 1])
    own, share = mass[model.starts[structure] :], 1 / (structure + 1) / _total(weights)
    for h in range(len(own)):
        own[h] = weights[h] * share
    for k in range(structure, 0, -1):
        smaller, at, count = mass[model.starts[k - 1] :], model.starts[k], 1
        for j in range(len(GRID)):
            larger, total = mass[at : at + count], 0.0
            for h in range(count):
                smaller[h] += larger[h]
                total += larger[h]
            chances[j] += total
            at, count = at + count, _next_count(count, j, k)
    for j in range(len(GRID)):
        chances[j] += mass[j]


@vectorised
def _rebuild(model: _Model, old: int, new: int, posterior: Array, absorbed: int) -> None:
    """prior × exp(n · E log p(x | means)), with x from the old structure's predictive."""
    predictive = np.zeros(len(GRID))
    _predictive(model, old, _own(model, old, posterior), predictive)
    posterior[:] = 0
    rebuilt, start = _own(model, new, posterior), model.starts[new]
    for j in range(len(GRID)):
        fit, points = model.fit[j, start:], absorbed * predictive[j]
        for h in range(len(rebuilt)):
            rebuilt[h] += points * fit[h]
    best = rebuilt.max()
    priors = model.priors[start:]
    for h in range(len(rebuilt)):
        rebuilt[h] = priors[h] * exp(rebuilt[h] - best)
    _normalise(rebuilt)


@vectorised
def _reconsider(
    model: _Model,
    current: int,
    posterior: Array,
    absorbed: int,
    episodes: Array,
    dreams: int,
    s: Any,
) -> int:
    last, own = len(model.starts) - 2, _own(model, current, posterior)
    remembered, dream, sums = model.priors.copy(), np.empty((absorbed, 1)), _room(model, last)
    _weigh(model, episodes, last, remembered, sums)
    _normalise(remembered)
    weights, thresholds = np.empty_like(remembered), np.cumsum(own[:-1])
    # The mean is of evidences. A mean of their logs would favour the structure with most slack.
    log_evidence = np.full(last + 1, -np.inf)
    for _ in range(dreams):
        means = model.members[model.starts[current] + np.searchsorted(thresholds, uniform(s))]
        for i in range(absorbed):
            dream[i, 0] = GRID[means[randint(s, current + 1)]] + model.noise * normal(s)
        for h in range(len(weights)):
            weights[h] = remembered[h]
        log_scale = _weigh(model, dream, last, weights, sums)
        for k in range(last + 1):
            total = math.log(_total(weights[model.starts[k] : model.starts[k + 1]])) + log_scale
            log_evidence[k] = np.logaddexp(log_evidence[k], total)
    best = winner(log_evidence, current)
    if best != current:
        _rebuild(model, current, best, posterior, absorbed)
    return best


@vectorised
def _surprise(model: _Model, structure: int, posterior: Array, point: Array) -> float:
    """KL(the posterior with the point ‖ the posterior)."""
    sums, own = np.empty(model.starts[structure + 1]), _own(model, structure, posterior)
    _densities(model, point[0], sums)
    _add_up(model, structure, sums)
    densities, evidence, expected_log = sums[model.starts[structure] :], 0.0, 0.0
    for h in range(len(own)):
        evidence += own[h] * densities[h]
        expected_log += own[h] * densities[h] * log(densities[h])
    return expected_log / evidence - math.log(evidence)


@inlined
def _absorb(model: _Model, structure: int, posterior: Array, point: Array) -> None:
    own = _own(model, structure, posterior)
    _weigh(model, point.reshape(1, 1), structure, own, _room(model, structure))
    _normalise(own)


@inlined
def _summarise(
    model: _Model, structure: int, posterior: Array, episodes: Array, summary: Array
) -> None:
    weights = _own(model, structure, posterior).copy()
    _weigh(model, episodes, structure, weights, _room(model, structure))
    _predictive(model, structure, weights, summary)


_compiled_learn = compiled(
    learn, reconsider=_reconsider, surprise=_surprise, absorb=_absorb, summarise=_summarise
)


class ComponentLearner(StructureLearner):
    """Structure k is a mixture of k + 1 equal Gaussians, whose means are N(0, 3²) on a grid.

    A point is one number. Structures are scored by the arithmetic mean over dreams of
    P(dream, buffer | K). A point's surprise is KL(posterior with it ‖ posterior). The summary is
    the chance that the next point is drawn around each of the 21 grid points from −8 to 8.

    >>> stream = [[-4.2, -3.9, 4.1, -4.0, 3.8, 4.3]]
    >>> ComponentLearner(components=2, buffer=6).run(stream) + 1
    array([[1, 1, 2, 2, 2, 2]])
    """

    components: int = Field(3, ge=1, le=MAX_COMPONENTS)
    """The most components that it considers."""

    point_size = 1

    @property
    def structures(self) -> int:
        return self.components

    @property
    def summary_size(self) -> int:
        return len(GRID)

    @property
    def prior(self) -> Array:
        model = self._model
        return np.pad(model.priors[: len(GRID)], (0, np.diff(model.starts)[-1] - len(GRID)))

    @cached_property
    def _model(self) -> _Model:
        _, members, sizes, chances = all_mixtures(1, self.components)
        present = np.arange(self.components) < sizes[:, None]
        shares = ((members[..., None] == np.arange(len(GRID))) & present[..., None]).sum(axis=1)
        nodes, weights = np.polynomial.hermite_e.hermegauss(_QUADRATURE_NODES)
        fit = np.empty((len(GRID), len(sizes)))
        for j, centre in enumerate(GRID):
            densities = np.exp(-((nodes[:, None] + (centre - GRID) / self.noise) ** 2) / 2)
            mixed = np.maximum(densities @ shares.T / sizes, np.finfo(float).tiny)
            fit[j] = weights @ np.log(mixed) / weights.sum()
        starts = np.searchsorted(sizes, np.arange(1, self.components + 2))
        return _Model(self.noise, members, starts, chances * self.components, fit)

    def _learn(self, *arguments: Any) -> None:
        _compiled_learn(self._model, *arguments)
