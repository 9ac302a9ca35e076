"""Training, evaluating and comparing populations in the survival world."""

import json

import numpy as np
import pytest
import torch
from mmo_scenes import CAP, POPULATIONS
from PIL import Image

import playout
from playout import PlayoutError
from playout.games.mmo.world import Tile
from playout.learn import checkpoint
from playout.learn.intervals import clustered_error
from playout.learn.run_folder import open_checkpoint
from playout.learn.visit_maps import VisitMap

ONE_CORE = {"workers": 0, "torch_threads": 1}
SMALL = {"num_games": 4, "batchsize": 64, "T": 9, "log_steps": 4000, "quiet": True, **ONE_CORE}
FORAGER = "type=AI_FORAGER,attacks=false"


def train(out, **options):
    options = SMALL | {"populations": POPULATIONS, "num_eval": 0} | options
    return playout.train("mmo", out=out, **options)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("run"), steps=60_000, max_tick=150, num_eval=4)


def test_each_population_learns_to_keep_out_of_the_lava(run):
    lives = playout.tournament("mmo", run, num_eval=4, **ONE_CORE).lives
    for population in range(POPULATIONS):
        assert lives["length"][lives["population"] == population].mean() > 25  # Random is 10.
    last = json.loads((run.path / "metrics.jsonl").read_text().splitlines()[-2])
    assert 1 < last["mean_explored"] < last["mean_length"]
    assert -1 < last["mean_value"] < 0
    assert min(last["mean_length_0"], last["mean_length_1"]) <= last["mean_length"]


def test_eval_counts_every_life_of_its_worlds(run, cli):
    flags = ("--num_eval", 3, "--max_tick", 40, "--workers", 0, "--torch_threads", 1)
    code, output, _ = cli("eval", "mmo", "--load", run.path, "--json", *flags)
    result = json.loads(output)
    assert (code, result["games"], result["time_unit"]) == (0, 3 * 40, "ticks")
    assert result["mean_return"] == pytest.approx(result["truncated"] / 120 - 1)
    # Were nobody to die, the ages at the end would be 1 to 40.
    assert 15 < result["mean_length"] <= 20.5


def test_a_run_that_learns_to_attack_resumes_exactly(tmp_path):
    options = {"players": "type=AI_NN", "spawn_rate": 4, "max_tick": 40, "log_steps": 10**6}
    whole = open_checkpoint(train(tmp_path / "whole", steps=6000, **options))
    first = open_checkpoint(train(tmp_path / "parts", steps=2500, **options))
    parts = playout.train("mmo", out=tmp_path / "parts", resume=True, steps=6000, quiet=True)
    parts = open_checkpoint(parts)
    torch.testing.assert_close(parts.tensors, whole.tensors, rtol=0, atol=0)
    assert (parts.arrays["experience.lives"] == whole.arrays["experience.lives"]).all()
    melee = "learner.model.choices.keys.0.weight"
    assert not torch.equal(first.tensors[melee], whole.tensors[melee])


def marked(run, path, cap, values):
    """Write the run as if of another cap, with one policy for each value, which it always gives."""
    stored = open_checkpoint(run)
    stored.facts["params"] |= {"num_seats": cap, "num_populations": len(values)}
    stored.config["options"]["game"] |= {"cap": cap, "populations": len(values)}
    tensors = {key: one for key, one in stored.tensors.items() if ".trunks." not in key}
    for number, value in enumerate(values):
        own = f"policy.model.trunks.{number}."
        for key in filter(lambda key: key.startswith("policy.model.trunks.0."), stored.tensors):
            tensors[key.replace("policy.model.trunks.0.", own)] = stored.tensors[key].clone()
        tensors[f"{own}heads.value.weight"].zero_()
        tensors[f"{own}heads.value.bias"].fill_(value)
        tensors[f"{own}heads.value_unit"].fill_(1)
    checkpoint.save(path, stored.facts, tensors, stored.arrays)
    return f"type=AI_NN,load={path}"


def values_by_player(players, **options):
    result = playout.tournament(
        "mmo",
        players=players,
        populations=POPULATIONS,
        num_eval=4,
        max_tick=60,
        **ONE_CORE,
        **options,
    )
    assert result.worlds == 4
    return [
        result.lives[result.lives["player"] == player] for player in range(len(result.standings))
    ]


def test_in_a_tournament_each_population_is_played_by_its_own_run(run, tmp_path):
    small, large = marked(run, tmp_path / "a", 16, [1]), marked(run, tmp_path / "b", 64, [2, 3, 4])
    first, second = values_by_player(f"{small};{large}")
    assert (set(first["mean_value"]), set(second["mean_value"])) == ({1}, {2, 3, 4})
    assert ((first["population"] + first["id"]) % 2 == 0).all()  # They swap from world to world.
    assert ((second["population"] + second["id"]) % 2 == 1).all()
    chosen, script = values_by_player(f"{large},policy=1;{FORAGER}")
    assert set(chosen["mean_value"]) == {3}
    assert np.isnan(script["mean_value"]).all()
    with pytest.raises(PlayoutError, match="has only 3 policies"):
        values_by_player(f"{large},policy=3")


def test_a_run_in_a_world_like_its_own_keeps_a_policy_for_each_population(run, tmp_path):
    (lives,) = values_by_player(marked(run, tmp_path / "a", CAP, [5, 6]))
    assert lives["mean_value"].tolist() == (5 + lives["population"]).tolist()


def test_the_tournament_command_ranks_scripts_and_saves_each_life(cli, tmp_path):
    players, path = f"type=AI_RANDOM,attacks=false;{FORAGER}", tmp_path / "lives.jsonl"
    flags = ("--players", players, "--num_eval", 4, "--max_tick", 200, "--workers", 0)
    code, output, _ = cli("tournament", "mmo", *flags, "--json", "--save_lives", path)
    random, forager = json.loads(output)["standings"]
    assert (code, random["mean_value"]) == (0, None)
    assert random["mean_length"] < 13 < 60 < forager["mean_length"]
    lives = [json.loads(line) for line in path.read_text().splitlines()]
    assert len(lives) == random["lives"] + forager["lives"]
    explored = [life["explored"] for life in lives if life["player"] == 1]
    assert forager["notes"]["explored"] == pytest.approx(np.mean(explored))
    assert "AI_FORAGER" in cli("tournament", "mmo", *flags)[1].splitlines()[1]


def test_the_standard_error_is_that_of_the_maps_means():
    values, maps = np.random.default_rng(0).normal(size=(5, 8)), np.arange(40) // 8
    expected = values.mean(1).std(ddof=1) / np.sqrt(5)
    assert clustered_error(values.ravel(), maps) == pytest.approx(expected)
    assert clustered_error(values[0], maps[:8]) is None


def test_coverage_and_separation_of_maps_whose_answers_are_known():
    tiles = np.array([[Tile.GRASS, Tile.FOREST, Tile.SCRUB, Tile.GRASS, Tile.STONE]])
    apart = VisitMap(tiles, np.array([[[3, 1, 0, 0, 0]], [[0, 0, 9, 0, 0]]]))
    mixed = VisitMap(tiles, np.array([[[3, 1, 0, 0, 0]], [[6, 2, 0, 0, 0]]]))
    assert (apart.coverage, apart.separation) == (0.75, pytest.approx(1))
    assert (mixed.coverage, mixed.separation) == (0.5, pytest.approx(0))
    assert VisitMap(tiles, apart.visits[:1]).separation is None


def test_the_maps_command_draws_where_agents_went(cli, tmp_path):
    def drawn(player):
        flags = ("--players", player, "--populations", POPULATIONS, "--max_tick", 300, "--map", 1)
        code, output, _ = cli("maps", "mmo", *flags, "--out", tmp_path, "--json", "--workers", 0)
        assert code == 0
        pictures = [np.array(Image.open(tmp_path / f"{n}.png")) for n in ("exploration", "niches")]
        assert (pictures[0] != pictures[1]).any()
        return json.loads(output)["coverage"], pictures[0][160:352, 160:352].mean()

    (few, dark), (many, bright) = drawn("type=AI_RANDOM,attacks=false"), drawn(FORAGER)
    assert few < 0.4 < 0.6 < many
    assert bright > 1.5 * dark


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: playout.tournament("connect_four", players="type=AI_RANDOM"), "born and die"),
        (lambda: playout.visit_map("cartpole"), "Only mmo"),
        (lambda: playout.visit_map("mmo", num_eval=2), "one world"),
        (lambda: train("unused", players="type=AI_NN,policy=0"), "for evaluation"),
    ],
)
def test_what_cannot_be_done_is_refused(call, cause):
    with pytest.raises(PlayoutError, match=cause):
        call()


def test_a_tournament_goes_on_whichever_player_had_no_life():
    options = {"players": f"{FORAGER};{FORAGER}", "max_tick": 1, "num_eval": 1, **ONE_CORE}
    results = [playout.tournament("mmo", seed=seed, **options) for seed in range(6)]
    assert {tuple(one.lives for one in result.standings) for result in results} == {(0, 1), (1, 0)}
