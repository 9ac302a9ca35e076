import collections
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recording import LIFE, WHEN, by_decision, drive, open_context, rows_of, windows_of
from toy_games import Counter, Pond, Relay

from playout import Group
from playout.batching.windows import Windows
from playout.pools.board import SLOT

KEYS = [*WHEN, "population", "s", "a", "r", "terminal", "truncated", "final_s"]
GAMES = {"counter": Counter(), "relay": Relay(), "pond": Pond()}


def ended(row):
    return row["terminal"] or row["truncated"]


def play(game, group, batches, actor_size=64, **options):
    """Return the windows of `group`, and every complete row as a group without T gets it."""
    actor = Group(batchsize=actor_size, input=["legal", *WHEN], reply=["a"])
    groups = {"actor": actor, "windows": group, "rows": Group(input=group.input)}
    with open_context(game, groups, **options) as context:
        seen = drive(context, batches)
        for batch in context.flush():
            assert "valid" in batch
            seen[batch.group].append(batch)
    for batch in seen["windows"]:
        assert 1 <= batch["id"].shape[1] <= group.batchsize
    rows = [{key: row[key] for key in group.input} for row in rows_of(seen["rows"])]
    return windows_of(seen["windows"]), rows


@settings(max_examples=60)
@given(
    game=st.sampled_from(sorted(GAMES)),
    length=st.integers(2, 9),
    size=st.integers(1, 40),
    actor_size=st.integers(1, 40),
    num_games=st.integers(1, 7),
    seed=st.integers(0, 99),
)
def test_windows_hold_every_row_once_and_in_order(game, length, size, actor_size, num_games, seed):
    group = Group(batchsize=size, T=length, input=KEYS)
    windows, rows = play(GAMES[game], group, 150, actor_size, num_games=num_games, seed=seed)
    plain, delivered, overlaps = by_decision(rows), collections.Counter(), set()
    assert len(plain) == len(rows)
    for window in windows:
        assert len({row["population"] for row in window}) == 1
        for place, (key, row) in enumerate(by_decision(window).items()):
            assert row == plain[key]
            if place == 0 and key in delivered:
                overlaps.remove(key)  # It must have ended an earlier window, and open only one.
            else:
                delivered[key] += 1
        overlaps.add(key)
        for row, following in itertools.pairwise(window):
            assert following["seq"] == (0 if ended(row) else row["seq"] + 1)
            same = ["id", "seat"] * (game != "pond") if ended(row) else LIFE
            assert all(following[name] == row[name] for name in same)
    assert delivered == dict.fromkeys(plain, 1)


def test_window_k_spans_rows_k_to_k_plus_one_times_t_minus_one():
    windows, _ = play(Counter(short=50, long=50), Group(T=4, input=KEYS), 26, num_games=1)
    assert [[row["seq"] for row in window] for window in windows[:3]] == [
        [0, 1, 2, 3],
        [3, 4, 5, 6],
        [6, 7, 8, 9],
    ]


@pytest.mark.parametrize("game", sorted(GAMES))
def test_last_r_and_last_terminal_are_the_row_before_even_where_lives_share_a_window(game):
    group = Group(T=6, input=[*KEYS, "last_r", "last_terminal"])
    windows, _ = play(GAMES[game], group, 200)
    pairs = [pair for window in windows for pair in itertools.pairwise(window)]
    assert sum(ended(row) for row, _ in pairs) > 20
    for row, following in pairs:
        assert (following["last_r"], following["last_terminal"]) == (row["r"], ended(row))


def test_each_life_arrives_whole_with_its_own_identity_and_return():
    logged = []
    with open_context(Pond(), {"lives": Group(batchsize=5, lives=True, input=KEYS)}) as context:
        context.on_episodes(logged.append)
        lives = windows_of(drive(context, 400)["lives"])
    scores = {tuple(entry[name] for name in LIFE): entry for entry in np.concatenate(logged)}
    assert len({tuple(life[0][name] for name in LIFE) for life in lives}) == len(lives) > 500
    for life in lives:
        last, entry = life[-1], scores[tuple(life[0][name] for name in LIFE)]
        assert (
            [row["s"]["age"] for row in life] == [row["seq"] for row in life] == [*range(len(life))]
        )
        assert all(row["s"]["tag"] == [last["entity"], last["population"]] for row in life)
        assert [ended(row) for row in life] == [False] * (len(life) - 1) + [True]
        # The dead are terminated, and those who outlast the pond are truncated.
        assert (last["terminal"], last["truncated"]) == (last["r"] == -9, last["r"] == 1)
        assert last["final_s"] == {"age": len(life), "tag": last["s"]["tag"]}
        assert (entry["score"], entry["length"]) == (sum(row["r"] for row in life), len(life))
    assert any(life[-1]["truncated"] for life in lives)
    assert any(entry["overflows"] for entry in scores.values())  # Hatching into a full pond.


def test_a_life_longer_than_t_arrives_in_pieces():
    windows, _ = play(Counter(short=7, long=7), Group(lives=True, T=3, input=KEYS), 40, num_games=1)
    assert [[row["seq"] for row in piece] for piece in windows[:4]] == [
        [0, 1, 2],
        [3, 4, 5],
        [6],
        [0, 1, 2],
    ]


def test_a_long_life_arrives_whole():
    windows, _ = play(Counter(short=100, long=100), Group(lives=True, input=KEYS), 250, num_games=2)
    assert [row["seq"] for row in windows[0]] == list(range(100))


def test_a_population_has_its_own_groups():
    inputs = ["legal", "population", *WHEN]
    groups = {
        "actor": Group(input=inputs, reply=["a"], population=0),
        "other actor": Group(input=inputs, reply=["a"], population=1),
        "train": Group(T=4, input=KEYS, population=1),
    }
    with open_context(Pond(), groups) as context:
        seen = drive(context, 100)
    populations = {
        name: set(np.concatenate([b["population"].ravel() for b in seen[name]])) for name in groups
    }
    assert populations == {"actor": {0}, "other actor": {1}, "train": {1}}


def test_batches_larger_than_the_games_can_fill_arrive_short():
    groups = {"train": Group(batchsize=1000, T=3, input=KEYS)}
    with open_context(Counter(), groups, num_games=3) as context:
        seen = drive(context, 10)
    assert {batch["id"].shape for batch in seen["actor"]} == {(3,)}
    assert [batch["id"].shape for batch in seen["train"]] == [(3, 3)] * 3


def test_stored_rows_are_let_go_once_delivered():
    with open_context(Pond(), {"train": Group(batchsize=7, T=5, input=KEYS)}) as context:
        sizes = []
        for _ in range(4):
            drive(context, 500)
            sizes.append(sum(array.nbytes for array in context.state_dict().values()))
    assert max(sizes) < 1.3 * min(sizes)


@pytest.mark.parametrize(("slots", "populations"), [(16_384, 8), (98_304, 1), (2048, 32)])
def test_each_life_of_a_large_world_has_a_lane_of_its_own_population(slots, populations):
    born = (np.arange(slots) % populations).astype(SLOT["population"])
    lanes = Windows(Group(batchsize=1, T=2), slots, populations).borrow(born)
    assert np.array_equal(lanes // slots, born) and len(set(lanes)) == slots
