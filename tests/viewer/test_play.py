import json
import re
from pathlib import Path

import numpy as np
import pytest
from pages import place
from playwright.sync_api import expect
from replay_makers import commands, marks_at

import playout
from playout import load_replay, verify_replay
from playout.games.canvas import Canvas
from playout.games.go.picture import centre_of
from playout.games.rts.mini.tables import Kind
from playout.games.rts.picture import LEFT, TOP
from playout.viewer.seating import Sitting, controls_of, seated

PIG = Path(__file__).parents[2] / "examples" / "my_game.py"
RTS = playout.make("minirts").describe_picture().backdrop


def open_game(page, address):
    """Return the list that collects what the server sends."""
    heard = []

    def listen(socket):
        socket.on("framereceived", lambda text: heard.append(json.loads(text)))

    page.on("websocket", listen)
    page.goto(address)
    page.wait_for_selector("canvas[data-time]")
    return heard


def units_in(heard):
    """Return the units of the latest frame: (kind, seat, key, x, y)."""
    frames = [message for message in heard if message["type"] == "frame"]
    stamps = frames[0]["look"]["stamps"]
    return [(*stamps[m[5]][:2], m[6], m[0], m[1]) for m in frames[-1]["marks"] if m[6] >= 0]


def your_move(page, time):
    page.wait_for_selector(f'canvas[data-time="{time}"]')
    expect(page.locator(".result")).to_have_text("Your move")


def test_a_click_plays_a_go_move_and_an_occupied_point_takes_none(page, serve, tmp_path):
    flags = ("--size", 9, "--max_moves", 4, "--opponent", "type=AI_RANDOM")
    tmp_path /= "a_name_too_long_for_the_toolbar_" * 4
    open_game(page, serve("play", "go", *flags, "--save_replay_prefix", f"{tmp_path}/"))
    board = playout.make("go", size=9).describe_picture().backdrop
    for time in (0, 2):
        your_move(page, time)
        page.mouse.click(*place(page, board, *centre_of(2 * 9 + 6, 9)))
    your_move(page, 2)
    page.get_by_role("button", name="pass").click()
    expect(page.locator(".result")).to_contain_text("wins after 4 steps")
    replay = load_replay(tmp_path / "0-0.replay")
    assert commands(replay)[::2] == ["C7", "pass"]
    assert verify_replay(replay)
    page.get_by_role("button", name="Review the game").click(timeout=60_000)
    expect(page.locator(".choice b")).to_have_text("C7")
    page.get_by_role("button", name="New game").click()
    your_move(page, 0)


@pytest.mark.parametrize("opponent", ["search", "checkpoint", "search with a checkpoint"])
def test_connect_four_is_played_from_the_second_seat(opponent, page, serve, tmp_path):
    flags = ["--seat", 1, "--save_replay_prefix", f"{tmp_path}/", "--torch_threads", 1]
    if "checkpoint" in opponent:
        run = playout.train("connect_four", out=tmp_path / "run", steps=0, num_eval=0, quiet=True)
        flags += ["--load", run.path]
    if "with" in opponent:
        flags += ["--opponent", "type=AI_MCTS,simulations=8"]
    heard = open_game(page, serve("play", "connect_four", *flags))
    played = []
    while True:
        expect(page.locator(".result")).to_have_text(re.compile("Your move|after"))
        if "after" in page.locator(".result").inner_text():
            break
        played.append([one for one in heard if one["type"] == "turn"][-1]["offer"][-1])
        page.mouse.click(*place(page, Canvas(7.4, 6.4), played[-1] + 0.7, 1))
    replay = load_replay(tmp_path / "0-0.replay")
    assert commands(replay)[1::2] == list(map(str, played))
    assert np.isfinite(replay.decisions["value"][::2]).all()
    assert replay.decisions["visits"].any() == ("search" in opponent)


@pytest.mark.slow
def test_rts_units_are_selected_and_obey_the_mouse_in_real_time(page, serve, tmp_path):
    flags = ("--max_tick", 260, "--speed", 1000, "--save_replay_prefix", f"{tmp_path}/")
    heard = open_game(page, serve("play", "minirts", "--seed", 5, *flags))
    units = units_in(heard)
    assert {seat for _, seat, *_ in units} == {0}  # The fog keeps the enemy from the page.
    own = {kind: (key, x, y) for kind, _, key, x, y in units}
    page.mouse.click(*place(page, RTS, *own["BASE"][1:]))
    expect(page.get_by_role("button", name="Build melee")).to_be_disabled()
    page.get_by_role("button", name="Build worker").click()
    page.mouse.move(*place(page, RTS, 0.2, 0.2))
    page.mouse.down()
    page.mouse.move(*place(page, RTS, 22, 23), steps=3)
    page.mouse.up()
    page.mouse.click(*place(page, RTS, LEFT + 9, TOP + 8), button="right")
    page.mouse.click(*place(page, RTS, *own["WORKER"][1:]))
    page.mouse.click(*place(page, RTS, *own["PILE"][1:]), button="right")
    page.keyboard.press("Space")
    expect(page.locator(".result")).to_have_text("A draw after 260 ticks")
    replay = load_replay(tmp_path / "0-0.replay")
    given = [
        text
        for text, seat in zip(commands(replay), replay.decisions["seat"], strict=True)
        if text and not seat
    ]
    movers = [key for kind, _, key, *_ in units if kind in ("WORKER", "MELEE", "RANGED")]
    verbs = ["BUILD_WORKER", *["MOVE, x 9, y 8"] * len(movers), "GATHER"]
    assert [text.split(" ", 2)[2] for text in given] == verbs
    marks = marks_at(replay, -1)
    sent = marks[np.isin(marks["key"], list(set(movers) - {own["WORKER"][0]}))]
    assert len(sent)
    assert (np.hypot(sent["x"] - LEFT - 9, sent["y"] - TOP - 8) < 1.5).all()
    workers = [sum(one[:2] == ("WORKER", 0) for one in some) for some in (units, units_in(heard))]
    assert workers[1] == workers[0] + 1
    assert verify_replay(replay)


def test_a_right_click_attacks_only_what_can_be_seen_and_else_moves():
    game = seated(playout.make("minirts"), Sitting(), None)
    units = [("BASE", 0, 2, 2), ("MELEE", 0, 9, 9), ("BASE", 1, 17, 17), ("WORKER", 1, 10, 9)]
    state = np.zeros(1, game.state_dtype).view(np.recarray)[0]
    state.seats[0].player.fow = True
    for number, (kind, side, x, y) in enumerate([*units, ("WORKER", 1, 16, 2)]):
        unit = state.units[number]
        unit.exists, unit.serial, unit.kind, unit.owner = True, 10 + number, Kind[kind], side
        unit.x, unit.y, state.armies[side, state.army_size[side]] = x, y, number
        state.army_size[side] += 1
    controls, texts = controls_of(game, 0), []
    for unit, target in ((11, 13), (11, 12), (11, 14), (13, 11)):
        controls.hear({"units": [unit], "target": target, "x": LEFT + 16, "y": -99})
        action = controls.action(state, np.ones(1000, bool))
        texts.append(action and game.vocabulary.text(action))
    attacks = ["unit 1 ATTACK, target 1", "unit 1 ATTACK, target 0"]
    assert texts == [*attacks, "unit 1 MOVE, x 16, y 0", None]


def test_a_click_on_a_wall_builds_a_tower(page, serve):
    heard = open_game(page, serve("play", "tower_defense", "--max_tick", 60, "--speed", 1000))
    expect(page.locator(".result")).to_contain_text("Paused")
    page.mouse.click(*place(page, RTS, LEFT + 3, TOP + 5))  # Odd cells are always walls.
    page.keyboard.press("Space")
    expect(page.locator(".result")).to_have_text("Blue wins after 60 ticks")
    assert [unit[3:] for unit in units_in(heard) if unit[0] == "TOWER"] == [(LEFT + 3, TOP + 5)]


def test_a_users_game_is_played_by_buttons_and_nonsense_is_refused(page, serve):
    address = serve("play", f"{PIG}:Pig", "--opponent", "type=AI_CAUTIOUS")
    open_game(page, address)
    your_move(page, 0)
    expect(page.locator(".buttons button")).to_have_text(["roll"])
    page.goto(f"{address}style.css")
    nonsense = ["[", "7", '{"action": 2}', '{"action": true}', '{"type": "pace", "speed": 0}']
    answers = page.evaluate(
        """nonsense => new Promise((resolve) => {
            const [socket, answers] = [new WebSocket(`ws://${location.host}/api/play`), []];
            socket.onmessage = ({ data }) => {
                const { type, text } = JSON.parse(data);
                if (type === "turn") nonsense.forEach((one) => socket.send(one));
                if (type === "refusal" && answers.push(text) === nonsense.length) resolve(answers);
            };
        })""",
        nonsense,
    )
    assert ["whole number below 2" in answer for answer in answers] == [True] * 4 + [False]
    page.problems[:] = [problem for problem in page.problems if "404" not in problem]  # No icon.


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mmo"], "cannot be played"),
        (["gym:CartPole-v1"], "cannot be played"),
        (["go", "--seat", 2], "seats 0 to 1"),
        (["go", "--opponent", "type=AI_NN"], "needs a trained network"),
        (["go", "--opponent", "type=AI_RANDOM;type=AI_RANDOM"], "one player"),
        (["minirts", "--opponent", "type=AI_SMPLE"], "Did you mean 'AI_SIMPLE'"),
        (["cartpole", "--opponent", "type=AI_RANDOM"], "no opponent"),
    ],
)
def test_a_game_that_cannot_be_set_up_is_refused_before_the_server_starts(cli, arguments, cause):
    code, _, errors = cli("play", *arguments)
    assert (code, cause in errors) == (2, True)
