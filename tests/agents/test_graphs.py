"""Replayed work must do what the Python that it stands for would do.

Each test runs on CUDA graphs, and on a mock of them that needs no GPU.
"""

import copy
import gc
from contextlib import nullcontext
from functools import partial

import gymnasium as gym
import pytest
import torch

from mnemogym.agents import PPO, graphs
from mnemogym.memories.rnn import RNN
from tests.agents.mock_graphs import pretending
from tests.agents.test_devices import CASES

# Minibatches of two sizes, and rollouts that cut episodes.
UNEVEN = {"envs": 7, "horizon": 9, "epochs": 2, "minibatches": 3, "lr": 1e-3}
ROUND = 7 * 9


@pytest.fixture(params=["mock", pytest.param("cuda", marks=pytest.mark.gpu)])
def recorded(request, monkeypatch):
    """Runs a story, which is a function of a maker of agents, with agents that record."""

    def run(story):
        real = request.param == "cuda"
        with nullcontext() if real else pretending(monkeypatch):
            return story(partial(PPO, device="cuda" if real else "cpu", **UNEVEN))

    return run


def assert_alike(one, other):
    weights = ({k: v.cpu() for k, v in a.network.state_dict().items()} for a in (one, other))
    torch.testing.assert_close(*weights, atol=2e-4, rtol=1e-3)


def assert_as_on_the_cpu(recorded, story):
    assert_alike(story(partial(PPO, **UNEVEN)), recorded(story))


@pytest.mark.parametrize(
    ("env", "memory"),
    [
        *CASES,
        ("TMaze", "belief+rnn"),
        ("TMaze", "rnn(size=80)"),
        ("TMaze", "vae(size=80)"),
        ("TMaze", "stack+vae+kv"),
        ("Pavlovian(steps=20)", "rnn"),
    ],
)
def test_training_follows_the_cpus_for_the_same_seed(recorded, env, memory):
    assert_as_on_the_cpu(recorded, lambda ppo: ppo(env, memory).learn(4 * ROUND))


def test_so_it_does_where_a_step_only_resets_and_over_several_calls(recorded):
    def story(ppo):
        envs = gym.make_vec("mnemogym/TMaze-v0", 7, length=1)
        return ppo(envs, "rnn").learn(2 * ROUND).learn(2 * ROUND)

    assert_as_on_the_cpu(recorded, story)


@pytest.mark.parametrize("memory", ["rnn", "sr", "trace+sr+kv"])
@pytest.mark.parametrize("limit", [1, 4, 9])
def test_so_it_does_where_episodes_time_out(recorded, memory, limit):
    env = f"TMaze(max_episode_steps={limit})"
    assert_as_on_the_cpu(recorded, lambda ppo: ppo(env, memory).learn(4 * ROUND))


def test_an_option_that_changes_after_recording_takes_effect(recorded):
    def story(ppo):
        agent = ppo("TMaze", "vae(levels=4)").learn(1)
        agent.memory.cut(1)
        return agent.learn(2 * ROUND)

    assert_as_on_the_cpu(recorded, story)


@pytest.mark.parametrize("memory", ["rnn", "vae(bits=4)", "kv", "stack", "belief+stack"])
def test_every_step_and_every_minibatch_is_replayed(recorded, memory, monkeypatch):
    replays, replay = [], graphs._Graph.replay

    def story(ppo):
        agent = ppo("TMaze", memory).learn(1)
        monkeypatch.setattr(graphs._Graph, "replay", lambda *a: replays.append(1) or replay(*a))
        agent.learn(1)

    recorded(story)
    assert len(replays) == 9 + 2 * 3


def test_a_hook_runs_at_every_minibatch(recorded):
    calls = []

    def story(ppo):
        agent = ppo("TMaze", "rnn").learn(1)
        agent.memory.register_forward_hook(lambda *_: calls.append(1))
        agent.learn(1)

    recorded(story)
    assert len(calls) == 2 * 3


def test_the_python_of_a_subclass_runs_at_every_step(recorded):
    calls = []

    class Counting(RNN):
        def advance(self, x, first, state):
            calls.append(1)
            return super().advance(x, first, state)

    recorded(lambda ppo: ppo("TMaze", Counting).learn(2 * ROUND))
    assert len(calls) >= 2 * 9


def test_a_hook_on_a_weight_masks_its_gradient(recorded):
    def story(ppo):
        agent = ppo("TMaze", "rnn")
        agent.network.hidden.bias.register_hook(torch.zeros_like)
        before = agent.network.hidden.bias.detach().clone()
        return agent.learn(2 * ROUND).network.hidden.bias - before

    assert not recorded(story).any()


def test_an_agent_outlives_another_and_its_user_may_hold_its_weights(recorded):
    def story(ppo):
        agent = ppo("TMaze", "rnn")
        before = [weight.clone() for weight in agent.network.parameters()]
        agent.learn(1)
        ppo("TMaze", "kv").learn(1)
        gc.collect()
        ppo("TMaze", "vae").learn(1)
        assert not any(map(torch.equal, before, agent.network.parameters(), strict=True))
        return agent.learn(2 * ROUND)

    assert_as_on_the_cpu(recorded, story)


@pytest.mark.parametrize("memory", ["rnn", "rnn(cell=lstm)"])
def test_a_copy_of_an_agent_records_for_itself(recorded, memory):
    def story(ppo):
        agent = ppo("TMaze", memory).learn(1)
        return [
            each.learn(2 * ROUND, reset_num_timesteps=False)
            for each in (copy.deepcopy(agent), agent)
        ]

    assert_alike(*recorded(story))
