"""Times cuDNN and ncnn at their best beside `vkupscale bench`, on one GPU in one run.

Example: python scripts/peers.py target/release/vkupscale --chart docs/images/stages.svg
Needs torch with CUDA and ncnn, or with --cpu onnxruntime. Arguments it does not know go to `vkupscale bench`.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
import timeit
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Network:
    """A chain of convolutions and a pixel shuffle. Time does not depend on the weights' values."""

    model: str
    scale: int
    layers: list[tuple[int, int, int]]  # outputs, inputs, filter size

    def random_weights(self) -> list[tuple[Array, Array]]:
        rng = np.random.default_rng(0)
        return [
            (
                rng.normal(0, (2 / (i * k * k)) ** 0.5, (o, i, k, k)).astype(np.float32),
                rng.normal(0, 0.1, o).astype(np.float32),
            )
            for o, i, k in self.layers
        ]


NETWORKS = {
    "fast": Network("fast", 3, [(64, 1, 5), (64, 64, 3), (32, 64, 3), (9, 32, 3)]),
    # The peers get ReLU for its PReLU and skip adding the input back, both in their favour.
    "animevideo": Network("realesr-animevideov3", 4, [(64, 3, 3), *[(64, 64, 3)] * 16, (48, 64, 3)]),
}


def cudnn_times(network: Network, width: int, height: int, compiled: bool) -> dict[str, float]:
    """fp16, channels last, algorithms searched, replayed as a CUDA graph, timed by events."""
    import torch
    import torch.nn.functional as F

    from cuda_timing import replayed_ms

    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)

    def on_gpu(array: Array, multiple: int, axes: int) -> torch.Tensor:
        padding = [(0, -n % multiple if i < axes else 0) for i, n in enumerate(array.shape)]
        tensor = torch.from_numpy(np.pad(array, padding)).cuda().half()
        return tensor.contiguous(memory_format=torch.channels_last) if array.ndim == 4 else tensor

    def forward(picture: torch.Tensor, layers: list[list[torch.Tensor]], fused: bool) -> object:
        for weight, bias in layers[:-1]:
            pad = (weight.shape[2] // 2,) * 2
            if fused:
                picture = torch.cudnn_convolution_relu(picture, weight, bias, (1, 1), pad, (1, 1), 1)
            else:
                picture = F.conv2d(picture, weight, bias, padding=pad).relu_()
        picture = F.conv2d(picture, layers[-1][0], layers[-1][1], padding=1)
        return F.pixel_shuffle(picture[:, : network.layers[-1][0]], network.scale)

    median_ms = partial(replayed_ms, repeats=200, warm_ups=5, dropped=50)
    times = {}
    for multiple in (1, 8, 16):  # Padded channels let cuDNN use its matrix kernels on every layer.
        layers = [[on_gpu(w, multiple, 2), on_gpu(b, multiple, 1)] for w, b in network.random_weights()]
        picture = torch.rand(1, layers[0][0].shape[1], height, width, device="cuda").half()
        picture = picture.contiguous(memory_format=torch.channels_last)
        for fused in (False, True):
            name = f"channels padded to {multiple}, ReLU {'fused' if fused else 'apart'}"
            times[name] = median_ms(partial(forward, picture, layers, fused))
        if compiled and multiple == 8:
            tuned = torch.compile(forward, mode="max-autotune-no-cudagraphs")
            times["torch.compile, max-autotune"] = median_ms(partial(tuned, picture, layers, False))
    return times


def ncnn_times(network: Network, width: int, height: int) -> dict[str, float]:
    """ncnn's wheel has no GPU timer, so this is what one more copy of the network adds to a run.

    That leaves out the upload and the download. The shuffle is left out too, in ncnn's favour.
    """
    import ncnn

    if ncnn.get_gpu_count() == 0:
        raise SystemExit("ncnn finds no Vulkan device, and would quietly run on the CPU")
    pixels = np.random.default_rng(0).random((network.layers[0][1], height, width), np.float32)

    layers = network.random_weights()

    def median_ms(copies: int, options: dict[str, bool]) -> float:
        def blobs(layer: int) -> str:
            return " ".join(f"b{copy}_{layer}" for copy in range(copies))

        lines, blob = ["Input in 0 1 input", f"Split split 1 {copies} input {blobs(0)}"], b""
        for copy in range(copies):
            for n, (weight, bias) in enumerate(layers):
                size, relu = weight.shape[2], int(n + 1 < len(layers))
                settings = f"0={len(bias)} 1={size} 4={size // 2} 5=1 6={weight.size} 9={relu}"
                lines.append(f"Convolution c{copy}_{n} 1 1 b{copy}_{n} b{copy}_{n + 1} {settings}")
                blob += bytes(4) + weight.tobytes() + bias.tobytes()
            ends = f"b{copy}_{len(layers)} b{copy}_{len(layers) + 1}"
            lines.append(f"Crop crop{copy} 1 1 {ends} 0=0 1=0 2=0 3=1 4=1 5=1")
        lines.append(f"Concat join {copies} 1 {blobs(len(layers) + 1)} output")
        net = ncnn.Net()
        for name, value in {"use_vulkan_compute": True, **options}.items():
            setattr(net.opt, name, value)
        with tempfile.TemporaryDirectory() as folder:
            param, weights = Path(folder, "peer.param"), Path(folder, "peer.bin")
            param.write_text("\n".join(["7767517", f"{len(lines)} {len(lines) + copies - 1}", *lines, ""]))
            weights.write_bytes(blob)
            if net.load_param(str(param)) or net.load_model(str(weights)):
                raise SystemExit("ncnn could not load the network")
        picture, times = ncnn.Mat(pixels).clone(), []
        for _ in range(40):
            start = time.perf_counter()
            with net.create_extractor() as extractor:
                extractor.input("input", picture)
                if extractor.extract("output")[0]:
                    raise SystemExit("ncnn failed to run the network")
            times.append((time.perf_counter() - start) * 1e3)
        net.clear()
        return statistics.median(times[10:])

    times = {}
    for winograd in (True, False):
        few, many = (median_ms(copies, {"use_winograd_convolution": winograd}) for copies in (2, 6))
        name = f"Winograd {'on' if winograd else 'off'} (2 copies {few:.2f} ms, 6 copies {many:.2f} ms)"
        times[name] = (many - few) / 4
    return times


def onnx_runtime_times(network: Network, width: int, height: int) -> dict[str, float]:
    """The bundled file on every core, by the wall clock. It is spared our colour conversion."""
    import onnxruntime

    path = Path(__file__).parents[1] / "weights" / f"{network.model}-x{network.scale}.onnx"
    pixels = np.random.default_rng(0).random((1, network.layers[0][1], height, width), np.float32)
    times, cores = {}, len(os.sched_getaffinity(0))
    for threads in sorted({cores, max(cores // 2, 1)}):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        runs = timeit.repeat(partial(session.run, None, {"input": pixels}), number=1, repeat=9)
        times[f"{threads} threads"] = statistics.median(runs[2:]) * 1e3
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the vkupscale program")
    parser.add_argument("--network", choices=NETWORKS, default="fast")
    parser.add_argument("--size", default="1280x720")
    parser.add_argument("--compile", action="store_true", help="also try torch.compile, slowly")
    parser.add_argument("--cpu", action="store_true", help="the CPU back end beside ONNX Runtime instead")
    parser.add_argument("--chart", help="draw everything into this SVG file")
    arguments, passed_on = parser.parse_known_args()
    network = NETWORKS[arguments.network]
    width, height = map(int, arguments.size.split("x"))

    if arguments.cpu:
        peers = {"ONNX Runtime": onnx_runtime_times(network, width, height)}
        passed_on += ["-g", "cpu"]
    else:
        peers = {
            "cuDNN": cudnn_times(network, width, height, arguments.compile),
            "ncnn": ncnn_times(network, width, height),
        }
    best = {peer: min(times.values()) for peer, times in peers.items()}
    command = [arguments.binary, "bench", "--json", "--size", arguments.size, *passed_on]
    command += ["-n", network.model, "-s", str(network.scale)]
    if arguments.chart:
        command += ["--chart", arguments.chart, *(f"--peer={peer}={ms}" for peer, ms in best.items())]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    print(report["device"], report["driver"], report["peak_tflops"], sep="; ")
    for peer, times in peers.items():
        for setting, ms in times.items():
            print(f"{peer:8} {ms:8.3f} ms  {setting}")
    for row in report["variants"]:
        ratios = ", ".join(f"{ms / row['network_ms']:.2f}x {peer}" for peer, ms in best.items())
        print(
            f"{row['variant']:8} {row.get('form', ''):15} {row['network_ms']:8.3f} ms  "
            f"gpu {row['gpu_ms']:.3f}, "
            f"host {row['host_ms']:.3f}, {row['share_of_peak'] or 0:.0%} of its ceiling, "
            f"error {row['max_error']}, {ratios}"
        )


if __name__ == "__main__":
    main()
