"""The options that name a Ray cluster, and what is asked of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from playout.common.errors import PlayoutError
from playout.common.options import Options, Range, checked, defaults_of, json_object

LOCAL = "local"
_Amount = Annotated[float, Range(0, 2**53)]


@dataclass(frozen=True, kw_only=True)
class Cluster(Options):
    """Several machines, through Ray."""

    ray: str | None = None
    """local starts Ray on this machine; auto or HOST:PORT joins a cluster that is running."""
    ray_workers: Annotated[int, Range(1, 100_000)] | None = None
    """Workers on the cluster. By default as many as it has room for, nodes that join included."""
    ray_resources: str | Mapping[str, float] = "{}"
    """What each worker asks Ray for, as JSON: '{"CPU": 4, "GPU": 0.5}'. By default one CPU."""

    def __post_init__(self) -> None:
        super().__post_init__()
        changed = [name for name, one in defaults_of(self).items() if getattr(self, name) != one]
        if changed and self.ray is None:
            raise PlayoutError(f"{changed[0]} has no effect without ray: give local or an address.")
        if not self.resources and self.ray_workers is None:
            raise PlayoutError("Workers that ask for no resources need a number: give ray_workers.")

    @property
    def resources(self) -> dict[str, float]:
        asked = {"CPU": 1} | json_object("ray_resources", self.ray_resources)
        amounts = {name: checked(f"ray_resources {name}", asked[name], _Amount) for name in asked}
        return {name: amount for name, amount in amounts.items() if amount}

    @property
    def threads(self) -> int:
        """What a worker runs its games on: 0, which is itself, unless it has several CPUs."""
        cores = int(self.resources.get("CPU", 0))
        return cores if cores > 1 else 0
