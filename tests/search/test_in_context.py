import re

import numpy as np
import pytest

import playout
from playout import GameContext, Group, PlayoutError
from playout.search.options import SearchOptions, defaults_in, options_of, with_defaults
from playout.search.tree import Status

SEARCHER = "type=AI_MCTS,name=me,leaves=network,simulations=40"
ROW = ["id", "game_counter", "seq", "seat", "a", "pi", "V", "visits", "search_policy", "r"]


def network(batch):
    heights = batch["s"].sum((1, 2))
    weights = (1 + heights) * batch["legal"]
    return {"pi": weights / weights.sum(1, keepdims=True), "V": np.sin(heights @ np.arange(7)) / 2}


def open_games(players, batchsize=64, reply=("pi", "V"), **options):
    groups = {
        "leaves": Group(batchsize=batchsize, input=["s", "legal", "id", "seat"], reply=reply),
        "rows": Group(input=ROW, player="me"),
    }
    groups = groups if "network" in players else {"rows": groups["rows"]}
    options = {"num_games": 6, "use_numpy": True, "max_episodes": 2} | options
    return GameContext(playout.make("connect_four", players=players), groups, **options)


def play(context, valuer=network):
    rows = []
    with context:
        if "leaves" in context.stats.groups:
            context.reg_callback("leaves", valuer)
        context.reg_callback("rows", rows.append)
        while context.run():
            pass
        context.flush()
    joined = {key: np.concatenate([one[key] for one in rows]) for key in ROW}
    order = np.lexsort([joined[key] for key in ("seat", "seq", "game_counter", "id")])
    return {key: values[order] for key, values in joined.items()}


@pytest.mark.parametrize(
    "players",
    [
        f"{SEARCHER},rollout_per_batch=4,epsilon=0.3,symmetries=true,sample_moves=9",
        f"{SEARCHER},selection=gumbel,gumbel_noise=true,persistent_tree=true;type=AI_RANDOM",
        "type=AI_MCTS,name=me,simulations=300",
    ],
)
def test_games_do_not_depend_on_workers_batch_sizes_or_their_neighbours(players):
    alone = play(open_games(players, batchsize=1, workers=0, num_games=2))
    together = play(open_games(players, workers=2))
    for key in ROW:
        np.testing.assert_allclose(alone[key], together[key][together["id"] < 2], atol=1e-6)
    assert len({together["a"][together["id"] == game].tobytes() for game in range(6)}) == 6


def test_several_leaves_spread_out_and_leave_no_virtual_loss():
    sizes = []

    def counting(batch):
        sizes.append(batch.size)
        return network(batch)

    context = open_games(f"{SEARCHER},rollout_per_batch=8", num_games=1, max_episodes=1)
    rows = play(context, counting)
    assert max(sizes) == 8
    assert (rows["visits"].sum(1) == 40).all()
    assert (rows["visits"][np.arange(len(rows["a"])), rows["a"]] == rows["visits"].max(1)).all()
    tables = context.agent("me").forest_for(context.pool, 0).tables
    assert not tables.edges[0, : tables.heads["edge_count"][0]]["pending"].any()
    assert Status.WAITING not in tables.nodes[0, : tables.heads["node_count"][0]]["status"]


def test_the_played_moves_subtree_keeps_its_counts_until_the_network_changes():
    players = f"{SEARCHER},persistent_tree=true,epsilon=0.25"
    rows = play(open_games(players, num_games=1, max_episodes=1))
    totals, played = rows["visits"].sum(1), rows["visits"][np.arange(len(rows["a"])), rows["a"]]
    assert (totals[1:8] == played[:7] - 1 + 40).all()
    context = open_games(players, reply=["pi", "V", "rv"], num_games=1, max_episodes=1)
    rows = play(context, lambda batch: network(batch) | {"rv": context.stats.decisions})
    assert (rows["visits"].sum(1)[:8] == 40).all()


def test_a_reset_or_a_saved_state_in_the_middle_of_a_search_loses_nothing():
    expected = play(open_games(SEARCHER))
    with open_games(SEARCHER) as context:
        for _ in range(5):
            batch = context.wait()
            with pytest.raises(PlayoutError, match="Bad reply from the group 'leaves'"):
                context.steps(batch, {"pi": batch["legal"][:, :3], "V": 0.0})
            context.steps(batch, network(batch))
        state = context.state_dict()
    resumed = open_games(SEARCHER)
    assert resumed.load_state_dict(state)
    assert (play(resumed)["a"] == expected["a"]).all()
    context = open_games(SEARCHER)
    late = context.wait()
    context.reset([0])
    context.steps(late, network(late))
    rows = play(context)
    assert (rows["a"][rows["id"] > 0] == expected["a"][expected["id"] > 0]).all()


def test_a_search_and_a_network_player_share_a_context_with_two_cohorts():
    game = playout.make("connect_four", players=f"{SEARCHER};type=AI_NN")
    groups = {"leaves": Group(batchsize=3, reply=["pi", "V"]), "actor": Group(reply=["a"])}
    outcomes = []
    with GameContext(
        game, groups, num_games=8, cohorts=2, use_numpy=True, max_episodes=2
    ) as context:
        context.reg_callback("leaves", network)
        context.reg_callback("actor", lambda batch: {"a": batch["legal"].argmax(1)})
        context.on_episodes(lambda ended: outcomes.extend(ended["outcome"][ended["seat"] == 0]))
        while context.run():
            pass
    assert len(outcomes) == 16


def test_a_resignation_loses_at_once_unless_the_game_is_played_out():
    def match(keys):
        players = f"type=AI_MCTS,simulations=20,{keys};type=AI_MCTS,simulations=400"
        return playout.evaluate("connect_four", players=players, num_eval=40)

    quitter, stubborn = match("resign=1"), match("resign=1,never_resign=1")
    assert quitter.losses == 40
    assert quitter.mean_length < stubborn.mean_length - 3
    assert stubborn.mean_length == match("resign=0").mean_length


def test_the_dump_and_the_traces_describe_each_search(tmp_path, cli):
    path = tmp_path / "trees.txt"
    flags = ["--mcts_simulations", 12, "--mcts_verbose", "--mcts_verbose_time"]
    flags += ["--mcts_save_tree_filename", path, "--players", "type=AI_MCTS;type=AI_RANDOM"]
    code, _, errors = cli("eval", "connect_four", "--num_eval", 1, *flags)
    trees = path.read_text().strip().split("\n\n")
    assert code == 0
    assert errors.count("12 simulations in") == len(trees) > 3
    assert len(re.findall(r"simulation \d+: [\d ]+ -> [+-]", errors)) == 12 * len(trees)
    for tree in trees:
        assert sum(map(int, re.findall(r"^  \d: W=\S+ N=(\d+)", tree, re.MULTILINE))) == 12
        assert re.search(r"\nchoice: \d$", tree)


@pytest.mark.parametrize(
    ("players", "groups", "message"),
    [
        (SEARCHER, {}, "Exactly one group must reply 'pi' and 'V'"),
        ("type=AI_MCTS", {"leaves": Group(reply=["pi", "V"])}, "leaves=network"),
        ("type=AI_NN", {"actor": Group(reply=["pi", "V"])}, "must reply 'a'"),
    ],
)
def test_leaves_and_their_groups_must_match(players, groups, message):
    with pytest.raises(PlayoutError, match=message):
        GameContext(playout.make("connect_four", players=players), groups)


def test_a_flag_outranks_the_games_default_also_where_it_is_the_usual_value():
    go = playout.make("go")
    player = with_defaults(playout.Player("AI_MCTS"), SearchOptions().changed(go))
    assert options_of(go.checked_player(player)).mcts_playout == "AI_RANDOM"
    assert defaults_in(type(go)).mcts_playout == "AI_LIGHT"
