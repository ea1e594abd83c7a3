"""A small seeded network of each of the community's families, as spandrel builds it."""

import numpy as np
import torch
from PIL import Image
from spandrel.architectures import ESRGAN, PLKSR, RCAN, SPAN, Compact, MoSR, RealCUGAN
from torch import nn

from conftest import ROOT


def esrgan(**options):
    return ESRGAN.ESRGAN(**{"num_blocks": 2, "num_filters": 16, **options})


def real_plksr(**options):
    return PLKSR.RealPLKSR(**{"n_blocks": 2, "upscaling_factor": 2, **options})


def plksr(**options):
    return PLKSR.PLKSR(**{"dim": 24, "n_blocks": 2, "upscaling_factor": 3, **options})


def mosr(**options):
    return MoSR.MoSR(**{"dim": 32, "n_block": 2, "upscale": 2, **options})


def rcan(**options):
    return RCAN.RCAN(**{"n_resgroups": 2, "n_resblocks": 2, "n_feats": 32, "scale": 2, **options})


NETWORKS = {
    "esrgan": lambda: esrgan(num_filters=64),
    "esrgan-x1": lambda: esrgan(scale=1, num_filters=8),
    "esrgan-x8": lambda: esrgan(scale=8, num_filters=12),
    "esrgan-plus": lambda: esrgan(scale=2, plus=True),
    "esrgan-grey": lambda: esrgan(scale=2, in_nc=1, out_nc=1),
    "esrgan-rgba": lambda: esrgan(scale=2, in_nc=4, out_nc=4),
    "esrgan-unshuffle-x2": lambda: esrgan(in_nc=12, shuffle_factor=2),
    "esrgan-unshuffle-x1": lambda: esrgan(in_nc=48, shuffle_factor=4),
    "compact": lambda: Compact.Compact(num_feat=24, num_conv=3, upscale=2),
    "compact-x1": lambda: Compact.Compact(num_feat=24, num_conv=2, upscale=1),
    "span": lambda: SPAN.SPAN(num_in_ch=3, num_out_ch=3, feature_channels=16, upscale=2),
    "span-no-norm": lambda: SPAN.SPAN(num_in_ch=3, num_out_ch=3, feature_channels=12, upscale=4, norm=False),
    "realplksr": lambda: real_plksr(upscaling_factor=4),
    "realplksr-x1": lambda: real_plksr(upscaling_factor=1, dim=32, kernel_size=13, use_ea=False),
    "realplksr-layer-norm": lambda: real_plksr(dim=32, layer_norm=True),
    "realplksr-dysample": lambda: real_plksr(dim=32, dysample=True),
    "realplksr-dysample-x3": lambda: real_plksr(dim=16, dysample=True, upscaling_factor=3),
    "plksr": lambda: plksr(ccm_type="DCCM"),
    "plksr-sparse": lambda: plksr(lk_type="SparsePLK"),
    "plksr-rectangles": lambda: plksr(lk_type="RectSparsePLK", ccm_type="ICCM"),
    "cugan": RealCUGAN.UpCunet2x,
    "cugan-x3-pro": lambda: RealCUGAN.UpCunet3x(pro=True),
    "cugan-x4": RealCUGAN.UpCunet4x,
    "cugan-fast": RealCUGAN.UpCunet2x_fast,
    "mosr": mosr,
    "mosr-dysample": lambda: mosr(dim=16, upsampler="dys"),
    "mosr-ensemble": lambda: mosr(dim=16, upsampler="gps", upscale=3),
    "rcan": rcan,
    "rcan-x3": lambda: rcan(scale=3, norm=False),
    "rcan-unshuffle": lambda: rcan(unshuffle_mod=True),
}


def photograph(channels=3, size=(45, 41)):
    """As [channel, y, x] levels. Its alpha is another photograph's grey, and never quite clear."""
    colour, other = (
        Image.open(ROOT / "assets" / name).crop((100, 70, 100 + size[0], 70 + size[1]))
        for name in ("circuit.png", "guitar.png")
    )
    picture = colour.convert({1: "L", 3: "RGB", 4: "RGBA"}[channels])
    if channels == 4:
        picture.putalpha(other.convert("L").point(lambda level: 1 + level // 2))
    return np.atleast_3d(np.asarray(picture)).transpose(2, 0, 1)


def channels_of(name):
    return {"grey": 1, "rgba": 4}.get(name.split("-")[-1], 3)


@torch.no_grad()
def seeded(name):
    """With weights under which every layer matters, and the result stays within the levels."""
    torch.manual_seed(0)
    network, order = NETWORKS[name]().eval(), []
    picture = torch.tensor(photograph(channels_of(name), (48, 48)))[None] / 255
    for key, parameter in network.named_parameters():
        if parameter.dim() == 1 or "scope" in key:
            parameter += 0.1 * torch.randn_like(parameter)

    def keep_strength(layer, inputs, result):
        order.append(layer)
        gain = (inputs[0].square().mean() / result.square().mean()).sqrt()
        for parameter in layer.parameters():
            parameter *= gain
        return result * gain

    convs = [
        m
        for key, m in network.named_modules()
        if isinstance(m, (nn.Conv2d, nn.ConvTranspose2d)) and "_mean" not in key
    ]
    hooks = [layer.register_forward_hook(keep_strength) for layer in convs]
    network(picture.clone())
    for hook in hooks:
        hook.remove()

    # The result is linear in the last layer's weights and bias.
    last, weights = order[-1], order[-1].weight.clone()
    full = network(picture.clone())
    last.weight.zero_(), last.bias.zero_()
    bare = network(picture.clone())
    last.weight += weights * 0.12 / (full - bare).std()
    before = network(picture.clone()).mean()
    last.bias += 1
    last.bias *= (0.5 - before) / (network(picture.clone()).mean() - before)
    return network
