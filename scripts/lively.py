"""Gives an untrained transformer weights under which all of it matters, for tests and benchmarks."""

import torch
from torch import Tensor, nn

# Parts of parameters' names, and the mean and the deviation that they get.
SPREADS = {"bias_table": (0, 3), "rel_pos_bias": (0, 3), "temperature": (6, 2), "gamma": (0, 0.2)}
# Ends of layers' names, and how much stronger than their inputs they are made.
GAINS = {
    "qkv": 1.5,
    ".q": 2,
    "pos3.2": 5,
    "adjust5": 5,
    "cab.2": 30,
    ".proj": 0.5,
    "fc2": 0.5,
    "project_out": 0.5,
    "to_out.0": 0.5,
}


@torch.no_grad()
def enliven(network: nn.Module, picture: Tensor) -> nn.Module:
    """Each layer keeps the strength of its input for `picture`, and the result stays within the levels."""
    for key, parameter in network.eval().named_parameters():
        spread = next((spread for part, spread in SPREADS.items() if part in key), None)
        if spread:
            parameter.normal_(*spread)
        elif parameter.dim() == 1:
            parameter.add_(0.1 * torch.randn_like(parameter))
        elif parameter.dim() == 2:
            parameter.normal_(0, parameter.shape[1] ** -0.5)
    for key, buffer in network.named_buffers():
        if "running_" in key:
            buffer.add_(0.3 * torch.rand_like(buffer))

    order: dict[nn.Module, None] = {}
    names: dict[nn.Module, str] = {
        layer: name for name, layer in network.named_modules() if isinstance(layer, nn.Conv2d | nn.Linear)
    }

    def keep_strength(layer: nn.Module, inputs: tuple[Tensor], result: Tensor) -> Tensor:
        if layer in order:
            return result
        order[layer] = None
        wanted = next((gain for end, gain in GAINS.items() if names[layer].endswith(end)), 1)
        gain = wanted * (inputs[0].square().mean().clamp(0.25, 1) / result.square().mean()).sqrt()
        for parameter in layer.parameters():
            parameter.mul_(gain)
        return result * gain

    hooks = [layer.register_forward_hook(keep_strength) for layer in names]
    network(picture)
    for hook in hooks:
        hook.remove()

    # The result is linear in the last layer's numbers.
    last = list(order)[-1]
    weights, bias = last.get_parameter("weight"), last.get_parameter("bias")
    bias.zero_()
    full, kept = network(picture), weights.clone()
    weights.zero_()
    bare = network(picture)
    gain = 0.12 / (full - bare).std()
    bias.add_(1)
    bias.mul_((0.5 - (bare + gain * (full - bare)).mean()) / (network(picture) - bare).mean())
    weights.add_(gain * kept)
    return network
