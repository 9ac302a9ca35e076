"""The options of training on a cluster."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from playout.common.errors import PlayoutError
from playout.common.options import Count, Range, option_types
from playout.pools.ray.cluster import Cluster


@dataclass(frozen=True, kw_only=True)
class Remote(Cluster):
    """Several machines, through Ray. A resumed run needs these again."""

    ray_mode: Literal["actors", "central"] = "actors"
    """actors: workers run the games and the network. central: they run only the games."""
    max_lag: Count | None = None
    """A window with older weights than this many updates is dropped. By default 8 rounds' worth."""
    learners: Annotated[int, Range(1, 256)] = 1
    """Processes that share each batch, and add up their gradients."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_lag is not None and not self.has_actors:
            raise PlayoutError("max_lag is for remote actors, and ray_mode=central has none.")

    @property
    def has_actors(self) -> bool:
        return self.ray is not None and self.ray_mode == "actors"

    @property
    def for_context(self) -> dict[str, Any]:
        if self.ray is None or self.has_actors:
            return {}
        return {name: getattr(self, name) for name in option_types(Cluster)} | {
            "restart_workers": True
        }
