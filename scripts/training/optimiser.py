"""Muon for the hidden convolutions and Adam for the rest, and a way to repeat a step quickly."""

from collections.abc import Callable
from itertools import groupby

import torch
from torch import Tensor

MOMENTUM = 0.95
MUON_RATE_OVER_ADAM = 5.0
WEIGHT_DECAY = 0.02


def orthogonalise(matrices: Tensor) -> Tensor:
    """Pushes every singular value towards 1, by the Newton-Schulz iteration that Muon uses."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.bfloat16() if x.is_cuda else x
    for _ in range(5):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        x = torch.baddbmm(x, polynomial, x, beta=3.4445)
    return x.float()


class Optimiser:
    """`rate` is a tensor, so that a captured CUDA graph sees it change. `momentum` is Adam's."""

    def __init__(
        self, hidden: list[Tensor], others: list[Tensor], rate: Tensor, momentum: float = 0.9
    ) -> None:
        self.rate = rate
        self.adam = torch.optim.Adam(others, rate, (momentum, 0.99), capturable=rate.is_cuda, fused=True)
        self.groups = [list(group) for _, group in groupby(hidden, lambda weight: weight.shape)]
        self.momenta = [torch.zeros_like(torch.stack(group)) for group in self.groups]
        self.parameters = hidden + others

    @torch.no_grad()
    def step(self, gradients: tuple[Tensor, ...]) -> None:
        """Takes one gradient for each of `parameters`."""
        # One overflow in half precision must not end a run.
        finite = torch.cat([gradient.flatten() for gradient in gradients]).nan_to_num_(0, 0, 0)
        parts = finite.split([parameter.numel() for parameter in self.parameters])
        for parameter, part in zip(self.parameters, parts, strict=True):
            parameter.grad = part.view_as(parameter)
        self.adam.step()
        rate = self.rate * MUON_RATE_OVER_ADAM
        for group, momentum in zip(self.groups, self.momenta, strict=True):
            gradient = torch.stack([weight.grad for weight in group if weight.grad is not None])
            momentum.lerp_(gradient, 1 - MOMENTUM)
            direction = orthogonalise(gradient.lerp(momentum, MOMENTUM).flatten(2))
            change = (direction.view_as(momentum) + WEIGHT_DECAY * torch.stack(group)) * rate
            torch._foreach_sub_(group, list(change))


def as_cuda_graph(step: Callable[[], None], stream: torch.cuda.Stream) -> Callable[[], None]:
    """A step is hundreds of small kernels; launched one by one they leave the GPU idle."""
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay
