"""Any finite POMDP, from a file or from arrays."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from gymnasium import spaces
from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from mnemogym.envs.reference import Reference
from mnemogym.envs.task import Array, Record, Task, one_hot
from mnemogym.specs import TASKS, Spec
from mnemogym.specs.parser import MAX_SPEC_LENGTH
from mnemogym.specs.text import users_path
from mnemogym.theory.jit import inlined
from mnemogym.theory.pomdp.cassandra import read_pomdp
from mnemogym.theory.pomdp.tables import Rows, Tables, checked_tables, sparse_rows
from mnemogym.theory.pomdp.work import WORK
from mnemogym.theory.streams import uniform
lazy from mnemogym.theory.pomdp.memoryless import memoryless_bounds
lazy from mnemogym.theory.pomdp.optimal import Plan, solve

MAX_PACKED = MAX_SPEC_LENGTH - 1000

Table = Annotated[Any, PlainSerializer(lambda table: np.asarray(table).tolist(), when_used="json")]
FileName = Annotated[
    str, BeforeValidator(lambda path: str(path) if isinstance(path, Path) else path)
]

_SKETCH_WIDTH = 32


def tiger() -> Tables:
    """A tiger is behind the left door or the right (Kaelbling, Littman & Cassandra 1998)."""
    anew = np.full((2, 2), 0.5)
    return checked_tables(
        start=None,
        transitions=[np.eye(2), anew, anew],
        observations=[[[0.85, 0.15], [0.15, 0.85]], anew, anew],
        rewards=[[-1, -1], [-100, 10], [10, -100]],
        names=("listen", "open-left", "open-right"),
    )


@inlined
def _draw(s: Record, rows: Rows, row: int) -> int:
    """A column, with the chances in one row."""
    left, last = uniform(s), rows.offsets[row + 1] - 1
    for k in range(rows.offsets[row], last):
        left -= rows.chances[k]
        if left < 0:
            return int(rows.columns[k])
    return int(rows.columns[last])


class POMDP(Task):
    """Any finite POMDP, from a file in Cassandra's .POMDP format or from arrays.

    With neither, it is the Tiger problem of Kaelbling, Littman & Cassandra (1998): listen (0) at a
    cost of 1 and hear the tiger's side with 85% accuracy, or open the left (1) or right (2) door,
    for +10, or −100 if the tiger is there. Opening a door hides the tiger anew.

    ## Observation
    `signal` (one for each observation): what the last action showed. `start` (1): on before the
    first action, when there is no signal. Rewards are hidden, as the format assumes.

    ## Actions
    Those of the problem, in order.

    ## Rewards
    R(action, state, next state, observation), undiscounted. A file's costs are negated.

    ## End of episode
    After `horizon` steps.

    ## Hidden state
    The state. The belief then adds the fraction of the episode that remains.
    """

    path: FileName | None = None
    """A .POMDP file."""
    horizon: int = Field(20, ge=1, le=100_000)
    """The length of an episode."""
    transitions: Table = None
    """In place of a file: P(next state | action, state), [A, S, S]."""
    observations: Table = None
    """P(observation | action, next state), [A, S, O] or [S, O]."""
    rewards: Table = None
    """[A, S], or [A, S, S] by next state, or [A, S, S, O] by observation too."""
    start: Table = None
    """P(first state), [S]. Uniform by default."""
    effort: float = Field(1.0, gt=0, le=1000)
    """Scales the work spent on the references. More gives tighter bounds."""
    packed: str | None = Field(None, max_length=MAX_PACKED)
    """The whole problem, compressed. Saved runs hold this, so that they need no file."""
    digest: str | None = None
    """If given, the problem must have this digest. Saved runs hold it."""

    state = {"current": np.int16}
    legend = {"@": "the true state", ".": "another state"}

    @model_validator(mode="after")
    def _loads(self) -> Self:
        if self.digest not in (None, self.tables.digest):
            raise ValueError(
                f"{self.path or 'the problem'} has changed since the digest {self.digest} was taken"
                ". Restore it, or give the env explicitly"
            )
        return self

    @cached_property
    def tables(self) -> Tables:
        """The problem. A file is read once, when the task is made."""
        arrays = (self.start, self.transitions, self.observations, self.rewards)
        has_arrays = any(array is not None for array in arrays)
        if has_arrays + (self.path is not None) + (self.packed is not None) > 1:
            raise ValueError("give only one of a path, the arrays and `packed`")
        if self.path is not None:
            return read_pomdp(self.file)
        if self.packed is not None:
            return Tables.unpacked(self.packed)
        if has_arrays:
            return checked_tables(*arrays)
        if self.digest is not None:
            raise ValueError(
                "a digest does not hold the arrays themselves. Give the env explicitly"
            )
        return tiger()

    @cached_property
    def file(self) -> Path:
        """Where `path` led when the task was made."""
        return users_path(self.path or "").absolute()

    @property
    def moves(self) -> Rows:
        """The transitions, then the start."""
        return self.tables.moves

    @cached_property
    def signals(self) -> Rows:
        """The observations in row a·S + s′."""
        return sparse_rows(np.vstack(list(self.tables.observations)))

    @property
    def likelihoods(self) -> Array:
        """P(o | a, s′), [A, S, O]."""
        return self.tables.observations

    @property
    def payoffs(self) -> Array:
        """R(a, s, s′, o), with 1 for an axis on which it does not depend."""
        return self.tables.rewards

    @property
    def layout(self) -> dict[str, int]:
        return {"signal": self.likelihoods.shape[2], "start": 1}

    @property
    def action_space(self) -> spaces.Discrete[np.int64]:
        return spaces.Discrete(len(self.likelihoods))

    def reset(self, s: Record, world: Array, obs: Array) -> None:
        s.current = _draw(s, self.moves, len(self.moves.offsets) - 2)
        obs[-1] = 1

    def step(self, s: Record, world: Array, action: int, obs: Array) -> tuple[float, bool]:
        _, states, by_arrival, by_signal = self.payoffs.shape
        left = s.current
        s.current = _draw(s, self.moves, action * states + left)
        signal = _draw(s, self.signals, action * states + s.current)
        obs[signal] = 1
        arrival, shown = min(s.current, by_arrival - 1), min(signal, by_signal - 1)
        return self.payoffs[action, left, arrival, shown], s.t == self.horizon

    def hidden(self, states: Array, worlds: Array) -> Array:
        return one_hot(states["current"], len(self.tables.start))

    @property
    def prior(self) -> Array:
        return np.append(self.tables.start, 1.0)

    def update(self, belief: Array, action: int, obs: Array) -> None:
        if action < 0:
            return
        states, (offsets, columns, chances) = len(belief) - 1, self.moves
        predicted = np.zeros(states)
        for state in range(states):
            if belief[state]:
                for k in range(
                    offsets[action * states + state], offsets[action * states + state + 1]
                ):
                    predicted[columns[k]] += belief[state] * chances[k]
        signal, evidence = obs[:-1].argmax(), 0.0
        for state in range(states):
            belief[state] = predicted[state] * self.likelihoods[action, state, signal]
            evidence += belief[state]
        for state in range(states):
            belief[state] = belief[state] / evidence if evidence else predicted[state]
        belief[states] = max(round(belief[states] * self.horizon) - 1, 0) / self.horizon

    @cached_property
    def plan(self) -> Plan:
        """The optimal policy, or the best that was found, computed on first use."""
        return solve(self.tables, self.horizon, self.effort * WORK)

    def optimal_action(self, belief: Array, obs: Array) -> Array:
        remaining = np.rint(belief[:, -1] * self.horizon).astype(np.int64)
        return self.plan.actions(belief[:, :-1], remaining)

    def solve(self) -> Reference:
        best = self.plan.bounds
        optimal = best.lower if best.closed else best.upper
        plain = memoryless_bounds(self.tables, self.horizon, optimal, self.effort * WORK)
        return Reference(
            optimal,
            plain.lower if plain.closed else plain.upper,
            optimal_lower=None if best.closed else best.lower,
            memoryless_lower=None if plain.closed else plain.lower,
        )

    def sketch(self, s: Record, world: Array) -> list[str]:
        row = "".join("@" if k == s.current else "." for k in range(len(self.tables.start)))
        width = min(len(row), max(_SKETCH_WIDTH, int(len(row) ** 0.5)))
        return [row[first : first + width].ljust(width) for first in range(0, len(row), width)]

    def action_label(self, action: Any) -> str:
        return self.tables.action_names[int(action)]

    @cached_property
    def spec(self) -> Spec:
        """Holds the problem itself if it fits. Otherwise its digest, and its file if it has one."""
        options: dict[str, Any] = {"horizon": self.horizon, "effort": self.effort}
        if packed := self.packed or self.tables.packed(MAX_PACKED):
            options["packed"] = packed
        else:
            options |= {"path": self.path and str(self.file), "digest": self.tables.digest}
        return Spec(TASKS.name_of(type(self)), options)

    def __str__(self) -> str:
        options = self.model_dump(include={"path", "horizon", "effort"}, exclude_defaults=True)
        if self.packed or self.transitions is not None:
            options["digest"] = self.tables.digest
        return str(Spec(TASKS.name_of(type(self)), options))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[str, int, float]:
        return self.tables.digest, self.horizon, self.effort
