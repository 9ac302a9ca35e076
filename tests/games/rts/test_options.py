"""Unit tables, feature types, stacked frames, and options that do not go together."""

import pickle

import numpy as np
import pytest
from pytest import approx
from rts_scenes import MELEE, OUR_BASE, RANGED, WORKER, Scene, camps, open_games, play_out

import playout
from playout.games.registry import GAMES
from playout.games.rts.world import Order

SCRIPTS = "type=AI_SIMPLE,fs=50;type=AI_HIT_AND_RUN,fs=50"


@pytest.mark.parametrize("name", GAMES)
def test_a_game_can_be_sent_to_another_process(name):
    game = playout.make(name)
    copy = pickle.loads(pickle.dumps(game))
    assert copy == game and copy.state_dtype == game.state_dtype


def test_a_unit_table_is_overridden_by_a_dict_or_by_json():
    changes = {"Melee": {"hp": 120, "speed": 0.25}}
    scene = camps(units=changes)
    melee = scene.add(MELEE, 8, 8)
    scene.order(melee, Order.MOVE, to=(12, 8))
    scene.play(4)
    assert scene[melee].hp == 120 and scene.at(melee) == approx((9, 8))
    assert scene.game == playout.make("minirts", units='{"melee": {"speed": 0.25, "hp": 120}}')


def test_weaker_ranged_units_lose_and_the_result_names_the_change():
    units = {"ranged": {"attack": 2}}
    usual, weak = (
        playout.evaluate("minirts", players=SCRIPTS, num_eval=200, workers=0, **options)
        for options in ({}, {"units": units})
    )
    assert usual.win_rate < 0.4 < 0.7 < weak.win_rate
    assert usual.protocol == {} and "ranged" in weak.protocol["units"]


def test_free_units_fill_the_game_and_are_counted():
    free = {name: {"cost": 0} for name in ("worker", "melee", "ranged", "barracks")}
    episodes, _ = play_out(
        "type=AI_RANDOM,fs=3", 8, units=free | {"base": {"hp": 100_000}}, max_tick=3000
    )
    assert np.median(episodes["overflows"]) > 0


@pytest.mark.parametrize(
    ("game", "options", "words"),
    [
        ("minirts", {"units": "{melee"}, "units is not JSON"),
        ("minirts", {"units": {"knight": {}}}, "knight.*melee"),
        ("minirts", {"units": {"melee": {"armour": 1}}}, "armour.*defence"),
        ("minirts", {"units": {"melee": {"hp": 0}}}, "hp of melee must be from 1"),
        ("minirts", {"units": {"base": {"speed": 0.1}}}, "base cannot move"),
        ("minirts", {"feature_type": "PREV_SEEN"}, "feature_type and observation"),
        ("minirts", {"attach_complete_info": True}, "attach_complete_info and observation"),
        (
            "minirts",
            {"observation": "planes", "use_prev_units": True},
            "use_prev_units.*feature_type",
        ),
        ("minirts", {"ratio_change": 1}, "ratio_change=1 and simple_ratio=-1"),
        ("minirts", {"simple_ratio": 80, "ratio_change": 1}, "ratio_change=1 and simple_ratio=80"),
        (
            "minirts",
            {"simple_ratio": 30, "players": "type=AI_NN;type=AI_RANDOM"},
            "simple_ratio.*players",
        ),
        (
            "capture_flag",
            {"handicap_level": 1, "shuffle_player": True},
            "handicap_level and shuffle_player",
        ),
        ("tower_defense", {"num_frames_in_state": 2}, "num_frames_in_state and observation"),
        ("tower_defense", {"players": "type=AI_NN,max_unit_cmd=1"}, "max_unit_cmd is not for"),
    ],
)
def test_bad_options_are_refused_with_the_cause(game, options, words):
    with pytest.raises(playout.PlayoutError, match=words):
        playout.make(game, **options)


@pytest.mark.parametrize(
    ("game", "alias"), [("capture_flag", "AI_FLAG_NN"), ("tower_defense", "AI_TD_NN")]
)
def test_elfs_names_for_the_learner_are_accepted(game, alias):
    assert playout.make(game, players=f"type={alias};type=AI_RANDOM").lineup()[0].type == "AI_NN"


@pytest.mark.parametrize(
    ("options", "planes"),
    [
        ({"feature_type": "BUILD_HISTORY"}, 22),
        ({"disable_time_decay": True}, 15),
        ({"feature_type": "PREV_SEEN"}, 35),
        (
            {
                "feature_type": "ONLY_PREV_SEEN",
                "disable_time_decay": True,
                "attach_complete_info": True,
            },
            56,
        ),
    ],
)
def test_the_stock_planes_come_last_however_many_there_are(options, planes):
    seen = camps(observation="planes", stock=120, **options).observed()
    assert seen.shape == (planes, 20, 20)
    assert seen[-5:].mean((1, 2)).tolist() == [0, 0, 1, 0, 0]


def test_build_history_shows_the_base_and_averages_the_youth_of_a_cell():
    scene = camps(observation="planes", feature_type="BUILD_HISTORY")
    scene[OUR_BASE].hp = 100
    scene.add(WORKER, 5.1, 6.1)
    scene.state.tick = 599
    scene.add(MELEE, 5.9, 6.9)
    scene.state.tick = 648
    seen = scene.observed()
    assert seen[8] == approx(0.2) and seen[9, 6, 5] == approx((50 / 549 + 1) / 2)
    assert seen[10:17, 6, 5].tolist() == [1, 0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(("feature_type", "while_seen"), [("PREV_SEEN", 1), ("ONLY_PREV_SEEN", 0)])
def test_a_cell_remembers_its_enemies_until_it_is_seen_again(feature_type, while_seen):
    def remembered():
        scene.play()
        return np.argwhere(scene.observed()[17:30]).tolist()

    scene = camps(observation="planes", feature_type=feature_type)
    scout, enemy = scene.add(WORKER, 10, 10), scene.enemy(RANGED, 12, 11)
    ghost = [[RANGED, 11, 12], [6, 11, 12]]
    assert remembered() == ghost * while_seen
    scene.put(scout, 8, 10)
    assert remembered() == ghost
    scene.put(enemy, 15, 3)
    assert remembered() == ghost
    scene.put(scout, 10, 10)
    assert remembered() == []


def test_complete_info_appends_what_a_player_without_fog_sees():
    options = {"observation": "planes", "feature_type": "PREV_SEEN"}
    both = camps(attach_complete_info=True, **options)
    scenes = [both, camps(**options), camps(players="type=AI_NN,fow=false", **options)]
    for scene in scenes:
        scene.enemy(MELEE, 4, 4), scene.enemy(WORKER, 12, 12)
        scene.play()
    fogged, clear = scenes[1].observed(), scenes[2].observed()
    assert (both.observed() == np.concatenate([fogged, clear])).all() and (fogged != clear).any()


@pytest.mark.slow
def test_stacked_frames_are_the_latest_observations_newest_first_and_zeros_before_the_start():
    options = {"players": "type=AI_NN,fs=50;type=AI_SIMPLE,fs=20", "max_tick": 250}
    with (
        open_games(2, **options) as plain,
        open_games(2, num_frames_in_state=3, **options) as stack,
    ):
        seen = [[], []]
        for step in range(12):
            one, three = plain.wait(), stack.wait()
            for game in range(2):
                seen[game] = [one["s"][game], *seen[game][: step % 5]]
                expected = np.concatenate([*seen[game], np.zeros(2 * 88)])[: 3 * 88]
                assert three["s"][game] == approx(expected)
            plain.steps(one, {"a": step % 9}), stack.steps(three, {"a": step % 9})


def test_each_player_can_have_its_own_number_of_frames():
    players = "type=AI_NN,num_frames_in_state=3;type=AI_NN"
    scene = camps(observation="planes", num_frames_in_state=2, players=players, stock=0)
    for stock in (50, 100, 150):
        scene.raw["seats"]["must_act"] = True
        scene.step()
        scene.state.stock[:] = stock
    levels = [
        scene.observed(side)[:, 0, 0].reshape(-1, 22)[:, 17:].argmax(1).tolist() for side in (0, 1)
    ]
    assert levels == [[3, 2, 1], [3, 2]]


def test_the_material_reward_is_the_growth_of_the_lead():
    scene = camps(material_reward=0.01, tick=149)
    scene.step()
    scene.add(MELEE, 5, 5, hp=50)
    scene.state.stock[1] = 20
    scene.step()
    assert scene.raw["seats"]["reward"][0] == approx([0.4, -0.4])


@pytest.mark.parametrize("game", ["minirts", "capture_flag", "tower_defense"])
def test_pausing_for_pictures_changes_nothing(game):
    scenes = [Scene(game, fs=(20, 30)) for _ in range(2)]
    scenes[1].config.pause_every = 7
    for scene in scenes:
        scene.start(seed=1)
        while scene.state.tick < 120:
            scene.raw["seats"]["action"] = 1
            scene.step()
        scene.raw["seats"]["acted"] = False  # Nobody decided at the last pause.
    assert scenes[0].raw.tobytes() == scenes[1].raw.tobytes()
