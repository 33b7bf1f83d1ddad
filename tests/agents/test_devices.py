"""Placement and transfers, on torch's meta device.

It holds no data, so any read from it raises, where a GPU would make the host wait. Like a GPU, it
refuses to mix with CPU tensors.
"""

import time

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from mnemogym.agents import PPO, TD, Uniform
from mnemogym.agents.rollout import collect
from mnemogym.memories import Inputs, WithMemory, build_memory
from mnemogym.memories.transfers import on_host, pick, send
from mnemogym.specs import MEMORIES
from tests.agents.cases import env_for

META = torch.device("meta")
CASES = [
    *((env_for(name), name) for name in MEMORIES.entries),
    *(("TMaze", f"rnn(cell={cell})") for cell in ("lstm", "vanilla", "mingru")),
    ("TMaze", "vae(levels=2, bits=4, keep='random')"),
    ("TMaze", "kv(evict='expected', capacity=3, separator='max', bits=4)"),
    ("TMaze", "kv+rnn"),
    ("Pendulum-v1", "rnn"),
]
TRAINED = ["rnn", "rnn(cell=mingru)", "vae(bits=4)", "kv", "belief+stack+trace+rnn"]


class Transfers(TorchDispatchMode):
    """Counts copies each way, and reads back zeros."""

    def __init__(self):
        super().__init__()
        self.sent = self.read = self.awaited = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if operation is torch.ops.aten._to_copy.default:
            source, target = args[0].device, kwargs.get("device") or args[0].device
            self.sent += source != target == META
            self.awaited += source != target == META and not kwargs.get("non_blocking")
            if source == META != target:
                self.read += 1
                return torch.zeros(args[0].shape, dtype=args[0].dtype, device=target)
        if operation is torch.ops.aten.copy_.default and args[0].is_meta and args[1].is_cpu:
            self.sent += 1
            self.awaited += not any(args[2:])
        return operation(*args, **kwargs)


@pytest.fixture(autouse=True)
def meta_is_the_gpu(monkeypatch):
    def resolve(name):
        return META if name == "auto" else torch.device(name)

    monkeypatch.setattr("mnemogym.agents.base.resolve_device", resolve)


@pytest.mark.parametrize(("env", "memory"), [*CASES, ("TMaze", "belief+rnn")])
def test_an_update_never_waits_for_the_device(env, memory):
    agent = PPO(env, memory, device="meta", envs=4, horizon=14, epochs=1, minibatches=2)
    stepper = agent._start()
    with Transfers():
        rollout, _ = collect(agent._actor, stepper, 14, 0.9, 0.9)
    with Transfers() as transfers:
        agent._update(rollout, 1.0)
    assert (transfers.read, transfers.awaited) == (0, 0)
    assert {weight.device for weight in agent.network.parameters()} == {META}


@pytest.mark.parametrize("memory", TRAINED)
def test_a_pass_of_td_never_waits_for_the_device(memory):
    agent = TD("TMaze(length=2)", memory, device="meta", batch=2, td_lambda=0.8)
    episodes = agent.simulate(3)
    with Transfers() as transfers:
        experience = agent._pass(episodes, 0.1)
    assert (transfers.read, transfers.awaited, experience.value.device) == (0, 0, META)


def test_a_round_of_td_reads_only_its_last_values_and_errors():
    agent = TD("TMaze(length=2)", "rnn", device="meta", envs=4, batch=2, epochs=3)
    with Transfers() as transfers:
        agent.learn(1)
    assert transfers.read == 2


def test_a_wrapper_finds_the_device_of_a_sum_that_starts_with_a_host_memory():
    env = gym.make("mnemogym/CacheRetrieval-v0")
    memory = build_memory("barcode+trace", Inputs.of(env)).to(META)
    with Transfers():
        wrapped = WithMemory(env, memory)
        assert wrapped.reset(seed=0)[0] in wrapped.observation_space


@pytest.mark.parametrize(("env", "memory"), [*CASES, ("TMaze", "belief+rnn+sr")])
def test_a_step_makes_one_transfer_each_way(env, memory):
    agent = PPO(env, memory, device="meta", envs=4)
    stepper = agent._start()
    # One at which episodes start, one at which none does, and one after a time-out.
    for final in None, None, stepper.obs:
        with Transfers() as transfers, torch.no_grad():
            stepper.step(agent._actor.decide(stepper.obs, stepper.first, final)[0])
        assert (transfers.sent, transfers.read) == (1, 1)


def test_sent_tensors_keep_their_types_and_their_values_on_the_host():
    arrays = np.eye(3, dtype=bool), np.zeros((0, 2), np.float32), np.array([2, 0])
    sent = send(META, *arrays)
    for array, tensor in zip(arrays, sent, strict=True):
        assert (tensor.shape, tensor.dtype) == (array.shape, torch.from_numpy(array).dtype)
        assert np.array_equal(on_host(tensor), array)
    assert np.array_equal(on_host(pick(sent[0], 1, sent[2])), arrays[0][:, [2, 0]])


@pytest.mark.parametrize("slow", ["cpu", "meta"])
def test_auto_picks_the_device_that_trains_faster(monkeypatch, slow):
    clock = [0.0]

    def learn(agent, steps):
        clock[0] += 3 if agent.device.type == slow else 1
        agent.num_timesteps = steps
        return agent

    monkeypatch.setattr(PPO, "learn", learn)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    assert {PPO("TMaze", "none", device="auto").device.type, slow} == {"cpu", "meta"}


def test_auto_leaves_an_agent_that_does_not_train_on_the_cpu():
    assert Uniform("TMaze", device="auto").device.type == "cpu"
