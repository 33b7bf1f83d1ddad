import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from mnemogym import InputError
from mnemogym.agents import PPO
from mnemogym.agents.objective import Weights, objective
from mnemogym.agents.optimiser import FlatAdam
from mnemogym.agents.ppo import typical_size
from mnemogym.agents.rollout import collect, generalised_advantage
from mnemogym.specs import MEMORIES, TASKS
from tests.agents.cases import env_for
from tests.toys import Constant, Echo

SMALL = {"envs": 16, "horizon": 8}
WEIGHTS = Weights(clip=0.2, value=0.5, kl=0.5, entropy=0.1)


@pytest.mark.parametrize(
    ("env", "memory", "steps"),
    [
        ("TMaze(length=2)", "stack", 20_000),
        ("TMaze", "rnn", 30_000),
        ("Pavlovian", "belief", 100_000),
        ("DelayedResponse(delay=3)", "vae", 80_000),
        ("DecisionTree(depth=2, trials=8)", "sr", 80_000),
        ("DecisionTree(depth=2, trials=8)", "tcm", 80_000),
        ("CacheRetrieval", "kv", 80_000),
    ],
)
def test_each_memory_learns_its_kind_of_task_and_never_beats_optimal(env, memory, steps):
    result = PPO(env, memory).learn(steps).evaluate()
    assert 0.85 < result.score <= 1 + 4 * result.score_error


@pytest.mark.parametrize(
    "name",
    [n if n == "TMaze" else pytest.param(n, marks=pytest.mark.slow) for n in TASKS.entries],
)
def test_no_memory_never_beats_memoryless(name):
    result = PPO(name, "none").learn(30_000).evaluate(episodes=512)
    assert result.mean_return <= result.reference.memoryless + 4 * result.return_error + 1e-6


@pytest.mark.parametrize("memory", MEMORIES.entries)
def test_the_first_probability_ratio_is_one_even_across_cut_episodes(memory):
    agent = PPO(env_for(memory), memory, envs=4, horizon=7, epochs=1).learn(28)
    rollout, _ = collect(agent._actor, agent._stepper, 20, 0.9, 0.9)
    features = rollout.features
    if features is None:
        features = agent.memory(rollout.x, rollout.first, rollout.state).features
    outputs = agent.network(features, rollout.x)
    log_prob, _ = agent.network.actions.assess(outputs[..., :-1], rollout.draws)
    assert not rollout.first[0].any()
    assert (log_prob - rollout.log_prob).abs().max() < 1e-5


def test_the_first_update_is_not_undone_by_the_first_statistics():
    agents = [PPO("TMaze(length=20)", "rnn", seed=seed).learn(1) for seed in range(8)]
    assert np.mean([agent.evaluate().score for agent in agents]) > 0.12
    assert agents[0].memory.standard.count == agents[0].num_timesteps


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("ending", "value"),
    [
        ({"steps": 3}, 5),
        ({"steps": 3, "reward": 1000.0}, 5000),
        ({"steps": 1, "terminated": True, "truncated": True}, 1),
    ],
)
def test_only_a_time_out_bootstraps(mode, ending, value):
    envs = SyncVectorEnv([lambda: Constant(**ending)] * 8, autoreset_mode=mode)
    agent = PPO(envs, "none", horizon=8, gamma=0.8).learn(3000)
    actor = agent.policy()
    actor.start(1)
    assert actor.value_after(np.ones((1, 1))).item() == pytest.approx(value, rel=0.02)


def test_a_reset_step_is_not_counted_and_does_not_reach_the_loss():
    envs = gym.make_vec("mnemogym/TMaze-v0", 4, length=0)
    agent = PPO(envs, "vae", horizon=9).learn(1)
    assert agent.num_timesteps == 4 * 6
    rollout, _ = collect(agent._actor, agent._stepper, 9, 0.9, 0.9)
    dead = rollout.live == 0
    spoiled = rollout._replace(x=rollout.x + 5 * dead[..., None], target=rollout.target + 5 * dead)
    losses = [objective(agent.network, r, torch.arange(4), WEIGHTS)[0] for r in (rollout, spoiled)]
    gradients = [torch.autograd.grad(loss, list(agent.network.parameters())) for loss in losses]
    assert dead.sum() == 4 * 3
    torch.testing.assert_close(*gradients, atol=1e-8, rtol=1e-6)


def test_advantages_equal_their_definition():
    rng = np.random.default_rng(0)
    (value, final), reward = np.float32(rng.normal(size=(2, 13, 3))), rng.random((12, 3), "f4")
    ended, advantage = rng.random((12, 3)) < 0.3, np.empty((12, 3), np.float32)
    cut = ended & (rng.random((12, 3)) < 0.5)
    values = np.vstack([value, final[:12][cut.any(axis=1)]])
    generalised_advantage(values, reward, ended, cut, 0.8, 0.625, advantage)
    error = reward + 0.8 * (cut * final[:12] + ~ended * value[1:]) - value[:12]
    assert 1 < cut.any(axis=1).sum() < ended.any(axis=1).sum()
    for (t, b), found in np.ndenumerate(advantage):
        reach = [k for k in range(t, 12) if not ended[t:k, b].any()]
        assert found == pytest.approx(sum(0.5 ** (k - t) * error[k, b] for k in reach), abs=1e-6)


def test_a_sparse_size_ignores_zeros_and_equals_the_sd_of_a_gaussian():
    values = 2 * torch.randn(100_000, generator=torch.Generator().manual_seed(0))
    rare = torch.cat([values, torch.zeros(900_000)])
    sizes = [typical_size(each, sparse) for each in (values, rare) for sparse in (False, True)]
    assert sizes == pytest.approx([2, 2, 2 / 10**0.5, 2], rel=0.02)
    assert typical_size(torch.zeros(3), True) == 0


def test_the_optimiser_equals_torchs_adam_with_clipping():
    ours, theirs = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
    theirs.load_state_dict(ours.state_dict())
    flat, adam = FlatAdam(ours, 0.5), torch.optim.Adam(theirs.parameters(), 0.1, eps=1e-5)
    for x in torch.randn(10, 3, generator=torch.Generator().manual_seed(0)):
        flat.descend(ours(x).square().sum(), 0.1)
        adam.zero_grad()
        theirs(x).square().sum().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        adam.step()
    torch.testing.assert_close(ours.weight, theirs.weight)


IMAGES = np.uint8([np.zeros((4, 4, 3)), np.full((4, 4, 3), 255)])


@pytest.mark.parametrize(
    ("space", "observations"),
    [
        (spaces.Box(0, 255, (4, 4, 3), np.uint8), IMAGES),
        (spaces.Box(-1, 1, ()), np.float32([-1, 1])),
        (spaces.Discrete(2, start=5), [5, 6]),
        (spaces.MultiDiscrete([2, 3]), np.array([[0, 1], [0, 2]])),
        (spaces.MultiBinary(2), np.int8([[0, 1], [1, 1]])),
        (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2)]), [(0, 0), (0, 1)]),
        (
            spaces.Dict(a=spaces.Discrete(2), b=spaces.Discrete(2)),
            [{"a": 1, "b": k} for k in (0, 1)],
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_kind_of_observation_trains(space, observations):
    agent = PPO(Echo(space, observations), "rnn(size=8)", **SMALL).learn(1500)
    assert [agent.predict(obs, deterministic=True)[0] for obs in observations] == [0, 1]


@pytest.mark.parametrize(
    ("space", "actions"),
    [
        (spaces.Discrete(2, start=-1), [-1, 0]),
        (spaces.MultiDiscrete([2, 3]), [[0, 2], [1, 0]]),
        (spaces.MultiBinary(2), [[0, 1], [1, 0]]),
        (spaces.Box(2, 4, (2, 1)), [[[2.5], [4]], [[3.5], [3]]]),
        (spaces.Box(-np.inf, np.inf, (1,)), [[-1.5], [0.5]]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_kind_of_action_trains(space, actions):
    agent = PPO(Echo(spaces.Discrete(2), [0, 1], space, actions), "rnn(size=8)", **SMALL)
    assert agent.learn(4000).evaluate(greedy=True).mean_return > 0.9


@pytest.mark.slow
def test_popgym_repeat_previous_is_solved_with_the_defaults():
    agent = PPO("popgym:popgym-RepeatPreviousEasy-v0", "rnn").learn(200_000)
    assert agent.evaluate().mean_return >= 0.9


@pytest.mark.parametrize("seed", [1, 3])
@pytest.mark.slow
def test_a_solved_task_stays_solved(seed):
    heard = []
    PPO("TMaze", "rnn", seed=seed, anneal=False, entropy=0.003).learn(250_000, heard.append)
    assert min(progress.returns.mean() for progress in heard[20:]) > 0.9


def test_seeds_fix_training_and_neighbours_share_no_env_seed():
    def trained(seed):
        agent = PPO("CartPole-v1", "vae", seed=seed, **SMALL).learn(200)
        return agent.network.output.weight, set(agent._stepper.envs.np_random_seed)

    before = torch.get_rng_state()
    (weights, seeds), (again, _), (other, other_seeds) = map(trained, (0, 0, 1))
    assert torch.equal(weights, again)
    assert not torch.equal(weights, other)
    assert not seeds & other_seeds
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("memory", ["vae", "tcm", "kv"])
def test_evaluating_leaves_training_identical(memory):
    quiet, watched = (PPO(gym.make_vec("mnemogym/TMaze-v0", 8), memory) for _ in range(2))

    def look(_):
        watched.evaluate(episodes=4)
        watched.predict(np.zeros(4))

    quiet.learn(400)
    watched.learn(400, look)
    torch.testing.assert_close(
        quiet.network.state_dict(), watched.network.state_dict(), atol=0, rtol=0
    )


def test_the_default_rollout_is_whole_episodes_whatever_the_memory():
    assert {PPO("TMaze(length=30)", m).settings.shape for m in ("none", "kv")} == {(32, 64)}
    assert PPO("Pendulum-v1").settings.horizon == 200


@pytest.mark.parametrize(
    ("length", "epochs", "passes"), [(62, None, 2), (63, None, 4), (63, 1, 1), (5, 3, 3)]
)
def test_longer_episodes_get_more_passes_unless_they_are_set(length, epochs, passes):
    agent, seen = PPO(f"TMaze(length={length})", "rnn(size=4)", epochs=epochs, envs=4), []
    agent.memory.register_forward_hook(lambda _, given, __: seen.append(given[0].shape[1]))
    agent.learn(1)
    assert sum(seen) == passes * 4


@pytest.mark.slow
@pytest.mark.parametrize("seed", [20, 21])
def test_kv_does_not_settle_before_it_has_learned_when_to_lick(seed):
    assert PPO("Pavlovian", "kv", seed=seed).learn(300_000).evaluate().score > 0.8


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        ("TMaze", {"epoch": 2}, "Unknown ppo option 'epoch'. Did you mean 'epochs'"),
        ("TMaze", {"gamma": 1.5}, "less than or equal to 1"),
        ("TMaze", {"envs": 8, "minibatches": 9}, "use at most 8"),
        ("TMaze", {"envs": 10**6, "horizon": 10**6}, "GiB"),
        ("TMaze", {"seed": -1}, "from 0 up"),
        ("TMaze", {"device": "cdua"}, "Did you mean 'cuda'"),
        ("TMaze", {"device": "cuda:99"}, "not available|There is no"),
        (Echo(spaces.Text(3), ["a"]), {}, "Supported: Box"),
        (Echo(spaces.Discrete(2), [0], spaces.Tuple([spaces.Discrete(2)])), {}, "action space"),
    ],
)
def test_bad_input_is_refused_at_construction(env, options, message):
    with pytest.raises(InputError, match=message):
        PPO(env, **options)


def test_a_nan_reward_is_blamed_on_the_env():
    with pytest.raises(InputError, match="NaN"):
        PPO(Constant(reward=np.nan), "none", **SMALL).learn(1)


@pytest.mark.parametrize("memory", ["none", "rnn(size=8)"])
@pytest.mark.parametrize("values", [[1e4, 1e4 + 1], [-0.02, 0.02]])
def test_an_outside_envs_units_do_not_matter(memory, values):
    env = Echo(spaces.Box(-np.inf, np.inf, (1,)), np.float32(values)[:, None])
    assert PPO(env, memory, **SMALL).learn(3000).evaluate().mean_return > 0.95


@pytest.mark.parametrize("memory", ["kv(capacity=10000)", "stack+kv(capacity=10000)"])
def test_attention_that_would_not_fit_is_refused(memory):
    with pytest.raises(InputError, match="GiB"):
        PPO("TMaze", memory, envs=256, horizon=2000)
    assert PPO("TMaze", memory, envs=256, horizon=2000, minibatches=64).settings.envs == 256
