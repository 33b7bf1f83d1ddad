"""Random streams whose whole state is one integer, so that they live in plain arrays.

The generator is SplitMix64 (Steele, Lea & Flood 2014): a counter that advances by a fixed odd
step, passed through a mixing function. Streams start at random points of its 2⁶⁴ cycle.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mnemogym.theory.jit import inlined

# Signed, because torch has no arithmetic on unsigned 64-bit integers.
STRIDE = 0x9E3779B97F4A7C15 - 2**64
_FIRST_MULTIPLIER = 0xBF58476D1CE4E5B9 - 2**64
_SECOND_MULTIPLIER = 0x94D049BB133111EB - 2**64

NORMAL_REACH = 9
"""No draw of `normal` is larger, since its uniform numbers have 53 bits."""


def new_streams(rng: np.random.Generator, count: int) -> NDArray[np.int64]:
    """Starting counters for `count` streams. Asking for more leaves the first ones the same."""
    return rng.integers(-(2**63), 2**63, size=count, dtype=np.int64)


def mix(counter: Any) -> Any:
    """64 random bits for each int64 counter, on NumPy arrays, torch tensors or in numba."""
    # The masks turn arithmetic shifts into logical ones.
    z = (counter ^ ((counter >> 30) & (2**34 - 1))) * _FIRST_MULTIPLIER
    z = (z ^ ((z >> 27) & (2**37 - 1))) * _SECOND_MULTIPLIER
    return z ^ ((z >> 31) & (2**33 - 1))


mix_one = inlined(mix)
"""`mix` of one counter, for compiled code."""


@inlined
def unit(counter: int) -> float:
    """The uniform number in [0, 1) at a counter."""
    return float(((mix_one(counter) >> 11) & (2**53 - 1)) * 2.0**-53)


@inlined
def advance(counter: int) -> int:
    """The counter after one draw."""
    # Unsigned, because numba lets the optimiser assume that signed sums never wrap around.
    return np.int64(np.uint64(counter) + np.uint64(STRIDE))  # type: ignore[return-value]


@inlined
def spawn(streams: Any, index: int) -> int:
    """A new stream, for one draw of streams[index], which is the same however long this is used."""
    streams[index] = advance(streams[index])
    return int(unit(streams[index]) * 2.0**63)


@inlined
def uniform(s: Any) -> float:
    """Draw from [0, 1) with the stream of the state record `s`."""
    s.stream = advance(s.stream)
    return unit(s.stream)


@inlined
def randint(s: Any, count: int) -> int:
    """Draw from 0 … count − 1."""
    return int(uniform(s) * count)


@inlined
def normal(s: Any) -> float:
    """Draw from N(0, 1), by the Box-Muller transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(s)))
    return radius * math.cos(2.0 * math.pi * uniform(s))


@inlined
def pick(weights: Any, threshold: float) -> int:
    """The first index at which the running sum of `weights` passes `threshold`, or their count."""
    for index in range(len(weights)):
        threshold -= weights[index]
        if threshold < 0:
            return index
    return len(weights)
