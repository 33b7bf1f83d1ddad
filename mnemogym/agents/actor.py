"""Run a network forward through a batch of episodes, one step at a time."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mnemogym.agents.memory_policy import MemoryPolicy
from mnemogym.agents.network import Network
from mnemogym.envs.task import Array


class Thought(NamedTuple):
    """One step of a batch, as a learner needs it."""

    x: Array
    features: Tensor
    outputs: Tensor
    draws: Array
    final_value: Tensor | None


class Actor(MemoryPolicy):
    """The policy of a `Network` on the CPU."""

    def __init__(self, network: Network, rng: np.random.Generator, greedy: bool = False) -> None:
        super().__init__(network.memory, network.device, rng, greedy)
        self.network, self._actions = network, network.actions

    def act(self, obs: Any, first: Array) -> Array:
        return self.decide(obs, first)[0]

    def decide(self, obs: Any, first: Array, final: Any = None) -> tuple[Array, Thought]:
        """Take in a batch of observations and choose actions. Gradients must be off.

        It first finds the value of any `final` observations, at which the last step cut episodes.
        """
        noise = self._actions.noise(len(first), None if self.greedy else self.rng)
        thought = self._think(obs, first, noise, final)
        return self.take(self._actions.legal(thought.draws)), thought

    @torch.no_grad()
    def value_after(self, obs: Any) -> Tensor:
        """The value [B] that seeing `obs` next would give. The actor is left as it was."""
        x = torch.from_numpy(self._input(obs, np.zeros(len(self.previous), np.bool_)))
        return self.network.value(self.network(self.memory.step(x, self.state)[0], x))

    def _think(self, obs: Any, first: Array, noise: Array, final: Any) -> Thought:
        final_value = None if final is None else self.value_after(final)
        x, features = self.perceive(obs, first)
        outputs = self.network.forward(features, x)
        draws = self._actions.choose_here(outputs, noise)
        return Thought(x.numpy(), features, outputs, draws, final_value)
