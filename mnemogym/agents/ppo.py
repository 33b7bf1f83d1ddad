"""Recurrent proximal policy optimisation, for any memory."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mnemogym.agents.actor import Actor
from mnemogym.agents.base import Progress
from mnemogym.agents.gpu_actor import GPUActor
from mnemogym.agents.graphs import Graphs
from mnemogym.agents.kinds import Trainer
from mnemogym.agents.network import Network
from mnemogym.agents.objective import Weights, objective
from mnemogym.agents.optimiser import FlatAdam
from mnemogym.agents.rollout import Rollout, check_size, collect
from mnemogym.agents.settings import PPOSettings
from mnemogym.agents.storage import Snapshot
from mnemogym.envs.stepper import Stepper
from mnemogym.memories.state import map_state, tensors_of
from mnemogym.memories.transfers import on_host, send

# Once a task is solved, advantages are only the value's small errors. Scaling those up to unit size
# would let them undo the policy, so their spread counts as at least this share of the values' size.
_ADVANTAGE_FLOOR = 0.1


def typical_size(values: Tensor, sparse: bool | None) -> Tensor:
    """The root mean square, or if `sparse` and it is larger, √(E x⁴ / 3 E x²).

    The two agree for a Gaussian. Among many zeros, only the second keeps the size of the rest.
    """
    squares = values.square()
    mean = squares.mean()
    if sparse:
        mean = mean.maximum((squares * (squares / (3 * mean + 1e-30))).mean())
    return mean.sqrt()


def _real(rollout: Rollout, *parts: Tensor) -> list[Tensor]:
    """The rows of each part [T, B, ...] for the steps on which the env did more than reset."""
    rows, live = [part.flatten(0, 1) for part in parts], on_host(rollout.live) > 0
    if live.all():
        return rows
    (index,) = send(rollout.x.device, np.flatnonzero(live))
    return [part.index_select(0, index) for part in rows]


class PPO(Trainer):
    """PPO with backpropagation through the memory. `PPOSettings` lists the other keywords.

    `env` is a spec, a `Task`, a Gymnasium `Env` (which is copied into a batch) or a `VectorEnv`.
    `memory` is a spec, or a class or function that builds a `Memory` from its `Inputs`.

    >>> agent = PPO("TMaze(length=2)", "rnn(size=8)", seed=0).learn(4096)
    >>> action, state = agent.predict(np.float32([1, 0, 0, 0]))
    """

    settings: PPOSettings
    default_memory = "rnn"

    def _set_up(self) -> None:
        self.settings = self.settings.for_env(self.source)
        self._horizon, self._envs = self.settings.shape
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._weights_seed)
            self.memory = self.blueprint(self.inputs)
            minibatch = -(-self._envs // self.settings.minibatches)
            passed = minibatch if self.memory.trainable_weights else 0
            check_size(self.memory, self._horizon, self._envs, self.settings.head, passed)
            self.network = Network(self.memory, self.settings.head).to(self.device)
        # Gradients are smaller where only a few steps have advantages of unit size.
        epsilon = 1e-8 if self.settings.sparse else 1e-5
        self._optimiser = FlatAdam(self.network, self.settings.max_grad_norm, epsilon)
        self._graphs = Graphs(self.network)
        self._actor = self._new_actor(self._rng, graphs=self._graphs)
        self._stepper: Stepper | None = None

    def _round(self, done: float) -> Progress:
        stepper, settings = self._stepper or self._start(), self.settings
        self._graphs.refresh(settings)
        rollout, returns = collect(self._actor, stepper, self._horizon, *settings.discounts)
        steps = int(np.count_nonzero(on_host(rollout.live) > 0))
        bits = self._update(rollout, 1 - done * settings.anneal) if steps else None
        rate_bits = None if bits is None else float(bits) / steps
        return Progress(self.num_timesteps + steps, returns, rate_bits)

    def _start(self) -> Stepper:
        envs = self._stepper.envs if self._stepper else self.source.make(self._envs)
        self._stepper = Stepper(envs, self._rng)
        self._actor.start(self._envs)
        return self._stepper

    def _update(self, rollout: Rollout, schedule: float) -> Tensor | None:
        """Descend on one rollout, at `schedule` times the full rates, with no wait for the device.

        Returns the memory's bits, summed over the real steps.
        """
        settings, network = self.settings, self.network
        orders = (self._rng.permutation(self._envs) for _ in range(settings.passes))
        shares = (part for order in orders for part in np.array_split(order, settings.minibatches))
        minibatches = send(self.device, *shares)
        x, advantage, target = _real(rollout, rollout.x, rollout.advantage, rollout.target)
        # The first statistics change the inputs so much that they would undo an earlier update.
        if opening := not self.num_timesteps:
            network.adapt(x)
        network.rescale_value(typical_size(target, settings.sparse))
        mean = advantage.mean()
        spread = typical_size(advantage - mean, settings.sparse)
        rollout = rollout._replace(
            advantage=(rollout.advantage - mean)
            / spread.maximum(_ADVANTAGE_FLOOR * network.value_scale),
            target=rollout.target / network.value_scale,
        )
        rates: Any = schedule * settings.lr, schedule * settings.entropy
        if self._graphs.possible:  # A recording would hold plain numbers fixed.
            rates = send(self.device, *(np.array(rate, np.float32) for rate in rates))
        recordable = rollout.features is not None or "forward" in self.memory.recordable
        bits = []
        for copies in minibatches:
            given = rollout, copies, rates
            spent = (
                self._graphs.run(len(copies), self._descend, *given)
                if recordable
                else self._descend(*given)
            )
            if spent is not None:
                bits.append(spent.clone())
        if not opening:
            network.adapt(x)
        return torch.stack(bits).sum() / settings.passes if bits else None

    def _descend(self, rollout: Rollout, copies: Tensor, rates: Any) -> Tensor | None:
        """One gradient step on some of the copies. Returns the bits that the memory spent."""
        settings, (lr, entropy) = self.settings, rates
        weights = Weights(settings.clip, settings.value_weight, settings.kl_weight, entropy)
        surrogate, bits = objective(self.network, rollout, copies, weights)
        self._optimiser.descend(surrogate, lr)
        return bits

    def policy(self, seed: int | np.random.Generator = 0, greedy: bool = False) -> Actor:
        return self._new_actor(np.random.default_rng(seed), greedy)

    def _new_actor(
        self, rng: np.random.Generator, greedy: bool = False, graphs: Graphs | None = None
    ) -> Actor:
        if self.device.type == "cpu":
            return Actor(self.network, rng, greedy)
        return GPUActor(self.network, rng, greedy, graphs)

    def snapshot(self) -> Snapshot:
        snapshot = Snapshot({}, {}).with_group("network.", self.network.state_dict())
        if self._stepper and (arrays := self._stepper.arrays()):
            snapshot = snapshot.with_group("episodes.", arrays | {"previous": self._actor.previous})
            snapshot = snapshot.with_group("state", tensors_of(self._actor.state))
        return snapshot.with_group("adam.", self._optimiser.state)

    def restore(self, snapshot: Snapshot, resume: bool) -> None:
        snapshot.fill(self.network, "network.")
        self._optimiser.load(snapshot.group("adam."))
        episodes, state = snapshot.group("episodes."), snapshot.group("state")
        if resume and episodes:
            rng_state = self._rng.bit_generator.state
            if arrays := self._start().arrays():
                for name, array in (arrays | {"previous": self._actor.previous}).items():
                    array[...] = episodes[name].numpy()
                self._actor.state = map_state(lambda path, t: state[path].to(t), self._actor.state)
            self._rng.bit_generator.state = rng_state
