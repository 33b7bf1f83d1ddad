"""CUDA graphs, acted out on the CPU: torch's operations are taped, and run again in place."""

import sys
from contextlib import contextmanager, nullcontext

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from mnemogym.agents import PPO, graphs
from mnemogym.agents.gpu_actor import GPUActor
from mnemogym.memories.recurrence import GRU


class Tape(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations, self.fresh = [], True

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation is not torch.ops.aten._local_scalar_dense.default, "reads a value"
        result = operation(*args, **kwargs or {})
        if not operation.is_view and torch.Tag.inplace_view not in operation.tags:
            self.operations.append((operation, args, kwargs or {}, tree_leaves(result)))
        return result

    @torch.no_grad()
    def replay(self):
        # Unlike a real recording, taping has just done the work once.
        for operation, args, kwargs, outputs in () if self.fresh else self.operations:
            for old, new in zip(outputs, tree_leaves(operation(*args, **kwargs)), strict=True):
                if torch.is_tensor(old) and old is not new:
                    old.data.copy_(new)
        self.fresh = False


@contextmanager
def pretending(monkeypatch):
    """Agents take a GPU's routes, through torch alone, since a tape misses compiled loops."""

    def by_cell(cell, x, first, h, noise=None):
        states = []
        for t in range(len(x)):
            (h,) = cell._step(x[t], (h * ~first[t, :, None],))
            states.append(h := h if noise is None else h + noise[t])
        return torch.stack(states)

    def new_actor(agent, rng, greedy=False, graphs=None):
        return GPUActor(agent.network, rng, greedy, graphs)

    with monkeypatch.context() as patch:
        for name, module in list(sys.modules.items()):
            if name.startswith("mnemogym.") and "can_compile" in vars(module):
                patch.setattr(module, "can_compile", lambda *_, **__: False)
        patch.setattr("mnemogym.memories.recurrence.has_triton", lambda _: True)
        patch.setattr(GRU, "_on_chip", by_cell)
        patch.setattr(PPO, "_new_actor", new_actor)
        patch.setattr(graphs.Graphs, "possible", True)
        patch.setattr(graphs, "_rehearsal", nullcontext)
        patch.setattr(graphs, "_recording", lambda _: Tape())
        yield
