import json
import shutil
from pathlib import Path

import pytest

import playout

STORED = sorted((Path(__file__).parents[1] / "stored").glob("format-*"))


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_run_from_an_earlier_release_plays_as_it_did_and_resumes(folder, tmp_path):
    recorded = json.loads((folder / "evaluation.json").read_text())
    again = playout.evaluate("cartpole", folder, num_eval=recorded["games"], torch_threads=1)
    assert again.mean_return == pytest.approx(recorded["mean_return"], rel=0.1)
    run = shutil.copytree(folder, tmp_path / "run")
    assert playout.train("cartpole", out=run, resume=True, steps=8000, quiet=True).steps >= 8000
    assert (run / "metrics.jsonl").read_text().startswith((folder / "metrics.jsonl").read_text())


def test_an_option_that_is_newer_than_a_run_cannot_change_when_it_resumes(tmp_path):
    run = shutil.copytree(STORED[0], tmp_path / "run")
    with pytest.raises(playout.PlayoutError, match="has past_versions=0"):
        playout.train("cartpole", out=run, resume=True, past_versions=2)
