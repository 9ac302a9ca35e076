"""Every player of a list against every other: a cross table, and Elo ratings."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.common.errors import PlayoutError
from playout.games.players import Player, labels_of, parse_players
from playout.learn.intervals import Z
from playout.learn.ratings import elo_ratings
from playout.learn.results import Evaluation, Figures

MAX_PLAYERS = 64


@dataclass(frozen=True)
class RoundRobin(Figures):
    """Lists, and the rows and columns of tables, are in the order of the players."""

    names: list[str]
    players: list[str]
    games: int
    """In each match."""
    wins: list[list[int]]
    """Of the row's player against the column's."""
    draws: list[list[int]]
    win_rate: list[list[float | None]]
    elo: list[float]
    """With a draw as half a point, and a mean of 0."""
    elo_interval: list[tuple[float, float]]
    """The 95% intervals, in which a duplicate game is no evidence."""
    matches: list[dict[str, Any]]
    """The figures of each match, from the side of its earlier player."""

    def __str__(self) -> str:
        order = sorted(range(len(self.names)), key=lambda one: -self.elo[one])
        first, width = max(map(len, self.names)), max(6, *map(len, self.names))
        head = "".join(f"  {self.names[one]:>{width}}" for one in order)
        lines = [
            f"Win rate of the row against the column, in {self.games:,} games each",
            f"{'':{first}}{head}    Elo (95% interval)",
        ]
        for row in order:
            rates = (self.win_rate[row][column] for column in order)
            cells = "".join(f"  {'' if one is None else f'{one:.1%}':>{width}}" for one in rates)
            low, high = self.elo_interval[row]
            elo = f"{self.elo[row]:+5.0f} ({low:+.0f} to {high:+.0f})"
            lines.append(f"{self.names[row]:{first}}{cells}  {elo}")
        lines += ["", *(self.players[one] for one in order)]
        protocol = {name: one for match in self.matches for name, one in match["protocol"].items()}
        lines += [", ".join(f"{name}={value}" for name, value in protocol.items())] * bool(protocol)
        if repeats := sum(match["duplicates"] for match in self.matches):
            lines.append(f"{repeats:,} games repeated another exactly")
        return "\n".join(lines)


def named_apart(players: Sequence[Player]) -> list[Player]:
    if not 2 <= len(players) <= MAX_PLAYERS:
        raise PlayoutError(f"A round robin takes 2 to {MAX_PLAYERS} players, not {len(players)}.")
    labels = labels_of(players)
    if len(set(labels)) < len(labels):
        raise PlayoutError("The players of an evaluation need different names.")
    return [player.replace(name=label) for player, label in zip(players, labels, strict=True)]


def play_round_robin(
    players: Sequence[Player], play: Callable[[Player, Player, int], Evaluation]
) -> RoundRobin:
    """Call `play(first, second, number)` for each pair, and sum up."""
    count = len(players)
    wins, draws, distinct = np.zeros((3, count, count))
    matches, seated = [], [""] * count
    for number, (one, other) in enumerate(itertools.combinations(range(count), 2)):
        matches.append(match := play(players[one], players[other], number))
        seated[one], seated[other] = map(str, parse_players(match.players))
        wins[one, other], wins[other, one] = match.wins, match.losses
        draws[one, other] = draws[other, one] = match.draws
        distinct[one, other] = distinct[other, one] = 1 - match.duplicates / match.games
    games = matches[0].games
    elo, errors = elo_ratings(wins * distinct, draws * distinct)
    return RoundRobin(
        names=[player.name for player in players],
        players=seated,
        games=games,
        wins=wins.astype(int).tolist(),
        draws=draws.astype(int).tolist(),
        win_rate=np.where(np.eye(count), np.array(None), wins / games).tolist(),
        elo=elo.tolist(),
        elo_interval=list(
            zip((elo - Z * errors).tolist(), (elo + Z * errors).tolist(), strict=True)
        ),
        matches=[dict(match) for match in matches],
    )
