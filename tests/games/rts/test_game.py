"""The start, the decisions, the endings, and what holds throughout."""

import itertools

import numpy as np
import pytest
from pytest import approx
from rts_scenes import (
    BARRACKS,
    BASE,
    COST,
    FULL_HP,
    MELEE,
    OUR_BASE,
    PILE,
    RANGED,
    THEIR_BASE,
    WORKER,
    camps,
    living,
    open_games,
    play_out,
    play_randomly,
)

import playout
from playout.games.rts.world import NONE, Order
from playout.games.seats import NOBODY, Ending


@pytest.fixture(scope="module")
def starts():
    with open_games(4000) as context:
        return context.snapshot().states


def positions(states, side, kind):
    """Return [units, 2] points, with each game mirrored so that base 0 is in the low corner."""
    points = np.stack([states.units["x"], states.units["y"]], axis=-1)
    is_mirrored = points[living(states, 0, BASE)][:, None] > 10
    return np.where(is_mirrored, 19 - points, points)[living(states, side, kind)].astype(int)


@pytest.mark.parametrize("side", [0, 1])
def test_bases_and_piles_are_drawn_together_until_the_pile_fits(starts, side):
    lines = [(draw + 40 * side) // 3 for draw in range(20)]
    axis = [(base, step) for base in lines for step in range(-4, 5) if 0 <= base + step < 20]
    camps = np.array([(*x, *y) for x, y in itertools.product(axis, axis) if x[1] or y[1]])
    bases = positions(starts, side, BASE)
    steps = positions(starts, side, PILE) - bases
    assert len(bases) == len(starts) and steps.any(axis=1).all()
    for drawn, exact in ((bases, camps[:, ::2]), (steps, camps[:, 1::2])):
        values, counts = np.unique(drawn, return_counts=True)
        exact_values, exact_counts = np.unique(exact, return_counts=True)
        assert values.tolist() == exact_values.tolist()
        assert counts / drawn.size == approx(exact_counts / exact.size, abs=0.015)


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(
    ("kind", "most", "mean"), [(WORKER, 3, 1.42), (MELEE, 1, 0.46), (RANGED, 1, 0.46)]
)
def test_extra_units_start_by_chance_in_their_sides_square(starts, side, kind, most, mean):
    counts = living(starts, side, kind).sum(axis=1)
    assert counts.max() == most and counts.mean() == approx(mean, abs=0.05)
    assert set(positions(starts, side, kind).flat) == set(range(2 + 10 * side, 8 + 10 * side))


def test_a_start_has_a_stock_of_200_sometimes_a_barracks_and_any_corner(starts):
    assert (starts.stock == 200).all() and (starts.tick == 50).all()
    assert living(starts, 0, BARRACKS).sum(axis=1).mean() == approx(0.18, abs=0.025)
    bases = starts.units[living(starts, 0, BASE)]
    corners = np.bincount(2 * (bases["x"] > 10) + (bases["y"] > 10))
    assert corners / len(starts) == approx([0.25] * 4, abs=0.025)


@pytest.mark.parametrize("skips", [(50, 20), (1, 1), (2, 3)])
def test_a_player_decides_at_each_multiple_of_its_frame_skip_after_tick_two(skips):
    decisions = []
    with open_games(1, ";".join(f"type=AI_NN,fs={fs}" for fs in skips)) as context:
        for _ in range(12):
            tick = int(context.snapshot().states.tick[0])
            batch = context.wait()
            decisions += [(tick, seat) for seat in batch["seat"]]
            context.steps(batch, {"a": np.zeros_like(batch["seat"])})
    due = [(tick, seat) for tick in range(3, 999) for seat in (0, 1) if tick % skips[seat] == 0]
    assert decisions == due[: len(decisions)]


def test_a_player_that_could_never_decide_is_refused():
    with pytest.raises(playout.PlayoutError, match="max_tick=49"):
        playout.make("minirts", max_tick=49)


def test_max_tick_truncates_a_game_as_a_draw():
    episodes, _ = play_out("type=AI_SIMPLE,fs=50", 8, max_tick=123)
    assert episodes["truncated"].all() and (episodes["length"] == 123).all()
    assert not episodes["outcome"].any() and not episodes["score"].any()


def doom(scene, base):
    """Have a base destroyed in the next tick."""
    scene[base].hp = 1
    x, y = scene.at(base)
    scene.order(scene.add(MELEE, x + 1, y, side=1 - scene[base].owner), Order.ATTACK, base)


def trap(scene, units):
    """Add units that are blocked on every tick."""
    for x in range(1, 2 * units, 2):
        for wall in ((x, 9), (x + 1, 10), (x, 11)):
            scene.wall(*wall)
        scene.add(PILE, x + 0.45, 10 - 0.1), scene.add(PILE, x - 0.1, 10 - 0.1)
        scene.order(scene.add(MELEE, x + 0.45, 10.45), Order.MOVE, to=(x + 1, 10.45))


def result(scene):
    rewards = [seat.reward for seat in scene.state.seats]
    return scene.state.ending, scene.state.winner, scene.state.time, rewards


@pytest.mark.parametrize(("base", "winner"), [(THEIR_BASE, 0), (OUR_BASE, 1)])
def test_the_only_side_with_a_base_wins_even_at_max_tick(base, winner):
    scene = camps(max_tick=100)
    doom(scene, base)
    scene.step()
    assert result(scene) == (Ending.TERMINAL, winner, 100, [-1, 1] if winner else [1, -1])


def test_when_both_bases_fall_together_the_game_runs_on_to_max_tick():
    scene = camps(max_tick=170)
    doom(scene, OUR_BASE), doom(scene, THEIR_BASE)
    scene.step()
    assert not (scene.state.ending or scene[OUR_BASE].exists or scene[THEIR_BASE].exists)
    scene.step()
    assert result(scene) == (Ending.TRUNCATED, NOBODY, 170, [0, 0])


def test_250_blocked_steps_in_thirty_ticks_end_the_game_in_a_draw():
    scene = camps()
    trap(scene, 9)
    scene.step()
    assert result(scene) == (Ending.TERMINAL, NOBODY, 127, [0, 0])  # 28 ticks of 9 steps.


def test_fewer_blocked_steps_never_add_up_to_a_jam():
    scene = camps()
    trap(scene, 8)
    scene.step()
    assert not scene.state.ending and scene.state.recent_blocks == 240


@pytest.mark.parametrize(("blocked", "ending"), [(0, Ending.NONE), (1, Ending.TERMINAL)])
def test_a_jam_needs_a_blocked_step_in_the_present_tick(blocked, ending):
    scene = camps()
    scene.state.blocks[0] = scene.state.recent_blocks = 250
    trap(scene, blocked)
    scene.step()
    assert scene.state.ending == ending


def test_a_win_takes_precedence_over_a_jam():
    scene = camps()
    scene.state.blocks[0] = scene.state.recent_blocks = 250
    trap(scene, 1), doom(scene, THEIR_BASE)
    scene.step()
    assert scene.state.winner == 0


def test_random_play_keeps_the_world_consistent():
    rng = np.random.default_rng(0)
    with open_games(64, "type=AI_NN,fs=30") as context:
        for _ in range(40):
            play_randomly(context, rng, 5)
            for state in context.snapshot().states:
                check_units(state), check_lists(state), check_money(state)


def check_units(state):
    units = state["units"][state["units"]["exists"]]
    points = units["x"] + 1j * units["y"]
    assert (abs(points[:, None] - points) + np.eye(len(units)) > 0.5 - 1e-9).all()
    assert (abs(points.real - 9) < 10.5).all() and (abs(points.imag - 9) < 10.5).all()
    assert ((units["hp"] > 0) & (units["hp"] <= FULL_HP[units["kind"]])).all()
    for named in (units["last_damager"], units["command"]["target"], units["command"]["home"]):
        assert state["units"]["exists"][named[named != NONE]].all()


def check_lists(state):
    units = state["units"]
    for side in (0, 1):
        members = np.flatnonzero(units["exists"] & (units["owner"] == side))
        by_age = sorted(members, key=units["serial"].__getitem__)
        assert state["armies"][side, : state["army_size"][side]].tolist() == by_age
    busy = state["busy"][: state["busy_count"]]
    assert sorted(busy) == np.flatnonzero(units["command"]["order"] != Order.IDLE).tolist()
    assert units["exists"][busy].all() and (np.diff(units["ordered_at"][busy]) <= 0).all()
    assert state["recent_blocks"] == state["blocks"].sum() and state["overflows"] == 0


def check_money(state):
    for side in (0, 1):
        units = state["units"][state["units"]["exists"] & (state["units"]["owner"] == side)]
        bought = COST[units["kind"][units["born_at"] > 2]].sum()
        mined = 1000 - units["hp"][units["kind"] == PILE].sum()
        assert 0 <= state["stock"][side] <= 200 + mined - bought
