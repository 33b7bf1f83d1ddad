"""The β-VAE's loss, which `vae`, `kv` and `Compressor` share: distortion plus a price on rate."""

import math
from collections.abc import Callable
from typing import Annotated, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from mnemogym.specs import InputError

Beta = Annotated[float, Field(ge=0)]
Bits = Annotated[float, Field(gt=0)]
Levels = Annotated[int, Field(ge=1, le=64)]
Spacing = Annotated[float, Field(ge=1, le=100)]

# The proportional and integral gains of the controller of ln β, for a code that is trained alone
# and for one in an agent, whose rate answers far more slowly.
ALONE, IN_AN_AGENT = (1.0, 0.4), (4.0, 0.8)
_LARGEST_ERROR = 1.5
# How far ln β may move from its start, so that an unreachable rate cannot wind it up for ever.
_PRICE_RANGE = 14.0


class Cost(NamedTuple):
    """What a code costs, for each item."""

    loss: Tensor
    rate_bits: Tensor
    """[..., levels]: the bits in the first 1, 2, … levels. No gradient flows through it."""


class Bottleneck(nn.Module):
    """The prior over a Gaussian code z = (z_1, …, z_L), and the loss of sending a sample of it.

        p(z_1) = N(0, I),   p(z_l | z_<l) = N(A_l z_<l + a_l, exp(B_l z_<l + b_l)²)
        R_k  = Σ_(l ≤ k) KL(q(z_l) ‖ p(z_l | z_<l))
        loss = mean over k of (distortion(z cut to k levels) + β_k R_k)

    With one level that is the β-VAE (Higgins et al. 2017). With more, β_k = β · spacing^(L − k), so
    each cut is trained as a β-VAE of its own, and later levels pay only for what they add. Given
    `bits`, each β_k is a Lagrange multiplier, which `adjust` raises while R_k exceeds bits · k/L.
    """

    level: Tensor
    betas: Tensor
    steering: Tensor
    _spent: Tensor
    _passes: Tensor

    def __init__(
        self, size: int, beta: float, bits: float | None, levels: int, spacing: float
    ) -> None:
        super().__init__()
        if levels > size:
            raise InputError(f"levels={levels} needs a code of at least that size, not {size}.")
        if bits is not None and beta == 0:
            raise InputError("With bits set, beta is where the price starts. It must be above 0.")
        self.size, self.levels, self.bits = size, levels, bits
        self.register_buffer("level", torch.arange(size) * levels // size, persistent=False)
        ladder = spacing ** torch.arange(levels - 1, -1, -1, dtype=torch.float64)
        if not (betas := (beta * ladder).float()).isfinite().all():
            raise InputError(f"beta={beta} is too large for {levels} levels. Lower it or spacing.")
        self.register_buffer("betas", betas, persistent=False)
        if bits is not None:
            # The integral and the proportional part of the change in each ln β.
            self.register_buffer("steering", torch.zeros(2, levels))
            self.register_buffer("_spent", torch.zeros(levels), persistent=False)
            self.register_buffer("_passes", torch.zeros(()), persistent=False)
        if levels > 1:
            self.prior_weight = nn.Parameter(torch.zeros(2, size, size))
            self.prior_bias = nn.Parameter(torch.zeros(2, size))

    @property
    def beta(self) -> Tensor:
        """[levels]: the present price of a nat in each cut."""
        return self.betas if self.bits is None else self.betas * self.steering.sum(dim=0).exp()

    @property
    def shown(self) -> int:
        """The width of what `for_decoder` gives."""
        return self.size + (self.levels if self.levels > 1 else 0)

    def check_keep(self, keep: int | None) -> int:
        """The number of levels to keep: by default all."""
        if keep is not None and keep not in range(1, self.levels + 1):
            raise InputError(f"keep={keep!r} is not valid: use 1 to levels, here {self.levels}.")
        return self.levels if keep is None else int(keep)

    def cut(self, code: Tensor, keep: int | Tensor) -> Tensor:
        """The code with each level after the first `keep` replaced by its prior mean.

        `keep` may be [..., 1], to cut each item in its own place.
        """
        for level in range(keep if isinstance(keep, int) else 1, self.levels):
            dropped = (self.level == level) & (self.level >= keep)
            code = torch.where(dropped, self._prior(code)[0], code)
        return code

    def for_decoder(self, code: Tensor, keep: int) -> Tensor:
        """The cut code, and in a hierarchy a one-hot of where it was cut."""
        if self.levels == 1:
            return code
        where = code.new_zeros(*code.shape[:-1], self.levels)
        where[..., keep - 1] = 1
        return torch.cat([self.cut(code, keep), where], dim=-1)

    def divergence(self, code: Tensor, mean: Tensor, log_sd: Tensor) -> Tensor:
        """The nats in each dimension of a code that was drawn from N(mean, exp(log_sd)²)."""
        if self.levels > 1:
            prior_mean, prior_log_sd = self._prior(code)
            mean, log_sd = (mean - prior_mean) / prior_log_sd.exp(), log_sd - prior_log_sd
        return 0.5 * (mean.square() + (2 * log_sd).exp() - 1) - log_sd

    def rate(self, code: Tensor, mean: Tensor, log_sd: Tensor) -> Tensor:
        """R_k in nats, [..., levels]."""
        within = self.level[:, None] <= torch.arange(self.levels, device=code.device)
        return self.divergence(code, mean, log_sd) @ within.to(code)

    def forward(
        self, code: Tensor, mean: Tensor, log_sd: Tensor, distortion: Callable[[int], Tensor]
    ) -> Cost:
        """The loss, given the distortion [...] that is left when a number of levels is kept."""
        rate = self.rate(code, mean, log_sd)
        distortions = torch.stack([distortion(k + 1) for k in range(self.levels)], dim=-1)
        loss, rate_bits = distortions + self.beta * rate, rate.detach() / math.log(2)
        if self.bits is not None and loss.requires_grad:
            self._spent.add_(rate_bits.reshape(-1, self.levels).mean(dim=0))
            self._passes.add_(1)
        return Cost(loss.mean(dim=-1), rate_bits)

    def adjust(self, gains: tuple[float, float] = IN_AN_AGENT) -> None:
        """Steer each β by the mean rate of the training passes since the last call.

        The rate follows β only as the encoder learns, so an integrator alone would oscillate.
        """
        if self.bits is None:
            return
        proportional_gain, integral_gain = gains
        shares = torch.arange(1, self.levels + 1, device=self.level.device) / self.levels
        ratio = self._spent / (self._passes * self.bits * shares)
        error = ratio.clamp(min=0).log().clamp(-_LARGEST_ERROR, _LARGEST_ERROR)
        integral = (self.steering[0] + integral_gain * error).clamp(-_PRICE_RANGE, _PRICE_RANGE)
        steered = torch.stack([integral, proportional_gain * error])
        self.steering.copy_(steered.where(self._passes > 0, self.steering))
        self._spent.zero_()
        self._passes.zero_()

    def _prior(self, code: Tensor) -> tuple[Tensor, Tensor]:
        earlier = self.level[:, None] > self.level
        weight, bias = self.prior_weight * earlier, self.prior_bias * (self.level > 0)
        mean, log_sd = functional.linear(code, weight.flatten(0, 1), bias.flatten()).chunk(2, -1)
        return mean, log_sd
