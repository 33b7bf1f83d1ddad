"""Hand tensors to compiled loops."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor


def can_compile(*tensors: Tensor, dtype: torch.dtype = torch.float32) -> bool:
    """Whether the compiled loops take these. Anything else goes through torch's own layers."""
    return all(tensor.is_cpu and tensor.dtype is dtype for tensor in tensors)


def has_triton(tensor: Tensor) -> bool:
    """Whether the Triton kernels take it."""
    return tensor.is_cuda and tensor.dtype is torch.float32 and _triton_runs(tensor.device)


@cache
def _triton_runs(device: torch.device) -> bool:
    if not torch.version.cuda or torch.cuda.get_device_capability(device) < (8, 0):
        return False
    try:
        from triton.runtime import driver

        driver.active.get_current_device()
    except Exception:  # It needs Linux, a C compiler and a cache, and fails differently for each.
        return False
    return True


def arrays(*tensors: Tensor) -> list[Any]:
    """C-contiguous arrays, which share memory where they can. Gradients must be off."""
    return [np.ascontiguousarray(tensor.numpy()) for tensor in tensors]
