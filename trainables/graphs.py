"""Replays a training step as a CUDA graph: one launch in place of hundreds."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

WARM_UP = 3
"""Steps of each batch size that run as usual first, while the libraries choose kernels and take their memory."""


class CapturedStep:
    """`step` takes a batch's row numbers, on the GPU. It must not wait for the GPU, nor branch on its values."""

    def __init__(self, step: Callable[[Tensor], None]) -> None:
        self._step, self._stream = step, torch.cuda.Stream()
        self._warmed: Counter[int] = Counter()
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor]] = {}

    def __call__(self, batch: Tensor) -> None:
        size = len(batch)
        if self._warmed[size] < WARM_UP:
            self._warmed[size] += 1
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._step(batch)
            torch.cuda.current_stream().wait_stream(self._stream)
            return
        if size not in self._graphs:
            graph, rows = self._graphs[size] = torch.cuda.CUDAGraph(), batch.clone()
            with torch.cuda.graph(graph, stream=self._stream):
                self._step(rows)
        graph, rows = self._graphs[size]
        rows.copy_(batch)
        graph.replay()
