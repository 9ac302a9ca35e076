"""Tower Defense, rule by rule."""

import numpy as np
import pytest
from pytest import approx
from rts_scenes import Scene, play_out

import playout
from playout.games.rts.paths import plan
from playout.games.rts.tower import observations, rules
from playout.games.rts.tower.tables import Assault, Kind, action_at
from playout.games.rts.world import Order
from playout.trials.reference import figures_of

ATTACKER = "type=AI_TD_BUILT_IN,fs=50"
CELLS = [(x, y) for y in range(20) for x in range(20)]


def maze(seed=0, **options):
    scene = Scene("tower_defense", **options)
    scene.start(seed)
    return scene


def is_open(scene, x, y):
    return 0 <= x < 20 and 0 <= y < 20 and not scene.state.walls[y] >> x & 1


def yard(**options):
    """Open ground with one wall cell, at (5, 5)."""
    scene = Scene("tower_defense", stock=100, **options)
    scene.state.steps_to_goal[:], scene.state.known_hp = 1, 100
    scene.add(Kind.BASE, 0, 0), scene.enemy(Kind.BASE, 19, 19), scene.wall(5, 5)
    return scene


@pytest.mark.parametrize("seed", range(5))
def test_the_maze_is_a_tree_that_joins_every_node_to_the_square(seed):
    scene = maze(seed)
    cells = {cell for cell in CELLS if is_open(scene, *cell)}
    square = {(x, y) for x, y in CELLS if min(x, y) >= 14}
    assert square <= cells and all((x, y) in cells for x, y in CELLS if x % 2 == y % 2 == 0)
    assert len(cells - square) == 2 * 91  # Each further node, and the one cell that joins it.
    steps, frontier = {(0, 0): 0}, [(0, 0)]
    for x, y in frontier:
        for near in {(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)} & cells - steps.keys():
            steps[near] = steps[x, y] + 1
            frontier.append(near)
    assert {cell: scene.state.steps_to_goal[20 * cell[1] + cell[0]] for cell in cells} == steps


def test_mazes_differ():
    assert len({maze(seed).raw["walls"].tobytes() for seed in range(5)}) == 5


@pytest.mark.parametrize("seed", range(3))
def test_the_surveyed_planner_gives_the_waypoints_of_the_general_one_in_corridors(seed):
    scene, rng = maze(seed), np.random.default_rng(seed)
    mover, steps = scene.enemy(Kind.ATTACKER, 16, 16), scene.raw["steps_to_goal"][0].copy()
    corridor = [(x, y) for x, y in CELLS if is_open(scene, x, y) and min(x, y) < 14 and x + y > 1]
    for cell in rng.permutation(corridor)[:25]:
        scene.put(mover, *cell + rng.uniform(-0.49, 0.49, 2))
        found = []
        for table in (steps, steps + 1):  # Without a zero, the maze counts as not surveyed.
            scene.raw["steps_to_goal"] = table
            found.append(plan(scene.state, scene.scratch, mover, 0.0, 0.0))
        is_through_square = any(min(divmod(int(one), 20)) >= 14 for one in found)
        assert found[0] == found[1] or is_through_square


@pytest.mark.parametrize(("wave", "size"), [(1, 1), (7, 7), (25, 24), (40, 24)])
def test_wave_k_has_k_attackers_and_at_most_24(wave, size):
    scene = yard(tick=200 * wave, max_tick=30_000)
    scene.play()
    expected = [(15 + i % 5, 15 + i // 5) for i in range(size)]
    assert [scene.at(one) for one in scene.army(1)[1:]] == expected


def test_attackers_wait_until_they_are_told_to_advance():
    scene = yard()
    attacker = scene.enemy(Kind.ATTACKER, 15, 15)
    scene.act(Assault.HOLD, 1)
    assert scene.doing(attacker) == Order.IDLE
    scene.act(Assault.ADVANCE, 1)
    assert scene.victim(attacker) == scene.army(0)[0]


def test_a_tower_is_built_at_once_but_only_on_a_free_wall_and_with_the_stock():
    scene = yard()
    scene.wall(7, 2), scene.wall(8, 2)
    for x, y, towers in [(2, 7, 0), (7, 2, 1), (7, 2, 1), (5, 5, 2), (8, 2, 2)]:
        scene.act(20 * x + y, 0)
        assert len(scene.army(0)) == 1 + towers and scene.state.stock[0] == 100 - 50 * towers
    assert [scene.at(one) for one in scene.army(0)[1:]] == [(7, 2), (5, 5)]


def test_a_tower_aims_at_a_decision_at_the_nearest_within_reach_and_its_kill_earns_ten():
    scene = yard()
    scene.act(action_at(5, 5), 0)
    tower, far = scene.army(0)[1], scene.enemy(Kind.ATTACKER, 6.75, 5)
    scene.act(0, 0)
    assert scene.doing(tower) == Order.IDLE
    near = scene.enemy(Kind.ATTACKER, 5, 6.2)
    scene.enemy(Kind.ATTACKER, 3.5, 5)
    scene.act(0, 0)
    assert scene.victim(tower) == near
    scene.play(40)
    assert len(scene.army(1)) == 3 and scene[far].exists and scene.state.stock[0] == 60


def test_a_longer_range_takes_aim_from_further():
    scene = yard(units={"tower": {"range": 9}})
    scene.act(action_at(5, 5), 0)
    attacker = scene.enemy(Kind.ATTACKER, 8, 5)
    scene.act(0, 0)
    assert scene.victim(scene.army(0)[1]) == attacker


def test_no_range_lets_a_tower_aim_at_the_attackers_base():
    scene = yard(units={"tower": {"range": 40}})
    scene.wall(13, 19), scene.act(action_at(13, 19), 0), scene.act(0, 0)
    assert scene.doing(scene.army(0)[1]) == Order.IDLE


def test_a_tower_counts_a_blocked_step_in_each_tick_that_its_target_is_out_of_range():
    scene = yard()
    scene.act(action_at(5, 5), 0)
    scene.order(scene.army(0)[1], Order.ATTACK, scene.enemy(Kind.ATTACKER, 12, 5))
    scene.play(7)
    assert scene.state.recent_blocks == 7


def test_the_base_kills_whoever_strikes_it_for_no_bounty_and_the_loss_is_the_reward():
    scene = yard(tick=101)
    scene.enemy(Kind.ATTACKER, 1, 0)
    scene.act(Assault.ADVANCE, 1)
    scene.step()
    assert len(scene.army(1)) == 1 and scene.state.stock[0] == 100
    assert scene.raw["seats"]["reward"][0] == approx([-0.1, 0.1])


def test_the_defender_loses_with_its_base_and_wins_at_the_limit():
    lost, won = yard(tick=101), yard(tick=2999)
    lost[lost.army(0)[0]].hp = 10
    lost.enemy(Kind.ATTACKER, 1, 0)
    lost.act(Assault.ADVANCE, 1)
    lost.step(), won.step(), won.step()
    assert (lost.state.winner, lost.state.ending, lost.state.seats[0].reward) == (1, 1, -1)
    assert (won.state.winner, won.state.ending, won.state.time) == (0, 1, 3000)


def test_the_scripted_defender_fills_the_middle_column_by_column():
    scene = maze()
    scene.state.stock[0] = 200
    for _ in range(4):
        rules.simple_defender(scene.state, 0, None)
        scene.act(scene.state.seats[0].action, 0)
    walls = [(x, y) for x in range(7, 12) for y in range(7, 12) if not is_open(scene, x, y)]
    assert [scene.at(one) for one in scene.army(0)[1:]] == walls[:4]


def test_the_planes_are_walls_units_and_the_health_of_the_base():
    scene = yard()
    scene.enemy(Kind.ATTACKER, 8.7, 3.2)
    scene[scene.army(0)[0]].hp = 70
    walls, units, health = scene.seen(observations.observe_planes, (3, 20, 20))
    assert np.argwhere(walls).tolist() == [[5, 5]]
    assert np.argwhere(units).tolist() == [[0, 0], [3, 8], [19, 19]] and health == approx(0.7)


def test_sites_are_offered_by_action_only_where_a_tower_can_be_built_beside_the_route():
    scene = maze()
    offered = np.flatnonzero(scene.observed()["sites"][:, observations.OFFERED])
    route = np.argwhere(scene.raw["is_on_route"].reshape(20, 20))[:, ::-1]
    beside = [cell for cell in CELLS if np.abs(route - cell).max(1).min() == 1]
    assert set(offered) == {20 * x + y for x, y in beside if not is_open(scene, x, y)}
    scene.act(offered[0], 0)
    assert np.flatnonzero(scene.observed()["sites"][:, 0]).tolist() == offered[1:].tolist()
    scene.act(offered[1], 0)
    assert not scene.observed()["sites"].any()


def test_a_site_counts_the_targets_that_a_tower_there_would_have_had():
    scene = yard()
    scene.act(action_at(5, 5), 0)
    scene.enemy(Kind.ATTACKER, 6, 5), scene.enemy(Kind.ATTACKER, 12, 5)
    scene.act(0, 0)
    for (x, y), site in zip(CELLS, scene.raw["sites"][0], strict=True):
        taken, free = ((x - at) ** 2 + (y - 5) ** 2 <= 3 for at in (6, 12))
        assert (site["shots"], site["fresh_shots"]) == (taken or free, free)


@pytest.mark.parametrize(
    "players", [f"{ATTACKER};type=AI_NN", "type=AI_TD_SIMPLE", "type=AI_RANDOM;type=AI_MCTS"]
)
def test_a_script_on_the_wrong_side_is_refused(players):
    with pytest.raises(playout.PlayoutError, match="the first defends"):
        playout.make("tower_defense", players=players)


@pytest.mark.parametrize("figures", figures_of("tower_defense"), ids=lambda one: one.players)
def test_win_rates_and_lengths_match_elf(figures):
    players, games, max_tick = figures.players, figures.games, figures.max_tick
    episodes, _ = play_out(players, games, "tower_defense", max_tick=max_tick)
    assert list(figures.misses(episodes)) == []
