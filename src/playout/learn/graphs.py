"""A model's forward pass as a CUDA graph, for batches that cost less to compute than to launch."""

import contextlib
import gc
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from playout.common.errors import PlayoutError
from playout.learn.network import Network, Prediction

MOST_ROWS = 4096
_LEAST_ROWS, _LARGEST_STEP = 32, 512

Outputs = tuple[Tensor, Tensor]


class _Recording(NamedTuple):
    inputs: Tensor
    outputs: Outputs
    replay: Callable[[], None]


class GraphedNetwork:
    """For a network in `eval` mode whose weights change only in place.

    Batches are padded to a few sizes. Sampling stays outside, so no generator is captured.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._recordings: dict[tuple[Any, ...], _Recording] = {}

    @staticmethod
    def suits(network: Network) -> bool:
        """A graph repeats the same kernels whatever Python would do, so a class must opt in."""
        observation = network.params.observation
        is_plain = not observation.categories and not observation.dtype.names
        has_opted_in = vars(type(network.model)).get("has_fixed_work", False)
        return has_opted_in and is_plain and not network.extras.recurrent

    def __call__(self, s: Tensor, legal: Tensor) -> Prediction:
        rows = len(s)
        # A caller's autocast caches narrow copies of the weights, and a graph would read those.
        if rows > MOST_ROWS or legal.dim() != 2 or torch.is_autocast_enabled(s.device.type):
            return self._network(s, legal)
        key = (_padded(rows), s.dtype, *s.shape[1:])
        if key not in self._recordings:
            self._recordings[key] = self._record(s)
        inputs, (logits, value), replay = self._recordings[key]
        inputs[:rows].copy_(s)
        replay()
        # The next replay overwrites its outputs.
        return self._network.masked((logits[:rows].clone(), value[:rows].clone()), legal)

    def _record(self, s: Tensor) -> _Recording:
        model, inputs = self._network.model, s.new_zeros(_padded(len(s)), *s.shape[1:])
        outputs, replay = capture(lambda: model(inputs), s.device)
        inputs[: len(s)].copy_(s)
        replay()
        for replayed, direct in zip(outputs, model(inputs), strict=True):
            if not torch.allclose(replayed, direct, rtol=1e-2, atol=1e-4, equal_nan=True):
                raise PlayoutError(
                    f"The model {type(model).__name__} gives other outputs as a CUDA graph. Use "
                    "--no_cuda_graphs."
                )
        return _Recording(inputs, outputs, replay)


def capture(
    work: Callable[[], Outputs], device: torch.device
) -> tuple[Outputs, Callable[[], None]]:
    """Return the outputs of `work`, and a function that computes them again in place."""
    graph, main = torch.cuda.CUDAGraph(), torch.cuda.current_stream(device)
    side = torch.cuda.Stream(device)
    with torch.cuda.device(device), _garbage_kept():
        side.wait_stream(main)
        with torch.cuda.stream(side):  # Libraries set themselves up at first use, as no graph may.
            work()
        main.wait_stream(side)
        with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
            outputs = work()
    return outputs, graph.replay


@contextlib.contextmanager
def _garbage_kept() -> Iterator[None]:
    """CUDA abandons a capture during which another graph, such as an earlier run's, is freed."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _padded(rows: int) -> int:
    step = min(max(1 << (rows - 1).bit_length(), _LEAST_ROWS), _LARGEST_STEP)
    return max(-(-rows // step), 1) * step
