"""The rulebook, one situation at a time."""

import numpy as np
import pytest
from mmo_scenes import EAST, MAGE, MELEE, NORTH, RANGED, SOUTH, WEST, Scene, world

from playout.games.mmo.world import FIRST, TOP_LEVEL, Skill, Tile, experience_table

BARS = ("food", "water", "health")
FAR = (60, 60)  # A bystander keeps the world asking after the others have died.


def test_steps_go_north_south_east_and_west_but_not_into_stone_or_water():
    scene = Scene((30, 30))
    for direction, place in ((NORTH, (29, 30)), (EAST, (29, 31)), (SOUTH, (30, 31))):
        scene.step({0: direction})
        assert scene.get(0, "row", "column") == place
    scene.state.tiles[30, 32], scene.state.tiles[31, 31] = Tile.STONE, Tile.WATER
    for direction, place in ((EAST, (30, 31)), (SOUTH, (30, 31)), (WEST, (30, 30))):
        scene.step({0: direction})
        assert scene.get(0, "row", "column") == place
    assert scene.get(0, "age") == (6,)


def test_lava_kills_in_the_same_tick_and_the_log_has_the_tiles_explored():
    scene = Scene((FIRST + 1, 30), FAR)
    scene.state.trails[scene.seats[0]] = (0, 0)
    for direction in (EAST, WEST, EAST, NORTH, NORTH):
        assert scene.is_alive(0)
        scene.step({0: direction})
    (life,) = scene.ended
    assert (life["length"], life["score"], life["truncated"], life["explored"]) == (5, -1, False, 4)


@pytest.mark.parametrize(("ruleset", "ticks"), [("classic", 32 + 4), ("skills", 10 + 4)])
def test_with_neither_food_nor_water_two_health_go_in_each_tick(ruleset, ticks):
    scene = Scene((30, 30), FAR, ruleset=ruleset)
    scene.wall_in(0, 1)
    scene.state.tiles[FAR[0], FAR[1] + 1] = Tile.WATER
    while scene.is_alive(0):
        scene.step()
    assert scene.ended[0]["length"] == ticks


@pytest.mark.parametrize(
    ("ruleset", "before", "after"),
    [
        ("classic", (10, 30, 5), (14, 31, 5)),  # It eats, is capped, and only then drains.
        ("classic", (12, 12, 5), (16, 16, 6)),  # Both are 17 when it heals.
        ("classic", (11, 12, 5), (15, 16, 5)),
        ("skills", (3, 9, 5), (7, 10, 6)),  # It drains first.
        ("skills", (1, 9, 5), (5, 10, 5)),
    ],
)
def test_upkeep_on_forest_beside_water(ruleset, before, after):
    scene = Scene((30, 30), ruleset=ruleset)
    scene.state.tiles[30, 30], scene.state.tiles[29, 30] = Tile.FOREST, Tile.WATER
    scene.set(0, **dict(zip(BARS, before, strict=True)))
    scene.step()
    assert scene.get(0, *BARS) == after
    assert scene.state.tiles[30, 30] == Tile.SCRUB


def test_a_wasted_meal_costs_reward_only_in_training():
    game = world(waste_penalty=0.5)
    for played, reward in ((game, 0), (game.for_training(), -0.5 * 3)):
        scene = Scene((30, 30))
        scene.pool.tables.configs["waste_penalty"] = played.rules.config.waste_penalty
        scene.state.tiles[30, 30] = Tile.FOREST
        scene.set(0, food=30)
        scene.step()
        assert (scene.pool.board.slots["r"][scene.seats[0]], *scene.get(0, "food")) == (reward, 31)


def test_water_on_a_diagonal_gives_no_drink():
    scene = Scene((30, 30))
    scene.wall_in(0)
    scene.state.tiles[31, 31] = Tile.WATER
    scene.set(0, water=9)
    scene.step()
    assert scene.get(0, "water") == (8,)


def test_a_contested_meal_goes_to_either_agent_equally_often():
    scene, older_wins = Scene((30, 30), (30, 30)), 0
    scene.wall_in(0)
    for _ in range(1000):
        scene.state.tiles[30, 30], scene.state.scrub_count = Tile.FOREST, 0
        for agent in (0, 1):
            scene.set(agent, food=10, water=20)
        scene.step()
        assert sorted([*scene.get(0, "food"), *scene.get(1, "food")]) == [9, 14]
        older_wins += scene.get(0, "food") == (14,)
    assert 450 < older_wins < 550


def test_scrub_grows_back_at_the_stated_rate():
    scene = Scene(FAR)
    scene.wall_in(0)
    places = np.argwhere(np.ones((40, 40))) + 10
    scene.state.tiles[10:50, 10:50] = Tile.SCRUB
    scene.state.scrub[:1600], scene.state.scrub_count = places, 1600
    for _ in range(28):
        scene.step()
    left = np.argwhere(scene.state.tiles == Tile.SCRUB)
    assert len(left) / 1600 == pytest.approx(0.975**28, abs=0.04)
    assert sorted(scene.state.scrub[: scene.state.scrub_count].tolist()) == left.tolist()


@pytest.mark.parametrize(
    ("style", "reach", "damage"), [(MELEE, 1, 10), (RANGED, 2, 2), (MAGE, 3, 1)]
)
def test_a_hit_within_range_takes_health_food_and_water(style, reach, damage):
    for distance, dealt in ((reach, damage), (reach + 1, 0)):
        scene = Scene((30, 30), (30 + distance, 30 - distance))
        scene.set(0, food=11, water=30)
        scene.set(1, food=21, water=2)
        scene.step(attacks={0: (style, 1)})
        assert scene.get(0, *BARS) == (10 + dealt, min(29 + dealt, 32), 10)
        assert scene.get(1, *BARS, "damage") == (20 - dealt, max(1 - dealt, 0), 10 - dealt, dealt)
        assert scene.is_alive(1) == (dealt < 10)


def test_two_agents_can_kill_each_other_and_running_away_comes_too_late():
    scene = Scene((30, 30), (30, 31), FAR)
    scene.step({0: WEST, 1: EAST}, {0: (MELEE, 1), 1: (MELEE, 1)})
    assert [life["score"] for life in scene.ended] == [-1, -1]


@pytest.mark.parametrize("choice", [(MELEE, 0), (MAGE, 2), (MAGE, 31), (3, 1), (-1, 1), (10**9, 1)])
def test_the_rules_take_oneself_or_a_pointer_to_nobody_for_no_attack(choice):
    scene = Scene((30, 30), (30, 31))
    scene.step(attacks={0: choice})
    assert scene.get(0, *BARS, "freeze") == scene.get(1, *BARS, "freeze") == (31, 31, 10, 0)


def test_a_mage_freezes_its_target_for_this_tick_and_two_more():
    scene, columns = Scene((30, 30), (33, 30)), []
    for tick in range(4):
        scene.step({1: EAST}, {} if tick else {0: (MAGE, 1)})
        columns += scene.get(1, "column")
    assert columns == [30, 30, 30, 31]


def test_immunity_stops_damage_theft_and_frost_until_its_counter_runs_out():
    scene = Scene((30, 30), (30, 31), immune=True)
    scene.wall_in(0, 1)
    for tick in range(1, 15):
        scene.step(attacks={0: (MAGE, 1)})
        assert scene.get(0, "food") + scene.get(1, "food", "health", "freeze") == (
            32 - tick,
        ) * 2 + (10, 0)
    scene.step(attacks={0: (MAGE, 1)})
    assert scene.get(1, "health", "freeze") == (9, 3)


def test_the_experience_table_has_the_published_values():
    table = experience_table()
    published = {2: 83, 10: 1154, 11: 1358, 20: 4470, 50: 101_333, 98: 11_805_606}
    assert {level: table[level] for level in published} == published


def test_foraging_earns_for_what_it_restores_and_a_new_level_refills_nothing():
    scene = Scene((30, 30), ruleset="skills")
    scene.state.tiles[29, 30] = Tile.WATER
    for _ in range(21):  # Each tick restores 1, and level 11 is 204 away.
        assert scene.training(0)["level"][Skill.FISHING] == 10
        scene.set(0, food=10)
        scene.step()
    assert scene.training(0)["experience"][Skill.FISHING] == 1154 + 210
    assert (scene.training(0)["level"][Skill.FISHING], *scene.get(0, "water")) == (11, 10)


@pytest.mark.parametrize(
    ("style", "level", "damage"), [(MELEE, 1, 5), (RANGED, 1, 3), (MAGE, 1, 1), (RANGED, 61, 22)]
)
def test_skilled_hits_land_by_level_and_train_both_sides(style, level, damage):
    scene, hits = Scene((30, 30), (30, 31), ruleset="skills"), 0
    scene.wall_in(0, 1)
    scene.training(0)["level"][style] = level
    scene.training(1)["level"][Skill.CONSTITUTION] = 50
    fresh = scene.state.training.copy()
    for _ in range(600):
        scene.state.training[:] = fresh
        scene.set(0, food=5, water=5, health=10)
        scene.set(1, food=5, water=5, health=50)
        scene.step(attacks={0: (style, 1)})
        if scene.get(1, "health") != (50,):
            hits += 1
            assert scene.get(1, "health") == (50 - damage,)
            gains = (scene.state.training["experience"] - fresh["experience"])[scene.seats]
            expected = np.zeros_like(gains)
            expected[:, Skill.CONSTITUTION] = 20 * damage
            expected[0, style] = expected[1, Skill.DEFENSE] = 40 * damage
            assert gains.tolist() == expected.tolist()
    assert hits / 600 == pytest.approx(0.5 + (level - 1) / 200, abs=0.06)


def test_experience_stops_at_the_top_level():
    scene = Scene((30, 30), ruleset="skills")
    scene.state.tiles[29, 30] = Tile.WATER
    scene.training(0)["experience"][Skill.FISHING] = 11_805_605
    for _ in range(3):
        scene.step()
    assert scene.training(0)["level"][Skill.FISHING] == TOP_LEVEL
    assert scene.training(0)["experience"][Skill.FISHING] == 11_805_606
