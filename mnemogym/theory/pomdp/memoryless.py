"""The best return of a stationary, possibly stochastic, policy π(a | o).

The best such policy can be stochastic (Singh, Jaakkola & Jordan 1994), and finding it is NP-hard.
Gradient ascent from several starts gives the lower bound. Branch and bound gives the upper: it
splits each observation's simplex of action distributions, and bounds each piece by an agent who
chooses within it knowing the state. Where the two meet, the value is proved.
"""

import heapq
from itertools import count

import numpy as np
from scipy.spatial.distance import cdist

from mnemogym.theory.arrays import Array
from mnemogym.theory.pomdp.relaxation import relaxed_return
from mnemogym.theory.pomdp.tables import MAX_ENTRIES, Tables
from mnemogym.theory.pomdp.work import CALL, WORK, Bounds, Budget

_STARTS, _ASCENT_STEPS = 16, 150


def memoryless_bounds(tables: Tables, horizon: int, ceiling: float, work: float = WORK) -> Bounds:
    """Bounds after at most about `work`. `ceiling` is an upper bound that is known already."""
    rewards = tables.mean_rewards
    search = _Search(tables, horizon, Bounds(horizon * float(rewards.min(axis=1).max()), ceiling))
    if horizon * rewards.size <= MAX_ENTRIES:
        budget = Budget(work / 2)
        search.ascend(budget)
        search.branch(Budget(work / 2 + max(budget.left, 0) / 2))
    return Bounds(min(search.bounds), search.bounds.upper)


class _Search:
    def __init__(self, tables: Tables, horizon: int, bounds: Bounds) -> None:
        self.tables, self.horizon, self.bounds = tables, horizon, bounds
        self.actions, _, self.signals = tables.observations.shape

    def _cost(self, corners: int) -> float:
        tables = self.tables
        step = 2 * len(tables.moves.chances) + (4 + 2 * corners) * tables.observations.size
        return CALL / 4 + self.horizon * step

    def _relax(self, corners: Array) -> tuple[float, Array, Array, Array]:
        tables = self.tables
        rewards, corners = tables.mean_rewards, np.ascontiguousarray(corners)
        return relaxed_return(tables.moves, tables.observations, rewards, corners, self.horizon)

    def _try(self, policy: Array) -> tuple[float, Array]:
        """A policy's return, which may raise the lower bound, and the mean action values."""
        value, gradient, _, visits = self._relax(policy[:, None])
        self.bounds = self.bounds._replace(lower=max(self.bounds.lower, value))
        return value, gradient / np.maximum(visits, 1e-12)[:, None]

    def ascend(self, budget: Budget) -> None:
        """Projected gradient ascent, from the uniform policy and then from random ones."""
        rng, policy = (
            np.random.default_rng(0),
            np.full((self.signals, self.actions), 1 / self.actions),
        )
        for _ in range(_STARTS):
            value, slope, rate, proposal = -np.inf, np.zeros_like(policy), 0.1, policy
            for _ in range(_ASCENT_STEPS):
                if self.bounds.closed or not budget.spend(self._cost(1)):
                    return
                new_value, new_slope = self._try(proposal)
                if new_value > value:
                    policy, value, slope, rate = proposal, new_value, new_slope, min(2 * rate, 1e4)
                else:
                    rate /= 4
                slope = slope - slope.max(axis=1, keepdims=True)
                proposal = _onto_simplex(policy + rate * slope / (np.abs(slope).max() or 1))
                if np.abs(proposal - policy).max() < 1e-8:
                    break
            policy = rng.dirichlet(np.full(self.actions, 0.5), self.signals)

    def branch(self, budget: Budget) -> None:
        """Split the piece with the highest bound, until none can beat the best policy found."""
        size = self.signals * self.actions**2
        cost = 2 * (self._cost(self.actions) + self._cost(1)) + 200 * size  # Also limits memory.
        if budget.left < cost:
            return
        order, heap = count(), list[tuple[float, int, int, Array]]()
        pieces = [np.tile(np.eye(self.actions), (self.signals, 1, 1))]
        while not self.bounds.closed and budget.spend(cost):
            for corners in pieces:
                bound, gradient, chosen, _ = self._relax(corners)
                gains = np.einsum("ova,oa->ov", corners, gradient)
                self._try(corners[np.arange(self.signals), gains.argmax(axis=1)])
                # The observation at which knowing the state is worth most.
                conflict = int((chosen - gains.max(axis=1)).argmax())
                heapq.heappush(heap, (-bound, next(order), conflict, corners))
            negated, _, conflict, corners = heapq.heappop(heap)
            self.bounds = self.bounds._replace(upper=min(self.bounds.upper, -negated))
            pieces = _halves(corners, conflict)


def _halves(corners: Array, observation: int) -> list[Array]:
    """Cut one observation's simplex through the middle of its longest edge."""
    simplex = corners[observation]
    lengths = cdist(simplex, simplex)
    ends = list(np.unravel_index(lengths.argmax(), lengths.shape))
    halves = [corners.copy(), corners.copy()]
    for half, end in zip(halves, ends, strict=True):
        half[observation, end] = simplex[ends].mean(axis=0)
    return halves


def _onto_simplex(rows: Array) -> Array:
    """The nearest distribution to each row."""
    sums = np.cumsum(-np.sort(-rows, axis=1), axis=1) - 1
    threshold = (sums / np.arange(1, rows.shape[1] + 1)).max(axis=1, keepdims=True)
    kept = np.maximum(rows - threshold, 0)
    return np.asarray(kept / kept.sum(axis=1, keepdims=True))
