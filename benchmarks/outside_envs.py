"""Returns in outside envs, beside random play.

Every agent and memory is at its defaults. It uses every core. If it is stopped, the same command
goes on from where it was.
"""

import argparse
from pathlib import Path

import pandas as pd
from timing import TINY, figure, table

import mnemogym

ENVS = [
    "CartPole-v1",
    "Acrobot-v1",
    "Pendulum-v1",
    "FrozenLake-v1",
    "popgym:popgym-RepeatFirstEasy-v0",
    "popgym:popgym-HigherLowerEasy-v0",
    "popgym:popgym-NoisyPositionOnlyCartPoleEasy-v0",
    "popgym:popgym-CountRecallEasy-v0",
]
MEMORIES = ["rnn", "kv"]


def cell(returns):
    return f"{figure(returns.mean())} ({figure(returns.min())})"


def main():
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("envs", nargs="*", default=ENVS[:1] if TINY else ENVS)
    flags.add_argument("--seeds", type=int, default=1 if TINY else 3)
    flags.add_argument("--steps", type=int, default=1 if TINY else 300_000)
    flags.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "runs/bench/outside")
    options = vars(flags.parse_args())
    results = mnemogym.compare(memories=MEMORIES, agents=["ppo", "random"], replace=True, **options)
    names = results["memory"].where(results["agent"] == "ppo", "random")
    cells = pd.pivot_table(results, "return", "env", names, aggfunc=cell, sort=False)
    columns = ["random", *MEMORIES]
    table(("mean return (worst seed)", *columns), cells[columns].itertuples())


if __name__ == "__main__":
    main()
