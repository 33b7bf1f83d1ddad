"""The key-value store against a list of steps that is searched and trimmed one at a time."""

import copy
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Normal, kl_divergence

from mnemogym.agents import PPO
from mnemogym.memories import Inputs, build_memory
from mnemogym.memories.noise import gaussian
from tests.memories.cases import assert_close, built, experience, gradients, started

ENV = "CacheRetrieval(sites=6, caches=3)"

SIMILARITIES = {
    "cosine": lambda q, k, n: torch.cosine_similarity(q[None], k, dim=1),
    "dot": lambda q, k, n: k @ q / n,
    "kernel": lambda q, k, n: (-(k - q).square().sum(dim=1) / n).exp(),
}


def softmax(s, separator):
    strength = (separator.log_sharpness.exp() * s).exp()
    return strength / (strength.sum() + separator.null.exp())


def shared(weights):
    return weights / max(weights.sum(), 1)


SEPARATORS = {
    "softmax": softmax,
    "linear": lambda s, _: s,
    "polynomial": lambda s, _: shared(s.clamp(min=0) ** 3),
    "threshold": lambda s, _: shared((s > 0.5).float()),
    "max": lambda s, _: shared((s > s.max() - 1e-5).float()) if len(s) else s,
}


def naive_attention(memory, x, first, priority):
    """[T, T] for one copy. A full store drops the step of lowest priority, the oldest of equals."""
    sd = x.std(dim=0, correction=0)
    scaled = x / sd.where(sd > 0, 1)
    keys, queries = scaled @ memory.key, scaled @ memory.query
    weights, store = torch.zeros(len(x), len(x)), []
    for t in range(len(x)):
        store = [] if first[t] else store
        s = SIMILARITIES[memory.similarity](queries[t], keys[store], x.shape[1] * memory.size)
        weights[t, store] = SEPARATORS[memory.separate.kind](s, memory.separate)
        store.append(t)
        if len(store) > memory.capacity:
            store.remove(min(store, key=priority))
    return weights


def by_lag(memory, first):
    """[T, T]: b for each step that is in the same episode, and within the capacity and the lags."""
    weights = torch.zeros(len(first), len(first))
    for t in range(len(first) if memory.lag is not None else 0):
        for j in range(max(t - min(memory.capacity, len(memory.lag)), 0), t):
            weights[t, j] = 0 if first[j + 1 : t + 1].any() else memory.lag[t - j - 1]
    return weights


def assert_matches_the_list(memory, x, first, priority=int):
    weights = naive_attention(memory, x[:, 0], first[:, 0], priority)
    centred = x[:, 0] - x[:, 0].mean(dim=0)
    expected = (weights @ x[:, 0] + by_lag(memory, first[:, 0]) @ centred) @ memory.value
    features = memory(x, first, started(memory, x.shape[1])).features[:, 0]
    assert_close(memory.attention(x, first, started(memory, x.shape[1]))[:, 0], weights)
    assert_close(features, expected)
    return features, expected


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_every_similarity_and_separator_follows_its_equation(similarity, separator):
    x, first = experience(ENV, 30, copies=1)
    memory = built(f"kv(size=8, similarity={similarity}, separator={separator})", ENV, x)
    features, expected = assert_matches_the_list(memory, x, first)
    assert features.any()
    if separator in ("threshold", "max"):
        assert torch.autograd.grad(features.square().sum(), memory.key)[0].any()
    else:
        assert_close(gradients(memory, features), gradients(memory, expected))


@pytest.mark.parametrize("evict", ["oldest", "expected"])
@pytest.mark.parametrize(("capacity", "steps"), [(1, 30), (4, 30), (5, 300)])
def test_a_full_store_drops_the_step_that_its_rule_names(evict, capacity, steps):
    x, first = experience(ENV, steps, copies=2)
    first[:, 0] &= torch.arange(steps) % 100 < 20  # Some long episodes, which span blocks.
    x[:, 0] += 0.1 * torch.randn(x[:, 0].shape, generator=torch.Generator().manual_seed(0))
    memory = built(f"kv(size=8, capacity={capacity}, evict={evict})", ENV, x[:, :1])
    seen = x[:, 0, memory.inputs.observation]
    surprise = ((seen - seen.mean(dim=0)) / seen.std(dim=0, correction=0)).square().sum(dim=1)
    priority = int if evict == "oldest" else surprise.__getitem__
    features, expected = assert_matches_the_list(memory, x, first, priority)
    assert_close(gradients(memory, features), gradients(memory, expected))


@pytest.mark.parametrize(("capacity", "lags"), [(3, 5), (9, 2)])
def test_lags_add_their_weights_within_the_episode_and_the_capacity(capacity, lags):
    x, first = experience(ENV, 30, copies=1)
    memory = built(f"kv(size=8, capacity={capacity}, lags={lags})", ENV, x)
    memory.lag.data[:] = torch.arange(1.0, lags + 1) / 10
    features, expected = assert_matches_the_list(memory, x, first)
    assert_close(gradients(memory, features), gradients(memory, expected))


@given(
    st.sampled_from([1, 2, 33, 70, 200]),
    st.integers(1, 150),
    st.integers(0, 40),
    st.integers(1, 35),
    st.sampled_from([0, 0.02, 0.5]),
)
def test_the_compiled_read_equals_torchs_in_float64(steps, capacity, lags, size, starts):
    memory = built(f"kv(size={size + 1}, capacity={capacity}, lags={lags})", ENV)
    x, first = torch.randn(2, steps, 3, memory.inputs.size), torch.rand(2, steps, 3) < starts
    x[:, ::5] = 0  # These have no direction.
    memory.adapt(x.flatten(0, 2))
    found = []
    for each, inputs in ((memory, x), (copy.deepcopy(memory).double(), x.double())):
        state = started(each, 3)
        state["inputs"] = state["inputs"].to(inputs)
        features, state, *_ = each(inputs[1], first[1], each(inputs[0], first[0], state).state)
        found.append([features, gradients(each, features), state["inputs"], state["stored"]])
    for compiled, expected in zip(*found, strict=True):
        assert_close(compiled, expected)


def test_gradients_reach_the_inputs_that_are_stored():
    memory, (x, first) = built("kv", ENV), experience(ENV, 3, copies=1)
    state = memory(x[:2].requires_grad_(), first[:2], started(memory, 1)).state
    assert torch.autograd.grad(memory.step(x[2], state)[0].sum(), state["inputs"])[0].any()


@pytest.mark.slow
def test_lags_find_the_card_that_was_dealt_32_steps_ago():
    agent = PPO("popgym:popgym-RepeatPreviousMedium-v0", "kv").learn(400_000)
    assert agent.evaluate().mean_return > 0.79


def test_compressed_values_are_codes_drawn_once_and_pay_for_their_bits():
    x, first = experience(ENV, 30, copies=1)
    memory = built("kv(size=8, capacity=4, beta=0.7, weight=0.3)", ENV, x)
    state = started(memory, 1)
    result, draws = memory(x, first, state), gaussian(state["stream"], 30, 8)[0]
    _, mean, log_sd = memory.compressor.encode(x, 0 * draws)
    codes = mean + log_sd.exp() * draws
    weights = naive_attention(memory, x[:, 0], first[:, 0], int)
    usual = memory.compressor.encode(x.mean(dim=0), torch.zeros(1, 8)).mean
    lagged = by_lag(memory, first[:, 0]) @ (codes[:, 0] - usual)
    rate = kl_divergence(Normal(mean, log_sd.exp()), Normal(0, 1)).sum(dim=-1)
    error = (memory.compressor.decode(codes) - x).square().sum(dim=-1) / 2
    assert_close(result.features[:, 0], weights @ codes[:, 0] + lagged)
    assert_close(result.rate_bits, rate / math.log(2))
    assert_close(result.loss, 0.3 * (error + 0.7 * rate))


@torch.no_grad()
def test_attention_is_the_posterior_over_which_step_a_noisy_probe_repeats():
    # For a probe x_j + N(0, σ²I) with x_j of unit length, ln p(j | probe) = probe·x_j / σ² + const.
    memory, sigma = build_memory("kv(size=6, similarity=dot)", Inputs.of("TMaze"), seed=0), 0.6
    memory.key[:] = memory.query[:] = torch.eye(6)
    memory.separate.log_sharpness.fill_(math.log(36 / sigma**2))
    memory.separate.null.fill_(-math.inf)
    noise = torch.randn(8, 6, generator=torch.Generator().manual_seed(0))
    items = noise[:7] / noise[:7].norm(dim=1, keepdim=True)
    probe = items[2] + sigma * noise[7]
    x, first = torch.cat([items, probe[None]])[:, None], torch.zeros(8, 1, dtype=torch.bool)
    posterior = Normal(items, sigma).log_prob(probe).sum(dim=1).softmax(dim=0)
    assert_close(memory.attention(x, first, started(memory, 1))[7, 0, :7], posterior)


def test_one_slot_holds_a_cue_only_if_it_keeps_what_surprised_it():
    oldest, expected = (
        PPO("TMaze(length=4)", f"kv(capacity=1, evict={evict})").learn(30_000).evaluate().score
        for evict in ("oldest", "expected")
    )
    assert expected > 0.9 > 0.2 > oldest


@pytest.mark.parametrize("spec", ["kv(capacity=9)", "kv(capacity=9, frozen=True)"])
def test_the_size_of_a_pass_is_that_of_its_attention(spec):
    assert built(spec, "TMaze").pass_size(20) == 20 * (9 + 20)
