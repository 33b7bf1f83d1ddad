"""Operations on batches of beliefs, and bounds on the value of a belief at one step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from mnemogym.theory.arrays import Array
from mnemogym.theory.jit import compiled
from mnemogym.theory.pomdp.tables import Tables

PRODUCT = 1 / 8
"""The cost of a multiply-add inside a dense matrix product."""
MOST_NUMBERS = 2**22
"""The size of the largest working array."""


class Model:
    """The tables, arranged for planning."""

    def __init__(self, tables: Tables) -> None:
        self.rewards, self.observations = tables.mean_rewards, tables.observations
        self.actions, self.states, self.signals = self.observations.shape
        entries, dense = len(tables.moves.chances), tables.transitions.size * PRODUCT
        convert: Any = sparse.csr_array if entries < dense and self.states > 100 else np.asarray
        self.transitions = [convert(matrix) for matrix in tables.transitions]
        self.move_cost: float = min(entries, dense) + 2 * self.rewards.size
        """The work of taking one vector through every action's transitions."""

    def successors(self, beliefs: Array) -> Array:
        """P(o, s′ | b, a), [B, A, O, S]: the next beliefs, each scaled by its chance."""
        predicted = np.stack([beliefs @ matrix for matrix in self.transitions], axis=1)
        return np.asarray(predicted[:, :, None] * self.observations.transpose(0, 2, 1))

    def blind(self, later: Array) -> Array:
        """The values [A, S] of repeating each action to the end, one step earlier."""
        pairs = zip(self.transitions, later, strict=True)
        return np.asarray(self.rewards + [matrix @ values for matrix, values in pairs])

    def informed(self, later: Array, told_late: bool) -> Array:
        """Upper bounds [A, S] on action values, from an agent who is told the state.

        If `told_late`, it learns each state after it has acted there: the fast informed bound of
        Hauskrecht (2000). That is tighter, at A·O times the work.
        """
        if not told_late:
            return self.blind(np.broadcast_to(later.max(axis=0), later.shape))
        futures = []
        for matrix, shown in zip(self.transitions, self.observations, strict=True):
            joint = matrix @ (shown[:, :, None] * later.T[:, None]).reshape(self.states, -1)
            futures.append(joint.reshape(self.states, self.signals, -1).max(axis=2).sum(axis=1))
        return np.asarray(self.rewards + futures)


@dataclass
class Stage:
    """Bounds on the optimal value at one step. Both scale with the belief, so it may be scaled."""

    alphas: Array
    """[K, S]: the value in each state of a plan for the remaining steps."""
    actions: Array
    """[K]: each plan's first action."""
    informed: Array
    """[A, S]: see `Model.informed`."""
    points: Array
    """[P, S]: beliefs at which a better upper bound is known."""
    drops: Array
    """[P]: how far below the interpolation between the corners that bound lies."""

    def lower(self, beliefs: Array) -> Array:
        """The value of the best plan so far, [B]."""
        return over_scores(np.max, beliefs, self.alphas)

    def upper(self, beliefs: Array) -> Array:
        """The value is convex, so it lies under a sawtooth through the points and corners, [B]."""
        sawtooth = beliefs @ self.informed.max(axis=0) - _deepest(beliefs, self.points, self.drops)
        return np.asarray(np.minimum(sawtooth, over_scores(np.max, beliefs, self.informed)))

    def add_points(self, beliefs: Array, values: Array) -> None:
        """Record upper bounds. A belief that comes again keeps its best."""
        points = np.vstack([self.points, beliefs])
        drops = np.append(self.drops, beliefs @ self.informed.max(axis=0) - values)
        order = np.argsort(-drops, kind="stable")
        kept = np.sort(order[distinct(points[order])[0]])
        self.points, self.drops = points[kept], drops[kept]


def over_scores(reduce: Callable[..., Any], beliefs: Array, vectors: Array) -> Array:
    """`reduce` each row of beliefs @ vectors.T, a piece at a time to limit memory, [B]."""
    rows = max(MOST_NUMBERS // len(vectors), 1)
    pieces = (beliefs[first : first + rows] for first in range(0, len(beliefs) or 1, rows))
    return np.concatenate([reduce(piece @ vectors.T, axis=1) for piece in pieces])


def distinct(rows: Array) -> tuple[Array, Array]:
    """The first index of each distinct row, to 13 decimals, and each row's place among those."""
    keys = np.ascontiguousarray(rows.round(13) + 0.0)
    whole = keys.view(np.dtype((np.void, keys.itemsize * keys.shape[1])))[:, 0]
    _, first, place = np.unique(whole, return_index=True, return_inverse=True)
    return first, place


@compiled
def _deepest(beliefs: Array, points: Array, drops: Array) -> Array:
    """For each belief, the largest of (a point's drop × how much of that point it contains)."""
    deepest = np.zeros(len(beliefs))
    for b in range(len(beliefs)):
        for p in range(len(points)):
            depth = np.inf
            for s in range(points.shape[1]):
                if beliefs[b, s] * drops[p] < depth * points[p, s]:
                    depth = beliefs[b, s] * drops[p] / points[p, s]
                    if depth <= deepest[b]:
                        break
            if deepest[b] < depth < np.inf:
                deepest[b] = depth
    return deepest
