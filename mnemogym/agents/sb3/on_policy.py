"""Stable-Baselines3's PPO and A2C, and sb3-contrib's RecurrentPPO."""

import warnings
from typing import Any

import stable_baselines3 as sb3
from pydantic import ConfigDict, Field
from torch import nn

from mnemogym.agents.sb3.base import SB3Agent
from mnemogym.agents.settings import ActorCriticSettings
from mnemogym.specs import InputError
from mnemogym.specs.options import Width


class SB3A2CSettings(ActorCriticSettings):
    """What `sb3-a2c(...)` accepts."""

    model_config = ConfigDict(title="sb3-a2c")
    rollout_steps = 256

    envs: int | None = Field(None, ge=1, le=2**20)
    """Copies of the env. By default, enough for a rollout of about 256 steps, and at least 16."""
    layers: tuple[Width, ...] = (64,)
    """The hidden layers of the actor, and those of the critic."""


class SB3PPOSettings(ActorCriticSettings):
    """What `sb3-ppo(...)` accepts."""

    model_config = ConfigDict(title="sb3-ppo")

    epochs: int = Field(4, ge=1, le=1000)
    """Passes over each rollout."""
    minibatches: int = Field(4, ge=1)
    """Gradient steps in each pass. Each takes a share of the rollout."""
    clip: float = Field(0.2, gt=0)
    """How far the probability ratio may move from 1 before it stops earning."""
    layers: tuple[Width, ...] = (64,)
    """The hidden layers of the actor, and those of the critic."""


class SB3RecurrentPPOSettings(SB3PPOSettings):
    """What `sb3-recurrent-ppo(...)` accepts."""

    model_config = ConfigDict(title="sb3-recurrent-ppo")

    size: Width = 64
    """Units of the actor's LSTM, and of the critic's."""


class OnPolicy(SB3Agent):
    """An algorithm that updates once for each rollout."""

    settings: SB3A2CSettings | SB3PPOSettings

    def _keywords(self, **network: Any) -> dict[str, Any]:
        settings = self.settings
        return {
            "n_steps": settings.horizon,
            "gae_lambda": settings.gae_lambda,
            "vf_coef": settings.value_weight,
            "max_grad_norm": settings.max_grad_norm,
            "policy_kwargs": {"net_arch": list(settings.layers), "activation_fn": nn.ReLU}
            | network,
        }

    def _before_round(self) -> None:
        self.model.ent_coef = self.settings.entropy * self._remaining


class SB3A2C(OnPolicy):
    """Stable-Baselines3's A2C, on a weightless, frozen or loaded memory."""

    settings: SB3A2CSettings

    def _build(self, **common: Any) -> Any:
        return sb3.A2C("MlpPolicy", **common, **self._keywords())


class SB3PPO(OnPolicy):
    """Stable-Baselines3's PPO, on a weightless, frozen or loaded memory."""

    settings: SB3PPOSettings

    def _build(self, **common: Any) -> Any:
        return self._clipped(sb3.PPO, "MlpPolicy", common | self._keywords())

    def _clipped(self, algorithm: Any, policy: str, keywords: dict[str, Any]) -> Any:
        settings, (horizon, envs) = self.settings, self.settings.shape
        size = -(-horizon * envs // settings.minibatches)
        with warnings.catch_warnings():
            # The size is rounded up, so the last minibatch is short by only a few steps.
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")
            return algorithm(
                policy,
                batch_size=size,
                n_epochs=settings.epochs,
                clip_range=settings.clip,
                **keywords,
            )


class SB3RecurrentPPO(SB3PPO):
    """sb3-contrib's RecurrentPPO, whose own LSTM follows any weightless, frozen or loaded memory.

    With the memory `none` it is the usual baseline. It needs `pip install "mnemogym[contrib]"`.
    """

    settings: SB3RecurrentPPOSettings

    @property
    def memory_cost(self) -> tuple[int, int]:
        """With the actor's LSTM and the critic's, which each carry h and c."""
        (weights, carried), policy = super().memory_cost, self.model.policy
        for lstm in (policy.lstm_actor, policy.lstm_critic):
            weights += sum(weight.numel() for weight in lstm.parameters())
            carried += 2 * lstm.hidden_size
        return weights, carried

    def _build(self, **common: Any) -> Any:
        try:
            from sb3_contrib import RecurrentPPO
        except ModuleNotFoundError:
            raise InputError(
                f'{self.name} needs sb3-contrib: pip install "mnemogym[contrib]".'
            ) from None
        keywords = common | self._keywords(lstm_hidden_size=self.settings.size)
        return self._clipped(RecurrentPPO, "MlpLstmPolicy", keywords)
