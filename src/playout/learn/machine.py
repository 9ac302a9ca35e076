"""The options that say where work runs."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from playout.batching.placement import faster_place, fits_lockstep
from playout.batching.tensors import find_device
from playout.common.options import Options, Range, Workers
from playout.games.contract import Game
from playout.pools.pool import DEFAULT_TIMEOUT, Seconds

Threads = Annotated[int, Range(1, 1024)]


@dataclass(frozen=True, kw_only=True)
class Machine(Options):
    """Where the work runs."""

    workers: Workers | None = None
    """Threads or processes for the games; 0 runs them in the caller. By default, one a core."""
    device: str = "cpu"
    """Where networks run: cpu, cuda, cuda:1, mps."""
    games_on: Literal["auto", "cpu", "cuda"] = "auto"
    """With a cuda device, where compiled games run. auto times both and takes the faster."""
    cuda_graphs: bool = True
    """With a cuda device, let built-in models act as CUDA graphs where batches are small."""
    compile_model: bool = False
    """Train through torch.compile, which needs a C compiler and takes a while to start."""
    torch_threads: Threads | None = None
    """Threads for PyTorch. By default one for each core, up to 8; one for a small network."""
    timeout: Seconds = DEFAULT_TIMEOUT
    """Seconds that a Python game may take over one step."""
    restart_workers: bool = False
    """Replace a Python game's worker that dies or hangs; its episodes are truncated and counted."""
    first_ready: bool = False
    """Batch whichever Python games are ready. Faster for uneven games, but not repeatable."""

    @property
    def has_gpu(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def for_context(self) -> dict[str, Any]:
        """Until `place` has chosen, auto means the CPU."""
        own = {name: value for name, value in vars(self).items() if name not in _FOR_NETWORKS}
        return own | {"games_on": "cuda" if self.games_on == "cuda" else "cpu"}

    def place(self, game: Game, num_games: int, *, may_lag: bool = False) -> dict[str, Any]:
        """Return a context's `games_on` and `lockstep`.

        Args:
            may_lag: whether the caller can do with hearing of episodes and errors late.
        """
        lockstep, place = may_lag and fits_lockstep(game), self.for_context["games_on"]
        if self.games_on == "auto" and self.has_gpu:
            find_device(self.device)
            where = {"num_games": num_games, "device": self.device, "workers": self.workers}
            place = faster_place(game, lockstep=lockstep, **where)
        return {"games_on": place, "lockstep": lockstep and place == "cuda"}


_FOR_NETWORKS = ("torch_threads", "cuda_graphs", "compile_model")
