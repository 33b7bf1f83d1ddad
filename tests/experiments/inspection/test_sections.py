"""The page's figures mean what they say, on agents whose answers are known."""

import numpy as np
import pytest
import torch

from mnemogym.agents import LSTD, PPO, SB3A2C, SB3DQN, Uniform
from mnemogym.envs import OptimalPolicy
from mnemogym.experiments.inspection.budget import MAX_UNITS
from mnemogym.experiments.inspection.sections.attractors import attractors
from mnemogym.experiments.inspection.sections.decoding import decoding
from mnemogym.experiments.inspection.sections.episode import MAX_FRAMES, episode
from mnemogym.experiments.inspection.sections.geometry import geometry
from mnemogym.experiments.inspection.sections.lesions import lesions
from mnemogym.experiments.inspection.sections.retrieval import retrieval
from mnemogym.experiments.inspection.sections.values import values
from mnemogym.experiments.inspection.stimuli import find_trials
from mnemogym.experiments.inspection.subject import NotApplicable, Subject
from mnemogym.memories import Memory
from tests.toys import Constant


class Leaky(Memory):
    """The cue, halved at every step."""

    size = 2

    def initial_state(self, batch):
        return torch.zeros(batch, 2)

    def step(self, x, state):
        state = self.decay(state) + x[:, self.inputs.slices["cue"]]
        return state, state

    def decay(self, state):
        return state / 2


class Latch(Leaky):
    def decay(self, state):
        return state


class Jittery(Leaky):
    def decay(self, state):
        return state + torch.randn_like(state)


class Unseeded(Leaky):
    def decay(self, state):
        return state + np.random.default_rng().normal()


class Tape(Leaky):
    """Reads a table that has a row for each step of an episode."""

    def step(self, x, state):
        return torch.ones(self.inputs.horizon, 2)[state[:, 0].long()] * x[:, :2], state + 1


def ideal(env, memory):
    """An agent that acts optimally, whatever its memory."""
    agent = PPO(env, memory)
    agent.policy = lambda *_: OptimalPolicy(agent.source.task)
    return Subject(agent)


def array(finding, name):
    return np.asarray(finding.arrays[name][1])


@pytest.fixture(scope="module")
def maze():
    return Subject(PPO("TMaze(length=3)", "rnn(size=16)").learn(30_000))


def test_the_belief_memory_decodes_perfectly_and_is_its_own_control():
    facts = decoding(ideal("DelayedResponse(delay=3)", "belief")).facts
    assert "untrained" not in facts["beliefs"]
    assert facts["beliefs"]["memory"].r2 > 0.99
    # Of six steps, only the first comes before the cue, and only the second shows it.
    assert facts["beliefs"]["observation"].r2 == pytest.approx(1 / 5, abs=0.02)
    assert facts["exact"] == pytest.approx(-np.log(8) / 6)
    states = facts["states"]
    assert states["memory"].log_likelihood == pytest.approx(facts["exact"], abs=0.02)
    assert states["observation"].log_likelihood == pytest.approx(-np.log(8) * 5 / 6, abs=0.05)
    assert states["memory"].chance == pytest.approx(-np.log(8), abs=0.02)


def test_a_trained_rnn_beats_its_untrained_control():
    facts = decoding(Subject(PPO("Pavlovian", "rnn").learn(60_000))).facts
    for fits in (facts["beliefs"], facts["states"]):
        trained, untrained, seen = (fits[name] for name in ("memory", "untrained", "observation"))
        assert trained[0] - 3 * trained.error > untrained[0] + 3 * untrained.error
        assert untrained[0] > seen[0]


def test_the_control_has_the_weights_that_training_began_with(maze):
    initial = PPO("TMaze(length=3)", "rnn(size=16)").memory
    x, first = torch.from_numpy(maze.recording.x), torch.from_numpy(maze.recording.first)
    expected = initial(x, first, initial.initial_state(x.shape[1])).features.detach().numpy()
    np.testing.assert_allclose(maze.untrained_activity, expected, atol=1e-5)


def test_a_loaded_memory_is_compared_with_blank_weights(maze, tmp_path):
    maze.agent.save(tmp_path / "source.safetensors")
    spec = f"rnn(load={str(tmp_path / 'source.safetensors')!r})+stack"
    PPO("TMaze(length=3)", spec).save(tmp_path / "agent.safetensors")
    subject = Subject(PPO.load(tmp_path / "agent.safetensors"))
    changed = (subject.untrained_activity != subject.activity).any(axis=(0, 1))
    assert np.flatnonzero(changed).tolist() == list(range(16))


@torch.no_grad()
def test_a_stochastic_memory_replays_the_features_that_the_agent_acted_on():
    subject = Subject(PPO("TMaze(length=2)", "vae(size=4)"))
    policy, recording = subject.agent.policy(subject.seed), subject.recording
    policy.start(subject.budget.episodes)
    for t, obs in enumerate(subject.observation):
        actions, thought = policy.decide(obs, recording.first[t].copy())
        np.testing.assert_array_equal(actions, recording.action[t])
        np.testing.assert_allclose(thought.features, subject.activity[t], atol=1e-6)


def test_wiping_after_the_cue_drops_the_maze_to_zero_and_wiping_before_does_not(maze):
    found = lesions(maze)
    score, error = array(found, "lesion_score"), array(found, "lesion_error")
    assert array(found, "lesion_step").tolist() == [0, 1, 2, 3, 4]
    assert score[0] > 0.95
    assert (abs(score[1:]) < 3 * error[1:]).all()
    assert error[1:] == pytest.approx(1 / 32, rel=0.05)
    assert found.headline.startswith("Of 4 wipes, 4 clearly lowered the score")


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ("DelayedResponse(delay=2)", [1, 1, 0, 0, 0]),
        ("CacheRetrieval(sites=8, caches=3, delay=1)", np.array([3, 2, 1, 0, 0, 1, 2]) / 3),
    ],
)
def test_the_optimal_policy_loses_exactly_what_is_wiped(env, expected):
    found = lesions(ideal(env, "none"))
    slip = abs(array(found, "lesion_score") - expected)
    assert (slip <= 3 * array(found, "lesion_error") + 1e-9).all()


def test_no_wipe_hurts_an_agent_without_memory():
    assert lesions(Subject(PPO("TMaze(length=3)", "none"))).headline.startswith("No wipe")


def test_the_delay_runs_from_the_cue_to_the_go_signal():
    trials = find_trials(ideal("DelayedResponse(delay=4)", "none"))
    assert trials.steps[trials.delay].tolist() == [2, 3, 4, 5]
    assert len(set(trials.labels)) == 8


@pytest.mark.parametrize("env", ["DelayedResponse", "DelayedMatch"])
def test_the_subspace_network_has_a_time_axis_and_the_ring_has_none(env):
    ratios = {}
    for memory in ("ring", "subspace"):
        facts = geometry(ideal(env, memory)).facts
        assert facts["stimulus"].binned == (env == "DelayedMatch")
        ratios[memory] = facts["dynamic"].variance / facts["mnemonic"].variance
    assert ratios["ring"] < 0.01 < 0.1 < ratios["subspace"]


def test_a_leak_has_one_fixed_point_and_a_latch_one_for_each_cue():
    leak, latch = (attractors(ideal("TMaze", memory)) for memory in (Leaky, Latch))
    assert array(leak, "fixed_points") == pytest.approx(np.zeros((1, 2)))
    assert set(leak.facts["durations"]["cue"]) == {10}  # 2⁻¹⁰ is the first power under 0.001.
    assert "corridor" in leak.facts["input"]
    assert sorted(array(latch, "fixed_points").tolist()) == [[0, 1], [1, 0]]
    assert set(latch.facts["durations"]["cue"]) == {np.inf}


def test_influence_fades_as_the_memory_does_even_through_noise():
    fading = array(retrieval(ideal("TMaze(length=3)", Leaky)), "influence")
    assert fading[:, 0] / fading[0, 0] == pytest.approx(0.5 ** np.arange(5))
    assert np.isnan(fading[:, 1:]).all()
    steady = array(retrieval(ideal("TMaze(length=3)", Jittery)), "influence")
    assert steady[:, 0] == pytest.approx(steady[0, 0], rel=1e-4)


def test_attention_inside_a_sum_points_at_the_matching_cache():
    subject = ideal("CacheRetrieval(sites=8, caches=3, delay=1)", "stack+kv(size=256)")
    subject.memory.adapt(torch.from_numpy(subject.recording.x).flatten(0, 1))
    found = retrieval(subject)
    site = subject.observation[:, array(found, "attending_episode"), :8].argmax(axis=-1)
    attended = array(found, "attention")[4:, :, :3].argmax(axis=-1)
    assert (np.take_along_axis(site, attended, axis=0) == site[4:]).mean() > 0.9


@pytest.mark.parametrize("terminated", [True, False])
def test_errors_count_a_termination_as_worthless_and_a_time_out_as_unknown(terminated):
    agent = PPO(Constant(3, terminated, not terminated), "none", gamma=0.5)
    agent.network.value_scale.fill_(1)
    agent.network.output.weight.data.zero_()
    agent.network.output.bias.data[-1] = 2  # 1 / (1 − γ)
    errors = array(values(Subject(agent)), "prediction_error")[:, 0]
    assert errors == pytest.approx([0, 0, -1 if terminated else np.nan], nan_ok=True)


def test_a_solved_maze_is_valued_at_its_discounted_reward(maze):
    value = array(values(maze), "value").mean(axis=1)
    assert value == pytest.approx(0.95 ** np.arange(4, -1, -1), abs=0.05)


@pytest.mark.parametrize("options", [{}, {"bias": False, "observation": False}])
def test_belief_td_shows_the_exact_error_at_the_cue_and_has_no_lesion_curve(options):
    agent = LSTD("Pavlovian(licking=False, omission=0)", "belief", **options).learn(60_000)
    subject = Subject(agent)
    errors = array(values(subject), "prediction_error")
    # The closed form for the protocol of Hennig et al. (2023), at the cue.
    assert errors[:-1][subject.events["cue"][1:]].mean() == pytest.approx(0.189, abs=0.02)
    with pytest.raises(NotApplicable, match="only predicts"):
        lesions(subject)


@pytest.mark.parametrize("kind", [SB3A2C, SB3DQN])
def test_values_are_those_of_the_stable_baselines_model(kind):
    subject = Subject(kind("TMaze(length=1)", "stack(k=2)"))
    shown = torch.from_numpy(np.hstack([subject.activity[1], subject.observation[1]]))
    policy = subject.agent.model.policy
    expected = policy(shown)[1] if kind is SB3A2C else policy.q_net(shown).max(dim=1).values
    assert array(values(subject), "value")[1] == pytest.approx(expected.detach().ravel().tolist())


def test_an_agent_without_values_still_gets_its_episode():
    subject = Subject(Uniform("TMaze"))
    with pytest.raises(NotApplicable, match="no values"):
        values(subject)
    assert list(episode(subject, None).facts["lines"]) == ["reward"]


@pytest.mark.parametrize(
    ("section", "env", "memory", "reason"),
    [
        (decoding, "TMaze", "none", "no features"),
        (decoding, "CacheRetrieval(sites=1024, foods=8)", "stack(k=1)", "too few"),
        (decoding, Constant(), "stack", "no model"),
        (geometry, "Pavlovian(steps=40)", "stack", "has none"),
        (geometry, "TMaze", "stack(k=1)", "the same whatever was shown"),
        (attractors, "TMaze", "none", "no state"),
        (attractors, "TMaze", "belief+stack", "endless wait"),
        (attractors, "TMaze", "vae(size=4)", "Noise"),
        (attractors, "TMaze", Jittery, "Noise"),
        (attractors, "TMaze", Tape, "cannot wait without end"),
        (retrieval, "TMaze", Unseeded, "no seed"),
        (retrieval, Constant(), "stack", "look the same"),
        (retrieval, Constant(1), "stack", "one step"),
        (lesions, Constant(1), "stack", "one step"),
    ],
)
def test_a_section_that_does_not_apply_says_why(section, env, memory, reason):
    with pytest.raises(NotApplicable, match=reason):
        section(Subject(PPO(env, memory)))


@pytest.mark.slow
def test_a_long_episode_and_a_wide_state_are_cut_to_size():
    subject = Subject(PPO("TMaze(length=1000000)", "stack(k=10000)", horizon=4, envs=4))
    assert subject.activity.shape[-1] == MAX_UNITS
    assert subject.activity.nbytes < 2**26
    assert len(episode(subject, None).facts["film"]["pictures"]) <= MAX_FRAMES
    for section, reason in ((lesions, "too long"), (attractors, "40,000 numbers")):
        with pytest.raises(NotApplicable, match=reason):
            section(subject)
