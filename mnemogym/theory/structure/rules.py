"""Learn which linear rule sets a tree's payoff in each of two gardens, one trial at a time.

Every rule is a Bayesian regression on a projection of φ, the tree's two features placed in its
garden's half of four slots. With weights N(0, I) and design F, the posterior is N(A⁻¹h, A⁻¹), where
A = I + FᵀF/σ² and h = Fᵀr/σ². It is held as the rows [A | h], over a row of counts for each garden.
"""

import math
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from mnemogym.theory.arrays import Array
from mnemogym.theory.jit import compiled, inlined
from mnemogym.theory.streams import normal
from mnemogym.theory.structure.learner import StructureLearner, learn, winner

_SLOTS = 4
# The column that holds h, and the row that holds the counts.
_TARGET = _COUNTS = _SLOTS

# The weight that multiplies each slot of φ, or −1 for none.
_SHARED = ((0, -1, 0, -1), (-1, 0, -1, 0), (0, 1, 0, 1))
_BY_GARDEN = {"cardinal": (0, -1, -1, 1), "diagonal": (0, 1, 2, 3)}


class _Model(NamedTuple):
    noise: float
    rules: Array
    """[structures, 4]: the weight that multiplies each slot of φ, or −1."""


@inlined
def _tally(sums: Array, garden: int, leafy: float, branchy: float, payoff: float) -> None:
    """Add one trial to [Σ φφᵀ | Σ φr]."""
    for slot, feature in ((2 * garden, leafy), (2 * garden + 1, branchy)):
        sums[slot, 2 * garden] += feature * leafy
        sums[slot, 2 * garden + 1] += feature * branchy
        sums[slot, _TARGET] += feature * payoff


@compiled
def _tallied(trials: Array) -> Array:
    sums = np.zeros((_SLOTS, _SLOTS + 1))
    for i in range(len(trials)):
        _tally(sums, 1 if trials[i, 0] else 0, trials[i, 1], trials[i, 2], trials[i, 3])
    return sums


@compiled
def _condition(model: _Model, structure: int, sums: Array, posterior: Array) -> None:
    """Add tallied trials to [A | h]."""
    rule, precision = model.rules[structure], 1 / model.noise**2
    for i in range(_SLOTS):
        if rule[i] >= 0:
            posterior[rule[i], _TARGET] += precision * sums[i, _TARGET]
            for j in range(_SLOTS):
                if rule[j] >= 0:
                    posterior[rule[i], rule[j]] += precision * sums[i, j]


@compiled
def _forget(posterior: Array) -> None:
    for i in range(_SLOTS):
        for j in range(_SLOTS + 1):
            posterior[i, j] = i == j


@compiled
def _factorise(posterior: Array) -> float:
    """Turn [A | h] into [U | y], with A = UᵀU and y = U⁻ᵀh.

    Returns ½hᵀA⁻¹h − ½log|A|: the log evidence, less terms that all rules share.
    """
    log_evidence = 0.0
    for i in range(_SLOTS):
        for j in range(i, _SLOTS + 1):
            for k in range(i):
                posterior[i, j] -= posterior[k, i] * posterior[k, j]
            posterior[i, j] = posterior[i, j] / posterior[i, i] if j > i else posterior[i, i] ** 0.5
        log_evidence += posterior[i, _TARGET] ** 2 / 2 - math.log(posterior[i, i])
    return log_evidence


@compiled
def _slot_weights(model: _Model, structure: int, factor: Array, shake: Array, out: Array) -> None:
    """Each slot's weight under U⁻¹(y + shake): the mean, or a draw if `shake` is N(0, I)."""
    for i in range(_SLOTS - 1, -1, -1):
        shake[i] += factor[i, _TARGET]
        for j in range(i + 1, _SLOTS):
            shake[i] -= factor[i, j] * shake[j]
        shake[i] /= factor[i, i]
    for slot, weight in enumerate(model.rules[structure]):
        out[slot] = shake[weight] if weight >= 0 else 0.0


@compiled
def _reconsider(
    model: _Model,
    current: int,
    posterior: Array,
    absorbed: int,
    episodes: Array,
    dreams: int,
    s: Any,
) -> int:
    remembered, factor, rival = _tallied(episodes), posterior.copy(), posterior.copy()
    _factorise(factor)
    shake, weights, log_evidence = np.zeros(_SLOTS), np.zeros(_SLOTS), np.zeros(len(model.rules))
    mean_dream = np.zeros_like(remembered)
    for _ in range(dreams):
        for i in range(_SLOTS):
            shake[i] = normal(s)
        _slot_weights(model, current, factor, shake, weights)
        dream = np.zeros_like(remembered)
        # Dreams keep the count for each garden. If they did not, order would make no difference.
        for garden in range(2):
            for _ in range(int(posterior[_COUNTS, garden])):
                leafy, branchy = normal(s), normal(s)
                payoff = weights[2 * garden] * leafy + weights[2 * garden + 1] * branchy
                _tally(dream, garden, leafy, branchy, payoff + model.noise * normal(s))
        for i in range(_SLOTS):
            for j in range(_SLOTS + 1):
                mean_dream[i, j] += dream[i, j] / dreams
                dream[i, j] += remembered[i, j]
        for k in range(len(model.rules)):
            _forget(rival)
            _condition(model, k, dream, rival)
            log_evidence[k] += _factorise(rival) / dreams
    best = winner(log_evidence, current)
    if best != current:
        _forget(posterior)
        _condition(model, best, mean_dream, posterior)
    return best


@compiled
def _absorb(model: _Model, structure: int, posterior: Array, point: Array) -> None:
    _condition(model, structure, _tallied(point.reshape(1, -1)), posterior)
    posterior[_COUNTS, 1 if point[0] else 0] += 1


@inlined
def _surprise(model: _Model, structure: int, posterior: Array, point: Array) -> float:
    """−log p(payoff | tree), less a constant: how much the point lowers the log evidence."""
    before, after = posterior.copy(), posterior.copy()
    _absorb(model, structure, after, point)
    return float(_factorise(before) - _factorise(after) + (point[3] / model.noise) ** 2 / 2)


@inlined
def _summarise(
    model: _Model, structure: int, posterior: Array, episodes: Array, summary: Array
) -> None:
    factor = posterior.copy()
    _condition(model, structure, _tallied(episodes), factor)
    _factorise(factor)
    _slot_weights(model, structure, factor, np.zeros(_SLOTS), summary)


_compiled_learn = compiled(
    learn, reconsider=_reconsider, surprise=_surprise, absorb=_absorb, summarise=_summarise
)


class RuleLearner(StructureLearner):
    """The payoff follows (0) leafiness, (1) branchiness, (2) both, or (3) a rule for each garden.

    A point is (garden, leafiness, branchiness, payoff), where the garden is 0 or 1 and the features
    are taken to be N(0, 1). Structures are scored by the mean over dreams of the log evidence. A
    point's surprise is −log p(payoff | tree). The summary is the posterior mean weight of each
    feature in each garden.

    >>> trials = [[(0, 2, 1, 2), (0, -2, 1, -2), (1, 2, 2, 2), (1, 2, -2, -2)]]
    >>> RuleLearner(buffer=4).run(trials)
    array([[0, 0, 0, 3]])
    """

    rule: Literal["cardinal", "diagonal"] = "cardinal"
    """Whether structure 3 gives each garden one feature (leafiness in garden 0), or both."""

    point_size = 4

    @property
    def structures(self) -> int:
        return len(self._model.rules)

    @property
    def summary_size(self) -> int:
        return _SLOTS

    @property
    def prior(self) -> Array:
        return np.diag([1.0] * _SLOTS + [0.0])

    @cached_property
    def _model(self) -> _Model:
        return _Model(self.noise, np.array([*_SHARED, _BY_GARDEN[self.rule]]))

    def _learn(self, *arguments: Any) -> None:
        _compiled_learn(self._model, *arguments)
