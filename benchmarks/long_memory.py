"""Targets for long memory: `ppo` and each memory at their defaults.

It uses every core. If it is stopped, the same command goes on from where it was.
"""

import argparse
from pathlib import Path

import pandas as pd
from timing import TINY, figure, table

import mnemogym
from mnemogym.specs.files import slug

TARGETS = {
    "TMaze(length=200)": ("score", 0.9, 500_000),
    "DelayedResponse(delay=500)": ("score", 0.9, 3_000_000),
    # The best return in POPGym's paper (Morad et al. 2023), which took 15 million steps.
    "popgym:popgym-RepeatPreviousMedium-v0": ("return", 0.79, 1_000_000),
}


def rows(results):
    for (env, memory), runs in results.groupby(["env", "memory"], sort=False):
        measure, target, steps = TARGETS[env]
        mean, seeds = runs[measure].mean(), ", ".join(map(figure, runs[measure]))
        meets = "yes" if mean >= target else "no"
        yield env, memory, steps, measure, mean, seeds, runs["seconds"].mean(), target, meets


def main():
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("memories", nargs="*", default=["rnn", "kv"])
    flags.add_argument("--seeds", type=int, default=1 if TINY else 3)
    flags.add_argument("--only", default="", help="a word in the env's name")
    flags.add_argument("--workers", type=int, help="by default, one for each core")
    flags.add_argument(
        "--out", type=Path, default=Path(__file__).parents[1] / "runs/bench/long-memory"
    )
    options = vars(flags.parse_args())
    out, only = options.pop("out"), options.pop("only")
    results = pd.concat(
        mnemogym.compare(
            envs=[env], steps=1 if TINY else steps, out=out / slug(env), replace=True, **options
        )
        for env, (_, _, steps) in TARGETS.items()
        if only in env
    )
    header = (
        "env",
        "memory",
        "steps",
        "measure",
        "mean",
        "each seed",
        "seconds a run",
        "must reach",
        "meets",
    )
    table(header, rows(results))


if __name__ == "__main__":
    main()
