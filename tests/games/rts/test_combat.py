"""Attacks, projectiles and retaliation."""

import math

import pytest
from pytest import approx
from rts_scenes import BARRACKS, BASE, FULL_HP, MELEE, PILE, RANGED, WORKER, Scene

from playout.games.rts.mini.tables import MAX_PROJECTILES, MAX_UNITS
from playout.games.rts.world import NONE, Order


def duel(kind, enemy_kind, distance, **options):
    """Return a scene, and in it a unit that has just been told to attack an idle enemy."""
    scene = Scene(**options)
    attacker, target = scene.add(kind, 5, 5), scene.enemy(enemy_kind, 5 + distance, 5)
    scene.order(attacker, Order.ATTACK, target)
    return scene, attacker, target


@pytest.mark.parametrize(("kind", "limit"), [(WORKER, 2), (MELEE, 2), (RANGED, 26)])
@pytest.mark.parametrize("margin", [-0.01, 0.01])
def test_range_is_tested_on_the_squared_distance_rounded_down(kind, limit, margin):
    scene, attacker, _ = duel(kind, BASE, math.sqrt(limit + margin))
    scene.play()
    assert (scene[attacker].struck_at == 100) == (scene.at(attacker) == (5, 5)) == (margin < 0)


@pytest.mark.parametrize(
    ("kind", "enemy_kind", "damage"),
    [
        *[(MELEE, WORKER, 15), (MELEE, MELEE, 14), (MELEE, RANGED, 15), (MELEE, BARRACKS, 14)],
        *[(MELEE, BASE, 13), (MELEE, PILE, 0), (WORKER, MELEE, 1), (WORKER, BASE, 0)],
    ],
)
def test_a_blow_at_range_one_lands_at_once_for_attack_less_defence(kind, enemy_kind, damage):
    scene, attacker, target = duel(kind, enemy_kind, 1)
    scene.play()
    assert scene[target].hp == FULL_HP[enemy_kind] - damage
    assert scene[target].last_damager == (attacker if damage else NONE)


@pytest.mark.parametrize(("kind", "cooldown"), [(WORKER, 10), (MELEE, 15), (RANGED, 10)])
def test_strikes_come_a_cooldown_apart_counted_from_tick_zero(kind, cooldown):
    scene, attacker, _ = duel(kind, BASE, 1, tick=3)
    strikes = set()
    for _ in range(3 * cooldown):
        scene.play()
        strikes.add(scene[attacker].struck_at)
    assert strikes == {0, cooldown, 2 * cooldown, 3 * cooldown}


def test_an_attack_follows_its_target_through_fog_and_ends_when_it_is_gone():
    scene, attacker, target = duel(MELEE, WORKER, 9)
    scene.order(target, Order.MOVE, to=(14, 9))
    scene.ticks_until(lambda: not scene[target].exists)
    assert scene.doing(attacker) == Order.ATTACK
    scene.play()
    assert scene.doing(attacker) == Order.IDLE


def test_a_unit_killed_in_a_tick_still_lands_its_own_blow():
    scene = Scene()
    ours, theirs = scene.add(MELEE, 5, 5, hp=14), scene.enemy(MELEE, 6, 5, hp=14)
    scene.order(ours, Order.ATTACK, theirs)
    scene.order(theirs, Order.ATTACK, ours)
    scene.play()
    assert scene.army(0) == scene.army(1) == []


def test_a_projectile_flies_from_the_next_tick_through_walls_and_bodies():
    scene, _, target = duel(RANGED, BASE, 3)
    scene.wall(6, 5)
    scene.add(PILE, 7, 5)
    # One tick to launch, 14 to come within 0.3, and one to hit.
    assert scene.ticks_until(lambda: scene[target].hp < 500) == 16
    assert scene[target].hp == 492


def test_a_projectile_turns_toward_where_its_target_is_now():
    scene, _, target = duel(RANGED, BASE, 3)
    scene.play()
    scene.put(target, 5, 9)
    scene.play()
    assert (scene.state.projectiles[0].x, scene.state.projectiles[0].y) == approx((5, 5.2))


def test_a_projectile_outlives_its_shooter_and_then_blames_nobody():
    scene, shooter, target = duel(RANGED, MELEE, 3)
    scene.play()
    scene.remove(shooter)
    scene[target].last_damager = scene.add(WORKER, 0, 0)
    scene.play(20)
    assert (scene[target].hp, scene[target].last_damager) == (91, NONE)
    assert scene.doing(target) == Order.IDLE


def test_a_projectile_vanishes_with_its_target_and_spares_the_heir_to_its_number():
    scene, _, target = duel(RANGED, MELEE, 3)
    scene.play()
    scene.remove(target)
    heir = scene.enemy(MELEE, 8, 5)
    scene.play(20)
    assert heir == target and scene[heir].hp == 100 and scene.state.projectile_count == 0


def test_an_idle_survivor_counts_as_idle_until_it_hits_back_on_the_next_tick():
    scene, attacker, target = duel(MELEE, MELEE, 1)
    scene.play()
    assert scene.doing(target) == Order.IDLE and scene[attacker].hp == 100
    scene.play()
    assert scene.victim(target) == attacker and scene[attacker].hp == 86


def test_a_busy_unit_does_not_retaliate():
    scene, attacker, target = duel(MELEE, WORKER, 1)
    scene.order(target, Order.GATHER, scene.enemy(PILE, 6.6, 5), home=scene.enemy(BASE, 9, 9))
    scene.play(5)
    assert scene.doing(target) == Order.GATHER and scene[target].last_damager == attacker
    assert scene[attacker].hp == 100


@pytest.mark.parametrize(("struck_at", "ticks"), [(85, 2), (86, 3)])
def test_a_retaliation_tests_its_cooldown_against_the_tick_of_the_hit(struck_at, ticks):
    scene, attacker, target = duel(MELEE, MELEE, 1)
    scene[target].struck_at = struck_at
    assert scene.ticks_until(lambda: scene[attacker].hp < 100) == ticks


def test_an_order_runs_as_well_as_the_retaliation_and_replaces_it():
    scene, attacker, target = duel(MELEE, MELEE, 1)
    scene.play()
    scene.order(target, Order.MOVE, to=(9, 5))
    scene.play()
    assert scene[attacker].hp == 86 and scene.at(target) == approx((6.1, 5))
    assert scene.doing(target) == Order.MOVE


def test_an_order_that_ends_at_once_still_replaces_the_retaliation():
    scene, _, target = duel(MELEE, MELEE, 1)
    scene.play()
    scene.order(target, Order.MOVE, to=(6, 5))
    scene.play()
    assert scene.doing(target) == Order.IDLE


def test_several_hits_in_a_tick_are_each_answered_and_the_last_answer_stays():
    scene, first, target = duel(MELEE, MELEE, 1)
    second = scene.add(MELEE, 7, 5)
    scene.order(second, Order.ATTACK, target)
    scene.play(2)
    assert scene[first].hp == scene[second].hp == 86 and scene.victim(target) == second


def test_a_retaliation_against_the_dead_ends_on_its_first_tick():
    scene, attacker, target = duel(MELEE, MELEE, 1)
    scene.play()
    scene.remove(attacker)
    scene.play()
    assert scene.doing(target) == Order.IDLE and scene.state.busy_count == 0


def test_retaliations_that_stay_run_in_the_order_they_were_raised():
    scene, first, first_target = duel(MELEE, MELEE, 1)
    second, second_target = scene.add(MELEE, 5, 9), scene.enemy(MELEE, 6, 9)
    scene.order(second, Order.ATTACK, second_target)
    scene.play(2)
    assert list(scene.state.busy[:4]) == [first, second, first_target, second_target]


def test_a_shot_into_full_air_lands_at_once_and_counts_as_an_overflow():
    scene, _, target = duel(RANGED, BASE, 3)
    scene.raw["projectiles"]["target"] = target
    scene.state.projectile_count = MAX_PROJECTILES
    scene.play()
    assert (scene[target].hp, scene.state.overflows) == (492, 1)
    assert scene.state.projectile_count == MAX_PROJECTILES


def test_retaliations_beyond_capacity_are_dropped_and_counted():
    scene = Scene()
    shooter, target = scene.add(RANGED, 9, 9), scene.enemy(MELEE, 0, 0, hp=1000)
    scene.raw["projectiles"][:] = (0, 0, target, shooter, 2)
    scene.state.projectile_count = MAX_UNITS + 3
    scene.play()
    assert (scene.state.retaliation_count, scene.state.overflows) == (MAX_UNITS, 3)
    assert scene[target].hp == 1000 - MAX_UNITS - 3


def test_the_effect_queue_holds_the_busiest_possible_tick():
    scene = Scene()
    for index in range(MAX_UNITS):
        scene.add(MELEE, index % 8, index // 8, side=index % 2, hp=10_000)
    for unit in range(MAX_UNITS):
        scene.order(unit, Order.ATTACK, unit ^ 1)
        scene.raw["retaliations"][0, unit] = (unit, unit ^ 1)
    scene.raw["projectiles"][:] = (0, 0, 0, 1, 2)
    scene.state.retaliation_count, scene.state.projectile_count = MAX_UNITS, MAX_PROJECTILES
    scene.play()
    assert scene.scratch.effect_count == len(scene.scratch.effects)
