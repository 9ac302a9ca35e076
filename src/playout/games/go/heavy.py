"""Playouts that answer the last move, so that their results say more about a position."""

from playout.games.go.board import (
    EMPTY,
    NOWHERE,
    in_atari,
    is_stone,
    neighbours,
    opponent_of,
    pass_of,
    point_of,
)
from playout.games.go.instinct import choose, draw_sound_move, list_empties
from playout.games.go.shapes import has_urgent_shape, ring
from playout.games.random import chance
from playout.games.rule import Record, rule

ANSWER_CHANCE = 0.9  # For each kind of answer. Below 1, no misreading is in every playout.
LARGEST_SACRIFICE = 3  # Throw-ins kill eyes; to give up a larger chain mostly spoils a seki.


@rule
def heavy(state: Record, seat: int, rng: Record, config: Record, scratch: Record) -> None:
    """Capture or escape near the last two moves; else play a shape there; else anywhere."""
    colour, point = seat + 1, NOWHERE
    if chance(rng, ANSWER_CHANCE):
        count = list_atari_answers(state, colour, scratch)
        point = draw_sound_move(state, config, colour, rng, scratch, count, 0)
    if point == NOWHERE and chance(rng, ANSWER_CHANCE):
        count = list_shapes(state, scratch)
        point = draw_sound_move(state, config, colour, rng, scratch, count, 0)
    if point == NOWHERE:
        count = list_empties(state, scratch)
        point = draw_sound_move(state, config, colour, rng, scratch, count, LARGEST_SACRIFICE)
    choose(state, seat, point)


@rule(inline=True)
def list_atari_answers(state: Record, colour: int, scratch: Record) -> int:
    """List the moves that capture or save a chain in atari at or beside the last two moves."""
    count = 0
    for age in range(2):
        last = recent_point(state, age)
        if last == NOWHERE:
            continue
        left, below, above, right = neighbours(state, last)
        for stone in (last, left, below, above, right):
            if is_stone(state.stones[stone]) and in_atari(state, stone):
                count = listed(scratch, count, last_liberty(state, stone))
                if state.stones[stone] == colour:
                    count = list_captures_around(state, stone, scratch, count)
    return count


@rule
def list_captures_around(state: Record, stone: int, scratch: Record, count: int) -> int:
    enemy = opponent_of(state.stones[stone])
    for _ in range(state.chains[state.head[stone]].size):
        for beside in neighbours(state, stone):
            if state.stones[beside] == enemy and in_atari(state, beside):
                count = listed(scratch, count, last_liberty(state, beside))
        stone = int(state.next_stone[stone])
    return count


@rule(inline=True)
def list_shapes(state: Record, scratch: Record) -> int:
    """List the empty points around the last move that have an urgent shape."""
    last, count = recent_point(state, 0), 0
    if last != NOWHERE:
        for point in ring(state, last):
            if state.stones[point] == EMPTY and has_urgent_shape(state, point):
                scratch.region[count], count = point, count + 1
    return count


@rule(inline=True)
def listed(scratch: Record, count: int, point: int) -> int:
    """Add a point to the list unless it is there, and return the list's length."""
    for place in range(count):
        if scratch.region[place] == point:
            return count
    scratch.region[count] = point
    return count + 1


@rule(inline=True)
def recent_point(state: Record, age: int) -> int:
    """Return where the move before the latest `age` was played: NOWHERE for a pass, or for none."""
    if age >= state.move_count:
        return NOWHERE
    action = state.moves[state.move_count - 1 - age]
    return NOWHERE if action == pass_of(state) else point_of(state, action)


@rule(inline=True)
def last_liberty(state: Record, stone: int) -> int:
    chain = state.chains[state.head[stone]]
    return chain.total // chain.contacts
