"""Trains the network behind `--interpolate` on a folder of stills, and writes its weights.

Example: python scripts/train_interpolation.py ~/Pictures weights/between/between.safetensors
Needs torch, safetensors and pillow. A CUDA GPU is far quicker than the CPU.
"""

import argparse
import random
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from training.between import Between
from training.optimiser import Optimiser, as_cuda_graph
from training.pictures import read_crops
from training.scenes import Scenes, Stage

RATE, WARM_UP_STEPS = 6e-4, 200
# Keeps half-precision gradients from vanishing. Neither optimiser depends on the scale.
LOSS_SCALE = 1024.0
REPORTS = 8


def errors(network: Between, scenes: Scenes) -> Tensor:
    """Of the frame, and of the motion at all levels."""
    frame, states = network(scenes.first, scenes.second, scenes.moment)
    difference = frame - scenes.truth
    picture = difference.abs().mean() + 0.5 * (difference.square().mean((1, 2, 3)) + 1e-6).sqrt().mean()
    # Without this, the fastest scenes would be all that counts.
    weight = 1 / (1 + scenes.motion.abs().mean((1, 2, 3), keepdim=True) / 12)
    truth, motion = scenes.motion.repeat(1, 2, 1, 1), []
    for state in reversed(states):
        truth = F.avg_pool2d(truth, 2)
        motion.append((weight * ((state[:, :4] - truth).square() + 0.2).sqrt()).mean())
    return torch.stack([picture, torch.stack(motion).mean()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, help="a folder, searched recursively")
    parser.add_argument("weights", type=Path, help="the safetensors file to write")
    parser.add_argument("--seconds", type=float, default=180)
    parser.add_argument("--batch", type=int, default=12)
    parser.add_argument("--side", type=int, default=256, help="of a crop, a multiple of 32")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    device = "cuda" if torch.cuda.is_available() else "cpu"
    crops = read_crops(arguments.pictures, arguments.side, random.Random(0))
    if not crops:
        parser.error(f"{arguments.pictures} holds no picture of at least {arguments.side} pixels a side")
    stills = (
        torch.from_numpy(np.stack([np.asarray(crop) for crop in crops]))
        .permute(0, 3, 1, 2)
        .contiguous()
        .to(device)
    )
    stage, network = Stage(stills, arguments.batch), Between().to(device)

    # The true motion guides the start. In the end the frame counts for most.
    rate, guidance, recent = (torch.zeros(shape, device=device) for shape in ((), (), 2))
    hidden = network.hidden()
    others: list[Tensor] = [own for own in network.parameters() if all(own is not h for h in hidden)]
    optimiser, scenes = Optimiser(hidden, others, rate), stage.scenes()
    beside = torch.cuda.Stream() if stills.is_cuda else None

    def learn() -> None:
        """The next scenes are made meanwhile, in the gaps between the small kernels."""
        if beside:
            beside.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(beside):
            following = stage.scenes()
        both = errors(network, scenes)
        optimiser.step(torch.autograd.grad((both[0] + guidance * both[1]) * LOSS_SCALE, optimiser.parameters))
        recent.lerp_(both.detach().nan_to_num(), 0.005)
        if beside:
            torch.cuda.current_stream().wait_stream(beside)
        for name, value in vars(following).items():
            getattr(scenes, name).copy_(value)

    step: Callable[[], None] = as_cuda_graph(learn, torch.cuda.Stream()) if beside else learn
    start, steps, reports = time.monotonic(), 0, 0
    while (progress := (time.monotonic() - start) / arguments.seconds) < 1:
        steps += 1
        rate.fill_(RATE * min(steps / WARM_UP_STEPS, 1, 1.4 * (1 - progress)))
        guidance.fill_(0.001 + 0.009 * (1 - progress))
        step()
        # Reading the errors waits for the device, which keeps the clock in step with it.
        if steps % 20 == 0 and (latest := recent.tolist()) and progress * REPORTS >= reports + 1:
            reports += 1
            print(f"step {steps}: {255 * latest[0]:.2f} levels and {latest[1]:.2f} pixels out", flush=True)
    print(f"{steps} steps")
    network.export(arguments.weights)


if __name__ == "__main__":
    main()
