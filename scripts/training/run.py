"""One network in training."""

import copy
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from . import pairs
from .networks import Deep, Parameters
from .optimiser import Optimiser, as_cuda_graph
from .perceptual import Features, PerceptualLoss
from .recipes import Network, Recipe, Round
from .supply import Stock, Supply
from .unet import UNet

CHECKPOINTS = 10
WARM_UP_STEPS = 300
BATCHES_TO_FIT = 8
# A squared error too small to see. Without it, nearly flat crops would count for most.
NEGLIGIBLE = 1e-4


class Run:
    """A round that raises PSNR, and keeps the checkpoint that does best on the held-out crops."""

    # Keeps half-precision gradients from vanishing. Neither optimiser depends on the scale.
    loss_scale = 64.0

    def __init__(
        self, recipe: Recipe, round: Round, stock: Stock, file: Path, start: Parameters | None
    ) -> None:
        self.round, self.file, device = round, file, stock.crops.device
        self.network = recipe.network(recipe.scale).to(device)
        if start:
            self.network.begin_with(start)
        self.rate = torch.zeros((), device=device)
        hidden = self.network.hidden()
        learned = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        others: list[Tensor] = [parameter for parameter in learned if all(parameter is not h for h in hidden)]
        self.optimiser = Optimiser(hidden, others, self.rate)
        self.supply = Supply(recipe, round, stock, self.network.channels)
        self.steps_done, self.best, self.start = 0, float("-inf"), time.monotonic()
        # Each run has a stream of its own, so that one's small kernels fill another's gaps.
        self.stream = torch.cuda.Stream() if stock.crops.is_cuda else None
        self.step: Callable[[], None] = self.learn

    def parameters(self) -> Parameters:
        """All but the last layer, whose shape depends on the scale."""
        assert not isinstance(self.network, UNet)
        last = f"weights.{len(self.network.weights) - 1}"
        return {name: value for name, value in self.network.state_dict().items() if name != last}

    def result_and_truth(self, small: Tensor, large: Tensor) -> tuple[Tensor, Tensor]:
        network, extension = self.network, self.round.extension
        result = pairs.as_corners(network, small, extension, network.scale) if extension else network(small)
        truth = F.pad(large, [-network.lost_border * network.scale] * 4)
        if isinstance(network, UNet):  # Its smaller scales are fitted to results that are not clamped.
            return result, truth
        # Overshooting pure black or white costs nothing, since the output is clamped.
        return torch.where(result.clamp(0, 1) == truth, truth, result), truth

    def psnr(self, small: Tensor, large: Tensor) -> Tensor:
        result, truth = self.result_and_truth(small, large)
        return -10 * ((result - truth).square().mean((1, 2, 3)) + NEGLIGIBLE).log10().mean()

    def ripple_penalty(self) -> Tensor | float:
        if not self.round.ripple:
            return 0
        assert isinstance(self.network, Deep)
        return self.round.ripple * self.network.ripple()

    def learn(self) -> None:
        loss = self.ripple_penalty() - self.psnr(*self.supply.next())
        self.optimiser.step(torch.autograd.grad(loss * self.loss_scale, self.optimiser.parameters))

    @property
    def is_finished(self) -> bool:
        return self.steps_done == self.round.steps

    def share_of_rate(self, progress: float) -> float:
        return 1 - progress

    def advance(self) -> None:
        steps, done = self.round.steps, self.steps_done
        if self.stream and not done:
            self.step = as_cuda_graph(self.learn, self.stream)
        with torch.cuda.stream(self.stream):
            self.rate.fill_(
                self.round.rate * min((done + 1) / WARM_UP_STEPS, self.share_of_rate(done / steps))
            )
            self.step()
            self.steps_done += 1
            if self.steps_done % max(steps // CHECKPOINTS, 1) == 0 or self.is_finished:
                self.checkpoint()

    @torch.no_grad()
    @torch.compiler.set_stance("force_eager")  # Not worth compiling again for another shape.
    def checkpoint(self) -> None:
        score = float(self.psnr(*self.supply.held_out))
        seconds = time.monotonic() - self.start
        print(
            f"{self.file.stem} step {self.steps_done}: {score:.3f} dB held out, {seconds:.0f} s", flush=True
        )
        self.keep(score)

    def keep(self, score: float) -> None:
        if score > self.best:
            self.best = score
            self.export(self.network)

    def export(self, network: Network) -> None:
        if isinstance(network, UNet):
            network.fit_smaller_scales([self.supply.next()[0] for _ in range(BATCHES_TO_FIT)])
        copy.deepcopy(network).cpu().export(self.file)


class AdversarialRun(Run):
    """A round against a discriminator. It keeps a running mean of the weights, which swing in the contest."""

    loss_scale = 16384.0
    steps_averaged = 300

    def __init__(
        self, recipe: Recipe, round: Round, stock: Stock, file: Path, start: Parameters, features: Path
    ) -> None:
        super().__init__(recipe, round, stock, file, start)
        assert round.perceptual
        samples = torch.cat([self.supply.next()[1] for _ in range(3)])
        self.loss = PerceptualLoss(round.perceptual, Features(features, samples), self.rate)
        self.mean, self.first = copy.deepcopy(self.network), copy.deepcopy(self.network)

    def learn(self) -> None:
        ours, theirs = self.loss(*self.result_and_truth(*self.supply.next()))
        ours = ours + self.ripple_penalty()
        own, others = self.optimiser.parameters, self.loss.optimiser.parameters
        gradients = torch.autograd.grad(ours * self.loss_scale + theirs, own + others)
        self.optimiser.step(gradients[: len(own)])
        self.loss.optimiser.step(gradients[len(own) :])
        with torch.no_grad():
            mean, latest = list[Tensor](self.mean.parameters()), list[Tensor](self.network.parameters())
            torch._foreach_lerp_(mean, latest, 1 / self.steps_averaged)

    def share_of_rate(self, progress: float) -> float:
        return min(1, 2.1 - 2 * progress)

    def keep(self, score: float) -> None:
        """Whatever the score, since PSNR falls as detail is invented."""
        result = copy.deepcopy(self.mean)
        for own, first in zip(result.parameters(), self.first.parameters(), strict=True):
            own.lerp_(first, self.round.restraint)
        self.export(result)
