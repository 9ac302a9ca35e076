"""Strategic actions, and the scripts that choose them."""

import pytest
from rts_scenes import (
    BARRACKS,
    BASE,
    MELEE,
    OUR_BASE,
    OUR_PILE,
    PILE,
    RANGED,
    THEIR_BASE,
    THEIR_PILE,
    WORKER,
    camps,
)

from playout.games.rts.action_sets import flags_of
from playout.games.rts.mini import scripts
from playout.games.rts.mini.tables import Action
from playout.games.rts.world import Order


def gatherer(scene, x, y):
    worker = scene.add(WORKER, x, y)
    scene.order(worker, Order.GATHER, OUR_PILE, home=OUR_BASE)
    return worker


def goal(scene, unit):
    return scene[unit].command.x, scene[unit].command.y


@pytest.mark.parametrize("base", [OUR_BASE, THEIR_BASE])
def test_nothing_happens_once_either_base_is_gone(base):
    scene = camps()
    worker = scene.add(WORKER, 5, 5)
    scene.remove(base)
    scene.decide(Action.IDLE)
    assert scene.doing(worker) == Order.IDLE


def test_without_a_pile_all_but_attackers_attack_the_enemy_base():
    scene = camps(stock=500)
    worker, idle, busy = gatherer(scene, 5, 5), scene.add(MELEE, 6, 6), scene.add(MELEE, 7, 7)
    scene.order(busy, Order.ATTACK, THEIR_PILE)
    scene.remove(OUR_PILE)
    scene.decide(Action.BUILD_WORKER)
    assert [scene.victim(one) for one in (worker, idle, busy)] == [THEIR_BASE] * 2 + [THEIR_PILE]
    assert scene.doing(OUR_BASE) == Order.IDLE


@pytest.mark.parametrize("action", Action)
def test_idle_workers_always_start_gathering(action):
    scene = camps(stock=500)
    worker = scene.add(WORKER, 5, 5)
    scene.decide(action)
    command = scene[worker].command
    assert (command.order, command.target, command.home) == (Order.GATHER, OUR_PILE, OUR_BASE)


@pytest.mark.parametrize(
    ("stock", "products"),
    [
        (49, [None, None, None]),
        (149, [WORKER, None, None]),
        (249, [WORKER, None, MELEE]),
        (349, [WORKER, BARRACKS, None]),
        (350, [WORKER, BARRACKS, MELEE]),
        (450, [WORKER, BARRACKS, RANGED]),
    ],
)
def test_purchases_use_up_a_running_copy_of_the_stock(stock, products):
    scene = camps(stock=stock)
    builders = OUR_BASE, gatherer(scene, 1, 1), scene.add(BARRACKS, 8, 8)
    scene.decide(*range(Action.BUILD_WORKER, Action.BUILD_RANGED + 1))
    assert [scene.product(builder) for builder in builders] == products


def test_the_oldest_gathering_worker_builds_the_barracks():
    scene = camps(stock=500)
    workers = scene.add(WORKER, 1, 1), gatherer(scene, 1, 2), gatherer(scene, 1, 3)
    scene.decide(Action.BUILD_BARRACKS)
    assert [scene.product(worker) for worker in workers] == [None, BARRACKS, None]


@pytest.mark.parametrize(
    ("base", "taken", "site"),
    [
        ((3, 3), (9, 9), (6, 6)),
        ((3, 3), (6, 6), (6, 5)),
        ((14, 5), (9, 9), (11, 8)),
        ((5, 14), (8, 11), (8, 12)),
        ((0, 0), (3, 3), (3, 2)),
    ],
)
def test_the_barracks_site_is_the_first_free_point_from_the_maps_middle(base, taken, site):
    scene = camps(stock=200)
    scene.put(OUR_BASE, *base)
    worker = gatherer(scene, *taken)
    scene.decide(Action.BUILD_BARRACKS)
    assert goal(scene, worker) == site


def test_a_barracks_site_keeps_two_cells_from_the_edge():
    scene = camps(stock=200)
    scene.put(OUR_BASE, 0, 0)
    worker = gatherer(scene, 3, 3)
    scene.add(MELEE, 3, 2)
    scene.decide(Action.BUILD_BARRACKS)
    assert goal(scene, worker) == (2, 3)


def test_the_oldest_idle_barracks_builds_the_troop():
    scene = camps(stock=500)
    barracks = [scene.add(BARRACKS, x, 8) for x in (1, 4, 7)]
    scene.decide(Action.BUILD_MELEE)
    scene.decide(Action.BUILD_RANGED)
    assert [scene.product(one) for one in barracks] == [MELEE, RANGED, None]


def test_attack_sends_idle_troops_to_the_unseen_enemy_base():
    scene = camps()
    units = [scene.add(kind, x, 8) for x, kind in enumerate((MELEE, RANGED, MELEE, WORKER))]
    scene.order(units[2], Order.MOVE, to=(9, 9))
    scene.decide(Action.ATTACK)
    assert [scene.victim(unit) for unit in units] == [THEIR_BASE, THEIR_BASE, None, None]


def test_attack_in_range_picks_the_oldest_visible_enemy_however_far():
    scene = camps()
    troop = scene.add(MELEE, 15, 2)
    scene.put(THEIR_PILE, 16, 2)
    _, oldest_seen, _ = (scene.enemy(WORKER, x, y) for x, y in ((9, 12), (3, 8), (15, 3)))
    scene.decide(Action.ATTACK_IN_RANGE)
    assert scene.victim(troop) == oldest_seen


def test_hit_and_run_sends_idle_troops_at_the_oldest_enemy_ranged_even_over_kiting():
    scene = camps()
    melee, idle, busy = scene.add(MELEE, 5, 5), scene.add(RANGED, 6, 6), scene.add(RANGED, 7, 7)
    scene.order(busy, Order.MOVE, to=(0, 0))
    oldest, _ = scene.enemy(RANGED, 19, 10), scene.enemy(RANGED, 9, 9)
    prey = scene.enemy(MELEE, 15, 15)
    scene.decide(Action.HIT_AND_RUN)
    assert [scene.victim(unit) for unit in (melee, idle, busy)] == [oldest, oldest, prey]


def test_attack_in_range_overwrites_hit_and_run_which_overwrites_attack():
    for action in (Action.IDLE, Action.ATTACK_IN_RANGE):
        scene = camps()
        troop = scene.add(MELEE, 5, 5)
        hidden, seen = scene.enemy(RANGED, 19, 10), scene.enemy(WORKER, 6, 6)
        scene.decide(Action.ATTACK, Action.HIT_AND_RUN, action)
        assert scene.victim(troop) == (seen if action else hidden)


@pytest.mark.parametrize(
    ("enemies", "prey"),
    [([WORKER, MELEE, MELEE], 1), ([BARRACKS, WORKER, WORKER], 1), ([WORKER, RANGED], None)],
)
def test_kiting_picks_the_nearest_melee_or_else_the_workers_of_a_side_without_troops(enemies, prey):
    scene = camps()
    ranged = scene.add(RANGED, 5, 10)
    scene.order(ranged, Order.MOVE, to=(0, 0))
    numbers = [scene.enemy(kind, 12 + index, 10) for index, kind in enumerate(enemies)]
    scene.decide(Action.HIT_AND_RUN)
    assert scene.victim(ranged) == (prey and numbers[prey])


@pytest.mark.parametrize("distance", [1.9, 2, 2.44])
def test_a_kiting_unit_flees_within_two_and_keeps_its_order_a_little_further(distance):
    scene = camps()
    ranged = scene.add(RANGED, 10 - distance, 10)
    scene.enemy(MELEE, 10, 10)
    scene.order(ranged, Order.MOVE, to=(0, 0))
    scene.decide(Action.HIT_AND_RUN)
    x, y = goal(scene, ranged)
    assert scene.doing(ranged) == Order.MOVE
    assert (x, abs(y - 10)) == ((4, 4) if distance < 2 else (0, 10))


def test_a_kiting_unit_attacks_when_it_has_no_retreat():
    scene = camps()
    ranged, prey = scene.add(RANGED, 9, 10), scene.enemy(MELEE, 10, 10)
    for wall in ((11, 10), (10, 9), (10, 11)):
        scene.wall(*wall)
    scene.decide(Action.HIT_AND_RUN)
    assert scene.victim(ranged) == prey


def test_an_order_to_attack_the_present_target_is_ignored():
    scene = camps()
    ranged, prey = scene.add(RANGED, 5, 10), scene.enemy(MELEE, 15, 10)
    scene.order(ranged, Order.ATTACK, prey)
    scene.play()
    scene.decide(Action.HIT_AND_RUN)
    assert scene[ranged].ordered_at == 100


def test_the_threat_is_a_raider_then_an_enemy_by_the_base_then_one_by_the_pile():
    scene = camps()
    worker, troop = scene.add(WORKER, 9, 1), scene.add(MELEE, 9, 3)
    scene.put(THEIR_PILE, 3, 2)
    points = (15, 15), (14, 14), (4, 3), (3, 4.9), (5, 0), (5, 3), (13, 13)
    *threats, _, bully = (scene.enemy(MELEE, *point) for point in points)
    scene[OUR_BASE].last_damager, scene[worker].last_damager = threats[:2]
    scene[troop].last_damager = bully
    for threat in [*threats, None]:
        scene.order(troop, Order.MOVE, to=(9, 9))
        scene.decide(Action.DEFEND)
        assert scene.victim(troop) == threat
        if threat:
            scene.remove(threat)


def test_defend_draws_in_workers_spares_attackers_and_loses_this_decisions_builds():
    scene = camps(stock=500)
    worker, busy = gatherer(scene, 1, 1), scene.add(MELEE, 9, 9)
    scene.order(busy, Order.ATTACK, THEIR_BASE)
    threat = scene.enemy(WORKER, 4, 3)
    scene.decide(Action.BUILD_WORKER, Action.BUILD_BARRACKS, Action.DEFEND)
    assert (scene.victim(worker), scene.victim(busy)) == (threat, THEIR_BASE)
    assert scene.doing(OUR_BASE) == Order.IDLE


def choice(script, scene):
    script(scene.state, 0, scene.state.rng, scene.config)
    flags = flags_of(scene.state.seats[0].action)
    return " ".join(action.name for action in Action if flags >> action & 1)


@pytest.mark.parametrize(
    ("stock", "ours", "theirs", "simple", "hit_and_run"),
    [
        (49, [], [], "", ""),
        (200, [WORKER] * 2, [], "BUILD_WORKER", "BUILD_WORKER"),
        (199, [WORKER] * 3, [], "", ""),
        (200, [WORKER] * 3, [], "BUILD_BARRACKS", "BUILD_BARRACKS"),
        (99, [WORKER] * 3 + [BARRACKS], [], "", ""),
        (200, [WORKER] * 3 + [BARRACKS], [], "BUILD_MELEE", "BUILD_RANGED"),
        (100, [BARRACKS], [], "BUILD_WORKER BUILD_MELEE", "BUILD_WORKER BUILD_RANGED"),
        (0, [MELEE] * 4 + [RANGED], [WORKER], "", ""),
        (0, [MELEE] * 5, [], "ATTACK", ""),
        (0, [RANGED] * 2, [BARRACKS], "", "ATTACK"),
        (0, [RANGED] * 2, [WORKER], "", "HIT_AND_RUN"),
        (0, [RANGED] * 2, [RANGED], "", "HIT_AND_RUN"),
    ],
)
def test_scripts_choose_by_stock_and_head_counts(stock, ours, theirs, simple, hit_and_run):
    scene = camps(stock=stock)
    for side, kinds in enumerate((ours, theirs)):
        for x, kind in enumerate(kinds):
            scene.add(kind, x, 6 + 12 * side, side)
    assert choice(scripts.simple, scene) == simple
    assert choice(scripts.hit_and_run, scene) == hit_and_run


def test_scripts_order_no_second_barracks_while_one_is_on_order():
    scene = camps(stock=400)
    for x in range(3):
        gatherer(scene, x, 6)
    scene.decide(Action.BUILD_BARRACKS)
    assert choice(scripts.simple, scene) == choice(scripts.hit_and_run, scene) == ""


@pytest.mark.parametrize(
    ("kind", "y", "has_raided", "alarm"),
    [
        (BASE, 8, False, True),
        (PILE, 8, False, False),
        (MELEE, 9, False, False),
        (MELEE, 9, True, True),
    ],
)
def test_a_visible_enemy_or_a_raider_alarms_the_scripts(kind, y, has_raided, alarm):
    scene = camps()
    enemy = scene.enemy(kind, 3, y)
    if has_raided:
        scene[OUR_BASE].last_damager = enemy
    assert choice(scripts.simple, scene) == ("ATTACK_IN_RANGE DEFEND" if alarm else "")
    assert choice(scripts.hit_and_run, scene) == ("DEFEND" if alarm else "")
