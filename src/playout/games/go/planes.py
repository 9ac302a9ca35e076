"""The three sets of feature planes. Each is [plane, column, row], from one seat's side."""

import math

import numpy as np

from playout.games.go.board import (
    BLACK,
    EMPTY,
    NOWHERE,
    REMEMBERED_BOARDS,
    is_stone,
    neighbours,
    opponent_of,
    pass_of,
    point_at,
    size_of,
)
from playout.games.go.laws import (
    LISTED_LIBERTIES,
    Verdict,
    find_reach,
    is_first_of_its_chain,
    judge_move,
)
from playout.games.rule import Record, rule

AGZ_PLANES, DARKFOREST_PLANES, TACTICS_PLANES = 18, 25, 24
RECENT_MOVES = 4
_AGE_SCALE = 10


@rule
def observe_agz(state: Record, seat: int, out: np.ndarray, config: Record, scratch: Record) -> None:
    size, own, opposing = size_of(state), np.uint8(seat + 1), np.uint8(opponent_of(seat + 1))
    cells, colours = size * size, scratch.by_action
    flat = out.reshape(AGZ_PLANES * cells)  # Long loops of fixed length are vectorised.
    for age in range(min(state.move_count + 1, REMEMBERED_BOARDS)):
        board = state.boards[(state.move_count - age) % REMEMBERED_BOARDS]
        for column in range(size):
            for row in range(size):
                colours[size * column + row] = board[point_at(state, column, row)]
        for cell in range(cells):
            flat[np.uint64(2 * age * cells + cell)] = colours[cell] == own
        for cell in range(cells):
            flat[np.uint64((2 * age + 1) * cells + cell)] = colours[cell] == opposing
    fill(out, 2 * REMEMBERED_BOARDS + seat)


@rule
def observe_darkforest(
    state: Record, seat: int, out: np.ndarray, config: Record, scratch: Record
) -> None:
    by_liberties, ko, stones, empty, ages, distances, to_move = 0, 6, 7, 9, 10, 14, 16
    count_liberties(state, scratch)
    for column in range(size_of(state)):
        for row in range(size_of(state)):
            point = point_at(state, column, row)
            if state.stones[point] == EMPTY:
                out[empty, column, row], out[ko, column, row] = 1, point == state.ko
                continue
            side = int(state.stones[point] != seat + 1)
            liberties = min(scratch.liberty_count[state.head[point]], 3)
            out[by_liberties + 3 * side + liberties - 1, column, row] = 1
            out[stones + side, column, row] = 1
            age = state.move_count + 1 - state.placed_at[point]
            out[ages + side, column, row] = math.exp(-age / _AGE_SCALE)
    for side in range(2):
        measure_distances(out[stones + side], out[distances + side])
    fill(out, to_move + seat)


@rule
def measure_distances(stones: np.ndarray, out: np.ndarray) -> None:
    """Write the Manhattan distance to the nearest stone, over twice the size; 1 without any."""
    size = len(stones)
    for column in range(size):
        for row in range(size):
            steps = 0.0 if stones[column, row] else 2.0 * size
            steps = min(steps, out[column - 1, row] + 1) if column else steps
            out[column, row] = min(steps, out[column, row - 1] + 1) if row else steps
    for column in range(size - 1, -1, -1):
        for row in range(size - 1, -1, -1):
            steps = out[column, row]
            steps = min(steps, out[column + 1, row] + 1) if column < size - 1 else steps
            out[column, row] = min(steps, out[column, row + 1] + 1) if row < size - 1 else steps
    for column in range(size):
        for row in range(size):
            out[column, row] /= 2 * size


@rule
def observe_tactics(
    state: Record, seat: int, out: np.ndarray, config: Record, scratch: Record
) -> None:
    on_board, stones, by_liberties, recent, illegal = 0, 1, 3, 9, 13
    after_own, captures, after_opposing, area, is_black, after_pass = 14, 17, 18, 20, 22, 23
    size, own = size_of(state), seat + 1
    count_liberties(state, scratch)
    find_reach(state, scratch)
    for point in range(len(state.stones)):
        scratch.marks[point] = NOWHERE
    for column in range(size):
        for row in range(size):
            point = point_at(state, column, row)
            if state.stones[point] != EMPTY:
                side = int(state.stones[point] != own)
                out[stones + side, column, row] = 1
                liberties = scratch.liberty_count[state.head[point]]
                if liberties <= 3:
                    out[by_liberties + 3 * side + liberties - 1, column, row] = 1
                continue
            if is_stone(scratch.reached_by[point]):
                out[area + int(scratch.reached_by[point] != own), column, row] = 1
            liberties, _ = liberties_after(state, scratch, point, opponent_of(own))
            if 1 <= liberties <= 2:
                out[after_opposing + liberties - 1, column, row] = 1
            if judge_move(state, config, point, own) != Verdict.LEGAL:
                out[illegal, column, row] = 1
                continue
            liberties, out[captures, column, row] = liberties_after(state, scratch, point, own)
            if 1 <= liberties <= 3:
                out[after_own + liberties - 1, column, row] = 1
    for age in range(min(state.move_count, RECENT_MOVES)):
        action = state.moves[state.move_count - 1 - age]
        if action != pass_of(state):
            out[recent + age, action // size, action % size] = 1
    fill(out, on_board)
    if own == BLACK:
        fill(out, is_black)
    if state.passes:
        fill(out, after_pass)


@rule
def count_liberties(state: Record, scratch: Record) -> None:
    for point in range(len(state.stones)):
        scratch.liberty_count[point] = 0
    for place in range(state.empty_count):
        point = state.empties[place]
        for side, stone in enumerate(neighbours(state, point)):
            if is_stone(state.stones[stone]) and is_first_of_its_chain(state, point, side):
                head = state.head[stone]
                if scratch.liberty_count[head] < LISTED_LIBERTIES:
                    scratch.liberties[head, scratch.liberty_count[head]] = point
                scratch.liberty_count[head] += 1


@rule
def liberties_after(state: Record, scratch: Record, point: int, colour: int) -> tuple[int, bool]:
    """Return the liberties of a stone played here, exact below 4, and whether it captures.

    Of the points that a capture frees, only those beside the new stone are counted.
    """
    mark, count, captures = 2 * point + colour, 0, False
    scratch.marks[point] = mark
    for beside in neighbours(state, point):
        there, head = state.stones[beside], state.head[beside]
        is_captured = there == opponent_of(colour) and scratch.liberty_count[head] == 1
        captures |= is_captured
        if there == EMPTY or is_captured:
            count += scratch.marks[beside] != mark
            scratch.marks[beside] = mark
        elif there == colour:
            for place in range(min(scratch.liberty_count[head], LISTED_LIBERTIES)):
                count += scratch.marks[scratch.liberties[head, place]] != mark
                scratch.marks[scratch.liberties[head, place]] = mark
    return count, captures


@rule(inline=True)
def fill(out: np.ndarray, plane: int) -> None:
    for column in range(out.shape[1]):
        for row in range(out.shape[2]):
            out[plane, column, row] = 1
