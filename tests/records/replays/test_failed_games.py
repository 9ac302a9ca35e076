import functools
import re
from dataclasses import dataclass

import numpy as np
import pytest
from replay_makers import commands, finish, open_recording
from toy_envs import Reuser

import playout
from playout import GameError, load_replay, rule, verify_replay
from playout.records.replays import journal, keeper

DIVIDES, EARNS_NAN, ASKS_NOBODY, MENDED = range(4)
CONFIG = playout.record(flaw="i8", lowest="i8", highest="i8")


@rule
def begin(state, config):
    state.trap = playout.randint(state.rng, config.lowest, config.highest)
    playout.ask(state, 0)


@rule
def climb(state, config):
    state.height += state.seats[0].action
    is_trapped = state.height == state.trap
    if config.flaw == DIVIDES:
        state.ratio = 100 // (state.height - state.trap)
    playout.earn(state, 0, np.nan if is_trapped and config.flaw == EARNS_NAN else 1.0)
    if not (is_trapped and config.flaw == ASKS_NOBODY):
        playout.ask(state, 0)
    if state.time == 5:
        playout.finish(state)


@rule
def look(state, seat, out):
    out[0] = state.height


@dataclass(frozen=True, kw_only=True)
class Ladder(playout.CompiledGame):
    """It breaks when the sum of the actions meets a number that was drawn, which is rare."""

    flaw: int = DIVIDES
    lowest: int = 6
    highest: int = 40

    def describe(self):
        return playout.Rules(
            state=playout.record(height="i8", trap="i8", ratio="i8"),
            config=playout.filled(CONFIG, flaw=self.flaw, lowest=self.lowest, highest=self.highest),
            start=begin,
            step=climb,
            role=playout.Role(playout.Observation((1,)), playout.Discrete(3), look),
            has_chance=True,
        )


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "cache_folder", lambda: tmp_path)


def failure_of(game, **options):
    context, _ = open_recording(game, None, **{"num_games": 8, "episodes": 1000} | options)
    with pytest.raises(GameError) as caught:
        finish(context)
    return caught.value, context


@pytest.mark.parametrize("players", ["type=AI_NN", "type=AI_RANDOM"])
@pytest.mark.parametrize(
    ("flaw", "cause"),
    [(DIVIDES, "ZeroDivisionError"), (EARNS_NAN, "not a finite"), (ASKS_NOBODY, "no seat was")],
)
def test_the_error_names_a_replay_that_fails_in_the_same_way(flaw, cause, players):
    error, context = failure_of(Ladder(flaw=flaw, players=players))
    assert cause in str(error)
    assert f"`playout.verify_replay('{error.replay}', your_game)`" in str(error)
    replay = load_replay(error.replay)
    broken = context.pool.tables.states[replay.origin.index]
    assert sum(map(int, commands(replay))) == broken["height"] == broken["trap"]
    assert cause in replay.about.failure
    assert len(replay.film.times) >= broken["time"]
    again = verify_replay(replay, Ladder)
    assert again
    assert cause in again.text
    assert "does not come again" in verify_replay(replay, Ladder(flaw=MENDED)).text


def test_the_command_in_the_error_works_and_debug_reaches_the_rules_own_line(cli, tmp_path):
    flags = ("--players", "type=AI_RANDOM", "--num_eval", 200)
    code, _, errors = cli("eval", f"{__file__}:Ladder", *flags)
    command = re.search("`playout (replay .*?)`", errors)[1].split()
    assert (code, cli(*command)[0]) == (2, 0)
    with pytest.raises(FloatingPointError, match="divide by zero") as caught:
        verify_replay(command[1], Ladder, debug=True)
    assert caught.traceback[-1].name == "climb"


@pytest.mark.parametrize(("trouble", "workers"), [("step", 0), ("kill", 1)])
def test_a_python_game_that_raises_or_kills_its_worker_does_so_again(trouble, workers):
    game = functools.partial(Reuser, trouble=trouble)
    error, _ = failure_of(game, num_games=1, workers=workers)
    assert len(load_replay(error.replay).tape["seat"]) == 2
    assert verify_replay(error.replay, game)
    assert not verify_replay(error.replay, Reuser)


@pytest.mark.parametrize("room", [700, 900, 1100, 10**6])
def test_a_failure_among_many_games_is_found_after_the_journal_has_come_round(room, monkeypatch):
    monkeypatch.setattr(journal, "MAX_BYTES", 5 * room)
    error, _ = failure_of(Ladder(flaw=EARNS_NAN, lowest=8, highest=500), num_games=130)
    assert load_replay(error.replay).origin.episode > 1
    assert verify_replay(error.replay, Ladder)


def test_no_replay_is_named_where_the_actions_are_not_all_known(monkeypatch):
    monkeypatch.setattr(journal, "MAX_BYTES", 8)
    error, _ = failure_of(Ladder())
    assert (error.replay, "replay" in str(error)) == (None, False)


def test_only_the_latest_failures_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "MAX_FAILURES", 2)
    paths = [failure_of(Ladder(flaw=EARNS_NAN))[0].replay for _ in range(3)]
    assert set((tmp_path / "failures").iterdir()) == set(paths[1:])
