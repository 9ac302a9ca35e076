import dataclasses
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from pages import place, screen, seek
from PIL import Image
from playwright.sync_api import expect
from replay_makers import marks_at, record
from toy_envs import Reuser

import playout
from playout import load_replay
from playout.adapters.raster import pixels
from playout.records.replays.replay import WHOLE_SHARE

STORED = Path(__file__).parents[1] / "stored"
MARKUP = "<img src=x onerror=alert(1)></script><b>"
GAMES = {
    "minirts": ("minirts", {}),
    "capture_flag": ("capture_flag", {"max_tick": 600}),
    "tower_defense": ("tower_defense", {"players": "type=AI_TD_SIMPLE,fs=50;type=AI_TD_BUILT_IN"}),
    "go": ("go", {"size": 9}),
    "connect_four": ("connect_four", {}),
    "cartpole": ("cartpole", {}),
    "mmo": ("mmo", {"players": "type=AI_FORAGER", "max_tick": 60}),
    "atari": ("atari:pong", {"max_frames": 200}),
    "gym": ("gym:CartPole-v1", {}),
    "observations": (Reuser, {}),
}


def replay_of(kind, folder):
    game, options = GAMES[kind]
    (path,) = record(playout.make(game, **options), folder)
    return path, load_replay(path)


def expected_screen(replay, frame, shape, view=0):
    if len(replay.film.images):
        image = Image.open(io.BytesIO(replay.film.image(frame)))
    else:
        canvas = replay.film.canvas(marks_at(replay, frame), view)
        image = Image.fromarray(pixels(canvas, max(shape)))
    return np.array(image.resize(shape[1::-1])).astype(int)


def share_unlike(one, other):
    return (np.abs(one - other).max(axis=2) > 40).mean()


@pytest.mark.parametrize("kind", GAMES)
def test_each_kind_of_replay_opens_and_ends_on_its_result_and_last_picture(
    kind, page, serve, tmp_path
):
    path, replay = replay_of(kind, tmp_path)
    last = len(replay.film.times) - 1
    page.goto(serve("watch", path))
    page.wait_for_selector('canvas[data-frame="0"]')
    expect(page.locator(".result")).to_be_empty()
    page.keyboard.press("End")
    expect(page.locator(".result")).to_have_text(replay.about.result)
    expect(page.locator(".clock")).to_contain_text(f"{replay.film.times[-1]:,} of")
    shown = screen(page)
    ending, beginning = (expected_screen(replay, frame, shown.shape) for frame in (last, 0))
    assert share_unlike(shown, ending) < 0.03
    moved = np.abs(ending - beginning).max(axis=2) > 60
    assert np.abs(shown - ending)[moved].mean() < np.abs(shown - beginning)[moved].mean() / 2


def test_keys_play_pause_step_and_change_the_speed_and_a_seek_back_is_exact(page, serve, tmp_path):
    path, _ = replay_of("minirts", tmp_path)
    page.goto(serve("watch", path))
    seek(page, 11)
    canvas, eleventh = page.locator("canvas"), screen(page)
    for key, frame in (("End", None), ("Home", 0), ("Shift+ArrowRight", 10), ("ArrowRight", 11)):
        page.keyboard.press(key)
        expect(canvas).to_have_attribute(
            "data-frame", re.compile("." if frame is None else f"^{frame}$")
        )
    assert (screen(page) == eleventh).all()
    page.keyboard.press("ArrowLeft")
    expect(canvas).to_have_attribute("data-frame", "10")
    for _ in range(9):
        page.keyboard.press("ArrowUp")
    expect(page.get_by_label("Speed").locator("option:checked")).to_have_text(re.compile("^32"))
    page.keyboard.press("Space")
    expect(page.locator(".result")).to_contain_text("ticks")
    page.get_by_label("Speed").select_option(index=0)
    page.get_by_role("button", name="Play").click()
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    expect(page.locator(".result")).to_be_empty()


def test_a_sides_view_has_its_fog_and_the_panel_its_policy_and_value(page, serve, tmp_path):
    path, replay = replay_of("minirts", tmp_path)
    page.goto(serve("watch", path))
    seek(page, frame := replay.film.times.tolist().index(505))
    page.get_by_role("button", name="Red's view").click()
    shown = screen(page)
    unlike = [share_unlike(shown, expected_screen(replay, frame, shown.shape, v)) for v in range(3)]
    assert unlike[2] < 0.03 < min(unlike[:2])
    (row,) = np.flatnonzero((replay.decisions["time"] == 500) & (replay.decisions["seat"] == 0))
    expect(page.locator(".policy th").nth(5)).to_have_text("ATTACK")
    shares = [float(cell[:-1]) for cell in page.locator(".policy td:last-child").all_inner_texts()]
    assert shares == pytest.approx(100 * replay.decisions["shares"][row] / WHOLE_SHARE, abs=0.5)
    chosen = replay.about.labels[replay.decisions["label"][row]]
    expect(page.locator(".policy .chosen th")).to_have_text(chosen)
    value = float(page.locator(".readout").inner_text())
    assert value == pytest.approx(replay.decisions["value"][row], rel=0.01)


def test_a_searchs_candidates_lie_on_the_board(page, serve, tmp_path):
    options = {"players": "type=AI_MCTS,simulations=100;type=AI_RANDOM", "num_eval": 1}
    playout.evaluate("connect_four", save_replay_prefix=f"{tmp_path}/", **options)
    page.goto(serve("watch", tmp_path))
    seek(page, 0)
    visits = [int(text.split()[0]) for text in page.locator(".visits").all_inner_texts()]
    assert visits == load_replay(tmp_path / "0-0.replay").decisions["visits"][0].tolist()
    marked = screen(page)
    page.keyboard.press("c")
    rows = np.flatnonzero((marked != screen(page)).any(axis=(1, 2)))
    assert rows.min() > 0.8 * len(marked)  # The first disc lands in the bottom row.


def test_a_click_follows_an_agent_and_the_world_zooms_and_pans(page, serve, tmp_path):
    path, replay = replay_of("mmo", tmp_path)
    page.goto(serve("watch", path))
    seek(page, 50)
    whole, marks, backdrop = screen(page), marks_at(replay, 50), replay.film.look.backdrop
    agents = marks[marks["key"] >= 0]
    agent = agents[np.argmin(np.hypot(agents["x"] - 32, agents["y"] - 32))]
    page.mouse.click(*place(page, backdrop, agent["x"], agent["y"]))
    expect(page.locator(".agent h2")).to_contain_text(f"Agent {agent['key']}")
    expect(page.locator(".choice")).to_contain_text(re.compile("move (north|south|east|west)"))
    followed = screen(page)
    middle = place(page, backdrop, 32, 32)
    page.mouse.move(*middle)
    page.mouse.down()
    page.mouse.move(middle[0] + 60, middle[1] + 60, steps=3)
    page.mouse.up()
    assert min(share_unlike(followed, whole), share_unlike(followed, screen(page))) > 0.1
    page.keyboard.press("Escape")
    page.keyboard.press("0")
    assert (screen(page) == whole).all()


def test_names_and_comments_stay_text_on_the_page_and_in_an_exported_file(page, serve, tmp_path):
    (sgf := tmp_path / "game.sgf").write_text(f"(;SZ[9]PB[{MARKUP}]RE[{MARKUP}];B[aa]C[{MARKUP}])")
    playout.export_replay(sgf, exported := tmp_path / "game.html")
    for address in (serve("watch", sgf), exported.as_uri()):
        page.goto(address)
        seek(page, 1)
        for where in (".player", ".comment", ".result"):
            expect(page.locator(where).first).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0


def test_an_exported_page_plays_alone_and_every_text_of_a_replay_stays_text(page, tmp_path):
    replay = load_replay(STORED / "replays" / "format-1.replay")
    texts = dict.fromkeys(("title", "subtitle", "result", "failure", "note", "time_unit"), MARKUP)
    names = {"*": dict.fromkeys(map(str, range(9)), MARKUP)}
    labels = (MARKUP,) * len(replay.about.labels)
    about = dataclasses.replace(replay.about, **texts, labels=labels, option_names=names)
    playout.export_replay(dataclasses.replace(replay, about=about), path := tmp_path / "a.html")
    assert MARKUP not in path.read_text()
    page.goto(path.as_uri())
    seek(page, 40)
    for where in ("h1", ".subtitle", ".result", ".error", ".note", ".clock", ".choice", ".policy"):
        expect(page.locator(where).first).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0


def test_a_cut_off_file_in_a_folder_shows_its_error_and_the_others_still_open(
    page, serve, tmp_path
):
    content = (STORED / "replays" / "format-1.replay").read_bytes()
    (good := tmp_path / "good.replay").write_bytes(content)
    (bad := tmp_path / "bad.replay").write_bytes(content[:-9])
    page.goto(serve("watch", good, bad))
    page.get_by_label("Replay").select_option(label="bad.replay")
    expect(page.get_by_role("alert")).to_have_text(f"{bad} is cut off.")
    assert ["422" in problem for problem in page.problems] == [True]
    page.problems.clear()
    page.get_by_label("Replay").select_option(label="good.replay")
    seek(page, 3)


def test_runs_share_their_charts_grow_and_show_the_newest_checkpoint(page, serve, tmp_path):
    for name in ("first", "second"):
        shutil.copytree(STORED / "format-1", tmp_path / name)
    page.goto(serve("watch", tmp_path))
    chart = page.locator("figure", has_text="mean return")
    expect(chart.locator("polyline")).to_have_count(2)
    expect(page.locator("figure", has_text="steps per second")).to_be_visible()
    page.wait_for_selector("canvas[data-frame]")
    expect(page.locator(".showcase .subtitle")).to_contain_text("6,144 steps")
    expect(page.locator(".policy th")).to_have_text(["left", "right"])
    row = {"steps": 9000, "seconds": 9.0, "steps_per_second": 1000, "mean_return": 432}
    with (tmp_path / "second" / "metrics.jsonl").open("a") as file:
        file.write(json.dumps(row | {"loss": float("nan")}) + '\n{"steps": 10')
    expect(chart.locator(".readout")).to_contain_text("432")
    options = {"resume": True, "steps": 8000, "num_eval": 0, "quiet": True, "torch_threads": 1}
    page.keyboard.press("Home")  # Paused, it asks for no game while this process trains.
    run = playout.train("cartpole", out=tmp_path / "first", **options)
    page.get_by_role("button", name="Another game").click()
    expect(page.locator(".showcase .subtitle")).to_contain_text(f"{run.steps:,} steps")
