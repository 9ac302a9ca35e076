"""The fault runs of benchmarks/endurance, at their smallest."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import playout
from playout.games.registry import GAMES

FOLDER = Path(__file__).parents[1] / "benchmarks" / "endurance"


def test_training_that_is_killed_three_times_ends_as_an_unbroken_run():
    flags = ["--game", "cartpole", "--kills", "3", "--longest", "0.8"]
    output = subprocess.check_output([sys.executable, FOLDER / "kills.py", *flags], text=True)
    assert "equal those of an unbroken run" in output


def test_random_play_keeps_the_invariants_and_a_broken_one_is_noticed(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    import games

    assert games.VARIANTS.keys() == games.INVARIANTS.keys() == GAMES.keys()
    for name, variants in games.VARIANTS.items():
        assert sum(share for share, _ in variants) == 100
        for _, options in variants:
            playout.make(name, **options)
    played, ended = games.endure("connect_four", {}, 50_000)
    assert played >= 50_000 and 15 < played / ended < 30
    (state := np.zeros(1, playout.make("connect_four").state_dtype).view(np.recarray)[0]).board[
        1, 0
    ] = 1
    with pytest.raises(AssertionError, match="a disc floats"):
        games.INVARIANTS["connect_four"](state, None, None)
