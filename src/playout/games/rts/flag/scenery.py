"""What the picture of Capture the Flag has of its own: the score, and the carried flag."""

from playout.games.canvas import Canvas
from playout.games.rts import figures
from playout.games.rts.picture import Scenery
from playout.games.rule import Record, rule


@rule(inline=True)
def score_of(state: Record, side: int) -> int:
    return state.score[side]


@rule(inline=True)
def has_flag(state: Record, number: int) -> bool:
    return number == state.carrier


def _carried_flag(pen: Canvas) -> None:
    figures.flag(pen, figures.LIVERIES[-1], 0.22, 0.0)


SCENERY = Scenery(score_of, ("score {}", "score {}"), False, has_flag, _carried_flag)
