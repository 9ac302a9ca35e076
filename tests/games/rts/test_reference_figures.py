"""Whole games, against figures measured on ELF's C++ engine with 2,000 games or more each."""

import pytest
from pytest import approx
from rts_scenes import BARRACKS, MELEE, PILE, RANGED, WORKER, living, play_out

from playout.trials.reference import figures_of

SIMPLE, HIT_AND_RUN, RANDOM = "AI_SIMPLE", "AI_HIT_AND_RUN", "AI_RANDOM"
GAMES = 2000


@pytest.mark.parametrize("figures", figures_of("minirts"), ids=lambda figures: figures.players)
def test_win_rates_and_lengths_match_elf(figures):
    episodes, _ = play_out(figures.players, figures.games)
    assert list(figures.misses(episodes)) == []


@pytest.mark.parametrize(
    ("first", "second", "tick", "running", "counts", "stock", "pile_hp"),
    [
        (SIMPLE, SIMPLE, 250, 2000, (2.86, 0.64, 0.46, 0.25), 104, 981),
        (SIMPLE, SIMPLE, 500, 2000, (2.98, 0.68, 0.46, 0.37), 106, 939),
        (SIMPLE, SIMPLE, 1000, 2000, (3.00, 1.04, 0.46, 0.81), 67, 851),
        (SIMPLE, SIMPLE, 2000, 1871, (2.99, 2.44, 0.43, 0.97), 57, 676),
        (HIT_AND_RUN, HIT_AND_RUN, 1000, 1740, (2.82, 0.41, 0.78, 0.77), 67, 855),
        (RANDOM, SIMPLE, 1000, 1893, (2.94, 0.19, 0.12, 0.63), 105, 884),
    ],
)
def test_the_mean_state_matches_elf(first, second, tick, running, counts, stock, pile_hp):
    _, states = play_out(f"type={first},fs=50;type={second},fs=50", GAMES, max_tick=tick)
    states = states[states.time == tick]
    assert len(states) == approx(running, abs=60)
    for kind, expected in zip((WORKER, MELEE, RANGED, BARRACKS), counts, strict=True):
        assert living(states, 0, kind).sum(axis=1).mean() == approx(expected, abs=0.06, rel=0.05)
    assert states.stock[:, 0].mean() == approx(stock, abs=7)
    assert states.units["hp"][living(states, 0, PILE)].mean() == approx(pile_hp, abs=10)
