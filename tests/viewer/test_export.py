from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence
from replay_makers import commands, record

import playout
from playout import PlayoutError, export_replay, load_replay
from playout.games.go.notation import action_at

REPLAY = Path(__file__).parents[1] / "stored" / "replays" / "format-1.replay"
PIG = Path(__file__).parents[2] / "examples" / "my_game.py"


def frames_of(path):
    with Image.open(path) as gif:
        frames = ImageSequence.Iterator(gif)
        return [(np.array(one.convert("RGB")).astype(int), one.info["duration"]) for one in frames]


@pytest.mark.parametrize(("name", "options"), [("connect_four", {}), ("go", {"size": 9})])
def test_a_gif_shows_what_rgb_array_does(name, options, tmp_path):
    game = playout.make(name, players="type=AI_NN", **options)
    replay = load_replay(record(game, tmp_path)[0])
    export_replay(replay, tmp_path / "game.gif", end=6)
    env = playout.make_pettingzoo(game, parallel=False, render_mode="rgb_array")
    env.reset(seed=0)
    for (frame, duration), text in zip(
        frames_of(tmp_path / "game.gif"), commands(replay)[:7], strict=True
    ):
        apart = Image.fromarray(np.abs(frame - env.render()).astype(np.uint8))
        assert np.array(apart.reduce(8)).max() < 30  # An edge may move by a fraction of a pixel.
        assert duration >= 500
        env.step(action_at(text, 9) if name == "go" else int(text))


def test_a_gif_keeps_its_pace_and_can_show_one_sides_view(cli, tmp_path):
    flags = ("--size", 128, "--speed", 2, "--start", 100)
    assert cli("replay", REPLAY, "--export", tmp_path / "all.gif", *flags)[0] == 0
    assert cli("replay", REPLAY, "--export", tmp_path / "fog.gif", *flags, "--view", 0)[0] == 0
    everything, fogged = (frames_of(tmp_path / name) for name in ("all.gif", "fog.gif"))
    assert sum(duration for _, duration in everything[:-1]) == 500  # 100 ticks, 200 a second.
    assert fogged[0][0].mean() < everything[0][0].mean() - 10


def test_a_users_draw_and_a_games_screen_become_gifs(tmp_path):
    for number, game in enumerate((f"{PIG}:Pig", "gym:CartPole-v1")):
        export_replay(record(game, tmp_path)[0], path := tmp_path / f"{number}.gif", size=90)
        first, *_, last = (frame for frame, _ in frames_of(path))
        assert max(first.shape) == 90
        assert (first != last).any()


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.mp4", {}, "Unknown kind of export '.mp4'"),
        ("a.html", {"size": 100}, "size is an option of a GIF"),
        ("a.gif", {"start": 999}, "No frame lies between"),
        ("a.gif", {"view": 2}, "no view of its own for seat 2"),
        ("a.gif", {"size": 5000}, "size must be from 16"),
    ],
)
def test_a_bad_export_is_refused_and_writes_nothing(name, options, cause, tmp_path):
    with pytest.raises(PlayoutError, match=cause):
        export_replay(REPLAY, tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == []
