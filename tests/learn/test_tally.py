import dataclasses
import json

import pytest

import playout
from playout.learn.methods.ppo import PPO


@dataclasses.dataclass(frozen=True, kw_only=True)
class Talkative(PPO):
    def losses(self, network, batch, generator):
        for terms in super().losses(network, batch, generator):
            yield {**terms, "mean_return": -5.0, "steps": 7.0, "mean_q": 3.0}


def test_what_a_method_logs_changes_no_figure_of_the_run(tmp_path):
    def row(method, name):
        options = {"num_games": 8, "T": 33, "lr": 0, "steps": 1, "num_eval": 0, "quiet": True}
        playout.train("cartpole", method=method, out=tmp_path / name, width=8, **options)
        return json.loads((tmp_path / name / "metrics.jsonl").read_text())

    plain, talkative = row(PPO, "plain"), row(Talkative, "talkative")
    assert (talkative["steps"], talkative["mean_return"]) == (256, plain["mean_return"])
    assert [talkative[name] for name in ("method_mean_return", "method_steps", "mean_q")] == (
        pytest.approx([-5, 7, 3])
    )
