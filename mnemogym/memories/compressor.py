"""The `vae` memory's compressor by itself, for any array of data."""

import math
from typing import Annotated, Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from pydantic import Field
from torch import Tensor, nn

from mnemogym.envs.task import Array
from mnemogym.memories.autoencoder import Autoencoder, Perceptron, Posterior, beside
from mnemogym.memories.bottleneck import ALONE, Beta, Bits, Bottleneck, Levels, Spacing
from mnemogym.memories.distortions import DISTORTIONS, Distortion, DistortionName, Error
from mnemogym.memories.noise import generator
from mnemogym.memories.samples import Context, as_items, check_range
from mnemogym.specs import InputError
from mnemogym.specs.options import Width, checked

Seed = Annotated[int, Field(ge=0, lt=2**63)]

_CHUNK = 4096
_STEPS_AT_ONE_PRICE = 16
_INPUTS_AT_FULL_LR, _LEAST_BIAS_LR = 1024, 0.03


class Compressor:
    """A β-VAE that stores a sample of each item's code, and recalls the item by decoding that.

        z ~ q(z | x, context),   loss = distortion(x, decode(z, context)) + β · KL(q ‖ prior)

    It takes and gives NumPy arrays [N, ...], one item a row, of any shape. The mean KL is the rate,
    an upper bound on the information that a code holds about its item.

    >>> data = np.random.default_rng(0).normal(size=(2000, 3))
    >>> compressor = Compressor(size=3, bits=3, depth=0).fit(data, steps=500, lr=0.03)
    >>> compressor.recall(data).shape, round(compressor.rate_bits(data).mean())
    ((2000, 3), 3)

    Args:
        size: Dimensions of the code.
        beta: The price of a nat, in units of distortion. Larger values leave fewer bits.
        bits: If set, β starts at `beta` and adapts until the mean rate is this many bits. That
            takes some hundreds of steps, so check `rate_bits` after a short fit.
        levels: Parts of a hierarchical code, from gist to detail. Methods take `keep`, the number
            of levels to use, so the rate can be cut after training.
        spacing: Without `bits`, each shorter cut is trained at this many times the next one's β.
        distortion: "squared" (half the squared error), "absolute", "binary" (cross-entropy, for
            values in [0, 1]) or "categorical" (cross-entropy over the last axis, for one-hot rows
            or counts). Or a torch function of (output, original) that gives costs [N, ...].
        relevance: Weights on the distortion of each entry, broadcast to an item's shape.
        width: Units in each hidden layer.
        depth: Hidden layers in the encoder, and in the decoder. 0 makes both linear.
        seed: Fixes the initial weights and the course of training.
    """

    network: Autoencoder
    """The torch module, once `fit` has built it."""

    @checked
    def __init__(
        self,
        size: Width = 16,
        beta: Beta = 1.0,
        bits: Bits | None = None,
        levels: Levels = 1,
        spacing: Spacing = 4.0,
        distortion: DistortionName | Error = "squared",
        relevance: Any = None,
        width: Width = 128,
        depth: Annotated[int, Field(ge=0, le=16)] = 2,
        seed: Seed = 0,
    ) -> None:
        self._code = (size, beta, bits, levels, spacing)
        Bottleneck(*self._code)  # Checks that they fit together.
        self._kind, self._layers, self._seed = distortion, (width, depth), seed
        self._relevance = as_items("relevance", [1 if relevance is None else relevance])[0]
        if (self._relevance < 0).any():
            raise InputError("relevance must not be negative.")

    @checked
    def fit(
        self,
        data: Any,
        context: Any = None,
        *,
        targets: Any = None,
        steps: Annotated[int, Field(ge=1)] = 2000,
        batch: Annotated[int, Field(ge=1, le=2**20)] = 128,
        lr: Annotated[float, Field(gt=0)] = 3e-3,
    ) -> Self:
        """Train from the start, by Adam with a rate that falls to zero.

        `context` gives each item a label, or a row of numbers. The encoder and the decoder both
        see it, so it costs no bits. With `targets` [N, ...], the code serves a task: its distortion
        is half the squared error of `predict`, and the decoder only learns to read it.
        """
        vars(self).pop("network", None)  # A fit that fails must not leave the last one in use.
        x = as_items("data", data)
        self._shape, self._context = x.shape[1:], Context(context, len(x))
        side = self._context(context, len(x))
        y = None if targets is None else as_items("targets", targets, len(x))
        check_range(self._kind, x)
        self._check_relevance()
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(self._seed)
            groups = self._groups(self._build(x.reshape(len(x), -1), y), lr)
            optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
            for step in range(steps):
                rows = torch.randint(len(x), (batch,))
                loss = self._loss(x[rows], side[rows], None if y is None else y[rows])
                if not loss.isfinite():
                    del self.network
                    raise FloatingPointError("Training diverged: the loss is not finite. Lower lr.")
                for group in optimiser.param_groups:
                    group["lr"] = group["initial_lr"] * (1 - step / steps)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                if (step + 1) % _STEPS_AT_ONE_PRICE == 0:
                    self.network.bottleneck.adjust(ALONE)
        return self

    @property
    def beta(self) -> float:
        """The price of a nat in the whole code. With `bits`, this is what training found."""
        return float(self._fitted.bottleneck.beta[-1])

    @torch.no_grad()
    def encode(
        self, data: ArrayLike, context: Any = None, keep: int | None = None, seed: int = 0
    ) -> Array:
        """A sampled code [N, size] for each item. Levels after `keep` hold their prior mean."""
        bottleneck = self._fitted.bottleneck
        code = self._posterior(data, context, seed).code
        return bottleneck.cut(code, bottleneck.check_keep(keep)).numpy()

    @torch.no_grad()
    def decode(self, codes: ArrayLike, context: Any = None, keep: int | None = None) -> Array:
        """The items that codes stand for. Under a cross-entropy they are probabilities."""
        return self._distortion.recall(self._output(codes, context, keep)).numpy()

    def recall(
        self, data: ArrayLike, context: Any = None, keep: int | None = None, seed: int = 0
    ) -> Array:
        """Each item as it is remembered: encoded with noise from `seed`, then decoded."""
        return self.decode(self.encode(data, context, keep, seed), context, keep)

    @torch.no_grad()
    def predict(
        self, data: ArrayLike, context: Any = None, keep: int | None = None, seed: int = 0
    ) -> Array:
        """The `targets` of `fit`, as read from each item's code."""
        code = torch.from_numpy(self.encode(data, context, keep, seed))
        if self._head is None:
            raise InputError("predict needs a compressor that was fitted with targets=.")
        side = self._context(context, len(code))
        return self._answer(code, side, self.network.bottleneck.check_keep(keep)).numpy()

    @torch.no_grad()
    def rate_bits(
        self, data: ArrayLike, context: Any = None, keep: int | None = None, seed: int = 0
    ) -> Array:
        """[N]: the bits in the first `keep` levels of each item's code."""
        bottleneck = self._fitted.bottleneck
        nats = bottleneck.rate(*self._posterior(data, context, seed))
        return (nats[:, bottleneck.check_keep(keep) - 1] / math.log(2)).numpy()

    @torch.no_grad()
    def bits_by_dimension(self, data: ArrayLike, context: Any = None, seed: int = 0) -> Array:
        """[N, size]: the bits in each dimension of each item's code. An unused one has none."""
        nats = self._fitted.bottleneck.divergence(*self._posterior(data, context, seed))
        return (nats / math.log(2)).numpy()

    @torch.no_grad()
    def distortion(
        self, data: ArrayLike, context: Any = None, keep: int | None = None, seed: int = 0
    ) -> Array:
        """[N]: the cost of each item's error of recall."""
        output = self._output(self.encode(data, context, keep, seed), context, keep)
        return self._error(output, as_items("data", data)).numpy()

    @property
    def _fitted(self) -> Autoencoder:
        if not hasattr(self, "network"):
            raise InputError("This Compressor is not trained yet. Call fit(data) first.")
        return self.network

    @property
    def _distortion(self) -> Distortion:
        return DISTORTIONS[self._kind] if isinstance(self._kind, str) else Distortion(self._kind)

    def _check_relevance(self) -> None:
        try:
            self._relevance.expand(self._shape)
        except RuntimeError:
            raise InputError(
                f"relevance has shape {tuple(self._relevance.shape)}, which does not broadcast to "
                f"an item's, {tuple(self._shape)}."
            ) from None

    def _build(self, x: Tensor, y: Tensor | None) -> nn.Module:
        """Make the networks, scaled to the data and starting from its mean."""
        bottleneck, context, logits = (
            Bottleneck(*self._code),
            self._context.size,
            self._distortion.logits,
        )
        network = self.network = Autoencoder(x.shape[1], bottleneck, *self._layers, context)
        mean, spread = _moments(x)
        network.centre[:], network.spread[:] = mean, spread
        network.offset[:], network.gain[:] = (logits(mean), 1.0) if logits else (mean, spread)
        self._head = None
        if y is None:
            return network
        self._head = Perceptron(bottleneck.shown + context, y[0].numel(), *self._layers)
        self._target_moments = _moments(y)
        return nn.ModuleList([network, self._head])

    def _groups(self, networks: nn.Module, lr: float) -> list[dict[str, Any]]:
        """The weights, grouped by the learning rate that they start with."""
        encoder = self.network.encoder
        rates: dict[Tensor, float] = dict.fromkeys(networks.parameters(), lr)
        # Adam moves every weight alike, so the step of a unit grows with its number of inputs.
        for weight in encoder.input_weights:
            rates[weight] = lr * min(1, _INPUTS_AT_FULL_LR / len(self.network.centre))
        if encoder.deep is None:
            # Only this bias can change the mean σ. At a low rate, a whole fit is too short for it.
            rates[encoder.direct.bias] = max(lr, _LEAST_BIAS_LR)
        return [
            {"params": [weight for weight in rates if rates[weight] == rate], "initial_lr": rate}
            for rate in set(rates.values())
        ]

    def _loss(self, x: Tensor, side: Tensor, y: Tensor | None) -> Tensor:
        network = self.network
        draws = torch.randn(len(x), network.bottleneck.size)
        posterior = network.encode(x.reshape(len(x), -1), draws, side)

        def distortion(keep: int) -> Tensor:
            code = posterior.code if y is None else posterior.code.detach()
            error = self._error(network.decode(code, side, keep).view_as(x), x)
            if y is None:
                return error
            missed = DISTORTIONS["squared"].error(self._answer(posterior.code, side, keep), y)
            return error + missed.reshape(len(y), -1).sum(dim=1)

        loss: Tensor = network.bottleneck(*posterior, distortion).loss.mean()
        return loss

    def _error(self, output: Tensor, x: Tensor) -> Tensor:
        costs = self._distortion.error(output, x)
        if costs.shape[:1] != x.shape[:1] or (self._relevance.dim() and costs.shape != x.shape):
            raise InputError(
                f"The distortion gave costs of shape {tuple(costs.shape)}. Give one an entry, "
                f"{tuple(x.shape)}, or without relevance one an item."
            )
        return (costs * self._relevance).reshape(len(x), -1).sum(dim=1)

    def _answer(self, code: Tensor, side: Tensor, keep: int) -> Tensor:
        assert self._head is not None
        mean, spread = self._target_moments
        outputs: Tensor = self._head(beside(self.network.bottleneck.for_decoder(code, keep), side))
        return mean + spread * outputs.view(len(code), *mean.shape)

    def _posterior(self, data: ArrayLike, context: Any, seed: int) -> Posterior:
        x = as_items("data", data, shape=self._shape)
        draws = generator(seed).standard_normal((len(x), self.network.bottleneck.size), np.float32)
        whole = x.reshape(len(x), -1), torch.from_numpy(draws), self._context(context, len(x))
        chunks = map(self.network.encode, *(part.split(_CHUNK) for part in whole), strict=True)
        return Posterior(*map(torch.cat, zip(*chunks, strict=True)))

    def _output(self, codes: ArrayLike, context: Any, keep: int | None) -> Tensor:
        code = as_items("codes", codes, shape=(self._fitted.bottleneck.size,))
        chunks = zip(
            code.split(_CHUNK), self._context(context, len(code)).split(_CHUNK), strict=True
        )
        outputs = torch.cat([self.network.decode(*chunk, keep) for chunk in chunks])
        return outputs.view(len(code), *self._shape)


def _moments(x: Tensor) -> tuple[Tensor, Tensor]:
    """Each entry's mean, and one spread for all, so that rare entries are not blown up."""
    spread = x.var(dim=0, correction=0).max().sqrt()
    return x.mean(dim=0), spread.where(spread > 0, 1)
