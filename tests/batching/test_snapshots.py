import itertools
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recording import (
    WHEN,
    common_decisions,
    drive,
    open_context,
    rows_of,
    steady_actions,
    windows_of,
)
from toy_games import Counter, Pond, Relay

import playout
from playout import Group, PlayoutError

KEYS = [*WHEN, "s", "a", "r", "terminal", "truncated", "final_s"]
REPLAY = """
import pickle, sys
from recording import drive, open_context
game, snapshot = pickle.load(sys.stdin.buffer)
with open_context(game, seed=99) as context:
    context.restore(None, snapshot)
    pickle.dump(drive(context, 100)["actor"], sys.stdout.buffer)
"""


@pytest.mark.parametrize("game", ["minirts", Pond()], ids=["minirts", "pond"])
def test_a_snapshot_plays_on_alike_in_another_process(game):
    with open_context(game) as context:
        drive(context, 7)
        message = pickle.dumps((game, context.snapshot(range(8))))
        here = drive(context, 100)["actor"]
    command = [sys.executable, "-c", REPLAY]
    there = subprocess.run(
        command, input=message, stdout=subprocess.PIPE, check=True, cwd=Path(__file__).parents[1]
    )
    np.testing.assert_equal(pickle.loads(there.stdout), here)


def test_a_snapshot_keeps_the_replies_that_were_given_but_not_yet_played():
    groups = {"actor": Group(batchsize=3, input=["s", "legal", *WHEN], reply=["a"])}
    with open_context(Counter(), groups, cohorts=1) as context:
        drive(context, 4)
        snapshot = context.snapshot()
        first = drive(context, 20)["actor"]
        context.restore(None, snapshot)
        np.testing.assert_equal(drive(context, 20)["actor"], first)


def test_a_snapshot_can_be_restored_into_other_games():
    with open_context("connect_four") as context:
        drive(context, 2)
        context.restore([7, 0], context.snapshot([2, 3]))
        s = context.wait()["s"]
    np.testing.assert_equal(s[[7, 0]], s[[2, 3]])
    assert (s[2] != s[3]).any()


@settings(max_examples=40)
@given(
    game=st.sampled_from([Counter(), Relay(), Pond()]),
    ids=st.sets(st.integers(0, 5), max_size=4),
    before=st.integers(0, 12),
    size=st.integers(1, 8),
    batch_is_out=st.booleans(),
    restores=st.booleans(),
)
def test_cutting_games_short_spares_the_others_and_never_joins_two_episodes(
    game, ids, before, size, batch_is_out, restores
):
    groups = {
        "actor": Group(batchsize=size, input=["s", "legal", *WHEN], reply=["a"]),
        "train": Group(batchsize=2, T=4, input=KEYS),
    }
    with open_context(game, groups, num_games=6) as context:
        undisturbed = drive(context, 250)["actor"]
    with open_context(game, groups, num_games=6) as context:
        snapshot = context.snapshot(sorted(ids))
        windows = drive(context, before)["train"]
        out = context.wait() if batch_is_out else None
        context.restore(sorted(ids), snapshot) if restores else context.reset(sorted(ids))
        if out is not None and out.group == "actor":
            context.steps(out, {"a": steady_actions(out)})
        after = drive(context, 200)
    ours, theirs = common_decisions(after["actor"], undisturbed, at_least=10)
    assert [row for row in ours if row["id"] not in ids] == [
        row for row in theirs if row["id"] not in ids
    ]
    for window in windows_of(windows + after["train"]):
        for row, following in itertools.pairwise(window):
            if not (row["terminal"] or row["truncated"]):
                assert [following[key] for key in WHEN] == [
                    *(row[key] for key in WHEN[:-1]),
                    row["seq"] + 1,
                ]


def test_a_reset_truncates_the_last_row_and_starts_the_next_episode():
    game = Counter(short=50, long=50)
    with open_context(game, {"train": Group(T=4, input=KEYS)}, num_games=1) as context:
        drive(context, 2)
        context.reset([0])
        (window,) = windows_of(drive(context, 3)["train"])
    assert [(row["game_counter"], row["seq"], row["truncated"]) for row in window] == [
        (0, 0, False),
        (0, 1, True),
        (1, 0, False),
        (1, 1, False),
    ]
    assert window[1]["final_s"] == [2, window[0]["a"] + window[1]["a"], window[0]["s"][2]]


@pytest.mark.parametrize("game", [Counter(), Relay(), Pond()], ids=["counter", "relay", "pond"])
@pytest.mark.parametrize("before", [0, 1, 8, 23])
def test_a_saved_state_goes_on_with_exactly_the_same_batches(game, before):
    groups = {
        "actor": Group(batchsize=3, input=["s", "legal", "last_r", *WHEN], reply=["a"]),
        "train": Group(batchsize=3, T=4, input=[*KEYS, "last_terminal"]),
        "lives": Group(batchsize=4, lives=True, input=KEYS),
    }
    with open_context(game, groups) as context:
        drive(context, before)
        state = context.state_dict()
        expected = drive(context, 80)
    with open_context(game, groups) as context:
        assert context.load_state_dict(state)
        np.testing.assert_equal(drive(context, 80), expected)


def test_assign_seats_other_players_from_the_next_episode_in_the_named_games_only():
    episodes = []
    with open_context(Relay(), num_games=3) as context:
        context.on_episodes(episodes.append)
        drive(context, 2)
        context.assign([1], "type=AI_NN,name=first;type=AI_LAST,name=script")
        drive(context, 20)
        names = [player.name for player in context.players]
    log = np.concatenate(episodes)
    log = log[(log["seat"] == 1) & (log["game_counter"] < 2)]
    assert sorted((e["id"], e["game_counter"], names[e["player"]]) for e in log) == [
        *[(0, 0, "second"), (0, 1, "second")],
        *[(1, 0, "second"), (1, 1, "script")],
        *[(2, 0, "second"), (2, 1, "second")],
    ]


def test_a_group_can_wait_for_a_player_who_is_assigned_later():
    inputs = ["legal", *WHEN]
    groups = {
        name: Group(input=inputs, reply=["a"], player=name) for name in ("first", "second", "rival")
    }
    with playout.GameContext(Relay(), groups, num_games=2, use_numpy=True) as context:
        context.assign([1], "type=AI_NN,name=first;type=AI_NN,name=rival")
        seen = drive(context, 10)
    assert {row["id"] for row in rows_of(seen["rival"])} == {1}
    assert {row["id"] for row in rows_of(seen["second"])} == {0}


def test_configure_reaches_only_the_named_games_from_their_next_episode():
    episodes = []
    with open_context(Counter(short=3, long=3), num_games=2) as context:
        context.on_episodes(episodes.append)
        drive(context, 1)
        context.configure([1], short=5)
        context.configure([1], long=5)
        drive(context, 14)
    log = np.concatenate(episodes)
    assert [log["length"][log["id"] == game].tolist() for game in (0, 1)] == [[3] * 4, [3, 5, 5]]


def test_what_cannot_be_restored_or_configured_is_refused_and_changes_nothing():
    with open_context(Counter()) as context, open_context(Relay()) as other:
        before = context.snapshot()
        for attempt, cause in [
            (lambda: context.restore([0], other.snapshot([0])), "another game"),
            (lambda: context.restore([0, 1], context.snapshot([0])), "holds 1 games, but 2"),
            (lambda: context.restore([0], "text"), "not str"),
            (lambda: context.reset([8]), "no game 8"),
            (lambda: context.reset([-1]), "no game -1"),
            (lambda: context.reset([1, 1]), "twice"),
            (lambda: context.reset([0.5]), "game numbers"),
            (lambda: context.configure([0], shrot=1), "'shrot'. Did you mean 'short'"),
            (lambda: other.configure([0], two_roles=True), "layout"),
            (lambda: context.assign([0], "type=AI_NONE"), "AI_NONE"),
        ]:
            with pytest.raises(PlayoutError, match=cause):
                attempt()
        np.testing.assert_equal(context.snapshot().arrays, before.arrays)


def test_a_reset_after_a_row_was_delivered_shows_in_the_next_rows_last_terminal():
    groups = {"rows": Group(input=[*WHEN, "last_terminal"])}
    with open_context(Counter(short=50, long=50), groups, num_games=1) as context:
        rows = drive(context, 2)["rows"]
        context.reset([0])
        rows = rows_of(rows + drive(context, 4)["rows"])
    assert [(row["seq"], row["last_terminal"]) for row in rows] == [
        (0, False),
        (0, True),
        (1, False),
    ]
