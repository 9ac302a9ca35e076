"""Gathering and building."""

import pytest
from rts_scenes import BARRACKS, BASE, COST, FULL_HP, MELEE, PILE, RANGED, WORKER, Scene

from playout.games.rts.mini.tables import MAX_UNITS
from playout.games.rts.world import Order

OFFSETS = [(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)]
OFFSETS += [(-2, 0), (2, 0), (0, -2), (0, 2)]


def mine(pile_hp=None):
    scene = Scene()
    base, pile = scene.add(BASE, 2, 5), scene.add(PILE, 6, 5, hp=pile_hp)
    worker = scene.add(WORKER, 4.05, 5)
    scene.order(worker, Order.GATHER, pile, home=base)
    return scene, worker, pile, base


def building_site(stock):
    """Return a scene whose worker arrives at its site, (7, 5), on the 11th tick."""
    scene = Scene(stock=stock)
    worker = scene.add(WORKER, 5.05, 5)
    scene.order(worker, Order.BUILD, to=(7, 5), product=BARRACKS)
    return scene, worker


def test_a_worker_mines_for_forty_ticks_and_carries_five_home():
    scene, _, pile, _ = mine()
    # 10 steps bring it within 1 of the pile, and it takes an 11th as it arrives, to x = 5.15.
    assert scene.ticks_until(lambda: scene[pile].hp < 1000) == 11 + 40
    assert (scene[pile].hp, scene.state.stock[0]) == (995, 0)
    assert scene.ticks_until(lambda: scene.state.stock[0] == 5) == 23
    assert scene.ticks_until(lambda: scene[pile].hp == 990) == 23 + 40


def test_an_exhausted_pile_disappears_and_its_last_load_is_lost():
    scene, worker, pile, _ = mine(pile_hp=5)
    scene.play(90)
    assert not scene[pile].exists and scene.state.stock[0] == 0
    assert scene.doing(worker) == Order.IDLE


def test_gathering_ends_when_the_base_is_gone():
    scene, worker, _, base = mine()
    scene.remove(base)
    scene.play()
    assert scene.doing(worker) == Order.IDLE


def test_a_load_is_lost_when_the_order_is_replaced():
    scene, worker, pile, base = mine()
    scene.play(60)
    scene.order(worker, Order.GATHER, pile, home=base)
    scene.ticks_until(lambda: scene[pile].hp == 990)
    assert scene.state.stock[0] == 0


def test_a_worker_pays_on_arrival_and_builds_in_forty_ticks():
    scene, worker = building_site(stock=230)
    assert scene.ticks_until(lambda: scene.state.stock[0] == 30) == 11
    assert scene.ticks_until(lambda: len(scene.army()) == 2) == 40
    assert (scene[1].kind, scene[1].hp, scene.at(1)) == (BARRACKS, 200, (7, 5))
    assert scene.doing(worker) == Order.IDLE


def test_a_build_is_cancelled_if_the_stock_is_too_low_on_arrival():
    scene, worker = building_site(stock=199)
    assert scene.ticks_until(lambda: scene.doing(worker) == Order.IDLE) == 11
    assert scene.state.stock[0] == 199


def test_a_site_that_has_been_taken_refunds_the_price():
    scene, _ = building_site(stock=200)
    scene.play(20)
    scene.enemy(MELEE, 7, 5)
    assert scene.ticks_until(lambda: scene.state.stock[0] == 200) == 31
    assert len(scene.army()) == 1


@pytest.mark.parametrize("dies", [False, True])
def test_money_is_lost_if_the_builder_dies_or_gets_another_order(dies):
    scene, worker = building_site(stock=200)
    scene.play(20)
    scene.order(worker, Order.MOVE, to=(5, 5))
    if dies:
        scene[worker].hp = 1
        scene.order(scene.enemy(MELEE, 6, 6), Order.ATTACK, worker)
    scene.play(50)
    assert scene.state.stock[0] == 0 and scene.army() == ([] if dies else [worker])


def test_a_worker_waits_while_no_spawn_offset_of_its_site_is_free():
    scene = Scene(stock=200)
    worker = scene.add(WORKER, 1, 1)
    ring = [scene.add(PILE, 9 + x, 9 + y) for x, y in OFFSETS]
    scene.order(worker, Order.BUILD, to=(9, 9), product=BARRACKS)
    scene.play(5)
    assert scene.at(worker) == (1, 1)
    scene.remove(ring[-1])
    scene.play()
    assert scene.at(worker) != (1, 1)


@pytest.mark.parametrize(
    ("kind", "product"), [(BASE, WORKER), (BARRACKS, MELEE), (BARRACKS, RANGED)]
)
def test_a_building_pays_at_once_and_is_busy_for_fifty_more_ticks(kind, product):
    scene = Scene(stock=300)
    builder = scene.add(kind, 5, 5)
    scene.order(builder, Order.BUILD, product=product)
    scene.play()
    assert scene.state.stock[0] == 300 - COST[product]
    scene.play(49)
    assert scene.doing(builder) == Order.BUILD and scene.army() == [builder]
    scene.play()
    assert (scene[1].kind, scene[1].hp) == (product, FULL_HP[product])
    assert scene.doing(builder) == Order.IDLE


def test_products_fill_the_spawn_offsets_in_turn_and_then_wait():
    scene = Scene(stock=1000)
    base = scene.add(BASE, 5, 5)
    for _ in range(13):
        scene.order(base, Order.BUILD, product=WORKER)
        scene.play(60)
    assert [scene.at(unit) for unit in scene.army()[1:]] == [(5 + x, 5 + y) for x, y in OFFSETS]
    scene.put(3, 15, 15)
    scene.play()
    assert scene.at(13) == (5, 4)


def test_a_unit_beyond_capacity_is_refunded_and_counted():
    scene = Scene(stock=50)
    base = scene.add(BASE, 15, 15)
    for index in range(MAX_UNITS - 1):
        scene.add(WORKER, index % 8, index // 8)
    scene.order(base, Order.BUILD, product=WORKER)
    scene.play(51)
    assert (len(scene.army()), scene.state.stock[0], scene.state.overflows) == (MAX_UNITS, 50, 1)
