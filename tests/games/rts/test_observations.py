"""Fog of war, the planes and the compact features."""

import copy
import itertools

import numpy as np
import pytest
from pytest import approx
from rts_scenes import (
    BARRACKS,
    BASE,
    FULL_HP,
    MELEE,
    RANGED,
    SIGHT,
    WORKER,
    Scene,
    camps,
    living,
    open_games,
    play_randomly,
)

from playout.games.rts.fog import is_visible, look_around
from playout.games.rts.mini.features import LAYOUT
from playout.games.rts.mini.planes import observe_planes
from playout.games.rts.mini.tables import Kind
from playout.games.rts.world import NONE, Order

GAMES = 48


def in_sight(state, side):
    """Return the [20, 20] mask, by row and column, of the cells that a side sees."""
    rows, columns = np.indices((20, 20))
    seen = np.zeros((20, 20), bool)
    for unit in state["units"][state["units"]["exists"] & (state["units"]["owner"] == side)]:
        distance = abs(rows - int(unit["y"] + 0.5)) + abs(columns - int(unit["x"] + 0.5))
        seen |= distance <= SIGHT[unit["kind"]]
    return seen


def fogged(state, side):
    """Return the mask of the units that exist outside a side's sight."""
    units = state["units"]
    seen = in_sight(state, side)[(units["y"] + 0.5).astype(int), (units["x"] + 0.5).astype(int)]
    return units["exists"] & ~seen


def slow_planes(state, side, fow):
    sums, writers = np.zeros((2, 22, 20, 20))
    for unit in state["units"][state["units"]["exists"] & ~(fogged(state, side) & fow)]:
        kind, row, column = int(unit["kind"]), max(int(unit["y"]), 0), max(int(unit["x"]), 0)
        values = {kind: 1, 6: 1 if unit["owner"] == side else 2, 7: unit["hp"] / FULL_HP[kind]}
        for plane, value in values.items():
            sums[plane, row, column] += value
            writers[plane, row, column] += 1
    sums[17 + min(state["stock"][side] // 50, 4)] = 1
    return sums / np.maximum(writers, 1)


def observe(context, snapshot):
    """Return the [seat, game, ...] observations of a snapshot, and leave its games in play."""
    context.restore(None, snapshot)
    batch = context.wait()
    seen = np.zeros((2, GAMES, *batch["s"].shape[1:]), np.float32)
    seen[batch["seat"], batch["id"]] = batch["s"]
    assert len(batch["id"]) == 2 * GAMES
    context.steps(batch, {"a": np.zeros_like(batch["id"])})
    return seen


def moments(observation, fow=True):
    """Yield a context and snapshots from all stages of random play."""
    rng = np.random.default_rng(0)
    with open_games(GAMES, f"type=AI_NN,fs=50,fow={fow}", observation=observation) as context:
        for _ in range(6):
            play_randomly(context, rng, 12)
            yield context, context.snapshot()


def change_fogged_enemies(state, side, rng):
    """Alter all that `side` cannot see, and remove one hidden unit."""
    units, enemy = state["units"], 1 - side
    hidden, dark = np.flatnonzero(fogged(state, side)), np.argwhere(~in_sight(state, side))
    state["stock"][enemy] += 77
    state["memories"]["lost"][enemy] += 1
    for number, (row, column) in zip(hidden, rng.permutation(dark), strict=False):
        units["x"][number], units["y"][number] = column, row
        units["hp"][number], units["struck_at"][number] = rng.integers(1, 50), state["tick"]
        if units["kind"][number] in (MELEE, RANGED):
            units["kind"][number] = MELEE + RANGED - units["kind"][number]
    gone = [number for number in hidden if units["kind"][number] != BASE][-1:]
    for number in gone:
        units["exists"][number], units["command"]["order"][number] = False, Order.IDLE
        for links in (units["last_damager"], units["command"]["target"], units["command"]["home"]):
            links[links == number] = NONE
        for name, source in (("projectiles", "shooter"), ("retaliations", "unit")):
            for links in (state[name][source], state[name]["target"]):
                links[links == number] = NONE
        busy = [one for one in state["busy"][: state["busy_count"]] if one != number]
        state["busy"][: len(busy)], state["busy_count"] = busy, len(busy)
        army = [one for one in state["armies"][enemy, : state["army_size"][enemy]] if one != number]
        state["armies"][enemy, : len(army)], state["army_size"][enemy] = army, len(army)


@pytest.mark.parametrize("kind", Kind)
def test_sight_is_manhattan_distance_between_cells_and_passes_walls(kind):
    scene = Scene()
    scene.add(kind, 9.6, 10.4)
    enemy = scene[scene.enemy(WORKER, 0, 0)]
    scene.wall(11, 10)
    for right, down in itertools.product(range(-6, 7), repeat=2):
        enemy.x, enemy.y = 10.4 + right, 9.6 + down
        is_near = abs(right) + abs(down) <= SIGHT[kind]
        assert is_visible(scene.state, scene.config, 0, enemy) == is_near


def test_a_side_remembers_each_enemy_that_it_has_seen_once_and_no_other():
    scene = camps()
    scene.enemy(MELEE, 3, 8), scene.enemy(RANGED, 3, 9)
    for _ in range(2):
        look_around(scene.state, scene.config, 0)
    memory = scene.state.memories[0]
    assert list(memory.sighted) == [0, 0, 1, 0, 0, 0] and memory.last_sighting == 100


@pytest.mark.parametrize("is_watched", [False, True])
def test_an_enemys_death_is_known_only_if_it_is_seen(is_watched):
    scene = camps()
    shooter, victim = scene.add(RANGED, 10, 10), scene.enemy(WORKER, 13, 13, hp=1)
    if is_watched:
        scene.add(WORKER, 12, 12)
    scene.order(shooter, Order.ATTACK, victim)
    scene.ticks_until(lambda: not scene[victim].exists)
    assert scene.state.memories[0].seen_dying[WORKER] == is_watched
    assert scene.state.memories[1].lost[WORKER] == 1


def test_units_that_share_a_truncated_cell_are_averaged():
    scene = Scene(stock=149)
    scene.add(WORKER, 5.1, 7.1, hp=25), scene.enemy(MELEE, 5.9, 7.9), scene.add(WORKER, -1.2, 2)
    out = np.zeros((22, 20, 20), np.float32)
    observe_planes(scene.state, 0, out, scene.config)
    assert out[:8, 7, 5].tolist() == [0, 1, 1, 0, 0, 0, 1.5, 0.75]
    assert out[WORKER, 2, 0] == 1 and out[19].all()


@pytest.mark.parametrize("fow", [True, False])
@pytest.mark.slow
def test_the_planes_equal_a_slow_drawing_of_the_units_in_view(fow):
    for context, snapshot in moments("planes", fow):
        seen = observe(context, snapshot)
        for side, game in np.ndindex(2, GAMES):
            expected = slow_planes(snapshot.states[game], side, fow)
            assert abs(seen[side, game] - expected).max() < 1e-6


@pytest.mark.parametrize("fow", [True, False])
def test_the_features_count_the_units_in_view(fow):
    for context, snapshot in moments("features", fow):
        seen, states = observe(context, snapshot), snapshot.states
        assert np.isfinite(seen).all() and seen.min() >= 0
        for side, view in enumerate(seen.view(LAYOUT)[..., 0]):
            shown = ~np.array([fogged(state, side) & fow for state in states])
            ours = np.array([living(states, side, kind).sum(axis=1) for kind in Kind])
            theirs = np.array(
                [(living(states, 1 - side, kind) & shown).sum(axis=1) for kind in Kind]
            )
            assert approx(ours[WORKER:BARRACKS] / 4) == view["own"]["count"].T
            assert approx(theirs[WORKER:BARRACKS] / 4) == view["enemy"]["count"].T
            assert view["enemy_barracks"] == approx(theirs[BARRACKS])
            assert view["enemy_base"] == approx(theirs[BASE])


@pytest.mark.parametrize(
    "observation", ["features", pytest.param("planes", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("fow", [True, False])
def test_hidden_enemies_change_an_observation_only_when_fog_is_off(observation, fow):
    rng = np.random.default_rng(1)
    for index, (context, snapshot) in enumerate(moments(observation, fow)):
        side, edited = index % 2, copy.deepcopy(snapshot)
        for state in edited.states:
            change_fogged_enemies(state, side, rng)
        after = observe(context, edited)[side]
        differs = (observe(context, snapshot)[side] != after).reshape(GAMES, -1).any(axis=1)
        assert (differs.mean() == 0) if fow else (differs.mean() > 0.9)
