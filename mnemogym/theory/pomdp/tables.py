"""A finite POMDP as checked arrays."""

import base64
import hashlib
import json
import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mnemogym.specs import InputError
from mnemogym.theory.arrays import Array

MAX_COUNT = 4096
"""The most states, actions or observations."""
MAX_ENTRIES = 2**24
"""The most numbers in one table."""
TOLERANCE = 1e-4
"""How far from 1 a row of probabilities may sum, as rounding leaves it. It is then rescaled."""


class Rows(NamedTuple):
    """A sparse matrix: row r has `chances` at `columns`, from `offsets[r]` to `offsets[r + 1]`."""

    offsets: Array
    columns: Array
    chances: Array


@dataclass(frozen=True, eq=False)
class Tables:
    """From state s, action a leads to s′, which shows o. Build one with `checked_tables`."""

    start: Array
    """P(s) before the first action, [S]."""
    transitions: Array
    """P(s′ | s, a), [A, S, S]."""
    observations: Array
    """P(o | a, s′), [A, S, O]."""
    rewards: Array
    """R(a, s, s′, o), [A, S, S or 1, O or 1]."""
    action_names: tuple[str, ...]

    @cached_property
    def mean_rewards(self) -> Array:
        """The expected reward of each action in each state, [A, S]."""
        full = (*self.transitions.shape, self.observations.shape[2])
        if self.rewards.shape[3] == 1:
            arriving = self.rewards[..., 0]
        else:
            rewards = np.broadcast_to(self.rewards, full)
            if self.rewards.shape[2] == 1:
                arriving = self.rewards[:, :, 0] @ self.observations.transpose(0, 2, 1)
            else:
                arriving = np.einsum("asno,ano->asn", rewards, self.observations)
        return np.asarray((self.transitions * arriving).sum(axis=2))

    @cached_property
    def moves(self) -> Rows:
        """The transitions in row a·S + s, and then the start in a last row."""
        return sparse_rows(np.vstack([*self.transitions, self.start]))

    @cached_property
    def digest(self) -> str:
        """Changes whenever the problem does."""
        digest = hashlib.sha256()
        for part in self._parts():
            digest.update(part)
        return digest.hexdigest()[:16]

    def packed(self, most: int) -> str | None:
        """The tables, compressed into at most `most` letters, or None if they do not fit."""
        if sum(map(np.count_nonzero, self._arrays)) > 4 * most:
            return None
        text = base64.urlsafe_b64encode(zlib.compress(b"".join(self._parts()))).decode()
        return text if len(text) <= most else None

    @classmethod
    def unpacked(cls, text: str) -> Tables:
        """The inverse of `packed`."""
        try:
            header, _, body = zlib.decompress(base64.urlsafe_b64decode(text)).partition(b"\n")
            shapes, names = json.loads(header)
            flat = np.split(np.frombuffer(body, "<f8"), np.cumsum(list(map(math.prod, shapes[:3]))))
            start, moves, shown, rewards = map(np.reshape, flat, shapes, strict=True)
            return checked_tables(start, moves, shown, rewards, tuple(map(str, names)))
        except (ValueError, TypeError, zlib.error) as error:
            raise InputError(
                f"`packed` is damaged ({error}). Take it from a task's spec."
            ) from None

    @property
    def _arrays(self) -> tuple[Array, ...]:
        return self.start, self.transitions, self.observations, self.rewards

    def _parts(self) -> list[bytes]:
        header = json.dumps([[array.shape for array in self._arrays], self.action_names]) + "\n"
        return [header.encode(), *(array.astype("<f8").tobytes() for array in self._arrays)]


def checked_tables(
    start: Any, transitions: Any, observations: Any, rewards: Any, names: tuple[str, ...] = ()
) -> Tables:
    """Tables from anything array-like. Raises `InputError` if they are not a POMDP.

    `start` may be None, for uniform. `observations` may be [S, O], the same for all actions.
    `rewards` may leave out its last axis or its last two.
    """
    transitions = _array("transitions", transitions)
    if transitions.ndim != 3 or transitions.shape[1] != transitions.shape[2]:
        raise _shape_error("transitions", "[actions, states, states]", transitions)
    actions, states, _ = transitions.shape
    observations = _array("observations", observations)
    if observations.shape[:-1] not in ((actions, states), (states,)):
        raise _shape_error("observations", f"[{actions}, {states}, observations]", observations)
    signals = observations.shape[-1]
    check_sizes(states, actions, signals)
    start = np.full(states, 1 / states) if start is None else _array("start", start)
    if start.shape != (states,):
        raise _shape_error("start", f"[{states}]", start)
    given = _array("rewards", rewards)
    rewards = given.reshape(given.shape + (1,) * (4 - given.ndim))
    if rewards.shape not in ((actions, states, n, o) for n in (1, states) for o in (1, signals)):
        full = f"[{actions}, {states}, {states}, {signals}], or its first two or three axes"
        raise _shape_error("rewards", full, given)
    return Tables(
        _normalised("start", start),
        _normalised("transitions", transitions),
        _normalised("observations", np.broadcast_to(observations, (actions, states, signals))),
        rewards + 0.0,  # Turns −0 into 0, which has other bytes.
        names if len(names) == actions else tuple(map(str, range(actions))),
    )


def check_sizes(states: int, actions: int, observations: int) -> None:
    """Refuse a problem before its tables are allocated."""
    for kind, count in {"states": states, "actions": actions, "observations": observations}.items():
        if not 1 <= count <= MAX_COUNT:
            raise InputError(f"there are {count:,} {kind}; use 1 to {MAX_COUNT:,}")
    if (entries := actions * states * max(states, observations)) > MAX_ENTRIES:
        raise InputError(f"a table would hold {entries:,} numbers; the limit is {MAX_ENTRIES:,}")


def stray_row(table: Array) -> tuple[int, ...] | None:
    """The index of the first row that does not sum to 1."""
    stray = np.argwhere(np.abs(table.sum(axis=-1, keepdims=True) - 1) > TOLERANCE)
    return tuple(stray[0, :-1].tolist()) if len(stray) else None


def sparse_rows(matrix: Array) -> Rows:
    """The entries of a [rows, columns] matrix that are not zero."""
    rows, columns = np.nonzero(matrix)
    offsets = np.searchsorted(rows, np.arange(len(matrix) + 1))
    return Rows(offsets, columns.astype(np.int32), matrix[rows, columns])


def _array(name: str, values: Any) -> Array:
    if (size := getattr(values, "size", 0)) and isinstance(size, int) and size > MAX_ENTRIES:
        raise InputError(f"{name} holds {size:,} numbers; the limit is {MAX_ENTRIES:,}")
    try:
        array = np.array(values, np.float64, order="C")
    except TypeError, ValueError:
        raise InputError(f"{name} must be a rectangular array of numbers") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} is missing, or holds NaN or infinity")
    return array


def _shape_error(name: str, expected: str, array: Array) -> InputError:
    return InputError(f"{name} must have the shape {expected}, not {list(array.shape)}")


def _normalised(name: str, table: Array) -> Array:
    if (table < 0).any():
        raise InputError(f"{name}{np.argwhere(table < 0)[0].tolist()} is a negative probability")
    if (row := stray_row(table)) is not None:
        raise InputError(f"{name}{list(row) or ''} sums to {table[row].sum():.6g}, not 1")
    sums = table.sum(axis=-1, keepdims=True)
    # A row that is already right keeps its bits, so that checking twice changes nothing.
    return np.ascontiguousarray(table / np.where(np.abs(sums - 1) > 1e-12, sums, 1))
