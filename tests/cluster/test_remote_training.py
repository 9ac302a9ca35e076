import contextlib
import copy
import json
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from clusters import await_free_cpus, kill, kill_the_second_node, needs_no_route, until
from toy_games import Counter, Pond

import playout
from playout.learn.config import draft, experience_of
from playout.learn.learner import Learner
from playout.learn.remote import dealer
from playout.learn.remote.actors import RemoteActors
from playout.learn.remote.learners import Learners
from playout.learn.run_folder import open_checkpoint

pytestmark = needs_no_route
SMALL = {"num_games": 8, "T": 5, "torch_threads": 1}
QUIET = SMALL | {"num_eval": 0, "quiet": True, "log_steps": 1}


def metrics(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def weights(run):
    return {name: one.tolist() for name, one in open_checkpoint(run).tensors.items()}


class Watched:
    """Remote actors and their learner, with all that reaches the learner."""

    def __init__(self, game, **options):
        config = draft(game, {}).complete(SMALL | {"ray": "auto"} | options)
        self.actors = actors = RemoteActors(config)
        self.fleet, self.learner = actors._fleet, Learner(config, actors.context.params)
        self.shipped, self.episodes, self.trained = [], [], []
        self.versions = {0: copy.deepcopy(self.learner.actor.network)}
        actors.connect(self.learner)
        actors._home.listeners.append(self.episodes.append)
        add, take_in = actors._inbox.add, actors._home.take_in

        def note_shipment(worker, batches):
            self.shipped += [(worker.number, batch) for batch in batches]
            add(worker, batches)

        def note_update(batch):
            self.trained.append(batch)
            take_in(batch)
            self.versions[self.learner.actor_version] = copy.deepcopy(self.learner.actor.network)

        actors._inbox.add, actors._home.take_in = note_shipment, note_update
        actors.start()

    def run_until(self, condition):
        until(condition, self._step)

    def _step(self):
        self.actors.run()
        time.sleep(0.2 * (self.fleet.ready != self.fleet.present))  # A newcomer needs the core.

    def update(self, count):
        goal = self.learner.updates + count
        self.run_until(lambda: self.learner.updates >= goal)

    def senders(self):
        return {number for number, _ in self.shipped}

    def close(self):
        self.actors.close()


def test_training_outlives_a_worker_and_a_node_and_uses_a_node_that_joins(cluster):
    with contextlib.closing(Watched(Counter())) as run:
        run.update(10)
        kill(run.fleet.ready[0])
        run.update(10)
        hired_at = run.learner.updates
        run.run_until(lambda: 2 in run.senders())
        kill_the_second_node(cluster)
        run.run_until(lambda: run.fleet.lost >= 2)
        run.update(10)
        assert len(run.fleet.ready) == 1
        cluster.add_node(num_cpus=1)
        run.run_until(lambda: len(run.senders()) >= 4)
        run.update(10)
        figures = run.actors.figures()
    assert figures["lost_workers"] >= 2 and figures["lost_episodes"] >= 2 * 4
    assert 1 <= figures["largest_lag"] <= 8

    # Every row was played by the very weights that it names, and a newcomer's are current.
    newcomers_first = next(batch for number, batch in run.shipped if number == 2)
    for batch in [newcomers_first, *(batch for _, batch in run.shipped[::7])]:
        for version in np.unique(batch["rv"]):
            rows = batch["rv"] == version
            s, legal = (torch.from_numpy(batch[key][rows]) for key in ("s", "legal"))
            with torch.no_grad():
                policy, _ = run.versions[version](s, legal)
            np.testing.assert_allclose(batch["pi"][rows], policy.pi, atol=1e-5)
    assert newcomers_first["rv"].min() >= hired_at

    # An episode's fingerprint comes from its random stream, and none is met twice.
    episodes = np.concatenate(run.episodes)
    assert len(set(episodes["fingerprint"])) == len(episodes)
    # A worker reports an episode at once, and its last row only with the window that holds it.
    endings = sum(batch["terminal"][:-1].sum() for _, batch in run.shipped)
    assert 0 <= len(episodes) - endings <= 2 * 4 * len(run.senders())
    first_labels = {}
    for number, batch in run.shipped:
        first_labels.setdefault(number, batch["s"][0, :, 2].tolist())
    labels = [label for own in first_labels.values() for label in own]
    assert len(set(labels)) == len(labels)
    assert {batch.size for batch in run.trained} == {8}
    # A curriculum goes by this count.
    assert episodes["game_counter"][-100:].min() > 10


def test_the_games_are_dealt_again_when_the_fleet_has_doubled(cluster, monkeypatch):
    monkeypatch.setattr(dealer, "_SETTLING_SECONDS", 0.2)
    kill_the_second_node(cluster)
    with contextlib.closing(Watched(Counter(), max_lag=1)) as run:
        run.update(3)
        assert {batch.size for _, batch in run.shipped} == {8}
        cluster.add_node(num_cpus=1)
        run.run_until(lambda: run.shipped[-1][1].size == 4)
        run.update(5)
    assert {batch.size for _, batch in run.shipped[-4:]} == {4}
    assert max(batch["lag"][:-1].max() for batch in run.trained) == 1


def test_a_slow_learner_loses_no_worker_and_room_that_others_free_is_used(cluster):
    import ray

    other_work = ray.remote(num_cpus=1)(type("Other", (), {"start": lambda _: None})).remote()
    ray.get(other_work.start.remote())
    until(lambda: ray.available_resources().get("CPU") == 1)
    with contextlib.closing(Watched(Counter(), timeout=2)) as run:
        assert len(run.fleet.workers) == 1
        ray.kill(other_work)
        run.run_until(lambda: len(run.senders()) == 2)
        run.update(1)
        time.sleep(2.5)
        run.update(3)
        assert run.fleet.lost == 0


def test_a_node_where_a_late_worker_cannot_start_is_left_out(cluster):
    with contextlib.closing(Watched(Counter())) as run:
        run.fleet._recipe = lambda worker: lambda: 1 / 0
        kill(run.fleet.ready[0])
        with pytest.warns(UserWarning, match="(?s)ZeroDivisionError.* is left out"):
            run.run_until(lambda: run.fleet._refused_nodes)
        run.update(3)
        assert len(run.fleet.ready) == 1


def test_a_killed_learner_resumes_and_a_stored_run_joins_no_cluster_by_itself(cluster, tmp_path):
    flags = ["cartpole", "--out", tmp_path, "--num_eval", "0", "--torch_threads", "1"]
    command = [sys.executable, "-m", "playout", "train", *flags, "--ray", cluster.address]
    with subprocess.Popen(
        [*command, "--checkpoint_minutes", "0", "--minutes", "10"], stderr=subprocess.DEVNULL
    ) as process:
        try:
            until(lambda: (tmp_path / "metrics.jsonl").exists() and len(metrics(tmp_path)) >= 2)
        finally:
            process.kill()
    await_free_cpus()
    before = open_checkpoint(tmp_path).facts["progress"]
    options = {"out": tmp_path, "resume": True, "quiet": True}
    run = playout.train("cartpole", **options, ray="auto", steps=before["steps"] + 100_000)
    steps = [row["steps"] for row in metrics(tmp_path)]
    assert steps == sorted(set(steps)) and steps[-1] == run.steps
    after = open_checkpoint(tmp_path).facts["progress"]
    assert after["episodes_per_game"] > before["episodes_per_game"] > 0
    assert metrics(tmp_path)[-1]["mean_return"] > 1.5 * metrics(tmp_path)[0]["mean_return"]
    playout.train("cartpole", **options, steps=run.steps + 1)
    assert "workers" not in metrics(tmp_path)[-1]
    played = open_checkpoint(tmp_path).facts["progress"]["episodes_per_game"]
    assert played >= round(after["episodes_per_game"])


def test_a_central_model_learns_the_weights_of_one_machine_and_resumes_exactly(cluster, tmp_path):
    playout.train(Pond(), out=tmp_path / "here", steps=3000, **QUIET)
    central = QUIET | {"out": tmp_path / "there", "ray": "auto", "ray_mode": "central"}
    playout.train(Pond(), steps=1500, **central)
    await_free_cpus()
    playout.train(Pond(), steps=3000, resume=True, **central)
    np.testing.assert_equal(weights(tmp_path / "there"), weights(tmp_path / "here"))


@pytest.mark.parametrize(
    ("game", "options", "figures"),
    [
        (Pond(), {"recurrent": True}, ["mean_value", "mean_length_1", "lag"]),
        ("gym:Pendulum-v1", {}, ["policy_loss", "dropped"]),
        (
            "connect_four",
            {"league": "type=AI_RANDOM,name=dice", "past_versions": 2, "past_steps": 200},
            ["win_rate_vs_dice", "win_rate_vs_past"],
        ),
        (
            "connect_four",
            {"method": "alphazero", "replay_start": 100, "rate_steps": 0},
            ["first_seat_return", "value_loss", "lag"],
        ),
    ],
    ids=["lives", "python", "league", "self-play"],
)
def test_each_kind_of_run_trains_on_remote_actors(cluster, tmp_path, game, options, figures):
    run = playout.train(
        game, out=tmp_path, ray="auto", ray_workers=1, steps=1500, **QUIET | options
    )
    rows = metrics(run.path)
    assert run.steps >= 1500 and rows[-1]["workers"] == pytest.approx(1)
    assert all(any(np.isfinite(row.get(name, np.nan)) for row in rows) for name in figures)


def test_learners_take_the_step_of_one_learner_and_outlive_the_loss_of_one(cluster):
    options = SMALL | {"num_games": 7, "ray": "auto", "ray_mode": "central", "learners": 3}
    config = draft(Counter(), {"method": "actor_critic"}).complete(options)
    batches = []
    with contextlib.closing(experience_of(config.parts["method"])(config, range(7))) as experience:
        params = experience.context.params
        experience.connect(Learner(config, params))
        experience.context.reg_callback("train", batches.append)
        until(lambda: len(batches) == 3, experience.run)
    batches = [{key: torch.from_numpy(one) for key, one in batch.items()} for batch in batches]
    alone, first = Learner(config, params), Learner(config, params)

    def gradients(learner, batch):
        learner.update(batch, batch["s"][0], 1)
        return torch.cat([one.grad.flatten() for one in learner.network.parameters()])

    with contextlib.closing(Learners(config, 1)) as learners:
        learners.connect(first, params)
        torch.testing.assert_close(gradients(first, batches[0]), gradients(alone, batches[0]))
        kill(learners._team[0])
        until(
            lambda: len(learners._team) == 2 and learners._fleet.lost,
            lambda: (gradients(first, batches[1]), time.sleep(0.2)),
        )
        alone.network.load_state_dict(first.network.state_dict())
        torch.testing.assert_close(gradients(first, batches[2]), gradients(alone, batches[2]))
