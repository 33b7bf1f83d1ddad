"""The best undiscounted return over a finite horizon, and a policy that attains its lower bound.

Where few beliefs can be reached, backing up all of them is exact. Elsewhere a point-based search
follows the actions that the upper bound favours, to the beliefs where the bounds differ most, and
tightens both (Smith & Simmons 2004; Walraven & Spaan 2019).
"""

from dataclasses import dataclass

import numpy as np

from mnemogym.theory.arrays import Array
from mnemogym.theory.pomdp.beliefs import MOST_NUMBERS, PRODUCT, Model, Stage, distinct, over_scores
from mnemogym.theory.pomdp.tables import Tables
from mnemogym.theory.pomdp.work import CALL, WORK, Bounds, Budget

_WIDEST = 32
_SHORTEST_BLOCK = 200
"""Blocks loosen the bounds, so a horizon is cut shorter than this only if it must be."""
_NEGLIGIBLE = 1e-13


@dataclass(frozen=True)
class Plan:
    """Bounds on the optimal return. Acting on `stages` earns at least the lower one."""

    bounds: Bounds
    stages: list[Stage]
    """One for each step. If there are fewer than the horizon, they repeat, to end on the last."""

    def actions(self, beliefs: Array, remaining: Array) -> Array:
        """The action for each belief [B, S], with so many steps [B] still to take."""
        actions, index = np.zeros(len(beliefs), np.int64), -remaining % len(self.stages)
        for each in np.unique(index):
            stage, rows = self.stages[each], index == each
            actions[rows] = stage.actions[over_scores(np.argmax, beliefs[rows], stage.alphas)]
        return actions


def solve(tables: Tables, horizon: int, work: float = WORK) -> Plan:
    """Solve exactly if that takes at most about `work`, and otherwise give bounds."""
    model, start = Model(tables), tables.start[None]
    search = _Search(model, horizon, work)
    stages = search.stages[:-1]
    if len(stages) == horizon and search.exhaust(start):
        value = float(stages[0].lower(start)[0])
        return Plan(Bounds(value, value), stages)
    search.budget = Budget(work / 2 + max(search.budget.left, 0))
    width = 1
    while not _bounds(stages[0], start).closed and search.tighten(start, width):
        width = min(width + 1, _WIDEST, search.batch)
    return _repeated(stages, start, horizon)


def _bounds(stage: Stage, start: Array) -> Bounds:
    return Bounds(float(stage.lower(start)[0]), float(stage.upper(start)[0]))


def _repeated(stages: list[Stage], start: Array, horizon: int) -> Plan:
    """Cover a longer horizon in blocks. Later ones may start in the worst state, or the best."""
    blocks = (horizon - 1) // len(stages)
    lower, upper = _bounds(stages[-horizon % len(stages)], start)
    worst, best = stages[0].alphas.min(axis=1).max(), stages[0].informed.max()
    return Plan(Bounds(float(lower + blocks * worst), float(upper + blocks * best)), stages)


class _Search:
    def __init__(self, model: Model, horizon: int, work: float) -> None:
        self.model, self.budget = model, Budget(work / 2)
        self.fan = model.observations.size
        """How many numbers a belief's successors take."""
        self.batch = max(MOST_NUMBERS // self.fan, 1)
        self.stages = self._first_bounds(horizon, Budget(work))

    def _first_bounds(self, horizon: int, budget: Budget) -> list[Stage]:
        """A stage for each step that can be afforded, and one worth nothing after the end."""
        model = self.model
        late = model.move_cost * model.actions * model.signals
        told_late = late * horizon < budget.left / 2 and self.fan * model.actions < MOST_NUMBERS
        affordable = budget.left / (
            self._expansion_cost(0) + 8 * model.move_cost + told_late * late
        )
        searchable = max(budget.left / (12 * self._expansion_cost(1)), _SHORTEST_BLOCK)
        steps = int(min(horizon, affordable, searchable, 4 * MOST_NUMBERS / model.rewards.size))
        blind = informed = np.zeros_like(model.rewards)
        stages, nothing = [], (np.zeros((0, model.states)), np.zeros(0))
        for _ in range(max(steps, 1) + 1):
            stages.append(Stage(blind, np.arange(model.actions), informed, *nothing))
            blind, informed = model.blind(blind), model.informed(informed, told_late)
        return stages[::-1]

    def _expansion_cost(self, count: int) -> float:
        return CALL * (1 + len(self.model.transitions) / 32) + count * (
            self.model.move_cost + 8 * self.fan
        )

    def exhaust(self, start: Array) -> bool:
        """Back up every reachable belief, if that can be afforded."""
        layers = [start]
        while len(layers) < len(self.stages) - 1:
            count = len(layers[-1])
            if count > self.batch or not self.budget.spend(4 * self._expansion_cost(count)):
                return False
            children, _ = _normalised(self.model.successors(layers[-1]))
            layers.append(children[distinct(children)[0]])
        for t, beliefs in reversed(list(enumerate(layers))):
            for first in range(0, len(beliefs), self.batch):
                if not self._raise_lower(t, beliefs[first : first + self.batch]):
                    return False
        return True

    def tighten(self, start: Array, width: int) -> bool:
        """One pass forward, through at most `width` beliefs a step, and back. False if spent."""
        layers, beliefs = list[Array](), start
        reach: Array = np.ones(1)
        while len(beliefs) and len(layers) < len(self.stages) - 1:
            t, later = len(layers), self.stages[len(layers) + 1]
            if (hopes := self._upper_action_values(t, beliefs)) is None:
                return False
            layers.append(beliefs)
            chosen = self.model.successors(beliefs)[np.arange(len(beliefs)), hopes.argmax(axis=1)]
            children, chances = _normalised(chosen * (reach / reach.max())[:, None, None])
            first, place = distinct(children)
            beliefs, reach = children[first], np.bincount(place, chances)
            doubt = reach * (later.upper(beliefs) - later.lower(beliefs))
            kept = np.argsort(-doubt, kind="stable")[: min(width, (doubt > _NEGLIGIBLE).sum())]
            beliefs, reach = beliefs[kept], reach[kept]
        for t, beliefs in reversed(list(enumerate(layers))):
            hopes = self._upper_action_values(t, beliefs)
            if hopes is None or not self._raise_lower(t, beliefs):
                return False
            self.stages[t].add_points(beliefs, hopes.max(axis=1))
        return True

    def _upper_action_values(self, t: int, beliefs: Array) -> Array | None:
        """Upper bounds on each action's value, [B, A], or None if the budget is spent."""
        later, successors = self.stages[t + 1], self.model.successors(beliefs)
        possible = successors.any(axis=3)
        sawtooth = possible.sum() * len(later.points) * (4 + self.model.states / 2)
        informed = possible.sum() * self.model.actions * (1 + self.model.states * PRODUCT)
        if not self.budget.spend(self._expansion_cost(len(beliefs)) + sawtooth + informed):
            return None
        futures = np.zeros(possible.shape)
        futures[possible] = later.upper(successors[possible])
        return np.asarray(beliefs @ self.model.rewards.T + futures.sum(axis=2))

    def _raise_lower(self, t: int, beliefs: Array) -> bool:
        """Add each belief's best plan: an action, then a later plan for each observation."""
        model, stage, later = self.model, self.stages[t], self.stages[t + 1]
        successors = model.successors(beliefs)
        possible = successors.any(axis=3)
        scored = possible.sum() * len(later.alphas) + len(beliefs) * len(stage.alphas)
        cost = self._expansion_cost(len(beliefs)) + scored * (1 + model.states * PRODUCT)
        if not self.budget.spend(cost):
            return False
        follow, futures = np.zeros(possible.shape, np.int64), np.zeros(possible.shape)
        follow[possible], futures[possible] = _best(successors[possible], later.alphas)
        values = beliefs @ model.rewards.T + futures.sum(axis=2)
        better = values.max(axis=1) > _best(beliefs, stage.alphas)[1] + _NEGLIGIBLE
        actions = values.argmax(axis=1)
        plans = np.column_stack([actions, follow[np.arange(len(beliefs)), actions]])[better]
        plans = plans[distinct(plans.astype(float))[0]]
        for action in np.unique(plans[:, 0]):
            onward = later.alphas[plans[plans[:, 0] == action, 1:]]  # [plans, O, S]
            arriving = np.einsum("pos,so->sp", onward, model.observations[action])
            alphas = model.rewards[action] + (model.transitions[action] @ arriving).T
            stage.alphas = np.vstack([stage.alphas, alphas])
            stage.actions = np.append(stage.actions, np.full(len(alphas), action))
        return True


def _normalised(scaled: Array) -> tuple[Array, Array]:
    """The possible beliefs among scaled ones [..., S], and their scales."""
    rows = scaled.reshape(-1, scaled.shape[-1])
    scales = rows.sum(axis=1)
    return rows[scales > 0] / scales[scales > 0, None], scales[scales > 0]


def _best(beliefs: Array, alphas: Array) -> tuple[Array, Array]:
    """Each belief's best plan and its value."""
    best = over_scores(np.argmax, beliefs, alphas)
    return best, np.einsum("bs,bs->b", beliefs, alphas[best])
