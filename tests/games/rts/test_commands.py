"""Commands to single units."""

import numpy as np
import pytest
from pytest import approx
from rts_scenes import (
    BARRACKS,
    BASE,
    MELEE,
    OUR_BASE,
    OUR_PILE,
    RANGED,
    THEIR_BASE,
    WORKER,
    Scene,
    camps,
)

import playout
from playout.games.random_play import random_actions
from playout.games.rts import unit_rows
from playout.games.rts.flag import strategy as flag
from playout.games.rts.mini.commands import VOCABULARY, Verb
from playout.games.rts.world import NEUTRAL, Order

NOTHING = (0, 0, 0, 0)


def command(scene, number, verb, target=0, to=(0, 0)):
    slot = scene.army(scene[number].owner).index(number)
    return (scene.game.vocabulary.what(slot, verb), target, *to)


def verbs_of(scene, number):
    first = command(scene, number, 0)[0]
    mask = scene.mask(scene[number].owner)
    return {verb for verb in scene.game.vocabulary.verbs if mask[first + verb]}


def test_nothing_is_automatic():
    scene = camps(max_unit_cmd=2)
    worker = scene.add(WORKER, 4, 4)
    scene.command(NOTHING, NOTHING)
    assert scene.doing(worker) == Order.IDLE


def test_a_whole_economy_runs_on_commands():
    scene = camps(max_unit_cmd=2, stock=295)
    miner, builder = scene.add(WORKER, 3, 1.5), scene.add(WORKER, 5, 5)
    scene.command(
        command(scene, miner, Verb.GATHER), command(scene, builder, Verb.BUILD_BARRACKS, to=(7, 5))
    )
    scene.ticks_until(lambda: scene.state.stock[0] == 100)
    barracks = scene.army()[-1]
    assert (scene[barracks].kind, scene.at(barracks)) == (BARRACKS, (7, 5))
    scene.command(
        command(scene, barracks, Verb.BUILD_RANGED), command(scene, builder, Verb.MOVE, to=(2, 8))
    )
    scene.play(70)
    assert scene[scene.army()[-1]].kind == RANGED and scene.at(builder) == approx((2, 8), abs=0.04)


def test_the_mask_follows_the_builder_the_stock_and_the_present_order():
    scene = camps(max_unit_cmd=2, stock=200)
    worker, barracks, melee = (
        scene.add(WORKER, 5, 5),
        scene.add(BARRACKS, 7, 7),
        scene.add(MELEE, 8, 8),
    )
    fights = {Verb.MOVE, Verb.ATTACK}
    assert verbs_of(scene, worker) == fights | {Verb.GATHER, Verb.BUILD_BARRACKS}
    assert verbs_of(scene, barracks) == {Verb.BUILD_MELEE, Verb.BUILD_RANGED}
    assert verbs_of(scene, melee) == fights and verbs_of(scene, OUR_PILE) == set()
    scene.command(command(scene, worker, Verb.GATHER), command(scene, barracks, Verb.BUILD_MELEE))
    scene.play()
    assert verbs_of(scene, worker) == fights and verbs_of(scene, barracks) == set()
    assert verbs_of(scene, OUR_BASE) == {Verb.BUILD_WORKER}


def test_a_units_last_command_wins():
    scene = camps(max_unit_cmd=2, stock=100)
    barracks = scene.add(BARRACKS, 7, 7)
    scene.command(
        command(scene, barracks, Verb.BUILD_MELEE), command(scene, barracks, Verb.BUILD_RANGED)
    )
    assert scene.product(barracks) == RANGED


def test_targets_are_the_enemy_base_and_whoever_is_seen():
    scene = camps(max_unit_cmd=2)
    first, second = scene.add(MELEE, 8, 8), scene.add(MELEE, 8, 9)
    scene.enemy(RANGED, 15, 15)
    seen = scene.enemy(WORKER, 9, 8, hp=20)
    targets, start = scene.observed()["targets"], VOCABULARY.what(VOCABULARY.slots, 0)
    assert np.flatnonzero(scene.mask()[start : start + VOCABULARY.slots]).tolist() == [0, 1]
    assert np.flatnonzero(targets[0]).tolist() == [unit_rows.PRESENT, unit_rows.FIRST_KIND + BASE]
    assert targets[1, unit_rows.X : unit_rows.HEALTH + 1] == approx([9 / 20, 8 / 20, 0.4])
    assert not targets[2:].any()
    scene.command(command(scene, first, Verb.ATTACK, 0), command(scene, second, Verb.ATTACK, 1))
    assert (scene.victim(first), scene.victim(second)) == (THEIR_BASE, seen)


def test_what_the_fog_hides_changes_neither_the_observation_nor_the_mask():
    scenes = [camps(max_unit_cmd=2) for _ in range(2)]
    for scene in scenes:
        scene.order(scene.add(MELEE, 5, 5), Order.ATTACK, THEIR_BASE)
    scenes[1].enemy(RANGED, 12, 12), scenes[1].enemy(BASE, 12, 16), scenes[1].put(THEIR_BASE, 18, 3)
    scenes[1][THEIR_BASE].hp = 5
    assert scenes[0].observed().tobytes() == scenes[1].observed().tobytes()
    assert (scenes[0].mask() == scenes[1].mask()).all()


@pytest.mark.parametrize("game", ["minirts", "capture_flag"])
def test_every_allowed_command_is_taken_and_no_other(game):
    scene, rng = Scene(game, stock=0, max_unit_cmd=1), np.random.default_rng(0)
    scene.start(seed=3)
    action, verbs = scene.role().action, len(scene.game.vocabulary.verbs)
    for _ in range(4):
        before, mask = scene.raw.copy(), scene.mask()
        for what in range(1, 1 + verbs * (len(scene.army()) + 1)):
            if what >= action.sizes[0]:
                break
            scene.command((what, 0, 10, 10))
            units, old = scene.raw["units"][0], before["units"][0]
            ordered = np.flatnonzero(units["ordered_at"] != old["ordered_at"]).tolist()
            slot, verb = divmod(what - 1, verbs)
            is_repeat = (
                verb == Verb.ATTACK and mask[what] and scene.victim(scene.army()[slot]) is not None
            )
            assert ordered == scene.army()[slot : slot + 1] * bool(mask[what]) or is_repeat
            scene.raw[:] = before
        scene.command(random_actions(action, mask[None], rng)[0])
        scene.play(10)


def test_athletes_fetch_and_carry_by_command():
    scene = Scene("capture_flag", max_unit_cmd=1)
    scene.start(seed=0)
    athlete = scene.army()[5]
    assert verbs_of(scene, athlete) == {flag.Verb.MOVE, flag.Verb.FETCH_FLAG}
    scene.command(command(scene, athlete, flag.Verb.FETCH_FLAG))
    scene.ticks_until(lambda: not scene.army(NEUTRAL))
    assert verbs_of(scene, athlete) == {flag.Verb.MOVE, flag.Verb.CARRY_FLAG}
    scene.command(command(scene, athlete, flag.Verb.CARRY_FLAG))
    scene.ticks_until(lambda: scene.state.score[0] == 1)


@pytest.mark.slow
def test_a_commander_meets_a_strategic_player_and_each_ones_actions_reach_its_own_seat():
    players = "type=AI_NN,name=units,fs=50,max_unit_cmd=2;type=AI_NN,name=plans,fs=50"
    groups = {
        name: playout.Group(batchsize=4, input=["s", "legal", "id"], reply=["a"], player=name)
        for name in ("units", "plans")
    }
    game = playout.make("minirts", players=players)
    order = (VOCABULARY.what(0, Verb.BUILD_WORKER), 0, 0, 0)
    with playout.GameContext(game, groups, num_games=4, workers=0, use_numpy=True) as context:
        context.reg_callback(
            "units", lambda batch: {"a": np.outer(batch["id"] % 2, NOTHING + order)}
        )
        context.reg_callback("plans", lambda batch: {"a": batch["id"] // 2})  # 1 builds a worker.
        context.run(), context.run()
        states = context.snapshot().states
    assert (states.stock < 200).tolist() == [[0, 0], [1, 0], [0, 1], [1, 1]]
