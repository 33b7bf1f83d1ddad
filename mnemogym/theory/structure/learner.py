"""The loop that every structure learner runs: remember, dream, reconsider, absorb."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from mnemogym.specs import InputError
from mnemogym.specs.options import Options
from mnemogym.theory.arrays import Array
from mnemogym.theory.jit import inlined, record_type
from mnemogym.theory.streams import new_streams, spawn

MAX_BUFFER = 10_000
Capacity = Annotated[int, Field(ge=0, le=MAX_BUFFER)]
Dreams = Annotated[int, Field(ge=1, le=1000)]
Keep = Literal["surprising", "recent"]
Noise = Annotated[float, Field(ge=0.05, le=100)]

# Differences of log evidence or of surprise below this are rounding, and count as ties.
_TIE = 1e-9
_STREAM_RECORD = record_type({"stream": np.int64})
_STATE = ("structure", "posterior", "absorbed", "buffer", "held")

reconsider: Callable[..., int]
surprise: Callable[..., float]
absorb: Callable[..., None]
summarise: Callable[..., None]


@inlined
def winner(log_evidence: Array, current: int) -> int:
    """The best structure. A tie goes to the current one, or else to the first."""
    for rival in range(len(log_evidence)):
        if log_evidence[rival] > log_evidence[current] + _TIE:
            current = rival
    return current


def learn(
    model: Any,
    settings: tuple[int, bool],
    points: Array,
    shown: Array,
    state: tuple[Array, ...],
    summaries: Array,
) -> None:
    """Take in one point for each learner that `shown` marks, and summarise every learner.

    This is a template: it is compiled with one kind of model's four functions.
    """
    dreams, by_surprise = settings
    structure, posterior, absorbed, buffer, held, streams, scratch = state
    # The caller owns this record: numba would free an array made here once it had been indexed.
    s = scratch[0]
    for b in range(len(points)):
        s.stream = spawn(streams, b)
        if shown[b]:
            for d in range(points.shape[1]):
                buffer[b, held[b], d] = points[b, d]
            held[b] += 1
            count, episodes = dreams if absorbed[b] else 1, buffer[b, : held[b]]
            structure[b] = reconsider(  # noqa: F821
                model, structure[b], posterior[b], absorbed[b], episodes, count, s
            )
        if held[b] == buffer.shape[1]:
            dullest, least = 0, np.inf
            for i in range(held[b] if by_surprise and held[b] > 1 else 0):
                amount = surprise(model, structure[b], posterior[b], buffer[b, i])  # noqa: F821
                if amount < least - _TIE:
                    dullest, least = i, amount
            absorb(model, structure[b], posterior[b], buffer[b, dullest])  # noqa: F821
            absorbed[b] += 1
            held[b] -= 1
            for i in range(dullest, held[b]):
                for d in range(points.shape[1]):
                    buffer[b, i, d] = buffer[b, i + 1, d]
        summarise(model, structure[b], posterior[b], buffer[b, : held[b]], summaries[b])  # noqa: F821


class StructureLearner(Options):
    """Holds one structure, its posterior, how many points that absorbed, and a few raw points.

    For each new point it

    1. adds the point to the buffer;
    2. dreams data sets, each from one draw of the posterior, as large as what it has absorbed;
    3. moves to the structure with the most evidence on the dreams plus the buffer, if that is
       another, and rebuilds the posterior from the old one's predictions;
    4. absorbs one point into the posterior, if the buffer is over capacity.

    With `buffer=0` it is the semantic learner. With a buffer as long as the data it absorbs
    nothing and needs no dreams: that is the unconstrained learner.
    """

    buffer: Capacity = 2
    """How many raw points it can keep."""
    keep: Keep = "surprising"
    """Which points stay: it absorbs the least surprising, or the oldest."""
    dreams: Dreams = 10
    """Data sets dreamt at each point."""
    noise: Noise = 1.0
    """The standard deviation that it assumes for the noise."""

    point_size: ClassVar[int]

    @property
    @abstractmethod
    def structures(self) -> int:
        """How many structures compete."""

    @property
    @abstractmethod
    def summary_size(self) -> int:
        """The length of the summary of the posterior that `observe` returns."""

    @property
    @abstractmethod
    def prior(self) -> Array:
        """The posterior of the first structure before any data."""

    @abstractmethod
    def _learn(self, *arguments: Any) -> None:
        """Call the compiled `learn`, with the model's constants ahead of `arguments`."""

    def initial(self, batch: int) -> dict[str, Array]:
        """The state of `batch` learners that have seen nothing, less their random streams."""
        return {
            "structure": np.zeros(batch, np.int64),
            "posterior": np.repeat(self.prior[None], batch, axis=0),
            "absorbed": np.zeros(batch, np.int64),
            "buffer": np.zeros((batch, self.buffer + 1, self.point_size)),
            "held": np.zeros(batch, np.int64),
        }

    @cached_property
    def _shapes(self) -> dict[str, tuple[int, ...]]:
        shapes = {name: array.shape[1:] for name, array in self.initial(0).items()}
        return shapes | {"points": (self.point_size,), "shown": (), "streams": ()}

    def observe(
        self, state: dict[str, Array], streams: Array, points: Array, shown: Array
    ) -> Array:
        """Update `state` and `streams` [B] in place with the points [B, size] that `shown` marks.

        Returns a summary of each posterior, buffer included, [B, summary_size].
        """
        # The compiled loop checks no bounds.
        batch, given = len(points), state | {"points": points, "shown": shown, "streams": streams}
        for name, shape in self._shapes.items():
            if given[name].shape != (batch, *shape):
                raise InputError(f"{name} has shape {given[name].shape}, not {(batch, *shape)}.")
        summaries = np.zeros((batch, self.summary_size))
        self._learn(
            (self.dreams, self.keep == "surprising"),
            np.ascontiguousarray(points, np.float64),
            np.ascontiguousarray(shown, np.bool_),
            (*(state[name] for name in _STATE), streams, np.zeros(1, _STREAM_RECORD)),
            summaries,
        )
        return summaries

    def run(self, data: ArrayLike, seed: int = 0) -> Array:
        """The structure held after each point, [runs, points], from data [runs, points, size]."""
        points = np.asarray(data, np.float64)
        points = points[..., None] if points.ndim == 2 and self.point_size == 1 else points
        if points.shape[2:] != (self.point_size,) or not np.isfinite(points).all():
            raise InputError(
                f"{type(self).__name__} needs finite data of shape [runs, points, "
                f"{self.point_size}]; this has shape {list(points.shape)}."
            )
        runs, count, _ = points.shape
        state, streams = self.initial(runs), new_streams(np.random.default_rng(seed), runs)
        held = np.empty((runs, count), np.int64)
        for t in range(count):
            self.observe(state, streams, points[:, t], np.ones(runs, np.bool_))
            held[:, t] = state["structure"]
        return held
