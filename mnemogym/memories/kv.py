"""A key-value episodic store."""

from typing import Annotated, Literal, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from mnemogym.memories.autoencoder import Autoencoder
from mnemogym.memories.base import Memory, Pass
from mnemogym.memories.bottleneck import Beta, Bits, Bottleneck
from mnemogym.memories.inputs import Inputs
from mnemogym.memories.kernels.attention import attend
from mnemogym.memories.kernels.tensors import can_compile
from mnemogym.memories.noise import gaussian
from mnemogym.memories.separators import Separator, SeparatorName, SimilarityName, similarities
from mnemogym.memories.standardiser import Standardiser
from mnemogym.memories.state import STREAM, State
from mnemogym.specs import InputError
from mnemogym.specs.options import Width, checked

DEFAULT_CAPACITY = 64
LARGEST_DEFAULT_CAPACITY = 1024
DEFAULT_LAGS = 128

_SHORTEST_BLOCK = 128
_STARTING_BETA = 0.2
# Surprise is summed in whole units of this size, so that every route ranks steps alike.
_SURPRISE_UNIT = 2.0**-10


class _Lookup(NamedTuple):
    """A block of T steps, which attend to N: the last N − T in the store, then their own."""

    attention: Tensor
    """α [B, T, N]"""
    by_lag: Tensor | None
    """b [B, T, N]"""
    items: dict[str, Tensor]
    """[B, N, ...]: the raw inputs, and the noise of their codes if values are compressed."""
    state: State


class KeyValue(Memory):
    """Store each input under a key, and retrieve by a query (Gershman, Fiete & Irie 2025).

        k_j, q_t, v_j = W_k x̃_j, W_q x̃_t, W_v x_j
        features = Σ_j α_j v_j + b_t−j (v_j − v̄) over stored steps j < t
        α = separator(S(q_t, k_j))

        cosine      S = cos(q, k)
        dot         S = q·k / n,  with n = size × the length of x
        kernel      S = exp(−‖q − k‖² / n)

        softmax     α = softmax(null, sharpness · S)      attention
        linear      α = S                                 correlation-matrix memory
        threshold   α ∝ [S > threshold]                   sparse distributed memory
        polynomial  α ∝ max(S, 0)^degree                  dense associative memory
        max         α ∝ [S is the largest]                the nearest neighbour

    The null slot holds nothing, so a query can fail to match; ∝ divides by the sum where that is
    over 1. `threshold` and `max` learn through the slope of a sigmoid and a softmax. x̃ is x over
    each feature's standard deviation, which makes rare features distinctive. v̄ is the value of the
    mean input, so that a long, unchanging delay adds nothing. W_q starts equal to
    W_k, so that at first like retrieves like. The state holds raw inputs, which are encoded with
    the current weights.

    With `beta` or `bits`, v_j is a sample of a β-VAE's code for x_j, drawn once, when it is stored.
    The reported rate is that of one value. Keys stay exact.

    Args:
        size: The width of keys, queries and values.
        capacity: Steps kept. By default a whole episode, up to 1,024, or 64 where the episode's
            length is not known.
        similarity: cosine, dot or kernel.
        separator: softmax, linear, threshold, polynomial or max.
        threshold: What S must exceed, for the threshold separator.
        degree: The power, for the polynomial separator.
        evict: What a full store drops: the 'oldest' step, or the most 'expected' one, which may be
            the newest. Surprise is the observation's squared distance from its mean over training,
            in standard deviations.
        lags: How many of the latest steps can also be read by their lag, with a learned weight b
            that starts at 0. By default 128, or none with evict='expected'. With 0, only content
            drives retrieval.
        beta: If set, values are compressed, at this price for a nat.
        bits: If set, values are compressed, and the price adapts until they hold this many bits.
        weight: The weight of the compressor's loss beside the agent's own.
    """

    recordable = ("advance", "forward")

    @checked
    def __init__(
        self,
        inputs: Inputs,
        size: Width = 32,
        capacity: Annotated[int, Field(ge=1, le=10_000)] | None = None,
        similarity: SimilarityName = "cosine",
        separator: SeparatorName = "softmax",
        threshold: float = 0.5,
        degree: Annotated[float, Field(ge=1, le=32)] = 3,
        evict: Literal["oldest", "expected"] = "oldest",
        lags: Annotated[int, Field(ge=0, le=10_000)] | None = None,
        beta: Beta | None = None,
        bits: Bits | None = None,
        weight: Annotated[float, Field(gt=0)] = 0.005,
    ) -> None:
        super().__init__(inputs)
        self.size, self.similarity, self.evict, self.weight = size, similarity, evict, weight
        self.capacity = capacity or min(
            inputs.horizon or DEFAULT_CAPACITY, LARGEST_DEFAULT_CAPACITY
        )
        self.key = nn.Parameter(torch.randn(inputs.size, size))
        self.query = nn.Parameter(self.key.detach().clone())
        self.compressor: Autoencoder | None = None
        if beta is None and bits is None:
            self.value = nn.Parameter(torch.randn(inputs.size, size))
        else:
            bottleneck = Bottleneck(size, _STARTING_BETA if beta is None else beta, bits, 1, 1)
            # Linear, because every stored step is encoded again at every step.
            self.compressor = Autoencoder(inputs.size, bottleneck, size, depth=0)
        self.separate = Separator(separator, threshold, degree)
        self.standard = Standardiser(inputs.size)
        if lags and evict != "oldest":
            raise InputError(
                "kv: lags needs evict='oldest', since other stores lose count of time."
            )
        lags = DEFAULT_LAGS * (evict == "oldest") if lags is None else lags
        self.lag = nn.Parameter(torch.zeros(lags)) if lags else None

    def initial_state(self, batch: int) -> State:
        """The last `stored` slots are in use, oldest first."""
        state = {
            "inputs": torch.zeros(batch, self.capacity, self.inputs.size),
            "stored": torch.zeros(batch, dtype=torch.int64),
        }
        if self.compressor is None:
            return state
        noise = torch.zeros(batch, self.capacity, self.size)
        return state | {"draws": noise, STREAM: torch.arange(batch)}

    def step(self, x: Tensor, state: State) -> tuple[Tensor, State]:
        return self.advance(x, None, state)

    def advance(self, x: Tensor, first: Tensor | None, state: State) -> tuple[Tensor, State]:
        first = x.new_zeros(len(x), dtype=torch.bool) if first is None else first
        features, state = self._read(x[None], first[None], state)
        return features[0], state

    def forward(self, x: Tensor, first: Tensor, state: State) -> Pass:
        # Blocks keep the cost of a step bounded by the capacity, however long the sequence.
        length, blocks, before = max(self.capacity, _SHORTEST_BLOCK), [], state
        for x_block, first_block in zip(x.split(length), first.split(length), strict=True):
            features, state = self._read(x_block, first_block, state)
            blocks.append(features)
        if self.compressor is None:
            return Pass(torch.cat(blocks), state)
        posterior = self.compressor.encode(x, gaussian(before[STREAM], len(x), self.size)[0])
        loss, rate_bits = self.compressor.cost(x, posterior)
        return Pass(torch.cat(blocks), state, self.weight * loss, rate_bits[..., 0])

    def attention(self, x: Tensor, first: Tensor, state: State) -> Tensor:
        """α [T, B, T]: at [t, b, j], the weight that step t gives to step j of this sequence.

        Under softmax a row is a posterior over which earlier step matches. What it lacks of 1 is on
        the null slot, or on steps from before the sequence.
        """
        return self._look_up(x, first, state).attention[..., -len(x) :].transpose(0, 1)

    def adapt(self, x: Tensor) -> None:
        if self.compressor is not None:
            self.compressor.bottleneck.adjust()
        self.standard.adapt(x)

    def pass_size(self, steps: int) -> int:
        """Each step attends to the store and to its own block, with or without gradients."""
        return steps * (self.capacity + min(steps, max(self.capacity, _SHORTEST_BLOCK)))

    def _read(self, x: Tensor, first: Tensor, state: State) -> tuple[Tensor, State]:
        """A block's features [T, B, size], and the state after it."""
        if not (self._compiles and can_compile(x, self.key)) or any(
            inputs.requires_grad for inputs in (x, state["inputs"])
        ):
            lookup = self._look_up(x, first, state)
            return self._retrieve(lookup), lookup.state
        history = torch.cat([state["inputs"], x.transpose(0, 1)], dim=1)
        standard, separate = self.standard, self.separate
        scale = standard.scale[:, None]
        read, stored = attend(
            history,
            state["stored"],
            first,
            standard.mean,
            scale * self.query,
            scale * self.key,
            separate.log_sharpness.exp(),
            separate.null,
            x.new_empty(0) if self.lag is None else self.lag,
        )
        return read @ self.value, {"inputs": history[:, len(x) :], "stored": stored}

    @property
    def _compiles(self) -> bool:
        kinds = self.similarity, self.separate.kind, self.evict
        return kinds == ("cosine", "softmax", "oldest") and self.compressor is None

    def _look_up(self, x: Tensor, first: Tensor, state: State) -> _Lookup:
        steps, new, after = len(x), {"inputs": x}, {}
        if self.compressor is not None:
            new["draws"], after[STREAM] = gaussian(state[STREAM], steps, self.size)
        history = {key: torch.cat([state[key], new[key].transpose(0, 1)], dim=1) for key in new}

        # Time counts from this block's start. Stored steps have negative times, in their order.
        now = torch.arange(steps, device=x.device)
        began = torch.where(first.T, now, -state["stored"][:, None]).cummax(dim=1).values
        after["stored"] = (steps - began[:, -1]).clamp(max=self.capacity)
        # Skipping the empty slots saves work, but on a GPU finding them would cost a wait.
        earliest = int(began.min()) if can_compile(x) else -self.capacity
        then = torch.arange(earliest, steps, device=x.device)
        items = {key: whole[:, self.capacity + earliest :] for key, whole in history.items()}
        if self.evict == "oldest":
            oldest = torch.maximum(began, now - self.capacity)
            hidden = (then < oldest[..., None]) | (then >= now[:, None])
            after |= {key: whole[:, steps:] for key, whole in history.items()}
        else:
            hidden, slots = self._keep_surprising(items["inputs"], began, then)
            after |= {key: whole.take_along_dim(slots, dim=1) for key, whole in history.items()}

        scale = self.standard.scale[:, None]
        queries = x.transpose(0, 1) @ (scale * self.query)
        keys = items["inputs"] @ (scale * self.key)
        similarity = similarities(self.similarity, queries, keys, self.key.numel())
        by_lag = None
        if self.lag is not None:
            lag = (now[:, None] - then).clamp_(0, len(self.lag) + 1)
            weights = nn.functional.pad(self.lag, (1, 1)).index_select(0, lag.flatten())
            by_lag = torch.where(hidden, 0, weights.view_as(lag))
        return _Lookup(self.separate(similarity, hidden), by_lag, items, state | after)

    def _keep_surprising(self, past: Tensor, began: Tensor, then: Tensor) -> tuple[Tensor, Tensor]:
        """What is out of the store at each step, [B, T, N], and what is left, [B, capacity, 1].

        Dropping the least surprising step whenever the store is full leaves the most surprising of
        the episode so far, so all steps are found at once. Of equals, the newest stay.
        """
        seen, steps = self.inputs.observation, began.shape[1]
        deviation = ((past.detach() - self.standard.mean) * self.standard.scale)[..., seen]
        surprise = (deviation.square() / _SURPRISE_UNIT).clamp(max=2.0**40).long().sum(dim=-1)
        order = surprise.argsort(dim=1, stable=True).flip(1)[:, None]

        # One more row gives the store after the last step.
        began = torch.cat([began, began[:, -1:]], dim=1)[..., None]
        now = torch.arange(steps + 1, device=past.device)[:, None]
        ranked = (then[order] >= began) & (then[order] < now)
        ranked &= ranked.cumsum(dim=-1) <= self.capacity
        kept = torch.zeros_like(ranked).scatter_(-1, order.expand_as(ranked), ranked)
        left = nn.functional.pad(kept[:, -1].byte(), (self.capacity + steps - len(then), 0))
        return ~kept[:, :-1], left.argsort(dim=1, stable=True)[:, steps:, None]

    def _retrieve(self, lookup: _Lookup) -> Tensor:
        """[T, B, size]"""
        weights, by_lag, items, _ = lookup
        values, usual = items["inputs"], self.standard.mean
        if self.compressor is not None:
            values = self.compressor.encode(values, items["draws"]).code
            usual = self.compressor.encode(usual, usual.new_zeros(self.size)).code
        if by_lag is None:
            read = weights @ values
        else:
            read = (weights + by_lag) @ values - by_lag.sum(dim=-1, keepdim=True) * usual
        return (read @ self.value if self.compressor is None else read).transpose(0, 1)
