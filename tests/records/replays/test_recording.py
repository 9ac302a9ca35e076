import itertools
import json
import re
from collections import Counter as Tally
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from replay_makers import commands, finish, marks_at, open_recording, record
from toy_games import Aim, Counter, Pond, Relay

import playout
from playout import PlayoutError, load_replay, verify_replay
from playout.games.connect_four import SIDES
from playout.games.rts.picture import FOGGED, LEFT, TOP
from playout.records.replays import compiled_shadow, recorder
from playout.records.replays.replay import WHOLE_SHARE


def column(log, key, game=0, episode=0):
    """Return what was asked or replied in one episode."""
    return np.concatenate(
        [
            (batch | reply)[key][(batch["id"] == game) & (batch["game_counter"] == episode)]
            for batch, reply in log
        ]
    )


@pytest.mark.parametrize("workers", [0, 2])
def test_recording_changes_no_batch(tmp_path, workers):
    logs = [], []
    for log, folder in zip(logs, (None, tmp_path), strict=True):
        record("minirts", folder, num_games=4, episodes=2, log=log, workers=workers)
    assert len(list(tmp_path.iterdir())) == 8
    for (plain, _), (recorded, _) in zip(*logs, strict=True):
        assert all(np.array_equal(plain[key], recorded[key]) for key in plain)


def test_a_replay_holds_each_reply_beside_the_decision_that_it_was_for(tmp_path):
    log = []
    record("minirts", tmp_path, num_games=3, episodes=2, log=log)
    replay = load_replay(tmp_path / "2-1.replay")
    own = replay.decisions["seat"] == 0
    names = playout.make("minirts").role_of(0, playout.Player("AI_NN")).action.names
    assert np.array(commands(replay))[own].tolist() == [names[a] for a in column(log, "a", 2, 1)]
    assert replay.decisions["time"][own].tolist() == (50 * column(log, "seq", 2, 1) + 50).tolist()
    assert replay.decisions["value"][own] == pytest.approx(column(log, "V", 2, 1))
    shares = replay.decisions["shares"][own] / WHOLE_SHARE
    assert shares == pytest.approx(column(log, "pi", 2, 1), abs=1e-4)
    assert np.isnan(replay.decisions["value"][~own]).all()
    assert (replay.decisions["time"][~own] % 20 == 0).all()


def test_rts_frames_show_the_units_and_the_fog_of_the_game_that_was_played(tmp_path):
    context, shelf = open_recording("minirts", tmp_path)
    states = {}
    context.on_return(lambda games: states.update(live_state(context)))
    finish(context)
    replay = load_replay(shelf.paths[0])
    sights = playout.make("minirts").rules.config["types"]["sight"]
    assert set(np.diff(replay.film.times[:-1])) == {5}
    hidden_somewhere = False
    for time, state in states.items():
        marks = marks_at(replay, np.flatnonzero(replay.film.times == time)[-1])
        units = np.sort(state["units"][state["units"]["exists"]], order="serial")
        shown = np.sort(marks[marks["key"] >= 0], order="key")
        assert shown["key"].tolist() == units["serial"].tolist()
        assert shown["x"] - LEFT == pytest.approx(units["x"], abs=0.002)
        assert shown["y"] - TOP == pytest.approx(units["y"], abs=0.002)
        assert shown["amount"] == pytest.approx(units["hp"] / units["full_hp"])
        cells = [(int(unit["x"] + 0.5), int(unit["y"] + 0.5)) for unit in units]
        for side, rows in enumerate(marks[marks["stamp"] == FOGGED].reshape(2, 20)):
            clear = {
                (x, y)
                for unit, (column, row) in zip(units, cells, strict=True)
                for x, y in itertools.product(range(20), repeat=2)
                if unit["owner"] == side and abs(x - column) + abs(y - row) <= sights[unit["kind"]]
            }
            fogged = {
                (x, y) for y in range(20) for x in range(20) if int(rows["amount"][y]) >> x & 1
            }
            assert len(clear | fogged) == len(clear) + len(fogged) == 400
            is_hidden = shown["hidden"] >> side + 1 & 1
            assert is_hidden.tolist() == [cell not in clear for cell in cells]
            hidden_somewhere |= is_hidden.any()
    assert hidden_somewhere
    assert replay.film.times[-1] == replay.lives["length"][0] == max(states)


def live_state(context):
    state = context.pool.states_of(np.zeros(1, int))[0]
    return {int(state["time"]): state}


def test_connect_four_has_a_frame_for_each_position(tmp_path):
    log = []
    (path,) = record(playout.make("connect_four", players="type=AI_NN"), tmp_path, log=log)
    replay, discs, heights = load_replay(path), {}, Tally()
    for move, action in enumerate(column(log, "a").tolist()):
        discs[action, heights[action]] = list(SIDES.values())[move % 2]
        heights[action] += 1
        shapes = replay.film.canvas(marks_at(replay, move + 1)).shapes
        drawn = [shape for shape in shapes if shape.colour in SIDES.values()]
        assert {
            (int(s.points[0] - 0.2), 5 - int(s.points[1] - 0.2)): s.colour for s in drawn
        } == discs


def test_a_game_without_a_picture_shows_its_fields(tmp_path):
    log = []
    replay = load_replay(record(Counter(), tmp_path, log=log)[0])
    texts = [shape.text for shape in replay.film.canvas(marks_at(replay, -1)).shapes]
    assert f"total = {column(log, 'a').sum()}" in texts


def test_a_searchs_visits_and_its_resignation_are_kept(tmp_path):
    searcher = "type=AI_MCTS,simulations=200,resign=0.5,never_resign=0"
    options = {"players": f"{searcher};{searcher}", "num_eval": 4, "workers": 0}
    playout.evaluate("connect_four", save_replay_prefix=tmp_path / "g", **options)
    replays = [load_replay(path) for path in sorted(tmp_path.iterdir())]
    for replay in replays:
        visits = replay.decisions["visits"]
        assert (visits.sum(axis=1) == 200).all()
        assert replay.decisions["shares"] / WHOLE_SHARE == pytest.approx(visits / 200, abs=1e-4)
        assert verify_replay(replay)
    resigned = [one for one in replays if "by resignation" in one.about.result]
    assert resigned
    for replay in resigned:
        assert commands(replay)[-1] == "resigns"
        assert replay.lives["outcome"][replay.decisions["seat"][-1]] == -1


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("minirts", {"players": "type=AI_RANDOM,fs=7;type=AI_HIT_AND_RUN,fs=20"}),
        ("minirts", {"shuffle_player": True, "simple_ratio": 50, "units": '{"base": {"hp": 60}}'}),
        ("minirts", {"players": "type=AI_NN,fs=50,backup=AI_SIMPLE,start=900;type=AI_SIMPLE"}),
        ("capture_flag", {"max_tick": 1500}),
        ("tower_defense", {}),
        ("go", {"size": 9, "handicap": 2}),
        ("cartpole", {}),
        (Relay(two_roles=True), {}),
    ],
)
def test_every_episode_is_kept_with_its_result_and_can_be_played_again(game, options, tmp_path):
    context, shelf = open_recording(
        playout.make(game, **options), tmp_path, num_games=2, episodes=3
    )
    ended = []
    context.on_episodes(ended.extend)
    finish(context)
    assert len(shelf.paths) == 6
    for life in ended:
        replay = load_replay(tmp_path / f"{life['id']}-{life['game_counter']}.replay")
        assert replay.lives["score"][life["seat"]] == life["score"]
        assert replay.film.times[-1] == life["length"]
        assert replay.about.players[life["seat"]] == str(context.players[life["player"]])
        assert verify_replay(replay, None if isinstance(game, str) else type(game))


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("minirts", {"max_tick": 900}),
        ("capture_flag", {"max_tick": 300, "players": "type=AI_FLAG_SIMPLE,fs=50"}),
        ("tower_defense", {"max_tick": 500}),
        ("go", {"size": 9}),
        ("connect_four", {}),
        ("cartpole", {}),
        (f"{Path(__file__).parents[3]}/examples/my_game.py:Pig", {}),
        pytest.param("mmo", {"players": "type=AI_FIGHTER", "max_tick": 90}, marks=pytest.mark.slow),
    ],
)
def test_a_replay_ends_on_the_shapes_that_plain_python_draws_for_rgb_array(game, options, tmp_path):
    context, shelf = open_recording(playout.make(game, **options), tmp_path)
    finish(context)
    replay, drawn = load_replay(shelf.paths[0]), context.pool.picture(0).shapes
    stored = replay.film.canvas(marks_at(replay, -1)).shapes
    assert [(s.kind, s.colour, s.text) for s in stored] == [
        (s.kind, s.colour, s.text) for s in drawn
    ]
    apart = np.hstack([s.points for s in stored]) - np.hstack([s.points for s in drawn])
    assert np.abs(apart).max() < 0.005


def test_rules_that_run_as_plain_python_give_the_same_replay(tmp_path):
    (path,) = record(playout.make("minirts", max_tick=60), tmp_path)
    assert verify_replay(path, debug=True)


def test_values_begin_where_a_scripted_opening_ends(tmp_path):
    players, log = "type=AI_NN,fs=50,backup=AI_SIMPLE,start=900;type=AI_SIMPLE,fs=20", []
    record(playout.make("minirts", players=players), tmp_path, episodes=2, log=log)
    decisions = load_replay(tmp_path / "0-1.replay").decisions
    values, replied = decisions["value"][decisions["seat"] == 0], column(log, "V", episode=1)
    assert len(values) > len(replied)
    assert np.isnan(values[: -len(replied)]).all()
    assert values[-len(replied) :] == pytest.approx(replied)


def test_each_life_of_a_world_has_its_own_decisions(tmp_path):
    log = []
    record(Pond(), tmp_path, num_games=2, episodes=2, log=log)
    replay = load_replay(tmp_path / "1-1.replay")
    entities, values = column(log, "entity", 1, 1), column(log, "V", 1, 1)
    assert len(set(entities)) > 10
    for entity in set(entities):
        own = replay.decisions["entity"] == entity
        assert replay.decisions["value"][own] == pytest.approx(values[entities == entity])
    assert verify_replay(replay, Pond)


def test_continuous_actions_are_kept_exactly(tmp_path):
    game = Aim(continuous=True)
    low, high = (getattr(game.rules.role.action, end) for end in ("low", "high"))
    action = np.random.default_rng(0).uniform(low, high).astype(np.float32)
    options = {"num_eval": 1, "workers": 0, "save_replay_prefix": f"{tmp_path}/"}
    playout.evaluate(game, policy=lambda batch: {"a": action[None]}, **options)
    assert (load_replay(tmp_path / "0-0.replay").tape["action"] == action).all()
    assert verify_replay(tmp_path / "0-0.replay", Aim)


def test_options_and_players_that_change_on_the_way_are_those_of_each_replay(tmp_path):
    context, _ = open_recording(playout.make("minirts", max_tick=200), tmp_path, episodes=3)
    context.run()
    context.configure([0], max_tick=300)
    context.assign([0], "type=AI_RANDOM,fs=10,name=late;type=AI_HIT_AND_RUN,fs=30")
    finish(context)
    replays = [load_replay(tmp_path / f"0-{episode}.replay") for episode in range(3)]
    assert [replay.film.times[-1] for replay in replays] == [200, 300, 300]
    assert ["AI_RANDOM" in replay.about.players[0] for replay in replays] == [False, True, True]
    assert all(map(verify_replay, replays))


def test_an_episode_that_was_reset_or_restored_is_not_kept(tmp_path):
    context, shelf = open_recording(Counter(short=7), tmp_path, num_games=3, episodes=2)
    for _ in range(4):
        context.run()
    snapshot = context.snapshot([1])
    snapshot.states.total += 1000
    context.restore([1], snapshot)
    context.reset([2])
    finish(context)
    assert {path.stem for path in shelf.paths} == {"0-0", "0-1", "1-1", "2-1"}
    assert all(verify_replay(path, Counter) for path in shelf.paths)


@pytest.mark.parametrize(("num_games", "every"), [(1, 10), (16, 10), (64, 100), (250, 7)])
def test_one_game_in_so_many_is_kept(num_games, every):
    sample = recorder.Sample(num_games, every)
    kept = sum(
        sample.has(game, episode) for game in range(sample.watched) for episode in range(700)
    )
    assert kept == pytest.approx(700 * num_games / every, abs=sample.watched)


def test_the_cap_keeps_the_newest_and_touches_no_other_file(tmp_path):
    (tmp_path / "0-4.replay").write_text("mine")
    record(Counter(), tmp_path, episodes=6, max_replays=2, cmd_dumper_prefix=f"{tmp_path}/t")
    names = {"0-4.replay", "0-4-2.replay", "0-5.replay", "t0-4.cmd", "t0-5.cmd"}
    assert {path.name for path in tmp_path.iterdir()} == names
    assert (tmp_path / "0-4.replay").read_text() == "mine"


def test_a_long_game_has_its_frames_further_apart_and_still_ends_on_its_last(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled_shadow, "MAX_FRAMES", 10)
    replay = load_replay(record(Counter(short=95, long=95), tmp_path)[0])
    assert replay.film.times.tolist() == [*range(0, 95, 10), 95]
    assert len(replay.decisions["time"]) == 95


def test_a_game_with_too_many_decisions_is_skipped_with_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_DECISIONS", 2)
    with pytest.warns(UserWarning, match="over 2 decisions"):
        assert record(Counter(), tmp_path) == []


def test_training_keeps_replays_and_learns_the_same_weights(tmp_path):
    options = {"steps": 4000, "num_games": 16, "num_eval": 0, "workers": 0, "torch_threads": 1}
    options |= {"max_steps": 20}
    kept = {"save_replay_prefix": tmp_path / "games" / "g", "replay_every": 10, "max_replays": 5}
    plain = playout.train("cartpole", out=tmp_path / "plain", quiet=True, **options)
    run = playout.train("cartpole", out=tmp_path / "run", quiet=True, **options, **kept)
    weights = [playout.load_policy(one).network.state_dict() for one in (plain, run)]
    assert all((weights[0][name] == weights[1][name]).all() for name in weights[0])
    paths = set((tmp_path / "games").iterdir())
    assert len(paths) == 5
    assert all(np.isfinite(load_replay(path).decisions["value"]).all() for path in paths)
    assert all(map(verify_replay, paths))
    playout.train("cartpole", out=run, resume=True, quiet=True, steps=6000)
    assert set((tmp_path / "games").iterdir()) == paths  # A stored run does not decide on files.
    playout.train("cartpole", out=run, resume=True, quiet=True, steps=10_000, **kept)
    assert len(later := set((tmp_path / "games").iterdir()) - paths) == 5
    assert all(map(verify_replay, later))


def test_eval_gives_the_same_figures_and_lists_the_commands(cli, tmp_path):
    flags = ("eval", "minirts", "--players", "type=AI_SIMPLE,fs=50;type=AI_RANDOM,fs=50", "--json")
    flags += ("--num_eval", 6)
    code, output, _ = cli(*flags, "--cmd_dumper_prefix", tmp_path / "c", "--max_replays", 3)
    assert (code, json.loads(output)) == (0, json.loads(cli(*flags)[1]))
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"c{n}-0.cmd" for n in range(3)]
    lines = (tmp_path / "c0-0.cmd").read_text().splitlines()
    length = int(re.search(r"after ([\d,]+) ticks", lines[3])[1].replace(",", ""))
    assert lines[4] == "tick\tseat\tentity\tcommand\tvalue"
    ticks = [int(line.split("\t")[0]) for line in lines[5:]]
    assert ticks == sorted([*range(50, length + 1, 50)] * 2)


def test_an_evaluation_keeps_games_of_both_seatings_whatever_their_length(tmp_path):
    options = {"num_eval": 160, "num_games": 16, "max_replays": 10, "workers": 0}
    players = "type=AI_RANDOM,name=one;type=AI_RANDOM,name=other"
    for folder, every in (("usual", None), ("all", 1)):
        prefix = f"{tmp_path / folder}/"
        playout.evaluate(
            "connect_four",
            players=players,
            save_replay_prefix=prefix,
            replay_every=every,
            **options,
        )
        firsts = Tally(load_replay(path).about.players[0] for path in Path(prefix).iterdir())
        assert list(firsts.values()) == [5, 5]
    assert {path.stem for path in Path(prefix).iterdir()} == {f"{game}-0" for game in range(10)}


def test_the_heading_names_the_checkpoint_and_a_greedy_choice(tmp_path):
    run = Path(__file__).parents[2] / "stored" / "format-1"
    playout.evaluate("cartpole", run, num_eval=1, greedy=True, save_replay_prefix=tmp_path)
    subtitle = load_replay(tmp_path / "0-0.replay").about.subtitle
    assert subtitle.endswith("player0: format-1 after 6,144 steps, greedy")


def test_an_openings_moves_are_marked_as_the_scripts(tmp_path):
    game = playout.make(
        "connect_four", players="type=AI_NN,backup=AI_RANDOM,start=6;type=AI_RANDOM"
    )
    marked = 0
    for replay in map(load_replay, record(game, tmp_path, episodes=5)):
        is_marked = np.array([text.startswith("opening") for text in commands(replay)])
        decisions, marked = replay.decisions, marked + is_marked.sum()
        assert (is_marked == (decisions["seat"] == 0) & np.isnan(decisions["value"])).all()
    assert marked > 0


def test_the_chosen_action_is_kept_however_unlikely_it_was(tmp_path):
    log = []
    replay = load_replay(record(playout.make("go", players="type=AI_NN"), tmp_path, log=log)[0])
    played = [int(reply["a"][0]) for _, reply in log]
    assert all(one in row for one, row in zip(played, replay.decisions["options"], strict=True))


@dataclass(frozen=True, kw_only=True)
class Smudged(Counter):
    colour: str = "red"

    def draw(self, state, canvas):
        canvas.box(0, 0, 1 / int(state.total > -1), float("nan"), "blue")
        canvas.disc(0.5, 0.5, 0.5, self.colour)


def test_a_bad_drawing_or_a_late_start_is_explained(tmp_path):
    assert verify_replay(record(Smudged(), tmp_path)[0], Smudged)
    with pytest.warns(UserWarning, match="the colour 'reddish'"):
        assert record(Smudged(colour="reddish"), tmp_path) == []
    (tmp_path / "file").touch()
    with pytest.raises(PlayoutError, match="No replay can be written"):
        record(Counter(), tmp_path / "file" / "games")
    context, _ = open_recording(Counter(), None)
    with context, pytest.raises(PlayoutError, match="before the first batch"):
        context.run()
        context.save_replays(tmp_path)
    with pytest.raises(PlayoutError, match="replay_every needs save_replay_prefix"):
        playout.evaluate(Counter(), players="type=AI_RANDOM", replay_every=3)
