"""Ticks, orders and steps."""

import pytest
from pytest import approx
from rts_scenes import BARRACKS, BASE, MELEE, PILE, RANGED, WORKER, Scene

from playout.games.rts.space import cell_of
from playout.games.rts.world import Order


@pytest.mark.parametrize(
    ("x", "y", "cell"), [(0.49, 0, 0), (0.5, 0, 1), (-1.49, 2.5, 60), (19.49, 19.49, 399)]
)
def test_a_points_cell_is_found_by_adding_a_half_and_truncating(x, y, cell):
    assert cell_of(x, y) == cell


def test_creation_needs_a_free_point():
    scene = Scene()
    scene.add(PILE, 5, 5)
    scene.wall(9, 9)
    points = [(5.49, 5), (9, 9), (-1.5, 0), (0, 19.5), (5.5, 5), (-1.49, 0)]
    assert [scene.try_to_add(WORKER, x, y) for x, y in points] == [False] * 4 + [True] * 2


def test_an_army_runs_oldest_first_even_when_a_number_is_reused():
    scene = Scene()
    first, second = scene.add(WORKER, 1, 1), scene.add(WORKER, 2, 2)
    scene.remove(first)
    third = scene.add(WORKER, 3, 3)
    assert scene.army() == [second, third] and third == first


def test_idle_units_stand_still_and_pick_no_targets():
    scene = Scene()
    ours, theirs = scene.add(MELEE, 5, 5), scene.enemy(RANGED, 6, 5)
    scene.play(30)
    assert (scene.at(ours), scene[ours].hp, scene[theirs].hp) == ((5, 5), 100, 50)


@pytest.mark.parametrize(
    ("kind", "taken"),
    [
        (PILE, []),
        (WORKER, [Order.MOVE, Order.ATTACK, Order.GATHER, Order.BUILD]),
        (MELEE, [Order.MOVE, Order.ATTACK]),
        (RANGED, [Order.MOVE, Order.ATTACK]),
        (BARRACKS, [Order.BUILD]),
        (BASE, [Order.BUILD]),
    ],
)
def test_an_order_that_a_type_cannot_take_is_dropped(kind, taken):
    scene = Scene()
    for order in Order:
        unit = scene.add(kind, order, 0)
        scene.order(unit, order)
        assert scene.doing(unit) == (order if order in taken else Order.IDLE)


def test_a_busy_building_drops_a_new_order():
    scene = Scene(stock=500)
    barracks = scene.add(BARRACKS, 5, 5)
    scene.order(barracks, Order.BUILD, product=MELEE)
    scene.order(barracks, Order.BUILD, product=RANGED)
    assert scene.product(barracks) == MELEE


def test_a_new_order_cancels_the_old_one():
    scene = Scene()
    unit = scene.add(MELEE, 5, 5)
    scene.order(unit, Order.MOVE, to=(9, 5))
    scene.order(unit, Order.MOVE, to=(5, 9))
    scene.play()
    assert scene.at(unit) == approx((5, 5.1))


def test_orders_run_latest_first_and_ties_in_order_of_issue():
    scene = Scene()
    a, b, c, d = (scene.add(MELEE, x, 0) for x in range(4))
    for pair in ((b, a), (d, c)):
        for unit in pair:
            scene.order(unit, Order.MOVE, to=(unit, 9))
        scene.play()
    assert list(scene.state.busy[: scene.state.busy_count]) == [d, c, b, a]


@pytest.mark.parametrize(("kind", "speed"), [(WORKER, 0.1), (MELEE, 0.1), (RANGED, 0.2)])
def test_a_step_is_as_long_as_the_units_speed(kind, speed):
    scene = Scene()
    unit = scene.add(kind, 5, 5)
    scene.order(unit, Order.MOVE, to=(8, 9))
    scene.play()
    assert scene.at(unit) == approx((5 + 0.6 * speed, 5 + 0.8 * speed))


def test_a_move_ends_on_the_tick_after_arrival_without_overshooting():
    scene = Scene()
    unit = scene.add(MELEE, 5, 5)
    scene.order(unit, Order.MOVE, to=(5.25, 5))
    assert scene.ticks_until(lambda: scene.doing(unit) == Order.IDLE) == 4
    assert scene.at(unit) == approx((5.25, 5))


def test_the_step_is_still_taken_on_the_tick_of_arrival():
    scene = Scene()
    unit = scene.add(MELEE, 4.98, 5)
    scene.order(unit, Order.MOVE, to=(5, 5))
    scene.play()
    assert scene.doing(unit) == Order.IDLE and scene.at(unit) == approx((5, 5))


def test_a_move_never_ends_while_its_goal_is_occupied():
    scene = Scene()
    unit = scene.add(MELEE, 5, 5)
    scene.add(PILE, 6, 5)
    scene.order(unit, Order.MOVE, to=(6, 5))
    scene.play(60)
    assert scene.doing(unit) == Order.MOVE


@pytest.mark.parametrize(
    ("bodies", "end", "blocked"), [(1, (5, 5.1), 0), (2, (5, 4.9), 0), (3, (5, 5), 1)]
)
def test_a_blocked_unit_tries_one_side_then_the_other_then_stays(bodies, end, blocked):
    scene = Scene()
    unit = scene.add(MELEE, 5, 5)
    for x, y in [(5.55, 5), (5, 5.55), (5, 4.45)][:bodies]:
        scene.add(PILE, x, y)
    scene.order(unit, Order.MOVE, to=(6, 5))
    scene.play()
    assert scene.at(unit) == approx(end) and scene.state.recent_blocks == blocked


def test_the_later_of_two_colliding_moves_is_dropped_and_not_counted():
    scene = Scene()
    left, right = scene.add(MELEE, 5, 5), scene.add(MELEE, 5.65, 5)
    scene.order(right, Order.MOVE, to=(5, 5))
    scene.order(left, Order.MOVE, to=(6, 5))
    scene.play()
    assert (scene[left].x, scene[right].x) == approx((5, 5.55))
    assert scene.state.recent_blocks == 0


def test_blocked_steps_are_forgotten_after_thirty_ticks():
    scene = Scene()
    scene.state.blocks[scene.state.tick % 30 - 1] = scene.state.recent_blocks = 300
    scene.play(29)
    assert scene.state.recent_blocks == 300
    scene.play()
    assert scene.state.recent_blocks == 0
