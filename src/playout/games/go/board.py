"""Stones, chains and captures, on a board with a border of EDGE points around it.

An action is `size * column + row`, with A1 as 0, and `size * size` is a pass. A point is the same
place on the bordered board.
"""

import math

import numpy as np

from playout.games.records import record
from playout.games.rule import Record, rule

SMALLEST, LARGEST = 5, 19
MAX_MOVES = 1000
EMPTY, BLACK, WHITE, EDGE = range(4)  # A stone's colour is its seat plus 1.
NOWHERE = 0  # A point of the border.
REMEMBERED_BOARDS = 8

STONE_KEYS = np.random.default_rng(0).integers(0, 2**64, (EDGE, (LARGEST + 2) ** 2), np.uint64)
"""A position's key is the exclusive or of those of its stones."""

CHAIN = record(size="i4", contacts="i4", total="i4", squares="i4")
"""A contact is a stone beside an empty point. The points' sum and sum of squares reveal atari."""


def state_of(size: int) -> np.dtype:
    points = (size + 2) ** 2
    return record(
        mover="i1",
        passes="i2",  # In a row.
        move_count="i2",
        empty_count="i2",
        ko="u2",  # Where the last move took one stone that could at once take it back.
        key="u8",
        stones=("u1", points),
        head=("u2", points),  # The stone that stands for a stone's chain.
        next_stone=("u2", points),  # Each chain is a ring.
        chains=(CHAIN, points),  # By head.
        empties=("u2", size * size),
        place_among_empties=("u2", points),
        ever_held=("u1", points),  # The colours that have stood here, as bits.
        placed_at=("i2", points),
        boards=("u1", (REMEMBERED_BOARDS, points)),  # After move m, at m % REMEMBERED_BOARDS.
        key_filter=("u1", 2048),  # One bit for each of `keys`, which spares most searches of them.
        keys=("u8", MAX_MOVES + 1),  # After each move.
        moves=("i2", MAX_MOVES),
    )


@rule(inline=True)
def size_of(state: Record) -> int:
    return int(math.sqrt(len(state.empties)))  # A constant, once compiled.


@rule(inline=True)
def pass_of(state: Record) -> int:
    return len(state.empties)


@rule(inline=True)
def point_at(state: Record, column: int, row: int) -> int:
    return (column + 1) * (size_of(state) + 2) + row + 1


@rule(inline=True)
def point_of(state: Record, action: int) -> int:
    return point_at(state, action // size_of(state), action % size_of(state))


@rule(inline=True)
def action_of(state: Record, point: int) -> int:
    size = size_of(state)
    return (point // (size + 2) - 1) * size + point % (size + 2) - 1


@rule(inline=True)
def neighbours(state: Record, point: int) -> tuple[int, int, int, int]:
    across = size_of(state) + 2
    return point - across, point - 1, point + 1, point + across


@rule(inline=True)
def diagonals(state: Record, point: int) -> tuple[int, int, int, int]:
    across = size_of(state) + 2
    return point - across - 1, point - across + 1, point + across - 1, point + across + 1


@rule(inline=True)
def opponent_of(colour: int) -> int:
    return BLACK + WHITE - colour


@rule(inline=True)
def is_stone(colour: int) -> bool:
    return colour == BLACK or colour == WHITE


@rule(inline=True)
def in_atari(state: Record, stone: int) -> bool:
    chain = state.chains[state.head[stone]]
    return are_one_point(chain.contacts, chain.total, chain.squares)


@rule(inline=True)
def are_one_point(contacts: int, total: int, squares: int) -> bool:
    """Whether contacts are all with the same point, or none: then their variance is 0."""
    return contacts * squares == total * total


@rule
def clear_board(state: Record) -> None:
    for point in range(len(state.stones)):
        state.stones[point] = EDGE
    for action in range(pass_of(state)):
        state.stones[point_of(state, action)] = EMPTY
    find_chains(state)


@rule
def find_chains(state: Record) -> None:
    """Work out everything that follows from `stones`, after they were set directly."""
    state.key, state.empty_count, state.ko = 0, 0, NOWHERE
    for point in range(len(state.stones)):
        state.head[point] = NOWHERE
        if state.stones[point] == EMPTY:
            list_as_empty(state, point)
    for point in range(len(state.stones)):
        if is_stone(state.stones[point]):
            begin_chain(state, point)


@rule(inline=True)
def place_stone(state: Record, point: int, colour: int) -> None:
    """Play a stone, remove the opposing chains without a liberty, then its own if it has none."""
    state.stones[point] = colour
    strike_from_empties(state, point)
    for beside in neighbours(state, point):
        count_contact(state.chains[state.head[beside]], point, -1)
    begin_chain(state, point)
    captured, last_captured = 0, NOWHERE
    for beside in neighbours(state, point):
        chain = state.chains[state.head[beside]]
        if (state.stones[beside] == opponent_of(colour)) & (chain.contacts == 0):
            captured, last_captured = captured + chain.size, beside
            remove_chain(state, beside)
    own = state.chains[state.head[point]]
    state.ko = last_captured if captured == 1 and own.size == 1 and own.contacts == 1 else NOWHERE
    if own.contacts == 0:
        remove_chain(state, point)


@rule(inline=True)
def begin_chain(state: Record, stone: int) -> None:
    """Make a chain of a new stone, and join it to the friendly chains beside it."""
    colour, chain = state.stones[stone], state.chains[stone]
    state.key ^= STONE_KEYS[colour, stone]
    state.ever_held[stone] |= colour
    state.head[stone] = state.next_stone[stone] = stone
    chain.size, chain.contacts, chain.total, chain.squares = 1, 0, 0, 0
    for beside in neighbours(state, stone):
        count_contact(chain, beside, int(state.stones[beside] == EMPTY))
    for beside in neighbours(state, stone):
        if state.stones[beside] == colour and state.head[beside] != NOWHERE:
            join_chains(state, state.head[beside], state.head[stone])


@rule(inline=True)
def join_chains(state: Record, kept: int, joining: int) -> None:
    if kept == joining:
        return
    if state.chains[kept].size < state.chains[joining].size:
        kept, joining = joining, kept
    whole, part = state.chains[kept], state.chains[joining]
    whole.size += part.size
    whole.contacts += part.contacts
    whole.total += part.total
    whole.squares += part.squares
    stone = joining
    for _ in range(part.size):
        state.head[stone] = kept
        stone = state.next_stone[stone]
    after_kept = state.next_stone[kept]
    state.next_stone[kept], state.next_stone[joining] = state.next_stone[joining], after_kept


@rule
def remove_chain(state: Record, stone: int) -> None:
    for _ in range(state.chains[state.head[stone]].size):
        state.key ^= STONE_KEYS[state.stones[stone], stone]
        state.stones[stone], state.head[stone] = EMPTY, NOWHERE
        list_as_empty(state, stone)
        for beside in neighbours(state, stone):
            count_contact(state.chains[state.head[beside]], stone, 1)
        stone = state.next_stone[stone]


@rule(inline=True)
def count_contact(chain: Record, empty_point: int, change: int) -> None:
    """Points without a stone share the unused chain at NOWHERE, which spares callers a test."""
    chain.contacts += change
    chain.total += change * empty_point
    chain.squares += change * empty_point * empty_point


@rule(inline=True)
def list_as_empty(state: Record, point: int) -> None:
    state.empties[state.empty_count] = point
    state.place_among_empties[point] = state.empty_count
    state.empty_count += 1


@rule(inline=True)
def strike_from_empties(state: Record, point: int) -> None:
    state.empty_count -= 1
    place, last = state.place_among_empties[point], state.empties[state.empty_count]
    state.empties[place], state.place_among_empties[last] = last, place
