"""PPO with each memory at sizes that nobody tuned for, and RecurrentPPO at the same.

A cell holds thousands of steps a second and, in brackets, the peak megabytes. Each column changes
one thing from the usual: episodes of 12 steps, `ppo`'s rollout for them, and the default size.
A memory's size is its first whole-number option. Other specs can be given as arguments.
"""

import sys
from itertools import chain

import recurrent_ppo
import torch
from cases import USUAL_EPISODE, home_of, resized
from timing import each, figure, sustained, table, with_peak

from mnemogym import InputError
from mnemogym.agents import PPO
from mnemogym.specs import MEMORIES

CELLS = "rnn(cell=lstm)", "rnn(cell=vanilla)", "rnn(cell=mingru)"
EPOCHS = 2  # The default for the usual case, held fixed so that a column changes one thing.
SHAPES = {
    "usual": {},
    "5 steps": {"episode": 5},
    "121 steps": {"episode": 121},
    "2,000 steps": {"episode": 2000},
    "8 envs": {"envs": 8},
    "4,096 envs": {"envs": 4096},
    "odd size": {"scale": 0.58},
    "10× size": {"scale": 10},
}


def cell(build, shape):
    """`build` gives a trainer, or None where the shape does not apply."""

    def measure():
        trainer = build(**shape)
        return trainer and sustained(lambda: trainer.learn(1).num_timesteps, seconds=0.2)

    try:
        speed, peak = with_peak(measure)
    except InputError:
        return "refused"
    return f"{figure(speed / 1e3)} ({peak:,.0f})" if speed else "–"


def row(name, build):
    build(envs=8).learn(1)  # Compiles.
    return name, *(cell(build, SHAPES[column]) for column in each(SHAPES))


def ours(memory):
    home = home_of(memory)

    def build(episode=USUAL_EPISODE, envs=None, scale=None):
        spec = resized(memory, scale) if scale else memory
        return spec and PPO(home(episode), spec, envs=envs, epochs=EPOCHS)

    return row(memory, build)


def peer():
    def build(episode=USUAL_EPISODE, envs=None, scale=1):
        env, units = home_of("rnn")(episode), round(64 * scale)
        our = PPO(env, "none", envs=envs, epochs=EPOCHS).settings
        shape = our.envs, our.horizon, our.minibatches, our.epochs
        settings = recurrent_ppo.Settings(*shape, units=units, head=our.head, embedding=units)
        return recurrent_ppo.build(env, settings)

    yield row("RecurrentPPO", build)


if __name__ == "__main__":
    torch.set_num_threads(1)
    memories = sys.argv[1:] or each([*MEMORIES.entries, *CELLS])
    table(("memory", *each(SHAPES)), chain(map(ours, memories), peer()))
