"""A small seeded network of each family of transformers, as spandrel builds it."""

from functools import partial

import torch
from spandrel.architectures import DAT, DRCT, HAT, RGT, OmniSR, SwinIR
from spandrel_extra_arches.architectures import SRFormer

from families import channels_of, photograph
from lively import enliven

SMALL = {"embed_dim": 36, "num_heads": [2, 2], "upscale": 2}
SWIN = {**SMALL, "depths": [2, 2], "mlp_ratio": 2, "upsampler": "pixelshuffle"}
STRIPES = {**SMALL, "embed_dim": 108, "num_heads": [6, 2], "depth": [4, 2], "split_size": [4, 16]}

swinir = partial(SwinIR.SwinIR, **SWIN, window_size=8)
dat = partial(DAT.DAT, **STRIPES, expansion_factor=2)
omnisr = partial(OmniSR.OmniSR, res_num=2, num_feat=32, up_scale=2)
hat = partial(HAT.HAT, **SWIN, window_size=16, squeeze_factor=6)
rgt = partial(RGT.RGT, **STRIPES, mlp_ratio=2)
drct = partial(DRCT.DRCT, **SWIN | {"depths": [6], "num_heads": [6]}, gc=16, window_size=8)
srformer = partial(SRFormer.SRFormer, **SWIN, window_size=16)

NETWORKS = {
    "swinir": swinir,
    "swinir-real-x4": partial(swinir, upsampler="nearest+conv", upscale=4, resi_connection="3conv"),
    "swinir-real-x2": partial(swinir, upsampler="nearest+conv"),
    "swinir-real-x8": partial(swinir, upsampler="nearest+conv", upscale=8),
    "swinir-light-x3": partial(swinir, upsampler="pixelshuffledirect", upscale=3),
    "swinir-denoise": partial(swinir, upsampler="", upscale=1),
    "swinir-jpeg-grey": partial(
        swinir, upsampler="", upscale=1, window_size=7, img_size=126, img_range=255, in_chans=1
    ),
    "swinir-unshuffle": partial(swinir, upsampler="nearest+conv", upscale=4, start_unshuffle=2),
    "dat": dat,
    "dat-wide-x3": partial(
        dat, split_size=[8, 32], upscale=3, embed_dim=90, num_heads=[2, 6], qkv_bias=False
    ),
    "dat-light-grey": partial(dat, upsampler="pixelshuffledirect", resi_connection="3conv", in_chans=1),
    "dat-x1": partial(dat, upscale=1),
    "omnisr": omnisr,
    "omnisr-x3": partial(omnisr, up_scale=3, num_feat=64, block_num=2, res_num=1, pe=False),
    "omnisr-odd-grey": partial(omnisr, window_size=5, num_in_ch=1, num_out_ch=1, up_scale=1),
    "hat": hat,
    "hat-bare-x4": partial(
        hat, upscale=4, window_size=8, resi_connection="identity", patch_norm=False, overlap_ratio=0.25
    ),
    "rgt": rgt,
    "rgt-x3-grey": partial(rgt, upscale=3, in_chans=1, resi_connection="3conv", split_size=[8, 8]),
    "drct": drct,
    "drct-unshifted": partial(
        drct, window_size=16, img_size=16, embed_dim=30, gc=12, resi_connection="identity"
    ),
    "srformer": srformer,
    "srformer-odd-shift": partial(srformer, window_size=22, upsampler="nearest+conv", upscale=4),
    "srformer-light": partial(srformer, window_size=24, upsampler="pixelshuffledirect"),
}


def seeded(name):
    torch.manual_seed(0)
    network = enliven(NETWORKS[name](), torch.tensor(photograph(channels_of(name), (48, 48)))[None] / 255)
    if "unshuffle" in name:  # Such files have their first layer behind the unshuffle.
        network.conv_first = torch.nn.Sequential(torch.nn.Identity(), network.conv_first)
    return network
