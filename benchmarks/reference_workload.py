"""Targets for training speed, beside a whole loop compiled by JAX and beside RecurrentPPO.

The reference workload is TMaze(length=10); a 64-unit embedding into 64 recurrent units; linear
heads; 64 envs × 128 steps; 4 epochs of 4 minibatches; float32. RecurrentPPO has one LSTM shared by
policy and value, its fastest form. No compile is counted.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import recurrent_ppo
import torch
from timing import CPU_TIME, TARGET_COLUMNS, TINY, against, in_turn, rate, table

import mnemogym
from mnemogym.agents import PPO

LENGTH, HORIZON, EPOCHS, MINIBATCHES = 10, 128, 4, 4
ENV = f"TMaze(length={LENGTH})"
# Runs a script, with processor time in place of the wall clock's.
BY_CPU_TIME = """
import runpy, sys, time
time.perf_counter = time.process_time
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


class Workload(NamedTuple):
    name: str
    envs: int
    units: int
    rollouts: int
    must: float = 1
    """The least ratio to JAX that will do."""

    @property
    def steps(self):
        return self.rollouts * self.envs * HORIZON

    @property
    def options(self):
        shape = {"envs": self.envs, "horizon": HORIZON}
        return shape | {"epochs": EPOCHS, "minibatches": MINIBATCHES}


REFERENCE = Workload("reference workload", 64, 64, 2 if TINY else 20, must=1.2)
WIDE = Workload("256 units, 256 envs", 256, 256, 2)


def ours(work, device="cpu"):
    agent = PPO(ENV, f"rnn(size={work.units})", head=0, device=device, **work.options).learn(1)

    def run():
        agent.learn(work.steps)
        if device == "cuda":
            torch.cuda.synchronize()
        return agent.num_timesteps

    return partial(rate, run)


def jax_peer(work, script, device="cpu"):
    flags = work.options | {"hidden": work.units, "updates": work.rollouts, "length": LENGTH}
    launcher = [sys.executable, "-c", BY_CPU_TIME] if CPU_TIME else [sys.executable]
    command = [*launcher, script, *(f"--{name}={value}" for name, value in flags.items())]
    settings = os.environ | {"JAX_PLATFORMS": device, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}

    def measure():
        printed = subprocess.check_output(command, env=settings, encoding="utf-8")
        return json.loads(printed.splitlines()[-1])["steps_per_s"]

    return measure


def matched_recurrent_ppo(work):
    settings = recurrent_ppo.Settings(
        work.envs, HORIZON, MINIBATCHES, EPOCHS, units=work.units, head=0, embedding=work.units
    )
    model = recurrent_ppo.build(ENV, settings).learn(1)
    return partial(rate, lambda: model.learn(work.steps // 4).num_timesteps)


def whole_run(agent):
    def run():
        with tempfile.TemporaryDirectory() as out:
            steps = 3 * REFERENCE.steps
            return mnemogym.train(ENV, "rnn", agent, steps=steps, out=out, progress=False).steps[0]

    run()
    return partial(rate, run)


def row(work, peer, speeds, must, goal):
    ratio = speeds["ours"] / speeds[peer]
    return work.name, speeds["ours"], peer, speeds[peer], *against(ratio, must, goal)


def targets(script):
    for work in (REFERENCE, WIDE):
        measures = {"ours": ours(work), "JAX": jax_peer(work, script)}
        if work is REFERENCE:
            measures["RecurrentPPO"] = matched_recurrent_ppo(work)
        # Its rounds are so short that a few seconds of noise could move the median of three.
        speeds = in_turn(measures, rounds=9 if work is REFERENCE else 3)
        yield row(work, "JAX", speeds, work.must, 2)
        if work is REFERENCE:
            yield row(work, "RecurrentPPO", speeds, 6, 10)


def peer_script(description):
    """The JAX peer that the command line names."""
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument(
        "--jax-peer",
        type=Path,
        default=os.environ.get("JAX_PEER") or Path(__file__).with_name("jax_ppo.py"),
        help="a script with the size flags and the output of jax_ppo.py; or set JAX_PEER",
    )
    script = flags.parse_args().jax_peer
    if not script.is_file():
        flags.error(f"{script} is not a file.")
    print(f"The JAX peer is {os.path.relpath(script)}.\n")
    return script


def main():
    script = peer_script(__doc__)
    torch.set_num_threads(1)
    table(("work", "our steps/s", "peer", "its steps/s", *TARGET_COLUMNS), targets(script))
    options = "".join(f"{name}={value}, " for name, value in REFERENCE.options.items())
    agents = {"the reference workload's": f"ppo({options}head=0)", "the defaults": "ppo"}
    speeds = in_turn({name: whole_run(agent) for name, agent in agents.items()}, rounds=1)
    table(("`mnemogym.train`, with evaluation and saving, at", "steps/s"), speeds.items())


if __name__ == "__main__":
    main()
