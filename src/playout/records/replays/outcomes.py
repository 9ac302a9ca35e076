"""How an episode ended: as columns, against a second playing, and in words."""

from collections.abc import Sequence

import numpy as np

from playout.games.contract import Game
from playout.records.replays.film import Film, Table
from playout.records.replays.performance import Performance
from playout.records.replays.replay import RESULT_FIELDS


def results_of(lives: Sequence[np.ndarray]) -> Table:
    """Return the columns of EPISODE records that a second playing must reproduce."""
    parts = [part for part in lives if len(part)]
    return {name: np.concatenate([part[name] for part in parts]) for name in RESULT_FIELDS if parts}


def difference(
    performance: Performance, lives: Table, seen: int | None = None, ignored: Sequence[str] = ()
) -> str:
    """Say how a second playing differs from the first, or return "" if it does not."""
    if performance.failure is not None:
        return "the game fails: " + str(performance.failure).partition("\n")[0].rstrip(".")
    if performance.stopped:
        return performance.stopped
    again = results_of(performance.lives)
    counts = [len(table.get("seat", ())) for table in (again, lives)]
    if counts[0] != counts[1]:
        return f"{counts[0]} lives end, where {counts[1]} did"
    for name in (name for name in RESULT_FIELDS if name in lives and name not in ignored):
        if (differs := again[name] != lives[name]).any():
            at = differs.argmax()
            if name == "fingerprint":
                return "the result is the same, but the moves or the chance are not"
            return (
                f"seat {lives['seat'][at]} has the {name} {again[name][at]}, not {lives[name][at]}"
            )
    return "" if seen in (None, performance.seen) else "the observations differ"


def result_text(game: Game, film: Film, lives: Table, length: int, by_resignation: bool) -> str:
    facts, sides = game.facts, list(film.look.backdrop.sides)
    after = f"after {length:,} {facts.time_unit}"
    if facts.populations:
        mean = lives["length"].mean()
        return f"{len(lives['length']):,} lives, of {mean:,.1f} {facts.time_unit} on average"
    if len(winners := lives["seat"][lives["outcome"] == 1]):
        name = sides[winners[0]] if winners[0] < len(sides) else f"Seat {winners[0]}"
        how = "wins by resignation" if by_resignation else "wins"
        return f"{name} {how} {after}"
    if facts.has_winner:
        return f"{'Lost' if (lives['outcome'] == -1).all() else 'A draw'} {after}"
    return f"Return {', '.join(f'{score:,.6g}' for score in lives['score'])} {after}"
