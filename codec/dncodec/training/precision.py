"""The type in which training multiplies matrices."""

import torch
from torch import Tensor

_CPU_HAS_BFLOAT = torch.cpu.get_capabilities().get("avx512_bf16", False)


def quick(tensor: Tensor) -> Tensor:
    """Return `tensor` in bfloat16 where that is several times faster, and else in float32.

    Both hold 8-bit weights and activations exactly. On a CPU that lacks bfloat16, it is many times slower.
    """
    return tensor.bfloat16() if _CPU_HAS_BFLOAT and tensor.is_cpu else tensor.float()
