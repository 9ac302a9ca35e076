import itertools

import numpy as np
import pytest
from go_oracles import (
    actions,
    as_array,
    ask_gnu_go,
    boards_of,
    needs_gnu_go,
    points_in,
    random_games,
)

import playout
from playout.games.go.notation import handicap_actions, most_handicap, vertex_of

RULES = {
    "positional": ({}, ["--positional-superko"], 200),
    "positional, at length": ({"seed": 3}, ["--positional-superko"], 1400),
    "situational": ({"ko": "situational"}, ["--situational-superko"], 200),
    "simple": ({"ko": "simple"}, ["--simple-ko"], 200),
    "suicide": ({"suicide": True, "ko": "simple"}, ["--allow-suicide"], 100),
}


def stones_of(episode, size=9):
    return episode["state"]["stones"].reshape(size + 2, size + 2)[1:-1, 1:-1]


@needs_gnu_go
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * ("length" in name)) for name in RULES]
)
def test_masks_and_captures_equal_gnu_gos_over_random_games(name):
    options, flags, count = RULES[name]
    games, commands = random_games(count, **options), ["boardsize 9"]
    for game in games:
        commands.append("clear_board")
        for action, colour in zip(game["moves"], itertools.cycle("bw")):
            commands += [f"all_legal {colour}", f"play {colour} {vertex_of(action, 9)}"]
        commands += ["list_stones b", "list_stones w"]
    replies = iter(ask_gnu_go(commands, *flags)[1:])
    names = np.array([vertex_of(action, 9) for action in range(81)])
    for game in games:
        next(replies)
        for mask in game["masks"]:
            assert set(next(replies)[1:].split()) == set(names[mask[:81]].tolist())
            assert mask[81]
            assert next(replies).strip() == "="
        for colour in (1, 2):
            ours = np.flatnonzero(stones_of(game["episode"]) == colour)
            assert points_in(next(replies), 9) == set(ours.tolist())


@pytest.mark.parametrize(("komi", "count"), [(7.5, 1500), (0, 500)])
def test_boards_and_winners_equal_sgfmills(komi, count):
    outcomes = []
    for game in random_games(count, seed=1, komi=komi):
        board, episode = boards_of(game["moves"])[-1], game["episode"]
        assert (stones_of(episode) == as_array(board)).all()
        assert episode["outcome"] == episode["score"] == np.sign(board.area_score() - komi)
        was_capped = game["moves"][-2:] != [81, 81]
        assert episode["overflows"] == was_capped == (was_capped and len(game["moves"]) == 162)
        outcomes.append(episode["outcome"])
    assert set(outcomes) == ({-1, 1} if komi % 1 else {-1, 0, 1})


def test_the_mask_forbids_exactly_the_moves_that_bring_back_a_board_also_by_suicide():
    longer_cycles = 0
    for game in random_games(20, seed=2, pass_weight=0.3, suicide=True, max_moves=300):
        history = boards_of(game["moves"])
        seen = {}
        for turn, mask in enumerate(game["masks"]):
            seen[str(history[turn].board)] = turn
            for action in np.flatnonzero(as_array(history[turn]) == 0) if turn > 80 else ():
                after = history[turn].copy()
                after.play(action % 9, action // 9, "bw"[turn % 2])
                assert mask[action] == (str(after.board) not in seen)
                longer_cycles += seen.get(str(after.board), turn) < turn - 1
    assert longer_cycles


@needs_gnu_go
def test_handicap_stones_stand_where_gnu_go_puts_them():
    cases = [(size, n) for size in range(7, 20) for n in range(2, most_handicap(size) + 1)]
    cases = [case for case in cases if case[0] != 12]  # There GNU Go departs from the protocol.
    commands = [(f"boardsize {size}", "clear_board", f"fixed_handicap {n}") for size, n in cases]
    replies = ask_gnu_go(list(itertools.chain(*commands)))[2::3]
    for (size, stones), reply in zip(cases, replies, strict=True):
        assert points_in(reply, size) == set(handicap_actions(stones, size))


def test_white_begins_a_handicap_game():
    game = playout.make("go", size=9, handicap=3, players="type=AI_NN")
    group = playout.Group(input=["s", "seat"], reply=["a"])
    with playout.GameContext(game, {"actor": group}, num_games=1, use_numpy=True) as context:
        batch = context.wait()
    assert batch["seat"][0] == 1
    assert set(np.flatnonzero(batch["s"][0, 1])) == set(actions("C3 G7 C7"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 4}, "size must be from 5 to 19"),
        ({"size": 20}, "size must be from 5 to 19"),
        ({"handicap": 1}, "from 2 to 9"),
        ({"size": 8, "handicap": 5}, "from 2 to 4"),
        ({"size": 5, "handicap": 2}, "must be 0 on 5 x 5"),
        ({"ko": "none"}, "Unknown ko"),
        ({"komi": float("nan")}, "finite"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(playout.PlayoutError, match=message):
        playout.make("go", **options)


def test_light_playouts_fill_no_eye_and_beat_uniform_play():
    result = playout.evaluate("go", size=9, players="type=AI_LIGHT;type=AI_RANDOM", num_eval=400)
    assert result.win_rate > 0.8
    assert playout.evaluate("go", size=9, players="type=AI_LIGHT", num_eval=400).overflows < 20


@pytest.mark.parametrize("size", [13, 19])
def test_the_larger_boards_are_played_and_scored_as_sgfmill_does(size):
    """Plainly, since each size compiles anew."""
    game = playout.make("go", size=size, komi=0, max_moves=12, players="type=AI_RANDOM")
    settings, episodes = {"num_games": 1, "max_episodes": 1, "keep_states": True}, []
    with playout.GameContext(game, {}, debug=True, **settings) as context:
        context.on_episodes(episodes.extend)
        assert not context.run()
    board = boards_of(episodes[0]["state"]["moves"][:12].tolist(), size)[-1]
    assert (stones_of(episodes[0], size) == as_array(board)).all()
    assert episodes[0]["score"] == np.sign(board.area_score())
