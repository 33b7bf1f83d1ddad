import numpy as np
import pytest
import torch
from scipy import stats

from mnemogym.memories import noise
from mnemogym.memories.noise import gaussian
from mnemogym.theory import streams
from mnemogym.theory.jit import record_type

# The first outputs of the reference SplitMix64 from the state 1234567.
PUBLISHED = [6457827717110365317, 3203168211198807973, 9817491932198370423]


def record(seed):
    return np.rec.array([(seed, False)], dtype=record_type({"stream": np.int64}))[0]


def test_every_form_of_the_generator_is_splitmix64():
    counters = 1234567 + np.arange(1, 4) * streams.STRIDE
    assert streams.mix(counters).view(np.uint64).tolist() == PUBLISHED
    assert streams.mix(torch.from_numpy(counters)).numpy().view(np.uint64).tolist() == PUBLISHED
    s = record(1234567)
    assert [streams.uniform(s) for _ in PUBLISHED] == [(bits >> 11) / 2**53 for bits in PUBLISHED]


@pytest.mark.parametrize(("draw", "law"), [(streams.uniform, "uniform"), (streams.normal, "norm")])
def test_draws_follow_their_law(draw, law):
    s = record(5)
    assert stats.kstest([draw(s) for _ in range(5000)], law).pvalue > 0.01


def test_torch_noise_is_normal_and_the_same_step_by_step():
    start = torch.tensor([3, -(2**63), 2**63 - 1])
    together, end = gaussian(start, 500, 4)
    assert stats.kstest(together.flatten().numpy(), "norm").pvalue > 0.01
    stream = start
    for expected in together:
        draws, stream = gaussian(stream, 1, 4)
        assert torch.equal(draws[0], expected)
    assert torch.equal(stream, end)


def test_a_gpus_route_to_the_noise_draws_what_the_compiled_one_does():
    start = torch.tensor([3, -(2**63), 2**63 - 1])
    *ours, end = noise._in_turn(start.numpy(), 50, 7)
    *theirs, their_end = noise._at_once(start, 50, 7)
    np.testing.assert_allclose(ours, torch.stack(theirs), rtol=2e-7)
    assert end.tolist() == their_end.tolist()
