"""Times the community's model families beside cuDNN and PyTorch, on one GPU in one run.

Example: python scripts/families_benchmark.py target/release/vkupscale --chart docs/images/families.svg
Needs spandrel and torch with CUDA, or with --cpu onnxruntime, ncnn and pnnx. Arguments it does not know
go to `vkupscale bench`.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from spandrel.architectures import ESRGAN, PLKSR, SPAN, Compact, RealCUGAN
from torch import Tensor, nn

from cuda_timing import replayed_ms


def span() -> nn.Module:
    """Untrained, it is chaotic on levels up to 255, so its first layer is made to weaken them."""
    network = SPAN.SPAN(num_in_ch=3, num_out_ch=3, upscale=2)
    for layer in (network.conv_1.sk, network.conv_1.conv[2]):
        layer.weight.data /= 16
    return network


FAMILIES: dict[str, tuple[str, Callable[[], nn.Module]]] = {
    "esrgan": ("ESRGAN ×4", partial(ESRGAN.ESRGAN, num_blocks=23)),
    "esrgan6": ("ESRGAN ×4, 6 blocks", partial(ESRGAN.ESRGAN, num_blocks=6)),
    "realplksr": ("RealPLKSR ×4", PLKSR.RealPLKSR),
    "cugan": ("Real-CUGAN ×2", RealCUGAN.UpCunet2x),
    "span": ("SPAN ×2", span),
    "compact": ("Compact ×4", Compact.Compact),
}
COLOURS = ["#2f6fde", "#7d8796", "#c3c9d2"]
Conv = nn.Conv2d | nn.ConvTranspose2d


@dataclass
class Result:
    title: str
    times: dict[str, float]  # Ours first.


def convolutions(network: nn.Module) -> list[Conv]:
    return [module for module in network.modules() if isinstance(module, Conv)]


def with_lively_weights(network: nn.Module) -> nn.Module:
    """Random, and scaled to keep the features strong, so that the GPU has realistic numbers to work on."""

    def keep_strength(layer: nn.Module, inputs: tuple[Tensor], result: Tensor) -> Tensor:
        order.append(layer)
        gain = (inputs[0].square().mean().clamp(max=1) / result.square().mean()).sqrt()
        for parameter in layer.parameters():
            parameter.mul_(gain)
        return result * gain

    order: list[nn.Module] = []
    hooks = [layer.register_forward_hook(keep_strength) for layer in convolutions(network)]
    result = network.eval()(torch.rand(1, 3, 48, 48))
    for parameter in order[-1].parameters():
        parameter.mul_(0.1 / result.square().mean().sqrt())
    for hook in hooks:
        hook.remove()
    for module in network.modules():
        if hasattr(module, "update_params"):  # SPAN would fold its layers anew at every call.
            vars(module)["update_params"] = lambda: None
    return network


def on_gpu(tensor: Tensor) -> Tensor:
    return tensor.cuda().half().contiguous(memory_format=torch.channels_last)


def alone_ms(layer: Conv, size: torch.Size) -> float:
    """Without its bias, and with its channels padded to eight, which cuDNN's matrix kernels need."""
    inputs, outputs = (-(-count // 8) * 8 for count in (layer.in_channels, layer.out_channels))
    kind: Callable[..., Conv] = type(layer)
    twin = kind(inputs, outputs, layer.kernel_size, layer.stride, layer.padding, bias=False)
    twin.weight.data = on_gpu(twin.weight.data)
    return replayed_ms(partial(twin, on_gpu(torch.randn(1, inputs, *size, device="cuda"))), 20)


def gpu_peers(network: nn.Module, width: int, height: int) -> dict[str, float]:
    network.cuda().half()
    for layer in convolutions(network):
        layer.weight.data = on_gpu(layer.weight.data)
    picture = on_gpu(torch.rand(1, 3, height, width))
    whole = replayed_ms(partial(network, picture), 7)
    calls: list[tuple[Conv, torch.Size]] = []
    for layer in convolutions(network):
        layer.register_forward_hook(lambda layer, inputs, _: calls.append((layer, inputs[0].shape[2:])))
    network(picture)
    kinds = {(repr(layer), size): (layer, size) for layer, size in calls}
    times = {kind: alone_ms(*call) for kind, call in kinds.items()}
    return {
        "cuDNN, convolutions alone": sum(times[repr(layer), size] for layer, size in calls),
        "PyTorch": whole,
    }


def cpu_peers(network: nn.Module, width: int, height: int, folder: Path) -> dict[str, float]:
    import onnxruntime

    path, axes = folder / "peer.onnx", {"input": {2: "height", 3: "width"}}
    torch.onnx.export(
        network, (torch.rand(1, 3, 48, 48),), path, input_names=["input"], dynamic_axes=axes, dynamo=False
    )
    inputs, times, cores = (
        {"input": torch.rand(1, 3, height, width).numpy()},
        [],
        len(os.sched_getaffinity(0)),
    )
    for threads in {cores, max(cores // 2, 1)}:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        times.append(statistics.median(timeit.repeat(partial(session.run, None, inputs), number=1, repeat=3)))
    return {"ONNX Runtime": min(times) * 1e3, "ncnn": ncnn_ms(network, inputs["input"], folder)}


def ncnn_ms(network: nn.Module, picture: np.ndarray, folder: Path) -> float:
    """In fp32, on as many of the cores as suits it best."""
    import ncnn
    import pnnx

    with contextlib.chdir(folder):
        pnnx.export(network, "peer.pt", torch.rand(1, 3, 48, 48), fp16=False, check_trace=False)
    times, cores = [], len(os.sched_getaffinity(0))
    for threads in {cores, max(cores // 2, 1)}:
        net = ncnn.Net()
        net.opt.num_threads, net.opt.use_vulkan_compute, net.opt.use_bf16_storage = threads, False, False
        net.opt.use_fp16_storage = net.opt.use_fp16_packed = net.opt.use_fp16_arithmetic = False
        net.load_param(str(folder / "peer.ncnn.param"))
        net.load_model(str(folder / "peer.ncnn.bin"))

        def run(net: ncnn.Net = net) -> None:
            with net.create_extractor() as extractor:
                extractor.input("in0", ncnn.Mat(picture[0]).clone())
                extractor.extract("out0")

        times.append(statistics.median(timeit.repeat(run, number=1, repeat=5)))
    return min(times) * 1e3


def chart(results: list[Result], subtitle: str) -> str:
    """Each family's bars are scaled to its slowest."""
    height = 92 + 70 * len(results)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" font-family="sans-serif" '
        'font-size="14" fill="#1f2430">',
        f'<rect width="760" height="{height}" rx="8" fill="#fff"/>',
        '<text x="20" y="30" font-size="17" font-weight="bold">'
        "Milliseconds a frame: shorter is faster</text>",
        f'<text x="20" y="50" fill="#5b6472">{subtitle}</text>',
    ]
    for name, colour, x in zip(results[0].times, COLOURS, (180, 290, 510), strict=False):
        lines.append(f'<rect x="{x}" y="64" width="12" height="12" fill="{colour}"/>')
        lines.append(f'<text x="{x + 18}" y="75">{name}</text>')
    for index, result in enumerate(results):
        top = 92 + 70 * index
        lines.append(f'<text x="168" y="{top + 32}" text-anchor="end">{result.title}</text>')
        for row, (ms, colour) in enumerate(zip(result.times.values(), COLOURS, strict=False)):
            y, length = top + 19 * row, 500 * ms / max(result.times.values())
            lines.append(f'<rect x="180" y="{y}" width="{length:.1f}" height="16" rx="2" fill="{colour}"/>')
            lines.append(f'<text x="{186 + length:.1f}" y="{y + 13}" font-size="13">{ms:.3g}</text>')
    return "\n".join([*lines, "</svg>", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the vkupscale program")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--size", default="1280x720")
    parser.add_argument("--cpu", action="store_true", help="the CPU back end beside ONNX Runtime and ncnn")
    parser.add_argument("--chart", type=Path, help="draw everything into this SVG file")
    arguments, passed_on = parser.parse_known_args()
    width, height = map(int, arguments.size.split("x"))
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True

    results = []
    for title, build in map(FAMILIES.__getitem__, arguments.families):
        with tempfile.TemporaryDirectory() as name:
            network, path = with_lively_weights(build()), Path(name, "model.pth")
            torch.save(network.state_dict(), path)
            command = [arguments.binary, "bench", "--json", "-n", path, "--size", arguments.size, *passed_on]
            command += ["-g", "cpu"] if arguments.cpu else ["--variant", "auto"]
            report = json.loads(subprocess.check_output(command))
            peers = (
                cpu_peers(network, width, height, Path(name))
                if arguments.cpu
                else gpu_peers(network, width, height)
            )
        torch.cuda.empty_cache()
        row = report["variants"][0]
        results.append(Result(title, {"vkupscale": row["network_ms"], **peers}))
        ratios = "; ".join(f"{peer} {ms:.2f} ms, {ms / row['network_ms']:.2f}x" for peer, ms in peers.items())
        print(
            f"{title}: {row['variant']} {row['network_ms']:.2f} ms, error {row['max_error']}; {ratios}",
            flush=True,
        )
    if arguments.chart:
        arguments.chart.write_text(chart(results, f"{width}×{height} input, fp16, {report['device']}"))


if __name__ == "__main__":
    main()
