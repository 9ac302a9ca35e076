"""Playouts that answer the last move, so that their results say more about a position."""

from playout.games.go.board import (
    EMPTY,
    NOWHERE,
    action_of,
    in_atari,
    is_stone,
    neighbours,
    opponent_of,
    pass_of,
    point_of,
)
from playout.games.go.instinct import is_own_eye
from playout.games.go.laws import Verdict, is_first_of_its_chain, judge_move
from playout.games.go.shapes import has_urgent_shape, ring
from playout.games.random import chance, randint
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
        for place in range(len(state.empties)):
            scratch.region[place] = state.empties[place]
        count = int(state.empty_count)
        point = draw_sound_move(state, config, colour, rng, scratch, count, LARGEST_SACRIFICE)
    state.seats[seat].action = pass_of(state) if point == NOWHERE else action_of(state, point)


@rule
def draw_sound_move(
    state: Record,
    config: Record,
    colour: int,
    rng: Record,
    scratch: Record,
    count: int,
    sacrifice: int,
) -> int:
    """Draw from the first `count` of `scratch.region`, or return NOWHERE if none is sound.

    A sound move is legal, fills no own eye, and puts at most `sacrifice` own stones in atari.
    """
    candidates = scratch.region
    for last in range(count - 1, -1, -1):
        place = randint(rng, 0, last)
        point, candidates[place] = int(candidates[place]), candidates[last]
        if (
            is_own_eye(state, point, colour)
            or stones_put_in_atari(state, point, colour) > sacrifice
        ):
            continue
        if judge_move(state, config, point, colour) == Verdict.LEGAL:
            return point
    return NOWHERE


@rule(inline=True)
def stones_put_in_atari(state: Record, point: int, colour: int) -> int:
    """Return the size of the move's chain if it captures nothing and has under two liberties."""
    size, contacts, total, squares = 1, 0, 0, 0
    for side, beside in enumerate(neighbours(state, point)):
        there = state.stones[beside]
        if there == EMPTY:
            contacts, total, squares = contacts + 1, total + beside, squares + beside * beside
        elif there == colour:
            contacts, total, squares = contacts - 1, total - point, squares - point * point
            if is_first_of_its_chain(state, point, side):
                chain = state.chains[state.head[beside]]
                size, contacts = size + chain.size, contacts + chain.contacts
                total, squares = total + chain.total, squares + chain.squares
        elif there == opponent_of(colour) and in_atari(state, beside):
            return 0
    return size if contacts * squares == total * total else 0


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
