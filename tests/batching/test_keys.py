import itertools

import numpy as np
import pytest
import torch
from recording import WHEN, drive, open_context, rows_of
from toy_games import Counter, Relay

import playout
from playout import Group

ROW = [*WHEN, "s", "a", "r", "terminal", "truncated", "final_s", "last_r", "last_terminal"]


def test_a_game_won_in_five_turns_gives_exactly_these_rows():
    with open_context(Relay(), {"rows": Group(input=[*ROW, "player"])}, num_games=1) as context:
        rows = rows_of(drive(context, 30)["rows"])
    wanted = ("s", "seq", "r", "terminal", "final_s", "last_r", "last_terminal", "player")
    by_seat = [[[row[key] for key in wanted] for row in rows if row["seat"] == s] for s in (0, 1)]
    assert by_seat[0][:4] == [
        [[0], 0, 1 + 2, False, [0], 0, False, 0],
        [[2], 1, 3 + 4, False, [0], 3, False, 0],
        [[4], 2, 5 + 1, True, [5], 7, False, 0],
        [[0], 0, 1 + 2, False, [0], 6, True, 0],
    ]
    # The first row also gets what came before it, and the loser's last reward arrives.
    assert by_seat[1][:2] == [
        [[1], 0, 100 + 10 + 20 + 30, False, [0], 0, False, 1],
        [[3], 1, 40 + 50 - 1, True, [5], 160, False, 1],
    ]


@pytest.mark.parametrize("by_limit", [False, True])
def test_every_ending_gives_the_last_observation_and_the_next_first_one(by_limit):
    game = Counter(ends_by_limit=by_limit)
    with open_context(game, {"rows": Group(input=ROW)}, num_games=1) as context:
        rows = rows_of(drive(context, 200)["rows"])
    assert sum(row["seq"] == 0 for row in rows) > 10
    for row, following in itertools.pairwise(rows):
        after = [row["s"][0] + 1, row["s"][1] + row["a"], row["s"][2]]
        if row["terminal"] or row["truncated"]:
            assert (row["terminal"], row["truncated"]) == (not by_limit, by_limit)
            assert row["final_s"] == after
            assert following["s"][:2] == [0, 0]
            assert (following["seq"], following["game_counter"]) == (0, row["game_counter"] + 1)
        else:
            assert following["s"] == after
            assert row["final_s"] == [0, 0, 0]


def test_an_actor_sees_the_previous_row_in_last_r_and_last_terminal():
    actor = Group(input=["legal", *WHEN, "last_r", "last_terminal"], reply=["a"], player="first")
    with open_context(
        Relay(players="type=AI_NN,name=first;type=AI_LAST"), {"actor": actor}, num_games=1
    ) as context:
        rows = rows_of(drive(context, 5)["actor"])
    assert [(row["last_r"], row["last_terminal"]) for row in rows] == [
        (0, False),
        (3, False),
        (7, False),
        (6, True),
        (3, False),
    ]


def test_the_design_example_runs_and_stores_replies_and_keys_of_the_users_own():
    groups = {
        "actor": Group(batchsize=4, input=["s", "legal"], reply=["a", "pi", "V", "rv", "mine"]),
        "train": Group(batchsize=4, T=5, input=["s", "legal", "a", "pi", "V", "rv", "r", "mine"]),
    }
    windows = []

    def act(batch):
        s = batch["s"].requires_grad_()
        pi = torch.full((batch.size, 3), 1 / 3, dtype=torch.bfloat16)
        return {"a": s[:, 0].long() % 3, "pi": pi, "V": s[:, 2], "rv": 7, "mine": s[:, :2] * 2}

    with playout.GameContext(Counter(), groups, num_games=8) as context:
        context.reg_callback("actor", act)
        context.reg_callback("train", windows.append)
        for _ in range(40):
            context.run()
        assert (context.params["num_action"], context.params.observation_shape) == (3, (3,))
    assert len(windows) > 4
    for batch in windows:
        assert batch["pi"].shape == (5, 4, 3)
        assert (batch["a"].dtype, batch["r"].dtype) == (torch.int64, torch.float32)
        assert torch.equal(batch["a"], batch["s"][..., 0].long() % 3)
        assert torch.equal(batch["V"], batch["s"][..., 2])
        assert torch.equal(batch["mine"], batch["s"][..., :2] * 2)
        assert (batch["rv"] == 7).all()


def test_a_replying_group_with_t_of_one_has_a_time_axis():
    with open_context(Counter(), {"actor": Group(T=1, reply=["a"])}) as context:
        batch = context.wait()
        assert batch["s"].shape == (1, 8, 3)
        context.steps(batch, {"a": np.ones(8, int)})
        assert (context.wait()["s"][0, :, 1] == 1).all()


def test_each_player_has_its_own_group_and_layout():
    groups = {
        name: Group(input=["s", "legal", *WHEN], reply=["a"], player=name)
        for name in ("first", "second")
    }
    with playout.GameContext(Relay(two_roles=True), groups, num_games=3, use_numpy=True) as context:
        seen = drive(context, 5)
        assert context.params_of("second").num_action == 4
    assert [batch["s"].tolist()[0] for batch in seen["first"]] == [[0], [2], [4]]
    assert [batch["s"].tolist()[0] for batch in seen["second"]] == [[[1, 1]], [[3, 3]]]
    assert seen["second"][0]["s"].dtype == np.int16


def test_a_kept_batch_stays_unchanged_and_an_edited_one_changes_nothing():
    def play(vandal):
        kept = []
        with open_context(Counter(), {"train": Group(T=3, input=["s", "a", "id"])}) as context:
            for _ in range(150):
                batch = context.wait()
                kept.append((batch, {key: value.copy() for key, value in batch.items()}))
                actions = np.ones(batch.size, np.int64)
                if vandal:
                    batch["s"][:] = -5
                context.steps(batch, {"a": actions} if batch.group == "actor" else None)
                actions[:] = 2 if vandal else 1
        return kept

    for (batch, copy), (_, beside_a_vandal) in zip(play(False), play(True), strict=True):
        np.testing.assert_equal(dict(batch), copy)
        np.testing.assert_equal(beside_a_vandal, copy)


def test_buffers_are_reused_only_when_asked_for_by_name():
    with open_context(Counter(), reuse_buffers=True) as context:
        first, second = drive(context, 2)["actor"]
    assert np.shares_memory(first["s"], second["s"])


def test_stats_count_batches_decisions_and_time():
    groups = {"actor": Group(batchsize=6, input=["legal", *WHEN], reply=["a"])}
    with open_context(Counter(short=2, long=2), groups) as context:
        drive(context, 9)
        stats = context.stats
    actor = stats.groups["actor"]
    assert (actor.batches, actor.rows, stats.decisions, stats.episodes) == (9, 38, 32, 16)
    assert actor.fill == pytest.approx(38 / 54)
    assert stats.context_seconds >= stats.waiting_seconds > 0 < stats.game_seconds
    assert "actor" in str(stats)
