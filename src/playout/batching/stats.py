"""Counters that say where a context's time goes."""

from dataclasses import dataclass, field


@dataclass
class GroupStats:
    batchsize: int
    batches: int = 0
    rows: int = 0
    """Rows, windows or lives delivered."""
    seconds: float = 0.0
    """From `wait` to `steps`: the time in your code."""

    @property
    def fill(self) -> float:
        """The mean batch as a share of `batchsize`."""
        return self.rows / (self.batches * self.batchsize) if self.batches else 0.0


@dataclass
class Stats:
    groups: dict[str, GroupStats] = field(default_factory=dict)
    decisions: int = 0
    """Actions sent to games by groups and agents."""
    episodes: int = 0
    lost_episodes: int = 0
    """Cut short because their worker died or hung, with `restart_workers`."""
    context_seconds: float = 0.0
    """Inside `wait` and `steps`: `waiting_seconds`, and the batching itself."""
    waiting_seconds: float = 0.0
    """The caller had nothing to do but wait for games, or ran them itself."""
    game_seconds: float = 0.0
    """Simulation, summed over the workers. What exceeds `waiting_seconds` ran beside your code."""

    def __str__(self) -> str:
        lines = [
            f"{self.decisions:,} decisions, {self.episodes:,} episodes"
            + (
                f", {self.lost_episodes:,} of them lost with a worker" if self.lost_episodes else ""
            ),
            f"games: {self.game_seconds:.2f} s of work, {self.waiting_seconds:.2f} s waited for",
            f"batching: {self.context_seconds - self.waiting_seconds:.2f} s",
        ]
        lines += [
            f"{name}: {group.seconds:.2f} s in {group.batches:,} batches, {group.fill:.0%} full"
            for name, group in self.groups.items()
        ]
        return "\n".join(lines)
