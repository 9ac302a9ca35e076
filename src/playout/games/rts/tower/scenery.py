"""What the picture of Tower Defense has of its own: the maze, and the number of the wave."""

from playout.games.rts.picture import Scenery
from playout.games.rts.tower.tables import DEFENDER, WAVE_TICKS
from playout.games.rule import Record, rule


@rule(inline=True)
def stock_or_wave(state: Record, side: int) -> int:
    return state.stock[side] if side == DEFENDER else (state.tick - 1) // WAVE_TICKS


SCENERY = Scenery(stock_or_wave, ("stock {}", "wave {}"), is_tally_secret=False, has_maze=True)
