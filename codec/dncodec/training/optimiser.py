"""Muon for hidden weights and Adam for the rest, on a schedule that warms up and decays linearly."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from dncodec.training.precision import quick

# Muon's rate for a run of 1000 steps. It falls as the cube root of the run's length.
_RATE = 0.02
# A network that is trained already would forget too much at the full rate.
_TRAINED_SHARE = 0.55
_ADAM_SHARE = 0.25
_WARM_UP = 40


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum (Jordan et al., 2024).

    PyTorch's own works in bfloat16 even on CPUs that lack it.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float, decay: float = 0.02) -> None:
        super().__init__(parameters, {"lr": lr, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                    direction = weight.grad.lerp(momentum.lerp_(weight.grad, 0.05), 0.95)
                    update = _orthogonalise(direction.flatten(1)).reshape(weight.shape)
                    stretch = max(1, len(weight) / weight[0].numel()) ** 0.5
                    weight.mul_(1 - group["lr"] * group["decay"]).sub_(update, alpha=group["lr"] * stretch)


def _orthogonalise(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = quick(matrix / (matrix.norm() + 1e-12))
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix


class Optimiser:
    def __init__(self, module: nn.Module, steps: int, trained: bool = False) -> None:
        self.module, self.steps = module, steps
        named = dict(module.named_parameters())
        hidden = [name for name in named if name.endswith(".weight") and "head" not in name]
        rate = _RATE * (1000 / max(steps, 500)) ** (1 / 3) * (_TRAINED_SHARE if trained else 1)
        self.parts = {
            rate: Muon([named.pop(name) for name in hidden], rate),
            rate * _ADAM_SHARE: torch.optim.Adam(named.values(), betas=(0.9, 0.99), fused=True),
        }

    def step(self, loss: Tensor, number: int) -> None:
        self.module.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.module.parameters(), 10.0, foreach=True)
        for rate, part in self.parts.items():
            part.param_groups[0]["lr"] = rate * min((number + 1) / _WARM_UP, 1 - number / self.steps)
            part.step()
