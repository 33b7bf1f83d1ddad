"""Collect a rollout, and estimate its advantages."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mnemogym.agents.actor import Actor
from mnemogym.envs.stepper import Stepper
from mnemogym.envs.task import Array
from mnemogym.memories import Memory
from mnemogym.memories.state import State, clone
from mnemogym.memories.transfers import Parcel
from mnemogym.specs import InputError
from mnemogym.theory.jit import compiled

MAX_ROLLOUT_BYTES = 16 * 2**30


class Rollout(NamedTuple):
    """T steps of B copies. Every tensor is [T, B, ...]."""

    x: Tensor
    first: Tensor
    live: Tensor
    """1 for real steps, and 0 for those on which the env only reset."""
    draws: Tensor
    advantage: Tensor
    target: Tensor
    log_prob: Tensor
    features: Tensor | None
    """Stored for a memory with nothing to train."""
    state: State
    """For any other memory, its state before the first step, [B, ...]."""


def check_size(memory: Memory, horizon: int, envs: int, head: int = 0, passed: int = 0) -> None:
    """Refuse a rollout that would exhaust the machine's memory, before any of it is allocated.

    `passed` is how many of the copies go through the memory's `forward` at once.
    """
    width = memory.inputs.size + memory.size
    stored = envs * (horizon * (width + head) + memory.state_size) + width * head
    floats = 4 * (stored + passed * memory.pass_size(horizon))
    if 4 * floats > MAX_ROLLOUT_BYTES:
        raise InputError(
            f"{envs:,} envs × {horizon:,} steps with this memory would take about "
            f"{4 * floats / 2**30:,.0f} GiB; the limit is {MAX_ROLLOUT_BYTES // 2**30}. Lower "
            "the agent's envs or horizon, or use a smaller memory."
        )


@torch.no_grad()
def collect(
    actor: Actor, stepper: Stepper, horizon: int, gamma: float, gae_lambda: float
) -> tuple[Rollout, Array]:
    """Act for `horizon` steps. Also returns the returns of the episodes that ended."""
    network, shape = actor.network, (horizon, len(stepper.first))
    trainable = network.memory.trainable_weights > 0
    state = clone(actor.state) if trainable else ()
    parcel = Parcel(
        network.device,
        ((*shape, network.inputs.size), np.float32),
        (shape, np.bool_),
        (shape, np.float32),
        ((*shape, network.actions.parts), network.actions.draw_type),
        *[(shape, np.float32)] * 2,
    )
    x, first, live, draws, advantage, target = parcel.arrays
    (ended, cut), reward = np.empty((2, *shape), np.bool_), np.empty(shape, np.float32)
    features, outputs, returns, cut_values = [], [], [], []
    final = None
    for t in range(horizon):
        first[t], live[t] = stepper.first, stepper.live
        actions, thought = actor.decide(stepper.obs, stepper.first, final)
        x[t], features_t, outputs_t, draws[t], final_value = thought
        outputs.append(outputs_t)
        if final_value is not None:
            cut_values.append(final_value)
        if not trainable:
            features.append(features_t)
        outcome = stepper.step(actions)
        reward[t], ended[t], cut[t] = outcome.reward, outcome.ended, outcome.cut
        returns.append(outcome.returns)
        final = outcome.final_obs
    if final is not None:
        cut_values.append(actor.value_after(final))

    stacked = torch.stack(outputs)
    last = network.value(outputs[-1]) if ended[-1].all() else actor.value_after(stepper.obs)
    values = torch.vstack([network.value(stacked), last, *cut_values]).cpu().numpy()
    generalised_advantage(values, reward, ended, cut, gamma, gae_lambda, advantage)
    np.add(advantage, values[:horizon], out=target)
    if not (np.isfinite(x).all() and np.isfinite(reward).all()):
        raise InputError("The env gave an observation or a reward that is NaN or infinite.")
    if not np.isfinite(advantage).all():
        raise FloatingPointError("Training diverged: the values are not finite. Lower lr.")

    sent = parcel.send()
    log_prob = network.actions.assess(stacked[..., :-1], sent[3])[0]
    stored = None if trainable else torch.stack(features)
    return Rollout._make([*sent, log_prob, stored, state]), np.concatenate(returns)


@compiled
def generalised_advantage(
    values: Any, reward: Any, ended: Any, cut: Any, gamma: float, gae_lambda: float, out: Any
) -> None:
    """A_t = δ_t + γλ A_t+1 within each episode (Schulman et al. 2016), for steps [T, B].

    `values` has a row for each step, one for the step after those, and then one for each step at
    which any copy was `cut` short, with the values of their final observations.
    """
    discount, decay, zero = np.float32(gamma), np.float32(gamma * gae_lambda), np.float32(0)
    later, final = np.zeros(reward.shape[1], np.float32), len(values)
    for t in range(len(reward) - 1, -1, -1):
        final -= cut[t].any()
        for b in range(len(later)):
            following = values[final, b] if cut[t, b] else zero if ended[t, b] else values[t + 1, b]
            error = reward[t, b] + discount * following - values[t, b]
            out[t, b] = later[b] = error if ended[t, b] else error + decay * later[b]
