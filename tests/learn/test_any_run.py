"""Whatever options or files a run is given, it takes them as they are meant, or refuses them."""

import contextlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from documents import ODD_VALUES, with_bytes_changed, with_one_value_changed
from hypothesis import given, settings
from hypothesis import strategies as st

import playout
from playout import PlayoutError
from playout.common.options import owners_of
from playout.learn import checkpoint
from playout.learn.config import TRAITS, draft
from playout.learn.run_folder import open_checkpoint
from playout.viewer.runs import WatchedRun

SERIES = Path(__file__).parents[1] / "stored" / "kinds-1" / "seeds"
STORED = open_checkpoint(SERIES / "seed-0")
NOT_HANDED_ON = {"machine", "remote", "saving", "search"}
RESUME = {"resume": True, "steps": 64, "num_eval": 1, "workers": 0, "quiet": True}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.mark.parametrize("game", ["minirts", "go", "mmo"])
@given(data=st.data())
def test_any_option_is_refused_by_name_or_survives_being_stored(game, data):
    fresh = draft(game, {})
    name = data.draw(st.sampled_from(sorted(owners_of(fresh.classes).keys() - set(TRAITS))))
    try:
        config = fresh.complete({name: data.draw(ODD_VALUES)})
        stored = json.loads(json.dumps(config.to_json(), allow_nan=False))
    except PlayoutError as error:
        assert name.removeprefix("mcts_").rstrip("s") in str(error)
        return
    again = draft(game, {}, stored, tuple(stored["options"])).complete({}).to_json()["options"]
    for section in stored["options"].keys() - NOT_HANDED_ON:
        assert json.loads(json.dumps(again[section])) == stored["options"][section]


@given(with_bytes_changed(STORED.path.read_bytes(), within=12_000))
def test_a_checkpoint_with_any_bytes_changed_is_refused_or_is_the_same(folder, content):
    (path := folder / "odd.safetensors").write_bytes(content)
    try:
        opened = open_checkpoint(path)
    except PlayoutError as error:
        assert "odd.safetensors" in str(error)
        return
    assert opened.facts == STORED.facts
    np.testing.assert_equal(opened.arrays, STORED.arrays)
    assert all(opened.tensors[name].equal(tensor) for name, tensor in STORED.tensors.items())


@settings(max_examples=50)
@given(with_one_value_changed(STORED.facts))
def test_a_checkpoint_with_any_fact_changed_loads_or_is_refused(folder, facts):
    checkpoint.save(path := folder / "odd.safetensors", facts, STORED.tensors, STORED.arrays)
    with contextlib.suppress(PlayoutError):
        policy = playout.load_policy(path)
        assert policy.network.state_dict().keys() == STORED.within("policy.").keys()


@given(with_one_value_changed(json.loads((SERIES / "seed-0" / "config.json").read_text())))
def test_a_config_with_any_value_changed_is_watched_or_refused(folder, config):
    (folder / "config.json").write_text(json.dumps(config))
    with contextlib.suppress(PlayoutError):
        assert WatchedRun(folder, "odd").now()["title"] == str(config["title"])


@settings(max_examples=12)
@given(with_one_value_changed(json.loads((SERIES / "seeds.json").read_text()) | {"summary": 0}))
def test_a_record_of_seeds_with_any_value_changed_resumes_or_is_refused(folder, record):
    shutil.rmtree(folder / "series", ignore_errors=True)
    (shutil.copytree(SERIES, folder / "series") / "seeds.json").write_text(json.dumps(record))
    with contextlib.suppress(PlayoutError):
        assert playout.train("cartpole", out=folder / "series", **RESUME).seeds == record["seeds"]
