import json

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toy_games import Aim, Pond, Relay

import playout
from playout import PlayoutError
from playout.learn.run_folder import open_checkpoint

SMALL = {"num_games": 16, "T": 9, "num_eval": 0, "torch_threads": 1, "log_steps": 256}


def weights(run):
    return {name: tensor.tolist() for name, tensor in open_checkpoint(run).tensors.items()}


def metrics(run):
    rows = map(json.loads, (run.path / "metrics.jsonl").read_text().splitlines())
    return [{key: value for key, value in row.items() if "second" not in key} for row in rows]


@pytest.mark.parametrize(
    ("game", "options", "least"),
    [
        ("cartpole", {"steps": 200_000}, 400),
        (
            "cartpole",
            {
                "steps": 300_000,
                "method": "actor_critic",
                "batchsize": 32,
                "lr": 3e-3,
                "freq_update": 3,
            },
            150,
        ),
        ("connect_four", {"steps": 150_000}, 0.6),
        (Aim(), {"steps": 20_000, "num_games": 64, "T": 9}, 1.9),
        (Aim(continuous=True), {"steps": 30_000, "num_games": 64, "T": 9}, -0.2),
        (Pond(), {"steps": 40_000, "num_games": 16, "T": 9}, 25),
    ],
    ids=["ppo", "actor_critic", "masks", "several choices", "continuous", "births"],
)
def test_it_learns(game, options, least, tmp_path):
    run = playout.train(game, out=tmp_path, num_eval=200, torch_threads=1, **options)
    assert run.evaluation.mean_return > least


def test_it_learns_to_beat_the_script_at_minirts_more_often_than_chance(tmp_path):
    run = playout.train("minirts", out=tmp_path, steps=300_000, num_games=128, num_eval=500)
    assert run.evaluation.interval[0] > 0.3  # Random play wins 16%.


def test_the_weights_depend_on_the_seed_and_not_on_workers_checkpoints_or_evaluation(tmp_path):
    def train(name, **options):
        return weights(playout.train("minirts", out=tmp_path / name, steps=1000, **SMALL | options))

    first = train("a", workers=0)
    assert train("b", workers=3, checkpoint_minutes=0, num_eval=4) == first
    assert train("c", seed=1) != first


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("minirts", {"max_tick": 1000, "lr_halving": 500, "average": 0.5}),
        (
            "connect_four",
            {
                "players": "type=AI_NN",
                "method": "actor_critic",
                "batchsize": 8,
                "freq_update": 3,
                "epsilon": 0.1,
            },
        ),
        (Pond(), {"batchsize": 5, "log_steps": 10**6}),
    ],
    ids=["ppo", "actor_critic", "births"],
)
def test_stopping_and_resuming_equals_one_run(game, options, tmp_path):
    whole = playout.train(game, out=tmp_path / "whole", steps=3000, **SMALL | options)
    playout.train(game, out=tmp_path / "parts", steps=1024, **SMALL | options)
    name = game if isinstance(game, str) else "toy_games:Pond"
    parts = playout.train(name, out=tmp_path / "parts", steps=3000, resume=True, torch_threads=1)
    assert weights(parts) == weights(whole)
    assert parts.steps == whole.steps >= 3000
    games = [open_checkpoint(run).arrays["context.games.states"] for run in (parts, whole)]
    assert games[0].data.tobytes() == games[1].data.tobytes()
    if game == "minirts":
        assert metrics(parts) == metrics(whole)


def test_after_a_crash_the_metrics_go_on_from_the_checkpoint(tmp_path):
    whole = playout.train("cartpole", out=tmp_path / "whole", steps=2048, **SMALL)
    out = tmp_path / "crashed"
    playout.train("cartpole", out=out, steps=1024, **SMALL)
    playout.train("cartpole", out=out, steps=1536, resume=True)
    max((out / "checkpoints").iterdir()).rename(out / "checkpoints" / ".step-9.safetensors.partial")
    with (out / "metrics.jsonl").open("a") as file:
        file.write('{"steps": 17')
    resumed = playout.train("cartpole", out=out, steps=2048, resume=True, torch_threads=1)
    assert metrics(resumed) == metrics(whole)
    assert not list(out.rglob("*.partial"))
    events = EventAccumulator(str(out / "tensorboard")).Reload().Scalars("entropy")
    assert [event.step for event in events] == [row["steps"] for row in metrics(whole)]
    assert [event.value for event in events] == pytest.approx(
        [row["entropy"] for row in metrics(whole)]
    )


def test_a_failed_save_leaves_the_previous_checkpoint(tmp_path, monkeypatch):
    before = weights(
        playout.train("cartpole", out=tmp_path, steps=256, keep_checkpoints=1, **SMALL)
    )

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        playout.train("cartpole", out=tmp_path, steps=512, resume=True)
    assert weights(tmp_path) == before


def test_freq_update_sets_how_far_the_actor_lags(tmp_path):
    def lag(freq_update):
        options = SMALL | {"log_steps": 10**6, "freq_update": freq_update}
        return metrics(
            playout.train("cartpole", out=tmp_path / str(freq_update), steps=128 * 40, **options)
        )[-1]["lag"]

    assert lag(8) - lag(1) == pytest.approx((8 - 1) / 2, abs=0.15)


def test_load_starts_a_new_run_from_the_weights_and_the_file_alone_plays_alike(tmp_path):
    first = playout.train("cartpole", out=tmp_path / "a", steps=2000, width=8, **SMALL)
    second = playout.train(
        "cartpole", out=tmp_path / "b", steps=0, load=first.path, seed=5, **SMALL
    )
    moved = max((second.path / "checkpoints").iterdir()).rename(tmp_path / "é policy.safetensors")
    batch = {"s": torch.randn(50, 4).numpy(), "legal": torch.ones(50, 2, dtype=bool).numpy()}
    replies = [playout.load_policy(path, greedy=True)(batch) for path in (first.path, moved)]
    torch.testing.assert_close(*replies)
    assert second.steps == 0


def test_after_a_rule_change_the_games_restart_and_nothing_learned_is_lost(
    tmp_path, monkeypatch, capsys
):
    before = weights(playout.train("cartpole", out=tmp_path, steps=512, **SMALL))
    monkeypatch.setattr("playout.games.cartpole.GRAVITY", 1.62)
    assert weights(playout.train("cartpole", out=tmp_path, resume=True)) == before
    assert "start over" in capsys.readouterr().err
    assert playout.train("cartpole", out=tmp_path, steps=1024, resume=True).steps == 1024


@pytest.mark.slow
def test_elfs_network_and_method_train_on_elfs_planes(tmp_path):
    options = {"model": "elf", "method": "actor_critic", "num_games": 4, "T": 3, "max_tick": 200}
    run = playout.train("minirts", out=tmp_path, steps=64, num_eval=2, **options)
    assert playout.load_policy(run).network.params.observation_shape == (22, 20, 20)
    assert (run.steps, run.evaluation.truncated) == (64, 2)


def test_divergence_is_an_error_and_is_never_saved(tmp_path):
    playout.train("cartpole", out=tmp_path, steps=0, lr=1e30, activation="relu", **SMALL)
    with pytest.raises(PlayoutError, match="diverged"):
        playout.train("cartpole", out=tmp_path, steps=5000, resume=True)
    assert all(tensor.isfinite().all() for tensor in open_checkpoint(tmp_path).tensors.values())


class Halves(torch.nn.Linear):
    """Its logits of a blank observation look like probabilities, but are none."""

    def __init__(self, params):
        super().__init__(4, 2, bias=False)

    def encode(self, s):
        return s

    def decide(self, latent):
        return self.squash(super().forward(latent[:, :4])), latent[:, 0]

    def forward(self, s):
        return self.decide(self.encode(s))

    def squash(self, scores):
        return scores.sigmoid()


class Soft(Halves):
    def squash(self, scores):
        return scores.softmax(-1)


@pytest.mark.parametrize("recurrent", [False, True])
def test_a_model_that_ends_in_a_softmax_is_refused(recurrent, tmp_path):
    options = {"steps": 64, "num_games": 4, "T": 4, "num_eval": 0, "recurrent": recurrent}
    assert playout.train("cartpole", model=Halves, out=tmp_path / "a", **options).steps >= 64
    with pytest.raises(PlayoutError, match="Soft returns probabilities"):
        playout.train("cartpole", model=Soft, out=tmp_path / "b", **options)


def test_a_loaded_model_gets_the_observations_limits_too(tmp_path):
    run = playout.train("cartpole", out=tmp_path, steps=0, **SMALL)
    view = playout.load_policy(run).network.params.observation
    assert (view.low[0], view.high[1]) == (pytest.approx(-4.8), float("inf"))


def test_the_closing_evaluation_is_from_the_learners_side(tmp_path):
    game = Relay(players="type=AI_RANDOM;type=AI_NN", two_roles=True)
    evaluation = playout.train(game, out=tmp_path, steps=0, num_eval=4).evaluation
    assert (evaluation.losses, evaluation.mean_return) == (4, 249)
