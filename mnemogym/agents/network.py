"""A memory with a head that turns its features into a policy and a value."""

import math

import torch
from torch import Tensor, nn

from mnemogym.agents.actions import actions_for
from mnemogym.memories import Memory
from mnemogym.memories.kernels.dense import perceptron
from mnemogym.memories.standardiser import Standardiser

_SMALLEST_VALUE_SCALE = 1e-3
_VALUE_SCALE_RATE = 0.2


class Network(nn.Module):
    """Every memory gets the same head, which sees its features and the current observation."""

    value_scale: Tensor

    def __init__(self, memory: Memory, head: int) -> None:
        super().__init__()
        self.memory = memory
        self.inputs = memory.inputs
        self.actions = actions_for(self.inputs.action_space)
        width = memory.size + self.inputs.observation.stop
        self.hidden = nn.Linear(width, head) if head else None
        self.output = nn.Linear(head or width, self.actions.size + 1)
        if self.hidden is not None:
            nn.init.orthogonal_(self.hidden.weight, gain=math.sqrt(2))
            # An input that never varies is standardised to 0, and must not turn every unit off.
            nn.init.constant_(self.hidden.bias, 0.01)
        # Start with a near-uniform policy.
        nn.init.orthogonal_(self.output.weight, gain=0.01)
        nn.init.zeros_(self.output.bias)
        # A task's observations are all of about unit size.
        any_units = self.inputs.model is None and self.inputs.encode_observation.continuous
        self.standard = Standardiser(self.inputs.size) if any_units else None
        self.register_buffer("value_scale", torch.zeros(()))

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return self.value_scale.device

    def forward(self, features: Tensor, x: Tensor) -> Tensor:
        """[..., actions.size + 1]: the policy's parameters, then the value over `value_scale`."""
        standard, hidden = self.standard, self.hidden
        layers = (self.output,) if hidden is None else (hidden, self.output)
        return perceptron(features, x if standard is None else standard.forward(x), *layers)

    def adapt(self, x: Tensor) -> None:
        """Update its statistics and the memory's, from inputs x [N, inputs.size]."""
        self.memory.adapt(x)
        if self.standard is not None:
            self.standard.adapt(x)

    def value(self, outputs: Tensor) -> Tensor:
        """The value in units of reward."""
        return outputs[..., -1] * self.value_scale

    @torch.no_grad()
    def rescale_value(self, size: Tensor) -> None:
        """Track the `size` of the value targets, and leave the predicted values as they are.

        The value loss is measured in these units, so one set of defaults serves rewards of any
        size (van Hasselt et al. 2016).
        """
        size = size.clamp(min=_SMALLEST_VALUE_SCALE)
        tracked = self.value_scale.lerp(size, _VALUE_SCALE_RATE)
        scale = torch.where(self.value_scale > 0, tracked, size)
        self.output.weight[-1] *= self.value_scale / scale
        self.output.bias[-1] *= self.value_scale / scale
        self.value_scale.copy_(scale)
