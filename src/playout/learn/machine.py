"""The options that say where work runs."""

from dataclasses import dataclass
from typing import Annotated, Any

from playout.common.options import Options, Range, Workers
from playout.pools.pool import DEFAULT_TIMEOUT, Seconds

Threads = Annotated[int, Range(1, 1024)]


@dataclass(frozen=True, kw_only=True)
class Machine(Options):
    """Where the work runs."""

    workers: Workers | None = None
    """Threads or processes for the games; 0 runs them in the caller. By default, one a core."""
    device: str = "cpu"
    """Where networks run: cpu, cuda, cuda:1, mps."""
    torch_threads: Threads | None = None
    """Threads for PyTorch. By default, one for each core, up to 8."""
    timeout: Seconds = DEFAULT_TIMEOUT
    """Seconds that a Python game may take over one step."""
    restart_workers: bool = False
    """Replace a Python game's worker that dies or hangs; its episodes are truncated and counted."""
    first_ready: bool = False
    """Batch whichever Python games are ready. Faster for uneven games, but not repeatable."""

    @property
    def for_context(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "torch_threads"}
