"""Which moves are legal, how a move is made, and how the game is scored."""

from enum import IntEnum

import numpy as np

from playout.games.go.board import (
    BLACK,
    EMPTY,
    LARGEST,
    NOWHERE,
    REMEMBERED_BOARDS,
    STONE_KEYS,
    WHITE,
    action_of,
    in_atari,
    is_stone,
    neighbours,
    opponent_of,
    pass_of,
    place_stone,
    point_at,
    point_of,
    size_of,
)
from playout.games.records import record
from playout.games.rule import Record, rule

MAX_HANDICAP = 9
LISTED_LIBERTIES = 5
_POINTS = (LARGEST + 2) ** 2
_WHITE_TO_MOVE = STONE_KEYS[WHITE, NOWHERE]


class Ko(IntEnum):
    POSITIONAL = 0  # No move may bring back an earlier board.
    SITUATIONAL = 1  # No move may bring back an earlier board with the same side to move.
    SIMPLE = 2  # No move may bring back the board from before the last move.


class Verdict(IntEnum):
    LEGAL = 0
    OCCUPIED = 1
    SUICIDE = 2
    REPETITION = 3


CONFIG = record(
    komi="f8",
    max_moves="i4",
    ko="u1",
    suicide="?",
    handicap="i2",
    handicap_actions=("i2", MAX_HANDICAP),
)
SCRATCH = record(
    reached_by=("u1", _POINTS),  # The colours that a point reaches through empty points, as bits.
    region=("u2", _POINTS),
    liberty_count=("i2", _POINTS),  # By head.
    liberties=("u2", (_POINTS, LISTED_LIBERTIES)),  # By head, the first few.
    marks=("i2", _POINTS),
    open_points=("u1", _POINTS),
    by_action=("u1", _POINTS),
)


@rule(inline=True)
def judge_move(state: Record, config: Record, point: int, colour: int) -> int:
    if state.stones[point] != EMPTY:
        return Verdict.OCCUPIED.value
    breathes = captures = has_friend = False
    for beside in neighbours(state, point):
        there, is_last_liberty = state.stones[beside], in_atari(state, beside)
        breathes |= (there == EMPTY) | ((there == colour) & (not is_last_liberty))
        captures |= (there == opponent_of(colour)) & is_last_liberty
        has_friend |= there == colour
    key = state.key
    if breathes or captures:
        if not state.ever_held[point] & colour:
            return Verdict.LEGAL.value
        key ^= STONE_KEYS[colour, point]
        if captures:
            key ^= key_of_chains_in_atari(state, point, opponent_of(colour))
    elif config.suicide and has_friend:
        key ^= key_of_chains_in_atari(state, point, colour)
    else:
        return Verdict.SUICIDE.value
    if is_repetition(state, config, situation(config, key, opponent_of(colour))):
        return Verdict.REPETITION.value
    return Verdict.LEGAL.value


@rule
def key_of_chains_in_atari(state: Record, point: int, colour: int) -> np.uint64:
    key = np.uint64(0)
    for side, stone in enumerate(neighbours(state, point)):
        is_taken = state.stones[stone] == colour and in_atari(state, stone)
        if is_taken and is_first_of_its_chain(state, point, side):
            for _ in range(state.chains[state.head[stone]].size):
                key ^= STONE_KEYS[colour, stone]
                stone = state.next_stone[stone]
    return key


@rule(inline=True)
def is_first_of_its_chain(state: Record, point: int, side: int) -> bool:
    """Whether no earlier neighbour of `point` shares a chain with the one on this side."""
    around, is_first = neighbours(state, point), True
    for earlier in range(side):
        is_first &= state.head[around[earlier]] != state.head[around[side]]
    return is_first


@rule(inline=True)
def situation(config: Record, key: np.uint64, to_move: int) -> np.uint64:
    """Return what must not be repeated."""
    return key ^ _WHITE_TO_MOVE if config.ko == Ko.SITUATIONAL and to_move == WHITE else key


@rule(inline=True)
def filter_bit(state: Record, key: np.uint64) -> tuple[int, int]:
    bit = int(key % np.uint64(8 * len(state.key_filter)))
    return bit >> 3, 1 << (bit & 7)


@rule(inline=True)
def is_repetition(state: Record, config: Record, key: np.uint64) -> bool:
    byte, bit = filter_bit(state, key)
    if not state.key_filter[byte] & bit:
        return False
    if config.ko == Ko.SIMPLE:
        return state.move_count > 0 and state.keys[state.move_count - 1] == key
    matches = 0
    for move in range(state.move_count + 1):
        matches += state.keys[move] == key
    return matches > 0


@rule(inline=True)
def remember_position(state: Record, config: Record) -> None:
    key = state.keys[state.move_count] = situation(config, state.key, state.mover + 1)
    byte, bit = filter_bit(state, key)
    state.key_filter[byte] |= bit
    board = state.boards[state.move_count % REMEMBERED_BOARDS]
    for point in range(len(board)):
        board[point] = state.stones[point]


@rule(inline=True)
def make_move(state: Record, config: Record, action: int) -> None:
    state.moves[state.move_count] = action
    state.move_count += 1
    if action == pass_of(state):
        state.passes, state.ko = state.passes + 1, NOWHERE
    else:
        point = point_of(state, action)
        state.passes, state.placed_at[point] = 0, state.move_count
        place_stone(state, point, state.mover + 1)
    state.mover = 1 - state.mover
    remember_position(state, config)


@rule
def legal(state: Record, seat: int, mask: np.ndarray, config: Record, scratch: Record) -> None:
    """Most empty points are plainly legal: they have a liberty, and never held this colour."""
    size, colour, stones = size_of(state), seat + 1, state.stones
    for point in range(point_at(state, 0, 0), point_at(state, size - 1, size)):
        left, below, above, right = neighbours(state, point)
        lowest = min(stones[left], stones[below], stones[above], stones[right])
        scratch.open_points[point] = (stones[point] | lowest | state.ever_held[point] & colour) == 0
    for column in range(size):
        for row in range(size):
            here = np.uint64(point_at(state, column, row))  # Unsigned indices are copied faster.
            mask[np.uint64(size * column + row)] = scratch.open_points[here]
    for place in range(state.empty_count):
        point = state.empties[place]
        if not scratch.open_points[point]:
            verdict = judge_move(state, config, point, colour)
            mask[action_of(state, point)] = verdict == Verdict.LEGAL
    mask[pass_of(state)] = True


@rule
def find_reach(state: Record, scratch: Record) -> None:
    """Set `scratch.reached_by` for each empty point, region by region."""
    unseen, queued = 4, 8
    for place in range(state.empty_count):
        scratch.reached_by[state.empties[place]] = unseen
    for place in range(state.empty_count):
        if scratch.reached_by[state.empties[place]] != unseen:
            continue
        scratch.region[0], scratch.reached_by[state.empties[place]] = state.empties[place], queued
        size, explored, colours = 1, 0, 0
        while explored < size:
            for beside in neighbours(state, scratch.region[explored]):
                if is_stone(state.stones[beside]):
                    colours |= state.stones[beside]
                elif state.stones[beside] == EMPTY and scratch.reached_by[beside] == unseen:
                    scratch.region[size], scratch.reached_by[beside] = beside, queued
                    size += 1
            explored += 1
        for member in range(size):
            scratch.reached_by[scratch.region[member]] = colours


@rule
def black_lead(state: Record, config: Record, scratch: Record) -> float:
    """Area scoring: a side has its stones, and the empty points that reach its colour alone."""
    find_reach(state, scratch)
    lead = 0
    for point in range(len(state.stones)):
        lead += int(state.stones[point] == BLACK) - int(state.stones[point] == WHITE)
    for place in range(state.empty_count):
        owner = scratch.reached_by[state.empties[place]]
        lead += int(owner == BLACK) - int(owner == WHITE)
    return lead - config.komi
