"""Training, resuming and evaluating on Atari, at the smallest sizes."""

import json
import shutil

import numpy as np
import pytest
import torch

import playout
from playout.pools.atari.console import Console

SMALL = {"num_games": 1, "T": 9, "frame_height": 20, "frame_width": 20, "quiet": True}


@pytest.fixture
def starts(monkeypatch):
    """The seeds that emulators are given, each with whether its breaker is on."""
    noted = []

    def start(console, seed, *arguments, real=Console.start, **options):
        noted.extend([(seed, console._breaks_runs)] if seed >= 0 else [])
        real(console, seed, *arguments, **options)

    monkeypatch.setattr(Console, "start", start)
    return noted


def test_a_run_stores_its_protocol_resumes_afresh_and_suits_only_its_game(tmp_path, starts, cli):
    options = SMALL | {"preset": "classic", "max_frames": 40, "env_eval_only": True}
    run = playout.train("atari:pong", out=tmp_path / "run", steps=16, num_eval=1, **options)
    protocol = json.loads((run.path / "config.json").read_text())["protocol"]
    assert (protocol["noop_max"], protocol["sticky_actions"], protocol["life_loss"]) == (
        30,
        0,
        "ends",
    )
    playout.train("atari:pong", out=run.path, resume=True, steps=32, num_eval=0, quiet=True)
    seeds, breakers = zip(*starts, strict=True)
    assert len(set(seeds)) == 3 and breakers == (False, True, False)
    code, _, error = cli("eval", "atari:space_invaders", "--load", run.path)  # Also 6 actions.
    assert code == 2 and "trained on atari:pong" in error


def test_a_network_keeps_its_preprocessing_but_not_its_rom_path(tmp_path):
    rom = shutil.copy(playout.make("atari:pong").rom, tmp_path / "mine.bin")
    options = SMALL | {"frame_skip": 8, "max_frames": 80, "rom_file": rom, "num_eval": 0}
    run = playout.train("atari:pong", out=tmp_path / "run", steps=8, **options)
    rom.unlink()
    result = playout.evaluate("atari:pong", run, num_eval=1)
    assert (result.mean_length, result.protocol["frame_skip"]) == (10, 8)
    assert "preset=sticky" in str(result)
    game = playout.make("atari:pong", frame_height=20, frame_width=20, max_frames=80)
    with pytest.raises(playout.PlayoutError, match="trained with frame_skip=8"):
        playout.evaluate(game, run, num_eval=1)
    assert playout.evaluate(game, run, num_eval=1, frame_skip=4).mean_length == 20
    playout.train("atari:pong", out=run.path, resume=True, steps=16, rom_file="", quiet=True)


def test_metrics_hold_raw_whole_games(tmp_path):
    options = SMALL | {"preset": "classic", "frame_skip": 20, "T": 33, "reward_clip": 0.001}
    run = playout.train(
        "atari:space_invaders", out=tmp_path / "run", steps=256, num_eval=0, **options
    )
    rows = map(json.loads, (run.path / "metrics.jsonl").read_text().splitlines())
    totals = [row["mean_return"] * row["episodes"] for row in rows if row["episodes"]]
    assert totals and all(total > 0 and round(total, 6) % 5 == 0 for total in totals)


def test_an_agent_that_never_fires_ends_its_evaluation():
    def idle(batch):
        return {"a": torch.zeros(batch.size, dtype=torch.int64)}

    options = {"policy": idle, "num_games": 2, "max_decisions": 10}
    capped = playout.evaluate("atari:breakout", num_eval=3, max_frames=200, **options)
    assert (capped.games, capped.truncated, capped.mean_length) == (3, 3, 50)
    assert capped.duplicates == 2
    broken = playout.evaluate("atari:breakout", num_eval=1, env_eval_only=True, **options)
    assert (broken.games, broken.truncated) == (1, 0)


def test_random_players_are_evaluated_and_timed(cli):
    flags = ["atari:pong", "--players", "type=AI_RANDOM", "--max_frames", 400, "--num_games", 2]
    result = json.loads(cli("eval", *flags, "--num_eval", 3, "--json")[1])
    assert (result["games"], result["duplicates"], result["mean_length"]) == (3, 0, 100)
    timing = json.loads(cli("bench", *flags[:-1], 1, "--seconds", 0.01, "--json")[1])["atari:pong"]
    assert np.all(
        [timing[interface]["per_second"] > 0 for interface in ("engine", "numpy", "torch")]
    )


def test_a_game_that_ends_during_its_no_ops_is_not_played_on():
    options = {"players": "type=AI_RANDOM", "preset": "classic", "num_games": 2, "num_eval": 6}
    result = playout.evaluate("atari:pong", noop_max=200, max_frames=8, **options)
    assert (result.games, result.truncated, result.mean_return) == (6, 6, 0)
    assert result.mean_length <= 2
