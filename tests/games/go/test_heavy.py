"""AI_HEAVY's games, judged move by move by slow, obvious code on sgfmill's boards."""

import functools

import numpy as np
import pytest
from go_oracles import around, as_array, boards_of, liberties

import playout
from playout.games.go.shapes import SHAPES

PASS = 81
MEANING = {"X": "X", "O": "O", ".": ".", "#": "#", "x": "O.#", "o": "X.#", "?": "XO.#"}


@pytest.fixture(scope="module")
def turns():
    """Each turn's boards so far, the moves before it, and the move that was chosen."""
    game, episodes = playout.make("go", size=9, players="type=AI_HEAVY"), []
    with playout.GameContext(game, {}, num_games=12, max_episodes=1, keep_states=True) as context:
        context.on_episodes(lambda ended: episodes.extend(ended[ended["seat"] == 0]["state"]))
        assert not context.run()
    games = [state["moves"][: state["move_count"]].tolist() for state in episodes]
    return [
        (boards[: number + 1], moves[:number], move)
        for moves, boards in zip(games, map(boards_of, games), strict=True)
        for number, move in enumerate(moves)
    ]


def chain_at(stones, place):
    chain = [place]
    for stone in chain:
        chain += [
            one
            for one in around(stones, *stone)
            if stones[one] == stones[place] and one not in chain
        ]
    return chain


def is_sound(boards, place, sacrifice):
    before, colour, board = as_array(boards[-1]), 2 - len(boards) % 2, boards[-1].copy()
    if before[place]:
        return False
    board.play(place[1], place[0], " bw"[colour])
    after = as_array(board)
    if not after[place] or any(board.board == earlier.board for earlier in boards):
        return False
    corners = np.pad(before, 1, constant_values=3)[place[0] :, place[1] :][:3:2, :3:2]
    is_walled = all(before[one] == colour for one in around(before, *place))
    if is_walled and (corners == 3 - colour).sum() + (corners == 3).any() < 2:
        return False
    captures = np.count_nonzero(after) <= np.count_nonzero(before)
    return captures or liberties(after, *place) > 1 or len(chain_at(after, place)) <= sacrifice


def atari_answers(boards, earlier):
    stones, colour, targets = as_array(boards[-1]), 2 - len(boards) % 2, []
    recent = [divmod(move, 9) for move in earlier[-2:] if move != PASS]
    for place in (one for last in recent for one in [last, *around(stones, *last)]):
        if stones[place] and liberties(stones, *place) == 1:
            targets.append(place)
            touched = [one for stone in chain_at(stones, place) for one in around(stones, *stone)]
            if stones[place] == colour:
                targets += [
                    one
                    for one in touched
                    if stones[one] == 3 - colour and liberties(stones, *one) == 1
                ]
    beside = {
        one for t in targets for stone in chain_at(stones, t) for one in around(stones, *stone)
    }
    return {place for place in beside if is_sound(boards, place, 0)}


@functools.cache
def is_urgent(code):
    square = np.reshape(code, (3, 3))
    views = [np.rot90(one, n).ravel() for one in (square, square[::-1]) for n in range(4)]
    return any(
        all(marks[stone] in MEANING[mark] for stone, mark in zip(view, shape, strict=True))
        for shape in (one.replace("/", "") for one in SHAPES.values())
        for view in views
        for marks in (".XO#", ".OX#")
    )


def shape_answers(boards, earlier):
    if not earlier or earlier[-1] == PASS:
        return set()
    stones, last = np.pad(as_array(boards[-1]), 1, constant_values=3), divmod(earlier[-1], 9)
    return {
        (x, y)
        for x, y in np.ndindex(9, 9)
        if max(abs(x - last[0]), abs(y - last[1])) == 1
        and is_urgent(tuple(stones[x : x + 3, y : y + 3].ravel().tolist()))
        and is_sound(boards, (x, y), 0)
    }


def test_every_move_is_sound_and_it_passes_only_without_one(turns):
    for boards, _, move in turns:
        if move == PASS:
            assert not any(is_sound(boards, place, 3) for place in np.ndindex(9, 9))
        else:
            assert is_sound(boards, divmod(move, 9), 3)


def test_nine_times_in_ten_it_answers_an_atari_and_else_a_shape(turns):
    followed = {"atari": [], "shape": []}
    for boards, earlier, move in turns:
        if answers := atari_answers(boards, earlier):
            followed["atari"].append(divmod(move, 9) in answers)
        elif answers := shape_answers(boards, earlier):
            followed["shape"].append(divmod(move, 9) in answers)
    for outcomes in followed.values():
        assert len(outcomes) > 200
        assert 0.87 < np.mean(outcomes) < 0.97


def test_it_beats_light_play():
    result = playout.evaluate("go", size=9, players="type=AI_HEAVY;type=AI_LIGHT", num_eval=400)
    assert result.win_rate > 0.85
