"""Capture the Flag, rule by rule."""

import numpy as np
import pytest
from pytest import approx
from rts_scenes import Scene, play_out

import playout
from playout.games.rts.flag import observations
from playout.games.rts.flag.tables import Action, Kind
from playout.games.rts.world import NEUTRAL, NONE, Order
from playout.trials.reference import figures_of

SCRIPTS = "type=AI_FLAG_SIMPLE,fs=50"


class Pitch(Scene):
    """Both bases and the flag."""

    def __init__(self, flag=(9.5, 9.5), **options):
        super().__init__("capture_flag", **options)
        self.state.carrier, self.state.known_column[:] = NONE, 9
        self.bases = self.add(Kind.BASE, 1, 9.5), self.enemy(Kind.BASE, 18, 9.5)
        self.add(Kind.FLAG, *flag, side=NEUTRAL)

    def carrier(self, x, y, side=0, hp=None):
        """Return an athlete who has just picked up a flag that was put beside it."""
        self.put(self.army(NEUTRAL)[0], x, y + 0.6)
        number = self.add(Kind.ATHLETE, x, y, side, hp)
        self.act(Action.FETCH_FLAG, side)
        self.play()
        assert self.state.carrier == number
        return number

    def athletes(self, side):
        return self.army(side)[1:]


def started(seed=0, **options):
    scene = Scene("capture_flag", **options)
    scene.start(seed)
    return scene


def test_the_start_is_as_the_rules_say():
    rows = set()
    for seed in range(20):
        scene = started(seed)
        assert [scene.at(one) for one in scene.army(NEUTRAL)] == [(9.5, 9.5)]
        for side, base_x in enumerate((1, 18)):
            base, *team = scene.army(side)
            assert scene.at(base) == (base_x, 9.5)
            assert [scene.at(one)[0] for one in team] == [15 * side + i for i in range(5)]
            rows |= {scene.at(one)[1] for one in team}
    assert rows == set(range(20)) - {9, 10}


@pytest.mark.parametrize(
    ("level", "speed", "attack", "hp"), [(2, 0.14, 14, 140), (-4, 0.02, 2, 20)]
)
def test_a_handicap_scales_the_first_team_alone(level, speed, attack, hp):
    scene = started(handicap_level=level)
    for side, expected in enumerate([(speed, attack, hp, hp), (0.1, 10, 100, 100)]):
        for unit in map(scene.__getitem__, scene.army(side)[1:]):
            assert (unit.speed, unit.attack, unit.hp, unit.full_hp) == approx(expected)


def test_the_first_named_player_keeps_the_handicap_in_an_evaluation():
    result = playout.evaluate(
        "capture_flag", players=SCRIPTS, handicap_level=3, num_eval=20, workers=0
    )
    assert result.wins == 20 and result.protocol == {"handicap_level": 3}


def test_the_first_to_arrive_takes_the_flag_and_the_other_stands_still_but_busy():
    scene = Pitch()
    first, late = scene.add(Kind.ATHLETE, 8.9, 9.5), scene.enemy(Kind.ATHLETE, 10.1, 9.5)
    scene.act(Action.FETCH_FLAG, 0), scene.act(Action.FETCH_FLAG, 1)
    scene.play()
    assert scene.state.carrier == first and not scene.army(NEUTRAL)
    assert scene.doing(first) == Order.IDLE and scene.doing(late) == Order.REACH
    place = scene.at(late)
    scene.order(first, Order.ATTACK, late)
    scene.play(40)
    assert scene.at(late) == place and scene[late].hp < 100 and scene[first].hp == 100


def test_a_carrier_walks_at_a_third_of_the_speed_and_scores_at_its_base():
    scene = Pitch()
    carrier = scene.carrier(4, 9.5)
    scene.act(Action.CARRY_FLAG, 0)
    before = scene.at(carrier)
    scene.play()
    assert np.hypot(*np.subtract(scene.at(carrier), before)) == approx(0.1 / 3)
    scene.ticks_until(lambda: scene.state.score[0] == 1)
    (flag,) = scene.army(NEUTRAL)
    assert scene.at(flag)[0] == 9 and scene.at(flag)[1] in range(5, 15)
    assert scene.doing(carrier) == Order.REACH and scene[carrier].speed == approx(0.1)
    scene.play(20)
    assert list(scene.state.score) == [1, 0]


def test_the_fifth_point_wins():
    scene = Pitch()
    scene.state.score[1] = 4
    scene.carrier(17, 9.5, side=1)
    scene.act(Action.CARRY_FLAG, 1)
    scene.ticks_until(lambda: scene.state.ending)
    assert scene.state.winner == 1 and list(scene.raw["seats"]["reward"][0]) == [-1, 1]


def test_a_dead_carrier_drops_the_flag_and_is_revived_at_its_base():
    scene = Pitch()
    carrier = scene.carrier(12, 4, hp=10)
    place = scene.at(carrier)
    scene.enemy(Kind.ATHLETE, 13, 4)
    scene.act(Action.ATTACK_CARRIER, 1)
    scene.play()
    assert not scene.athletes(0) and [scene.at(one) for one in scene.army(NEUTRAL)] == [place]
    assert scene.ticks_until(lambda: scene.athletes(0)) == 101
    assert scene.at(scene.athletes(0)[0]) == (0, 9.5)


def test_those_who_fall_with_the_carrier_are_revived_too():
    scene = Pitch()
    scene.remove(scene.army(NEUTRAL)[0])
    hunter = scene.enemy(Kind.ATHLETE, 13, 4, hp=10)  # The flag will take over its record.
    scene.add(Kind.FLAG, 9, 9, side=NEUTRAL)
    carrier = scene.carrier(12, 4, hp=10)
    scene.order(hunter, Order.ATTACK, carrier), scene.order(carrier, Order.ATTACK, hunter)
    scene.play(110)
    assert [len(scene.athletes(side)) for side in (0, 1)] == [1, 1]


@pytest.mark.parametrize(("apart", "revived"), [(0, 1), (1, 1), (2, 2)])
def test_deaths_within_a_tick_of_each_other_give_one_revival(apart, revived):
    scene = Pitch()
    victims = [scene.add(Kind.ATHLETE, 5, y, hp=10) for y in (2, 16)]
    killers = [scene.enemy(Kind.ATHLETE, 6, y) for y in (2, 16)]
    scene.order(killers[0], Order.ATTACK, victims[0])
    scene.play(apart)
    scene.order(killers[1], Order.ATTACK, victims[1])
    scene.play(120)
    assert len(scene.athletes(0)) == revived
    for side, team in enumerate(("own", "enemy")):
        seen = scene.observed(side).view(observations.LAYOUT)[0][team]
        assert seen["unrevived"] == approx((2 - revived) / 5) and seen["deaths"][4] == 2


def test_the_escort_attacks_whoever_last_hurt_the_carrier():
    scene = Pitch()
    carrier = scene.carrier(12, 4)
    escort, hunter = scene.add(Kind.ATHLETE, 3, 3), scene.enemy(Kind.ATHLETE, 13, 4)
    scene.act(Action.ESCORT_CARRIER, 0)
    assert scene.doing(escort) == Order.IDLE
    scene.act(Action.ATTACK_CARRIER, 1)
    scene.play()
    scene.act(Action.ESCORT_CARRIER, 0)
    assert scene.victim(hunter) == carrier and scene.victim(escort) == hunter


@pytest.mark.parametrize("side", [0, 1])
def test_rewards_follow_points_and_else_the_carrier_that_is_seen(side):
    def reward_after(change):
        change()
        scene.state.tick = 50 * (scene.state.tick // 50) + 49
        scene.step()
        return scene.state.seats[side].reward

    scene, sign = Pitch(), -1 if side else 1
    x = 13 if side else 6  # Three columns from the middle, toward the side's base.
    carrier = scene.carrier(x, 4, side)
    assert reward_after(lambda: None) == approx(0.03)
    assert reward_after(lambda: scene.put(carrier, x + sign, 4)) == approx(-0.01)
    assert scene.state.seats[1 - side].reward == 0  # It sees nothing of this.
    assert reward_after(lambda: scene.state.score.__setitem__(1 - side, 1)) == approx(-0.2)
    assert scene.state.seats[1 - side].reward == approx(0.2)


def test_a_stall_is_charged_only_after_400_ticks():
    scene, rewards = Pitch(stall_penalty=0.001), []
    scene.carrier(9, 4)
    for _ in range(9):
        scene.step()
        rewards.append(scene.state.seats[1].reward)
    assert rewards == approx([0] * 8 + [-0.05])


def test_the_planes_show_visible_units_and_the_own_score():
    scene = Pitch()
    scene.carrier(12.4, 4.6, hp=40)
    scene.enemy(Kind.ATHLETE, 14, 4), scene.enemy(Kind.ATHLETE, 14, 18)
    scene.state.score[0] = 2
    expected = np.zeros((11, 20, 20), np.float32)
    expected[[0, 3, 4], 9, 1] = 1
    expected[[1, 3, 4, 5], 4, 12] = 1, 1, 0.4, 1
    expected[[1, 3, 4], 4, 14] = 1, 2, 1
    expected[8] = 1
    assert scene.seen(observations.observe_planes, (11, 20, 20)) == approx(expected)


def test_what_the_fog_hides_changes_no_feature():
    views = []
    for hidden in (False, True):
        scene = Pitch(flag=(15, 18))
        scene.add(Kind.ATHLETE, 3, 3)
        if hidden:
            scene.carrier(12, 15, side=1)
        scene.state.tick = 101
        views.append(scene.observed())
    assert (views[0] == views[1]).all() and views[0].any()


def test_the_features_are_the_same_from_either_side():
    views = []
    for side in (0, 1):
        scene = Pitch()
        x = (lambda x: 19 - x) if side else (lambda x: x)
        scene.carrier(x(6), 4, side, hp=30)
        scene.add(Kind.ATHLETE, x(7), 5, 1 - side), scene.add(Kind.ATHLETE, x(4), 8, side)
        views.append(scene.observed(side))
    views[1].view(observations.LAYOUT)["seat"] -= 1
    assert views[0] == approx(views[1], abs=1e-6)
    assert views[0].view(observations.LAYOUT)["own"]["carrier_hp"] == approx(0.3)


@pytest.mark.parametrize("figures", figures_of("capture_flag"), ids=lambda figures: figures.players)
def test_win_rates_and_lengths_match_elf(figures):
    episodes, _ = play_out(figures.players, figures.games, "capture_flag")
    assert list(figures.misses(episodes)) == []
    assert np.abs(episodes["score"]).max() < 3
