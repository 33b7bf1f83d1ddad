"""The options of PPO, and the rollout shape and discounts that suit an env."""

from typing import ClassVar, Self, cast

from pydantic import ConfigDict, Field

from mnemogym.envs.source import Source
from mnemogym.specs import InputError
from mnemogym.specs.options import Options, Probability

ROLLOUT_STEPS = 2048
LONGEST_DEFAULT_HORIZON = 2048
# An outside env's time limit only bounds its episodes, and may be far above their usual length.
LONGEST_OUTSIDE_HORIZON = 256
LONGEST_DENSE_HORIZON = 256
LONGEST_QUICK_HORIZON = 64
UNKNOWN_HORIZON = 64
FEWEST_DEFAULT_ENVS = 16
TASK_DISCOUNTS = {"gamma": 0.95, "gae_lambda": 0.8}
OUTSIDE_DISCOUNTS = {"gamma": 0.99, "gae_lambda": 0.9}


class RolloutSettings(Options):
    """The options of every agent that learns a policy from rollouts."""

    rollout_steps: ClassVar[int] = ROLLOUT_STEPS

    envs: int | None = Field(None, ge=1, le=2**20)
    """Copies of the env. By default, enough for a rollout of about 2,048 steps, and at least 16."""
    horizon: int | None = Field(None, ge=1, le=2**20)
    """Steps of each copy in a rollout, and so the reach of gradients. By default a whole episode:
    up to 2,048 steps of a task, up to 256 of an outside env with a time limit, and otherwise 64."""
    lr: float = Field(3e-3, gt=0)
    """Adam's learning rate."""
    gamma: Probability | None = None
    """The learner's discount: by default 0.95 in a task, whose rewards follow soon after a choice,
    and 0.99 in an outside env. Reported returns are never discounted."""
    anneal: bool = True
    """Whether `lr` and any `entropy` fall linearly to zero over training."""

    @property
    def shape(self) -> tuple[int, int]:
        """A rollout's (horizon, envs), once `for_env` has filled them in."""
        return cast(tuple[int, int], (self.horizon, self.envs))

    def for_env(self, source: Source) -> Self:
        """These settings with none left open. They never depend on the memory."""
        longest = LONGEST_DEFAULT_HORIZON if source.task else LONGEST_OUTSIDE_HORIZON
        horizon = self.horizon or min(source.horizon or UNKNOWN_HORIZON, longest)
        enough = max(self.rollout_steps // horizon, FEWEST_DEFAULT_ENVS)
        shape = {"envs": copies_of(source, self.envs, enough), "horizon": horizon}
        usual = TASK_DISCOUNTS if source.task else OUTSIDE_DISCOUNTS
        discounts = {name: usual[name] for name, value in self if name in usual and value is None}
        return self.model_copy(update=shape | discounts)


class ActorCriticSettings(RolloutSettings):
    """The options of agents that follow the gradient of an estimated advantage."""

    gae_lambda: Probability | None = None
    """λ of generalised advantage estimation: by default 0.8 in a task, and 0.9 outside."""
    entropy: float = Field(0.02, ge=0)
    """The weight of the entropy bonus."""
    value_weight: float = Field(0.5, ge=0)
    """The weight of the value loss."""
    max_grad_norm: float = Field(0.5, gt=0)
    """Longer gradients are shortened to this."""

    @property
    def discounts(self) -> tuple[float, float]:
        """(γ, λ), once `for_env` has filled them in."""
        return cast(tuple[float, float], (self.gamma, self.gae_lambda))


class PPOSettings(ActorCriticSettings):
    """What `ppo(...)` accepts in a spec, and `PPO(...)` as keywords."""

    model_config = ConfigDict(title="ppo")

    # With the KL penalty to hold the policy, a few long steps do.
    lr: float = Field(6e-3, gt=0)
    """Adam's learning rate."""
    entropy: float = Field(0.03, ge=0)
    """The weight of the entropy bonus."""
    epochs: int | None = Field(None, ge=1, le=1000)
    """Passes over each rollout: by default 2, or 4 for horizons over 64. Longer episodes hold more
    for a memory to learn, and with 2 the policy can settle before it has."""
    minibatches: int = Field(4, ge=1)
    """Gradient steps in each pass. Each takes a share of the copies."""
    clip: float = Field(0.35, gt=0)
    """How far the probability ratio may move from 1 before it stops earning."""
    kl_weight: float = Field(0.5, ge=0)
    """The weight of the divergence from the policy that collected the rollout."""
    head: int = Field(64, ge=0, le=4096)
    """Hidden units between the memory and the outputs. 0 makes the heads linear."""
    sparse: bool | None = None
    """Whether to scale advantages and values by their rare, large entries, and not by their mean
    square. That is slower, but keeps a policy from settling early when few steps matter. By default
    it is on for horizons over 256."""

    @property
    def passes(self) -> int:
        """`epochs`, once `for_env` has filled it in."""
        return cast(int, self.epochs)

    def for_env(self, source: Source) -> Self:
        filled = super().for_env(source)
        horizon, envs = filled.shape
        # A minibatch is a share of the copies, since the memory needs whole sequences.
        if self.minibatches > max(envs, type(self).model_fields["minibatches"].default):
            raise InputError(f"minibatches={self.minibatches} is too many: use at most {envs}.")
        chosen = {
            "epochs": self.epochs or (2 if horizon <= LONGEST_QUICK_HORIZON else 4),
            "minibatches": min(self.minibatches, envs),
            "sparse": horizon > LONGEST_DENSE_HORIZON if self.sparse is None else self.sparse,
        }
        return filled.model_copy(update=chosen)


def copies_of(source: Source, asked: int | None, default: int) -> int:
    """How many copies of the env to run. A ready batch has its own number."""
    if source.num_envs and asked not in (None, source.num_envs):
        raise InputError(f"envs={asked}, but the VectorEnv has {source.num_envs} copies.")
    return source.num_envs or asked or default
