"""The figures of an evaluation, from its episodes."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.games.contract import Game
from playout.games.facts import Facts
from playout.games.players import format_players
from playout.learn.intervals import Z, wilson_interval


@dataclass(frozen=True)
class Figures:
    """Each field can also be read as `result["games"]`, and `dict(result)` gives them all."""

    def keys(self) -> list[str]:
        return [field.name for field in dataclasses.fields(self)]

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


@dataclass(frozen=True)
class Evaluation(Figures):
    """From the side of the first-named player."""

    games: int
    wins: int
    losses: int
    draws: int
    win_rate: float
    """Wins over games: a draw is no win."""
    interval: tuple[float, float]
    """The 95% Wilson interval of `win_rate`, in which a duplicate game is no evidence."""
    mean_return: float
    return_interval: tuple[float, float] | None
    """The 95% normal interval of `mean_return`; None with fewer than two different games."""
    mean_length: float
    median_length: float
    time_unit: str
    counted: str
    """What `games` counts: games, or lives."""
    has_winner: bool
    """False for a game that nobody wins, where every game counts as a draw."""
    truncated: int
    """Games that a limit stopped."""
    duplicates: int
    """Games that repeat another, with the same chance and the same actions."""
    overflows: int
    """Games in which a fixed capacity was full at some time."""
    by_seat: list[dict[str, int]]
    players: str
    protocol: dict[str, Any]
    """The settings that a score must be quoted with, where a game has such."""

    def __str__(self) -> str:
        lines = [f"{self.games:,} {self.counted} of {self.players}"]
        if self.protocol:
            lines.append(", ".join(f"{name}={value}" for name, value in self.protocol.items()))
        if self.has_winner:
            lines.append(
                f"win rate {self.win_rate:.1%} (95% interval {self.interval[0]:.1%} to "
                f"{self.interval[1]:.1%}): {_tally(self)}"
            )
            lines += [f"  from seat {row['seat']}: {_tally(row)}" for row in self.by_seat]
        spread = self.return_interval
        lines.append(
            f"mean return {self.mean_return:.3f}"
            + (f" (95% interval {spread[0]:.3f} to {spread[1]:.3f})" if spread else "")
        )
        lines.append(
            f"length in {self.time_unit}: mean {self.mean_length:,.1f}, "
            f"median {self.median_length:,.1f}"
        )
        remarks = {
            "were stopped by a limit": self.truncated,
            "repeated another game exactly": self.duplicates,
            "game(s) filled a fixed capacity": self.overflows,
        }
        return "\n".join(lines + [f"{count:,} {text}" for text, count in remarks.items() if count])


def summarise(episodes: np.ndarray, game: Game) -> Evaluation:
    """Return the figures for the first-named player's `episodes`, which may be lives."""
    facts = game.facts
    games, outcomes = len(episodes), _outcomes(episodes)
    distinct = len(np.unique(np.stack([episodes["fingerprint"], _life(episodes, facts)]), axis=1).T)
    win_rate, scores = outcomes["wins"] / games, episodes["score"]
    mean = float(scores.mean())
    margin = Z * float(scores.std(ddof=1)) / math.sqrt(distinct) if distinct > 1 else None
    seats = [] if facts.populations else np.unique(episodes["seat"]).tolist()
    return Evaluation(
        **outcomes,
        win_rate=win_rate,
        interval=wilson_interval(win_rate, distinct),
        mean_return=mean,
        return_interval=None if margin is None else (mean - margin, mean + margin),
        mean_length=float(episodes["length"].mean()),
        median_length=float(np.median(episodes["length"])),
        time_unit=facts.time_unit,
        counted="lives" if facts.populations else "games",
        has_winner=facts.has_winner,
        truncated=int(episodes["truncated"].sum()),
        duplicates=games - distinct,
        overflows=len(np.unique(episodes[episodes["overflows"] != 0][["id", "game_counter"]])),
        by_seat=[{"seat": seat} | _outcomes(episodes[episodes["seat"] == seat]) for seat in seats],
        players=format_players(game.lineup()),
        protocol=dict(game.protocol),
    )


def elo_difference(result: Evaluation) -> float:
    """Return the Elo over the opponent. One more draw is counted, to keep a clean sweep finite."""
    points = result.wins + (result.draws + 1) / 2
    return 400 * math.log10(points / (result.games + 1 - points))


def _life(episodes: np.ndarray, facts: Facts) -> np.ndarray:
    """Lives that end together share a fingerprint without being duplicates."""
    return episodes["entity"].astype(np.uint64) * np.uint64(facts.populations > 0)


def _outcomes(episodes: np.ndarray) -> dict[str, Any]:
    losses, draws, wins = np.bincount(episodes["outcome"] + 1, minlength=3).tolist()
    return {"games": len(episodes), "wins": wins, "losses": losses, "draws": draws}


def _tally(counts: Any) -> str:
    return f"{counts['wins']:,} wins, {counts['losses']:,} losses, {counts['draws']:,} draws"
