"""What a trial is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from playout.common.options import Count, Options, Range, Seed


@dataclass(frozen=True, kw_only=True)
class TrialOptions(Options):
    """What is tried, and for how long."""

    device: str = "cuda"
    """The GPU."""
    only: str = ""
    """Run only the trials whose names hold this text."""
    minutes: Annotated[float, Range(0.001)] = 10.0
    """What is not done by then is stopped, and listed as such."""
    seconds: Annotated[float, Range(0.001)] = 3.0
    """Time for each rate, after a warm-up. Training runs last a fixed multiple of it."""
    most_games: Count = 2**20
    """No trial plays more side by side. Lower it for a GPU with less than 40 GB."""
    seed: Seed = 0
    """Decides the games, weights and actions."""
    in_process: bool = False
    """Run the trials here, one by one, for a debugger. None can then be stopped."""

    def games(self, wanted: int) -> int:
        return min(wanted, self.most_games)


class Outcome(NamedTuple):
    verdict: str
    """ok or FAILED for a check; met or missed for a target; measured; or NOT RUN."""
    result: str

    @classmethod
    def of_check(cls, problem: str | None, otherwise: str) -> "Outcome":
        return cls(FAILED, problem) if problem else cls("ok", otherwise)

    @classmethod
    def of_rate(cls, rate: float, unit: str, target: float | None = None) -> "Outcome":
        if target is None:
            return cls("measured", f"{rate:,.0f} {unit}")
        return cls("met" if rate >= target else "missed", f"{rate:,.0f} {unit} of {target:,.0f}")


FAILED, NOT_RUN = "FAILED", "NOT RUN"


class Trial(NamedTuple):
    name: str
    run: Callable[[TrialOptions], Outcome]
    is_timed: bool = False
    """It must have the machine to itself."""
