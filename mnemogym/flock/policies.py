"""Find the policies that a run folder has trained on `CacheRetrieval`."""

from collections.abc import Collection
from pathlib import Path

from mnemogym.experiments.folder import AGENT_FILE, open_runs
from mnemogym.experiments.summary import place_of
from mnemogym.specs import InputError, parse

Policies = dict[str, dict[str, dict[int, Path]]]
"""The agents' files: by task, then by kind, then by seed."""


def find_policies(path: str | Path, runs: Collection[str] | None = None) -> Policies:
    """The finished runs of a folder, or of one run's own, or only those with the names `runs`."""
    folder = open_runs(path)
    found = {
        name: record["settings"]
        for name, record in folder.records().items()
        if "result" in record and (runs is None or name in runs)
        if parse(record["settings"].get("env_spec", "unknown")).name == "CacheRetrieval"
    }
    if not found:
        raise InputError(
            f"{path} has no finished run on CacheRetrieval. Make some with mnemogym compare."
        )
    with_agent = len({settings["agent"] for settings in found.values()}) > 1
    policies: Policies = {}
    for name, settings in found.items():
        task, kind = place_of(settings, with_agent)
        file = folder.run_path(name) / AGENT_FILE
        policies.setdefault(task, {}).setdefault(kind, {})[settings["seed"]] = file
    return policies


def training_of(policies: Policies) -> list[str]:
    """Each way in which they were trained, such as "ppo for 100,000 steps"."""
    files = (file for kinds in policies.values() for by in kinds.values() for file in by.values())
    runs = (run for file in files for run in open_runs(file.parent).records().values())
    settings = (run["settings"] for run in runs)
    return sorted({f"{each['agent']} for {each['budget']:,} steps" for each in settings})
