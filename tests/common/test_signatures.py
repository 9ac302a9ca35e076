"""Python evaluates annotations only on demand, so users may name what they never import."""

from pathlib import Path

import playout

EXAMPLE = Path(__file__).parents[2] / "examples" / "my_game.py"
MODEL = """
import torch

class Model(torch.nn.Linear):
    def __init__(self, params: Params):
        super().__init__(params.observation_shape[0], params.num_action)

    def forward(self, s: Tensor):
        return super().forward(s.float()), s[:, 0].float()
"""


def test_rules_and_a_model_may_be_annotated_with_unknown_names(tmp_path):
    rules = EXAMPLE.read_text().replace("def start(state):", "def start(state: Record) -> Nothing:")
    assert "Nothing" in rules
    (tmp_path / "annotated.py").write_text(rules + MODEL)
    game, model = (f"{tmp_path / 'annotated.py'}:{name}" for name in ("Pig", "Model"))
    small = {"num_games": 8, "steps": 64, "num_eval": 0, "quiet": True}
    assert playout.train(game, model=model, out=tmp_path / "run", **small).steps >= 64
