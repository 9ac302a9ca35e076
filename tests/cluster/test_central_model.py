import os
import signal

import gymnasium
import numpy as np
import pytest
from clusters import kill, kill_the_second_node, needs_no_route, pid_of, until
from recording import WHEN, common_decisions, drive, open_context, rows_of
from toy_envs import Nested, Shifts
from toy_games import Counter, Pond, Relay

import playout
from playout import GameError, Group, PlayoutError
from playout.pools.ray import fleet

pytestmark = needs_no_route
OUTCOMES = ["r", "terminal", "truncated", "final_s"]


def play(game, batches=60, between=lambda context: None, **options):
    groups = {
        "actor": Group(batchsize=3, input=["s", "legal", "last_r", *WHEN], reply=["a"]),
        "rows": Group(batchsize=2, T=3, input=["s", "a", *OUTCOMES, *WHEN]),
    }
    episodes = []
    with open_context(game, groups, **{"num_games": 7, "seed": 3} | options) as context:
        context.on_episodes(lambda ended: episodes.extend(ended.tolist()))
        first = drive(context, batches // 2)
        between(context)
        return dict(first), dict(drive(context, batches // 2)), episodes


def reset_some(context):
    context.reset([1, 4])


@pytest.mark.parametrize(
    ("game", "batches"),
    [("minirts", 60), (Pond(), 200), ("gym:CartPole-v1", 300), (Shifts, 100), ("atari:pong", 40)],
    ids=["minirts", "lives", "gymnasium", "pettingzoo", "atari"],
)
def test_the_batches_are_those_of_one_machine(cluster, game, batches):
    ours = play(game, batches, reset_some, ray="auto")
    np.testing.assert_equal(ours, play(game, batches, reset_some, workers=0))


def test_snapshots_options_and_players_change_as_on_one_machine(cluster):
    def change(context):
        context.restore([0, 5], context.snapshot([2, 3]))
        context.configure([1, 6], max_tick=200)
        context.assign([2], "type=AI_NN,fs=50;type=AI_HIT_AND_RUN,fs=20")

    ours = play("minirts", 400, change, ray="auto")
    np.testing.assert_equal(ours, play("minirts", 400, change))
    assert 200 in [episode[7] for episode in ours[2]]


def test_compiled_games_lose_nothing_with_a_worker_or_a_node_and_use_one_that_joins(cluster):
    def wreck(context):
        workers = context.pool._fleet
        kill(workers.ready[0])
        kill_the_second_node(cluster)

    def rejoin(context):
        wreck(context)
        cluster.add_node(num_cpus=1)
        seen.append(context)

    seen = []
    np.testing.assert_equal(play(Pond(), 200, rejoin, ray="auto"), play(Pond(), 200))
    assert seen[0].pool._fleet.lost >= 1
    assert seen[0].stats.lost_episodes == 0


def test_python_games_of_a_lost_worker_are_truncated_and_the_others_go_on(cluster):
    def wreck(context):
        kill(context.pool._hosts[1])
        contexts.append(context)

    contexts, options = [], {"ray": "auto", "restart_workers": True}
    first, second, episodes = play("gym:CartPole-v1", 400, wreck, **options)
    _, unbroken, _ = play("gym:CartPole-v1", 400, workers=0)
    even = [
        [{key: batch[key][batch["id"] % 2 == 0] for key in ("s", *WHEN)} for batch in run["actor"]]
        for run in (second, unbroken)
    ]
    ours, theirs = common_decisions(*even, at_least=100)
    assert ours == theirs
    cut = {
        (batch["id"][t, b], batch["game_counter"][t, b]): (batch["s"][t, b], batch["final_s"][t, b])
        for batch in second["rows"]
        for t, b in zip(*np.nonzero(batch["truncated"]), strict=True)
    }
    assert sorted(game for game, _ in cut) == [1, 3, 5]
    assert all((s == final_s).all() for s, final_s in cut.values())
    assert contexts[0].stats.lost_episodes == 3
    counted = [(episode[0], episode[2]) for episode in episodes]
    assert len(set(counted)) == len(counted)
    assert not cut.keys() & set(counted)
    starts = [tuple(r["s"]) for r in rows_of(first["actor"] + second["actor"]) if r["seq"] == 0]
    assert len(set(starts)) == len(starts)


def test_a_stuck_worker_is_an_error_that_names_the_remedy(cluster):
    with open_context("gym:CartPole-v1", ray="auto", ray_workers=1, timeout=5) as context:
        drive(context, 2)
        os.kill(pid_of(context.pool._hosts[0]), signal.SIGSTOP)
        with pytest.raises(GameError, match=r"timeout=5 s.*restart_workers"):
            drive(context, 5)


def test_with_first_ready_each_batch_is_one_workers(cluster):
    with open_context(Nested, ray="auto", first_ready=True, cohorts=1) as context:
        batches = []
        for _ in range(20):
            batches.append(batch := context.wait())
            context.steps(batch, {"a": np.zeros((batch.size, *context.params.action.shape), int)})
    assert {tuple(batch["id"]) for batch in batches} <= {(0, 2, 4, 6), (1, 3, 5, 7)}


def test_an_error_names_the_game_by_its_number_here(cluster):
    class Breaks(gymnasium.Wrapper):
        def step(self, action):
            raise KeyError("no such lever")

    makers = [lambda: gymnasium.make("CartPole-v1")] * 8
    makers[5] = lambda: Breaks(gymnasium.make("CartPole-v1"))
    with open_context(makers, ray="auto") as context:
        with pytest.raises(GameError, match="In game 5: KeyError: 'no such lever'") as caught:
            drive(context, 5)
        assert caught.value.game == 5


def test_a_search_plays_as_on_one_machine(cluster):
    game = playout.make("connect_four", players="type=AI_NN;type=AI_MCTS,simulations=20")
    np.testing.assert_equal(play(game, ray="auto"), play(game))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ray_workers": 3}, "room for 2 of 3 workers with 1 CPU"),
        ({"ray_resources": {"CPU": 2}}, "room for 0 of 1 workers with 2 CPU.*1 CPU; 1 CPU"),
        ({"ray_resources": '{"GPU": 1}'}, "1 CPU, 1 GPU.*1 CPU, 0 GPU"),
        ({"ray": "local"}, "already connected"),
    ],
)
def test_an_impossible_request_is_refused(cluster, options, cause):
    with pytest.raises(PlayoutError, match=cause):
        open_context(Counter(), **{"ray": "auto"} | options)


def test_a_node_with_another_playout_is_refused_at_the_start_and_left_out_later(
    cluster, monkeypatch
):
    kill_the_second_node(cluster)
    until(lambda: sum(node["Alive"] for node in fleet.ray.nodes()) == 1)
    with open_context(Relay(), ray="auto") as context:
        monkeypatch.setattr(fleet, "_own_digest", lambda: "edited")
        cluster.add_node(num_cpus=1)
        with pytest.warns(UserWarning, match="another version of Playout.*left out") as warned:
            until(lambda: len(warned), lambda: drive(context, 5))
        assert len(drive(context, 5)["actor"]) == 5
        assert len(context.pool._fleet.ready) == 1
    with pytest.raises(PlayoutError, match="another version of Playout.*here is edited"):
        open_context(Relay(), ray="auto")
