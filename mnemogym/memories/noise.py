"""Gaussian noise from the random streams in a memory's state, the same on every device."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mnemogym.memories.kernels.tensors import can_compile
from mnemogym.theory.jit import compiled, inlined
from mnemogym.theory.streams import STRIDE, advance, mix, mix_one

_BITS = 23
_TURN = 2 * math.pi * 2.0**-_BITS
_SPAWN_KEY = (0x6D656D,)


def gaussian(stream: Tensor, steps: int, size: int) -> tuple[Tensor, Tensor]:
    """N(0, 1) draws [steps, B, size] from stream [B], and the stream after them.

    Drawing one step at a time gives the same numbers as drawing them all at once.
    """
    if can_compile(stream, dtype=torch.int64):
        share, angle, after = map(torch.from_numpy, _in_turn(stream.numpy(), steps, size))
    else:
        share, angle, after = _at_once(stream, steps, size)
    # Box and Muller's transform.
    return share.log_().mul_(-2).sqrt_().mul_(angle.cos_()), after


def _ends(bits: Any) -> tuple[Any, Any]:
    """A uniform number in (0, 1) and an angle, from the two ends of random bits."""
    share = ((bits & (2**_BITS - 1)) + 0.5) * 2.0**-_BITS
    return share, (bits >> (64 - _BITS)) * _TURN


def _at_once(stream: Tensor, steps: int, size: int) -> tuple[Tensor, Tensor, Tensor]:
    draws = torch.arange(1, steps * size + 1, device=stream.device).view(steps, 1, size)
    counters = stream[:, None] + draws * STRIDE
    return *_ends(mix(counters)), counters[-1, :, -1]


_split = inlined(_ends)


@compiled
def _in_turn(stream: Any, steps: int, size: int) -> tuple[Any, Any, Any]:
    (share, angle), after = np.empty((2, steps, len(stream), size), np.float32), stream.copy()
    for t in range(steps):
        for b in range(len(after)):
            counter = after[b]
            for k in range(size):
                counter = advance(counter)
                share[t, b, k], angle[t, b, k] = _split(mix_one(counter))
            after[b] = counter
    return share, angle, after


def generator(seed: int | Sequence[int] | None) -> np.random.Generator:
    """A generator for a memory's noise, unrelated to an env or data that got the same seed."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=_SPAWN_KEY))
