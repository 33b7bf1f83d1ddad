"""What a task must say about itself: its dynamics, its Bayes filter and its answer."""

from abc import abstractmethod
from functools import cached_property
from itertools import accumulate
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from gymnasium import spaces
from pydantic import Field

from mnemogym.envs.reference import Reference
from mnemogym.specs import TASKS, InputError, Spec
from mnemogym.specs.options import Options
from mnemogym.theory.arrays import Array as Array

MAX_STEPS = 1_000_000

type Record = Any
"""One copy's scalar state: `t` (steps taken), `stream`, and the fields of `Task.state`."""
Steps = Annotated[int, Field(ge=0, le=MAX_STEPS)]


class TaskError(InputError):
    """A task's own code breaks the contract of `Task`."""


class Task(Options):
    """A task: its options are the fields, and it holds no episode's state.

    `reset`, `step` and `update` describe one copy of the task, and are compiled by numba. In them
    `self` offers the options and properties that are numbers or arrays, and `self.at.NAME`, the
    index at which a named slice of the observation starts. They may call functions marked
    `inlined`, such as the draws of `mnemogym.theory.streams`, but no other method. Outside
    this package their indices are checked, so a mistake raises `TaskError`.
    """

    state: ClassVar[dict[str, type]] = {}
    """The scalar fields of the state record `s`, with their types."""

    # ---- Shape

    @property
    @abstractmethod
    def layout(self) -> dict[str, int]:
        """The observation's named slices, in order, with their sizes."""

    @property
    @abstractmethod
    def action_space(self) -> spaces.Discrete[np.int64] | spaces.Box:
        """The legal actions: `Discrete`, or a flat float32 `Box`."""

    if TYPE_CHECKING:  # At run time a property here would hide an option of this name.

        @property
        def horizon(self) -> int:
            """The most steps that an episode can take: a property, or an option."""

    @property
    def observation_bounds(self) -> tuple[float, float]:
        """The range of every entry of the observation."""
        return 0.0, 1.0

    @property
    def truncates(self) -> bool:
        """Whether an episode's end only cuts short a process that would go on."""
        return False

    def blank_world(self) -> Array:
        """An array for the part of one copy's state whose size depends on the options."""
        return np.zeros(0)

    # ---- Dynamics (compiled)

    @abstractmethod
    def reset(self, s: Record, world: Array, obs: Array) -> None:
        """Draw an episode: set all of `s` and `world`, and fill the zeroed `obs`."""

    @abstractmethod
    def step(self, s: Record, world: Array, action: Any, obs: Array) -> tuple[float, bool]:
        """Take step number `s.t` (from 1), fill the zeroed `obs`, and return (reward, ended)."""

    # ---- The answer

    @abstractmethod
    def hidden(self, states: Array, worlds: Array) -> Array:
        """The true hidden state of a batch of copies, [B, H], with categories one-hot."""

    @property
    @abstractmethod
    def prior(self) -> Array:
        """The belief before the first observation, [K].

        A belief's first H entries are the posterior mean of `hidden`. Any others hold what else
        the optimal policy needs, such as the time remaining.
        """

    @abstractmethod
    def update(self, belief: Array, action: Any, obs: Array) -> None:
        """Condition `belief` in place on `action` and the `obs` that followed (compiled).

        At an episode's start a discrete action is −1 and a continuous one is zero.
        """

    @abstractmethod
    def optimal_action(self, belief: Array, obs: Array) -> Array:
        """The Bayes-optimal actions for a batch: belief [B, K] and obs [B, D] give [B, ...]."""

    @abstractmethod
    def solve(self) -> Reference:
        """Compute the reference returns from the options."""

    # ---- Picture

    legend: ClassVar[dict[str, str]] = {}
    """What each character of `sketch` stands for."""

    def sketch(self, s: Record, world: Array) -> list[str]:
        """One copy's true state as rows of characters, in the same shape at every step.

        A space is background, and "#" is a wall. Rendering adds the step and the observation.
        """
        return []

    def action_label(self, action: Any) -> str:
        """What a frame calls an action."""
        return " ".join(
            f"{value:.3g}" if value % 1 else f"{value:.0f}" for value in np.ravel(action)
        )

    # ---- Derived

    @cached_property
    def reference(self) -> Reference:
        """The optimal and memoryless returns, computed on first use."""
        return self.solve()

    @cached_property
    def at(self) -> SimpleNamespace:
        """The index at which each named slice of the observation starts."""
        starts = accumulate(self.layout.values(), initial=0)
        return SimpleNamespace(**dict(zip(self.layout, starts, strict=False)))

    @property
    def slices(self) -> dict[str, slice]:
        """The observation's named slices."""
        return {
            name: slice(start, start + self.layout[name]) for name, start in vars(self.at).items()
        }

    @property
    def observation_space(self) -> spaces.Box:
        """A flat float32 vector."""
        return spaces.Box(*self.observation_bounds, (sum(self.layout.values()),), np.float32)

    @property
    def spec(self) -> Spec:
        """The spec that builds this task again, with every option written out."""
        return Spec(TASKS.name_of(type(self)), self.model_dump(mode="json"))

    def __str__(self) -> str:
        changed = self.model_dump(mode="json", exclude_defaults=True)
        return str(Spec(TASKS.name_of(type(self)), changed))


type TaskLike = Task | type[Task] | str


def make_task(task: TaskLike, options: dict[str, Any]) -> Task:
    """Build a task from its class, name or `module:Class` path. A ready task passes through."""
    if isinstance(task, Task):
        return type(task)(**dict(task.model_dump(), **options)) if options else task
    cls = TASKS.load(task) if isinstance(task, str) else task
    if not (isinstance(cls, type) and issubclass(cls, Task)):
        raise InputError(f"{task} is not a subclass of mnemogym.envs.Task.")
    missing = sorted(cls.__abstractmethods__ | {"horizon"}.difference(dir(cls), cls.model_fields))
    if missing:
        raise TaskError(f"{cls.__name__} must define {', '.join(missing)}.")
    return cls(**options)


def one_hot(index: Array, count: int) -> Array:
    """[...] indices as [..., count] indicators. An index outside the range gives all zeros."""
    return np.asarray(index[..., None] == np.arange(count), dtype=np.float64)
