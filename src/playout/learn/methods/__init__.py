"""Methods turn a window of rows into losses. They know nothing of optimisers or games."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Protocol

import torch

from playout.learn.network import Network


class Method(Protocol):
    """A frozen dataclass, whose fields become flags.

    It may have `needs`, a `Needs`, and `check_run(params, options)`, which sees all the options of
    a run before it starts, and raises if the method cannot work with them.
    """

    inputs: ClassVar[tuple[str, ...]]
    """The keys that its batches need."""

    def losses(
        self, network: Network, batch: Mapping[str, Any], generator: torch.Generator
    ) -> Iterator[Mapping[str, torch.Tensor]]:
        """Yield once for each optimiser step: `loss`, and any other numbers to be logged.

        Each key of `batch` is [T, B, ...]. Row T - 1 returns as row 0 of the next window.
        """
