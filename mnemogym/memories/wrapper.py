"""Put a memory inside an env, so that any RL library can learn from its features."""

from typing import Any, SupportsFloat, overload

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from mnemogym.envs.encoding import Encoder, stack
from mnemogym.envs.source import Env, Envs
from mnemogym.envs.task import Array
from mnemogym.memories.base import Memory
from mnemogym.memories.building import MemoryLike, blueprint_of, build_memory
from mnemogym.memories.inputs import Inputs
from mnemogym.memories.noise import generator
from mnemogym.memories.state import State, clone, map_state
from mnemogym.memories.sum import Sum
from mnemogym.specs import InputError

_Info = dict[str, Any]


@overload
def WithMemory(env: Env, memory: MemoryLike | Memory, seed: int = 0) -> MemoryEnv: ...
@overload
def WithMemory(env: Envs, memory: MemoryLike | Memory, seed: int = 0) -> MemoryVectorEnv: ...
def WithMemory(
    env: Env | Envs, memory: MemoryLike | Memory, seed: int = 0
) -> MemoryEnv | MemoryVectorEnv:
    """Wrap an env or a vector env. It then shows the memory's features, then its flat observation.

    Nothing trains the memory here, so one with weights must have `load=` or `frozen=True` in its
    spec. `seed` fixes a frozen memory's random weights: by default, every wrapper gets the same.
    A stochastic memory's noise follows the seed given to `reset`.

    >>> env = WithMemory(gym.make("mnemogym/TMaze-v0"), "stack(k=2)")
    >>> env.reset(seed=0)[0].shape
    (12,)
    """
    if isinstance(env, VectorEnv):
        return MemoryVectorEnv(env, memory, seed)
    if isinstance(env, gym.Env):
        return MemoryEnv(env, memory, seed)
    raise InputError(f"WithMemory wraps a Gymnasium Env or VectorEnv, not {env!r}. Use gym.make.")


class MemoryEnv(gym.Wrapper[Array, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """What `WithMemory` returns for a single env."""

    def __init__(self, env: Env, memory: MemoryLike | Memory, seed: int = 0) -> None:
        gym.utils.RecordConstructorArgs.__init__(
            self, memory=memory, seed=seed, _disable_deepcopy=True
        )
        gym.Wrapper.__init__(self, env)
        self._observer = _Observer(Inputs.of(env), memory, seed, copies=1)
        self.memory, self.observation_space = self._observer.memory, self._observer.space

    def reset(
        self, *, seed: int | None = None, options: _Info | None = None
    ) -> tuple[Array, _Info]:
        obs, info = self.env.reset(seed=seed, options=options)
        obs = _encode_one(self._observer.inputs.encode_observation, obs)
        return self._observer.begin(obs, np.ones(1, np.bool_), seed)[0], info

    def step(self, action: Any) -> tuple[Array, SupportsFloat, bool, bool, _Info]:
        obs, reward, terminated, truncated, info = self.env.step(action)
        inputs = self._observer.inputs
        shown = self._observer.follow(
            _encode_one(inputs.encode_observation, obs), _encode_one(inputs.encode_action, action)
        )
        return shown[0], reward, terminated, truncated, info


class MemoryVectorEnv(VectorWrapper):
    """What `WithMemory` returns for a vector env, in any autoreset mode.

    An episode's final observation holds the features from before the memory was wiped.
    """

    def __init__(self, env: Envs, memory: MemoryLike | Memory, seed: int = 0) -> None:
        super().__init__(env)
        self._observer = _Observer(Inputs.of(env), memory, seed, env.num_envs)
        self.memory, self.single_observation_space = self._observer.memory, self._observer.space
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._resetting = np.zeros(env.num_envs, np.bool_)

    def reset(self, *, seed: Any = None, options: _Info | None = None) -> tuple[Array, _Info]:
        # Read first, because Gymnasium's batches take the mask out of the options.
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_))
        obs, info = self.env.reset(seed=seed, options=options)
        self._resetting = self._resetting & ~mask
        return self._observer.begin(self._observer.inputs.encode_observation(obs), mask, seed), info

    def step(self, actions: Any) -> tuple[Array, Any, Any, Any, _Info]:
        obs, reward, terminated, truncated, info = self.env.step(actions)
        observer, ended = self._observer, np.logical_or(terminated, truncated)
        obs = observer.inputs.encode_observation(obs)
        previous = observer.inputs.encode_action(actions)
        if self._mode == AutoresetMode.SAME_STEP and ended.any():
            last = obs.copy()
            last[ended] = self._encode_final(info["final_obs"], ended)
            final = observer.follow(last, previous)
            info = info | {"final_obs": _laid_out_like(info["final_obs"], final, ended)}
            return observer.begin(obs, ended), reward, terminated, truncated, info
        shown = observer.follow(obs, previous, self._resetting)
        if self._mode == AutoresetMode.NEXT_STEP:
            self._resetting = ended
        return shown, reward, terminated, truncated, info

    def _encode_final(self, final_obs: Array, ended: Array) -> Array:
        encode, rows = self._observer.inputs.encode_observation, final_obs[ended]
        return encode(stack(encode.space, list(rows)) if rows.dtype == object else rows)


class _Observer:
    """Runs a memory over a batch of flat observations, and remembers what each copy was shown."""

    def __init__(self, inputs: Inputs, memory: MemoryLike | Memory, seed: int, copies: int) -> None:
        self.inputs, self.memory = inputs, _fixed(memory, inputs, seed)
        width = self.memory.size + inputs.observation.stop
        self.space = gym.spaces.Box(-np.inf, np.inf, (width,), np.float32)
        self._shown = np.zeros((copies, width), np.float32)
        self._state: State = None
        tensors = (*self.memory.parameters(), *self.memory.buffers())
        # The tensors of a host memory stay on the CPU, wherever the rest of a sum has gone.
        self._device = next((t.device for t in tensors if not t.is_cpu), torch.device("cpu"))

    def begin(self, obs: Array, mask: Array, seed: Any = None) -> Array:
        """Start new episodes in the copies that `mask` marks. The others stay as they are."""
        everyone, rows = mask.all(), torch.from_numpy(np.flatnonzero(mask))
        if self._state is None or (everyone and seed is not None):
            rng = generator([one for one in np.ravel(seed) if one is not None] or None)
            self._state = clone(self.memory.start(len(mask), rng, self._device))
        previous = np.zeros((len(rows), self.inputs.encode_action.size), np.float32)
        if everyone:
            return self.follow(obs, previous, mask)
        if len(rows):
            part = map_state(lambda _, whole: whole[rows], self._state)
            self._shown[mask], part = self._advance(obs[mask], previous, mask[mask], part)
            self._state = map_state(
                lambda _, whole, new: whole.index_copy(0, rows.to(new.device), new),
                self._state,
                part,
            )
        return self._shown.copy()

    def follow(self, obs: Array, previous: Array, first: Array | None = None) -> Array:
        """Take in what followed the actions `previous`, or a new episode where `first` is set."""
        if self._state is None:
            raise gym.error.ResetNeeded("Call reset() before step().")
        self._shown, self._state = self._advance(obs, previous, first, self._state)
        return self._shown.copy()

    @torch.no_grad()
    def _advance(
        self, obs: Array, previous: Array, first: Array | None, state: State
    ) -> tuple[Array, State]:
        x, starts = np.concatenate([obs, previous], axis=1), None
        if first is not None and first.any():
            x[first, self.inputs.action] = 0
            starts = torch.tensor(first, device=self._device)
        features, state = self.memory.advance(torch.from_numpy(x).to(self._device), starts, state)
        return np.concatenate([features.numpy(force=True), obs], axis=1, dtype=np.float32), state


def _fixed(memory: MemoryLike | Memory, inputs: Inputs, seed: int) -> Memory:
    """The memory, once it is known to fit and not to pass off untrained weights as trained."""
    if isinstance(memory, Memory):
        if (memory.inputs.observation, memory.inputs.action) != (inputs.observation, inputs.action):
            raise InputError(f"This {type(memory).__name__} was built for an env of other spaces.")
        if memory.trainable_weights:
            raise InputError(
                f"Nothing trains a memory inside WithMemory. To use this {type(memory).__name__} "
                "with the weights that it has now, pass memory.freeze()."
            )
        return memory
    blueprint = blueprint_of(memory)
    built = build_memory(blueprint, inputs, seed)
    parts = list(built) if blueprint.make is Sum and isinstance(built, Sum) else [built]
    for plan, part in zip(blueprint.parts, parts, strict=True):
        if part.trainable_weights and not plan.trained:
            name = plan.name.partition("(")[0]
            raise InputError(
                f"{plan.name} has weights, and nothing trains them inside WithMemory, so its "
                f"features would be random. Use {name}(load='RUN') for the weights of a run, or "
                f"{name}(frozen=True) to keep random ones on purpose."
            )
    return built.freeze()


def _encode_one(encode: Encoder, value: Any) -> Array:
    if (shape := encode.space.shape) is None:  # A Dict or a Tuple.
        return encode(stack(encode.space, [value]))
    return encode(np.asarray(value).reshape(1, *shape))


def _laid_out_like(theirs: Array, final: Array, ended: Array) -> Array:
    """Gymnasium's batches give final observations as objects, and a task's as one dense array."""
    if theirs.dtype != object:
        return final
    rows = np.full(len(final), None, object)
    for row in np.flatnonzero(ended):
        rows[row] = final[row]
    return rows
