"""Run a network on a GPU through a batch of episodes, with one transfer each way at a step."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mnemogym.agents.actor import Actor, Thought
from mnemogym.agents.graphs import Graphs
from mnemogym.agents.network import Network
from mnemogym.envs.task import Array
from mnemogym.memories import Memory
from mnemogym.memories.host import HostMemory
from mnemogym.memories.state import State, clone, map_state
from mnemogym.memories.sum import Sum
from mnemogym.memories.transfers import Parcel, send

type _States = dict[int, State]
"""The states of some of a memory's parts, by their places in the sum."""
type _Found = tuple[Tensor, Tensor, Tensor]
"""The features, the outputs and the draws."""


class GPUActor(Actor):
    """The policy of a `Network` off the CPU. With `graphs` it replays its step, for one batch.

    The parts of the memory that stay on the host go first, so that their features travel with x.
    """

    def __init__(
        self,
        network: Network,
        rng: np.random.Generator,
        greedy: bool = False,
        graphs: Graphs | None = None,
    ) -> None:
        super().__init__(network, rng, greedy)
        self._summed = type(self.memory) is Sum
        parts: dict[int, Any] = dict(enumerate(self._listed(self.memory)))
        self._near = {at: part for at, part in parts.items() if isinstance(part, HostMemory)}
        self._far = {at: part for at, part in parts.items() if at not in self._near}
        recordable = all("advance" in part.recordable for part in self._far.values())
        self._graphs = graphs if recordable else None
        self._parcels: dict[int, Parcel] = {}

    @torch.no_grad()
    def value_after(self, obs: Any) -> Tensor:
        return self._value(send(self.device, *self._glimpse(obs)))

    def _think(self, obs: Any, first: Array, noise: Array, final: Any) -> Thought:
        glimpse = [] if final is None else self._glimpse(final)
        given, near = self._on_host(obs, first, self._states_of(self._near))
        sent = self._send(*given, noise.astype(np.float32), *glimpse)
        final_value = self._value(sent[-len(glimpse) :]) if glimpse else None
        arguments = sent[: len(given) + 1], self._states_of(self._far)
        if self._graphs is None:
            (features, outputs, draws), far = self._step(*arguments)
        else:
            (features, outputs, draws), far = self._graphs.run("step", self._in_place, *arguments)
            features, outputs = features.clone(), outputs.clone()
        states = _in_order(near | far)
        self.state = states if self._summed else states[0]
        return Thought(given[0], features, outputs, draws.cpu().numpy(), final_value)

    def _listed(self, whole: Any) -> Sequence[Any]:
        """The memory or its state, as one entry for each part."""
        return list(whole) if self._summed else [whole]

    def _states_of(self, parts: Mapping[int, Memory]) -> _States:
        states = self._listed(self.state)
        return {at: states[at] for at in parts}

    def _on_host(self, obs: Any, first: Array, near: _States) -> tuple[list[Array], _States]:
        """What to send: x, `first` and the features of the host's parts. Then their new states."""
        x = self._input(obs, first)
        features, near = _advance(self._near, torch.from_numpy(x), torch.from_numpy(first), near)
        return [x, first, *(part.numpy() for part in features.values())], near

    def _glimpse(self, obs: Any) -> list[Array]:
        """What to send for the value of seeing `obs` next."""
        none_first = np.zeros(len(self.previous), np.bool_)
        return self._on_host(obs, none_first, clone(self._states_of(self._near)))[0]

    def _send(self, *given: Array) -> list[Tensor]:
        if self._graphs is None:
            return send(self.device, *given)
        if len(given) not in self._parcels:
            kinds = ((part.shape, part.dtype) for part in given)
            self._parcels[len(given)] = Parcel(self.device, *kinds)
        return self._parcels[len(given)].send(*given)

    def _on_device(self, sent: list[Tensor], far: _States) -> tuple[Tensor, Tensor, _States]:
        """The whole memory's features, the outputs, and the new states of the device's parts."""
        x, first, *ready = sent
        found, far = _advance(self._far, x, first, far)
        parts = _in_order(found | dict(zip(self._near, ready, strict=True)))
        features = torch.cat(parts, dim=-1) if self._summed else parts[0]
        return features, self.network.forward(features, x), far

    def _value(self, sent: list[Tensor]) -> Tensor:
        return self.network.value(self._on_device(sent, clone(self._states_of(self._far)))[1])

    def _step(self, sent: list[Tensor], far: _States) -> tuple[_Found, _States]:
        *given, noise = sent
        features, outputs, far = self._on_device(given, far)
        return (features, outputs, self._actions.choose(outputs, noise)), far

    def _in_place(self, sent: list[Tensor], far: _States) -> tuple[_Found, _States]:
        found, after = self._step(sent, far)
        map_state(lambda _, old, new: old.copy_(new), far, after)
        return found, far

    def __getstate__(self) -> dict[str, Any]:
        """A copy of a parcel's arrays would no longer be the memory that it sends."""
        return vars(self) | {"_parcels": {}}


def _advance(
    parts: Mapping[int, Memory], x: Tensor, first: Tensor, states: _States
) -> tuple[dict[int, Tensor], _States]:
    features, after = {}, {}
    for at, part in parts.items():
        features[at], after[at] = part.advance(x, first, states[at])
    return features, after


def _in_order[T](parts: dict[int, T]) -> tuple[T, ...]:
    return tuple(parts[at] for at in range(len(parts)))
