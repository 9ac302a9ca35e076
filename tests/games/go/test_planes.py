import itertools
import math

import numpy as np
import pytest
from go_oracles import actions, around, as_array, boards_of, liberties, random_games

import playout
from playout.records.goban import Goban
from playout.records.sgf import Event

POINTS = list(np.ndindex(9, 9))


@pytest.fixture(scope="module")
def openings():
    games = random_games(12, seed=3)
    cuts = [game["moves"][:cut] for game in games for cut in (0, 1, 5, 40, 75, 110)]
    return [*cuts, actions("B1 C1 A2 D2 B3 C3 pass B2 C2")]  # The last ends in a ko.


def position(observation, moves):
    goban = Goban(playout.make("go", size=9, observation=observation))
    return goban.position(list(map(Event, moves, itertools.cycle((1, 2)))), len(moves) % 2 + 1)


def test_alphago_zero_planes_show_the_last_eight_boards(openings):
    for moves in openings:
        own, expected = len(moves) % 2 + 1, np.zeros((18, 9, 9))
        for age, board in enumerate(boards_of(moves)[::-1][:8]):
            expected[2 * age], expected[2 * age + 1] = (
                as_array(board) == own,
                as_array(board) == 3 - own,
            )
        expected[15 + own] = 1
        assert (position("agz", moves).s == expected).all()


def test_darkforest_planes_follow_their_definition(openings):
    kos = 0
    for moves in openings:
        history, own, expected = boards_of(moves), len(moves) % 2 + 1, np.zeros((25, 9, 9))
        stones = as_array(history[-1])
        for x, y in POINTS:
            for side, colour in enumerate((own, 3 - own)):
                distances = [abs(x - a) + abs(y - b) for a, b in np.argwhere(stones == colour)]
                expected[14 + side, x, y] = min(distances, default=18) / 18
                if stones[x, y] == colour:
                    expected[3 * side + min(liberties(stones, x, y), 3) - 1, x, y] = 1
                    expected[7 + side, x, y] = 1
                    expected[10 + side, x, y] = math.exp(-(moves[::-1].index(9 * x + y) + 1) / 10)
        expected[9], expected[15 + own] = stones == 0, 1
        column, row = divmod(moves[-1] if moves else 81, 9)
        if column < 9 and (ko := history[-2].copy().play(row, column, " wb"[own])):
            expected[6, ko[1], ko[0]], kos = 1, kos + 1
        np.testing.assert_allclose(position("darkforest", moves).s, expected, atol=1e-6)
    assert kos


def test_tactics_planes_follow_their_definition(openings):
    for moves in openings:
        board, own, found = boards_of(moves)[-1], len(moves) % 2 + 1, position("tactics", moves)
        stones, s = as_array(board), found.s
        assert s[0].all()
        assert (s[1] == (stones == own)).all()
        assert (s[2] == (stones == 3 - own)).all()
        assert (s[13] == (stones == 0) & ~found.legal[:81].reshape(9, 9)).all()
        area = s[[1, 20]].sum(dtype=int) - s[[2, 21]].sum(dtype=int)
        assert area == board.area_score() * (3 - 2 * own)
        assert (s[22] == (own == 1)).all()
        assert (s[23] == (moves[-1:] == [81])).all()
        for age, action in enumerate(moves[::-1][:4]):
            assert np.flatnonzero(s[9 + age]).tolist() == [action] * (action < 81)
        for x, y in POINTS:
            if stones[x, y]:
                first = 3 if stones[x, y] == own else 6
                assert s[first : first + 3, x, y].tolist() == [
                    liberties(stones, x, y) == n for n in (1, 2, 3)
                ]
            elif found.legal[9 * x + y]:
                after = stones.copy()
                after[x, y] = own
                beside = [place for place in around(stones, x, y) if stones[place] == 3 - own]
                captured = [place for place in beside if not liberties(after, *place)]
                for place in captured:
                    after[place] = 0
                assert s[17, x, y] == bool(captured)
                assert s[14:17, x, y].tolist() == [liberties(after, x, y) == n for n in (1, 2, 3)]


@pytest.mark.parametrize("code", range(8))
def test_a_turned_game_has_the_turned_planes_and_mask(openings, code):
    def turned(action):
        x, y = divmod(action, 9)
        for _ in range(code % 4):
            x, y = y, 8 - x
        return action if action == 81 else 9 * y + x if code >= 4 else 9 * x + y

    symmetries, codes, moves = (
        playout.make("go", size=9).symmetries(),
        np.array([code]),
        openings[4],
    )
    plain, other = position("tactics", moves), position("tactics", list(map(turned, moves)))
    assert symmetries.moves(np.array([moves]), codes)[0].tolist() == list(map(turned, moves))
    assert (symmetries.planes(plain.s[None], codes)[0] == other.s).all()
    assert (symmetries.by_action(plain.legal[None], codes)[0] == other.legal).all()
    assert (symmetries.by_action(other.legal[None], codes, undo=True)[0] == plain.legal).all()
