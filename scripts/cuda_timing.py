"""How the benchmarks time their peers on a GPU."""

import statistics
import time
from collections.abc import Callable

import torch


def replayed_ms(run: Callable[[], object], repeats: int, warm_ups: int = 3, dropped: int = 0) -> float:
    """The median as a CUDA graph, timed by events. The first `dropped` of the repeats do not count."""
    for _ in range(warm_ups):
        run()
    graph, times = torch.cuda.CUDAGraph(), []
    with torch.cuda.graph(graph):
        run()
    for _ in range(repeats):
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop))
    return statistics.median(times[dropped:])


def eager_ms(run: Callable[[], object], repeats: int) -> float:
    """The median by the host's clock. The first two runs choose algorithms, and do not count."""
    times = []
    for _ in range(2 + repeats):
        start = time.perf_counter()
        run()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times[2:])
