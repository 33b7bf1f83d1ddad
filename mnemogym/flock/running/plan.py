"""Turn a recipe into flocks, and find everything that is wrong with it before any training."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from mnemogym.agents import Agent
from mnemogym.envs.source import source_of
from mnemogym.experiments.claims import warn_of_edits
from mnemogym.experiments.comparison import compare
from mnemogym.experiments.folder import Folder
from mnemogym.experiments.plan import MAX_RUNS
from mnemogym.experiments.provenance import Sources, digest
from mnemogym.flock.kinds import DEFAULT_MEMORIES, DEFAULT_TASK, Kind
from mnemogym.flock.model import Flock, discard
from mnemogym.flock.policies import Policies, find_policies, training_of
from mnemogym.flock.running.job import FlockJob
from mnemogym.flock.running.recipe import FlockRecipe
from mnemogym.specs import InputError, Spec, parse, unknown
from mnemogym.specs.options import check_names
from mnemogym.specs.registry import Entry, Registry
from mnemogym.specs.sweeps import Variant, expand

MODELS = Registry("model", {"Flock": Entry("mnemogym.flock.model:Flock", "caching birds")})


class World(NamedTuple):
    """A model's class and options, with any sweep filled in."""

    spec: Spec
    model_type: type[Flock]
    swept: tuple[dict[str, Any], ...]


class FlockPlan:
    """Every model is built once here, with each task's kinds, so that bad input fails now."""

    def __init__(self, recipe: FlockRecipe) -> None:
        self.recipe = recipe
        self.seeds = range(recipe.first_seed, recipe.first_seed + recipe.seeds)
        self.worlds = [_world(variant) for variant in _variants(recipe.models)]
        names = [str(world.spec) for world in self.worlds]
        if len(set(names)) < len(names):
            raise InputError(f"The model {max(names, key=names.count)} is given twice.")
        tasks = _variants(recipe.tasks or [DEFAULT_TASK] * (not recipe.policies))
        self._task_sweeps = {source_of(task.spec).name: _places("task", task) for task in tasks}
        self._given = self._chosen(find_policies(recipe.policies)) if recipe.policies else None
        count = len(self.worlds) * len(self._given or tasks) * recipe.seeds
        if count > MAX_RUNS:
            raise InputError(f"That makes {count:,} runs; the limit is {MAX_RUNS:,}.")
        self.kinds = {task: self._samples(task) for task in self._given or self._task_sweeps}
        """For each task, the kinds at the first seed. Those to be trained are not trained yet."""
        for world, kinds in product(self.worlds, self.kinds.values()):
            discard(world.model_type(kinds=kinds, rng=0, **world.spec.options))

    @property
    def common(self) -> dict[str, Any]:
        """What flocks must share for a table of them to be fair."""
        recipe, names = self.recipe, (kind.name for kinds in self.kinds.values() for kind in kinds)
        trained: dict[str, Any] = {"agent": recipe.agent, "steps": recipe.steps}
        if self._given:
            trained = {"policies": training_of(self._given)}
        return {"command": "flock", "memories": list(dict.fromkeys(names)), **trained}

    def default_folder(self, path: Path | None, overrides: dict[str, Any]) -> Path:
        """Models and seeds do not count, so that a command with others finds the same policies."""
        stem = path.with_suffix("") if path else Path("runs", "flock")
        apart = ("tasks", "memories", "agent", "steps", "policies")
        if all(overrides.get(name) is None for name in apart):
            return stem
        parts = [*self.kinds, str(self.common), str(self.recipe.policies)]
        return stem.with_name(f"{stem.name}-{digest(part.encode() for part in parts)}")

    def policies(self, folder: Path, **options: Any) -> Policies:
        """Those of the recipe's own folder, or else trained into this one by `compare`."""
        recipe = self.recipe
        if self._given and recipe.policies:
            warn_of_edits(Folder(recipe.policies))
            return self._given
        table = compare(
            envs=recipe.tasks or DEFAULT_TASK,
            memories=recipe.memories or DEFAULT_MEMORIES,
            agents=recipe.agent,
            **recipe.model_dump(include={"seeds", "first_seed", "steps", "workers", "cluster"}),
            out=folder,
            replace=recipe.replace,
            report=False,
            **options,
        )
        return find_policies(folder, set(table["run"]))

    def jobs(self, policies: Policies) -> list[FlockJob]:
        """A flock for each task, model and seed."""
        sources, jobs = Sources(), []
        for task, files in policies.items():
            agents = [kind.agent for kind in self.kinds[task]]
            classes = {type(part) for one in agents for part in (one, *one.memory.modules())}
            classes |= {agent.source.defined_by for agent in agents}
            contents = {
                seed: {name: _at(seed, by_seed).read_bytes() for name, by_seed in files.items()}
                for seed in self.seeds
            }
            for spec, model_type, swept in self.worlds:
                code = sources.code_of([model_type, model_type.bird_type, *classes], [spec])
                swept += self._task_sweeps.get(task, ())
                jobs += [
                    FlockJob(spec, model_type, task, contents[seed], seed, code, swept)
                    for seed in self.seeds
                ]
        return jobs

    def load(self, files: dict[str, dict[int, Path]]) -> list[Kind]:
        """One task's kinds at the first seed."""
        trust = self.recipe.trust or not self.recipe.policies
        return [
            Kind(name, Agent.load(_at(self.seeds[0], by_seed), trust=trust))
            for name, by_seed in files.items()
        ]

    def _samples(self, task: str) -> list[Kind]:
        if self._given:
            return self.load(self._given[task])
        memories = _variants(self.recipe.memories or DEFAULT_MEMORIES)
        return [Kind.train(memory.spec, task, self.recipe.agent, steps=0) for memory in memories]

    def _chosen(self, found: Policies) -> Policies:
        """The tasks and memories that the recipe names, in its order, or else all."""
        memories = [variant.spec.strip() for variant in _variants(self.recipe.memories or ())]
        tasks = _pick(found, self._task_sweeps, f"task in {self.recipe.policies}")
        return {
            task: _pick(files, memories, f"memory in {self.recipe.policies}")
            for task, files in tasks.items()
        }


def _variants(specs: Iterable[str]) -> list[Variant]:
    return [variant for spec in specs for variant in expand(spec)]


def _places(role: str, variant: Variant) -> tuple[dict[str, Any], ...]:
    return tuple({"role": role, **at._asdict()} for at in variant.swept)


def _world(variant: Variant) -> World:
    spec = parse(variant.spec)
    model_type = MODELS.load(spec.name)
    if not (isinstance(model_type, type) and issubclass(model_type, Flock)):
        raise InputError(f"{spec.name} is not a subclass of mnemogym.flock.Flock.")
    if reserved := {"kinds", "rng"} & spec.options.keys():
        raise InputError(f"In {spec}, leave out {min(reserved)}: the memories and seeds set it.")
    check_names(model_type, spec.name, ["kinds", "rng", *spec.options])
    return World(spec, model_type, _places("model", variant))


def _pick(found: dict[str, Any], names: Iterable[str], what: str) -> dict[str, Any]:
    for name in names:
        if name not in found:
            raise unknown(what, name, found)
    return {name: found[name] for name in names} or found


def _at(seed: int, files: dict[int, Path]) -> Path:
    """The policy with this seed. If there is none, those that there are take turns."""
    return files.get(seed) or files[sorted(files)[seed % len(files)]]
