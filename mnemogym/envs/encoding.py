"""Turn batches from any supported Gymnasium space into flat float32 vectors."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from mnemogym.envs.task import Array
from mnemogym.specs import InputError
from mnemogym.theory.jit import compiled

_SUPPORTED = "Box, Discrete, MultiDiscrete, MultiBinary, and Tuple or Dict of those"


class Encoder:
    """Lays a space out as `gymnasium.spaces.flatten` does, but a whole batch at a time.

    Categories become one-hot. A Box of bytes from 0 to 255, such as an image, is scaled to [0, 1].

    >>> Encoder(spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 9)]))(([2], [[7.0]]))
    array([[0., 0., 1., 7.]], dtype=float32)
    """

    def __init__(self, space: Space[Any]) -> None:
        self.space = space
        self.slices: dict[str, slice] = {}
        """Where each top-level key of a Dict space lies."""
        self.size = 0
        self._leaves: list[tuple[tuple[Any, ...], Any, Callable[[Array], Array]]] = []
        for path, leaf in _leaves(space, ()):
            span = slice(self.size, self.size + spaces.flatdim(leaf))
            self._leaves.append((path, leaf, _encoder(leaf)))
            self.size = span.stop
            if isinstance(space, spaces.Dict):
                self.slices[path[0]] = slice(self.slices.get(path[0], span).start, span.stop)

    @property
    def signed(self) -> bool:
        """Whether an encoded entry can be negative."""
        return any(isinstance(s, spaces.Box) and (s.low < 0).any() for _, s, _ in self._leaves)

    @property
    def continuous(self) -> bool:
        """Whether any part is a number, and not a choice."""
        return any(isinstance(leaf, spaces.Box) for _, leaf, _ in self._leaves)

    def __call__(self, batch: Any) -> Array:
        """Encode a batch, laid out as a `VectorEnv` gives it, as [B, size]."""
        parts = []
        for path, leaf, encode in self._leaves:
            values = np.asarray(_follow(batch, path))
            if values.shape[1:] != leaf.shape:
                raise InputError(f"Values of shape {values.shape[1:]} are not in the space {leaf}.")
            parts.append(encode(values.reshape(len(values), -1)))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def is_batch(self, value: Any) -> bool:
        """Whether `value` is a batch of elements of the space, and not just one."""
        path, leaf, _ = self._leaves[0]
        return np.ndim(_follow(value, path)) > len(leaf.shape)


def stack(space: Space[Any], elements: Sequence[Any]) -> Any:
    """Single elements of a space as one batch, laid out as a `VectorEnv` gives it."""
    empty: Any = create_empty_array(space, len(elements))
    return concatenate(space, elements, empty)


def _leaves(space: Space[Any], path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple) and len(space):
        children = space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, child in children:
            yield from _leaves(child, (*path, key))
    elif isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        yield path, space
    else:
        raise InputError(f"The space {space} is not supported. Supported: {_SUPPORTED}.")


def _follow(value: Any, path: tuple[Any, ...]) -> Any:
    for key in path:
        value = value[key]
    return value


def _encoder(space: Any) -> Callable[[Array], Array]:
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        is_image = (
            isinstance(space, spaces.Box) and space.dtype == np.uint8 and space.high.min() == 255
        )
        return partial(_scaled, 1 / 255 if is_image else 1)
    counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    return partial(_one_hot, space, np.ravel(space.start).astype(np.int64), counts.astype(np.int64))


def _scaled(scale: float, values: Array) -> Array:
    scaled = values.astype(np.float32, casting="same_kind")
    if scale != 1:
        scaled *= scale
    return scaled


def _one_hot(space: Any, starts: Array, counts: Array, values: Array) -> Array:
    if values.dtype.kind in "biuf":
        on, legal = _switch_on(starts, counts, np.ascontiguousarray(values, np.float64))
        if legal:
            return on
    raise InputError(f"Some of the values {np.unique(values)} are not in the space {space}.")


@compiled
def _switch_on(starts: Any, counts: Any, values: Any) -> tuple[Array, bool]:
    """Each column's one-hot code, side by side, and whether every value was one of its choices."""
    on, offset = np.zeros((len(values), counts.sum()), np.float32), 0
    for column in range(len(counts)):
        for b in range(len(values)):
            choice = values[b, column] - starts[column]
            if not (0 <= choice < counts[column] and choice == int(choice)):
                return on, False
            on[b, offset + int(choice)] = 1
        offset += counts[column]
    return on, True
