import _thread
import functools
import math
import threading

import numpy as np
import pytest
from go_oracles import actions
from search_games import GAMBLE, SAFE, Heap, Wager, drop, four_results, has_four, heap_results
from toy_games import Aim, Pond

import playout
from playout import PlayoutError, analyse


def indifferent(batch):
    return {"pi": batch["legal"] / batch["legal"].sum(1, keepdims=True), "V": 0.0}


WAYS = {
    "uct": {},
    "puct": {"selection": "puct"},
    "gumbel": {"selection": "gumbel"},
    "pseudo games": {"pseudo_games": 3},
    "network": {"network": indifferent},
    "several leaves": {"network": indifferent, "rollout_per_batch": 8, "symmetries": True},
    "gumbel leaves": {"network": indifferent, "rollout_per_batch": 4, "selection": "gumbel"},
}


@functools.cache
def solved(empty_cells):
    """Positions where no move wins at once, and the moves differ in worth."""
    rng, found = np.random.default_rng(0), []
    while len(found) < 25:
        own, other, moves = 0, 0, []
        while len(moves) < 42 - empty_cells:
            after = {column: drop(own, other, column) for column in range(7)}
            quiet = [one for one, discs in after.items() if discs and not has_four(discs)]
            if not quiet:
                break
            moves.append(int(rng.choice(quiet)))
            own, other = other, after[moves[-1]]
        else:
            results = four_results(own, other)
            is_quiet = not any(has_four(drop(own, other, column)) for column in results)
            found += [(moves, results)] if is_quiet and len(set(results.values())) > 1 else []
    return found


@pytest.mark.parametrize(
    ("way", "empty_cells", "simulations"), [*((way, 7, 800) for way in WAYS), ("uct", 11, 20_000)]
)
def test_search_finds_the_right_move_in_solved_connect_four_positions(
    way, empty_cells, simulations
):
    for moves, results in solved(empty_cells):
        found = analyse("connect_four", moves, simulations=simulations, **WAYS[way])
        assert results[found.action] == max(results.values())
        assert found.visits.sum() == found.simulations == simulations
        assert set(np.flatnonzero(found.visits)) <= set(results)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("moves", "column"),
    [
        ([0, 1, 0, 1, 0, 1], 0),
        ([0, 1, 0, 1, 6, 1, 5], 1),
        ([0, 1, 0, 1, 0], 0),
        ([0, 1, 6, 1, 0, 1], 1),
    ],
)
def test_both_sides_win_in_one_and_block_a_loss_in_one(moves, column, way):
    assert analyse("connect_four", moves, simulations=600, **WAYS[way]).action == column


def test_the_first_move_is_the_centre_as_the_solution_says():
    assert analyse("connect_four", simulations=50_000).action == 3


@pytest.mark.parametrize("way", ["uct", "gumbel", "network"])
@pytest.mark.parametrize("stones", range(1, 10))
@pytest.mark.slow
def test_values_follow_the_mover_where_a_player_moves_twice(stones, way):
    found, results = (
        analyse(Heap(stones=stones), simulations=4000, **WAYS[way]),
        heap_results(stones),
    )
    assert results[found.action] == max(results)
    assert found.value == pytest.approx(max(results), abs=0.25)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.slow
def test_chance_is_drawn_afresh_and_what_it_shows_is_used(seed):
    blind = analyse(Wager(), simulations=3000, seed=seed)
    assert (blind.action // 2, blind.value) == (SAFE, 7)
    assert blind.means[2:] == pytest.approx(5, abs=2.5)
    shown = analyse(Wager(is_shown=True), simulations=3000, seed=seed)
    assert shown.action // 2 == GAMBLE
    assert shown.value > 9


def test_a_searcher_earns_the_best_return_of_a_game_with_several_choices():
    result = playout.evaluate(Wager(is_shown=True), players="type=AI_MCTS,puct=3", num_eval=50)
    assert result.mean_return == 10


def test_puct_visits_equal_those_of_a_slow_obvious_search():
    table = np.random.default_rng(0).random((16, 4))

    def network(batch):
        rows = table[batch["s"].argmax(1)]
        return {"pi": rows[:, :3] * batch["legal"], "V": 2 * rows[:, 3] - 1}

    def node(stones):
        priors = table[stones, : min(stones, 3)]
        zeros = np.zeros(len(priors))
        return {
            "P": priors / priors.sum(),
            "N": zeros,
            "W": zeros.copy(),
            "V": 2 * table[stones, 3] - 1,
        }

    def simulate(at, stones):
        means = at["W"][at["N"] > 0] / at["N"][at["N"] > 0]
        q = np.full(len(at["P"]), (at["V"] + means.sum()) / (1 + len(means)))
        q[at["N"] > 0] = means
        action = int((q + 1.5 * at["P"] * math.sqrt(at["N"].sum() + 1) / (1 + at["N"])).argmax())
        left, sign = stones - action - 1, 1 if action == 2 else -1
        if left == 0:
            value = 1
        elif action in at:
            value = sign * simulate(at[action], left)
        else:
            at[action] = node(left)
            value = sign * at[action]["V"]
        at["N"][action] += 1
        at["W"][action] += value
        return value

    root = node(15)
    for _ in range(120):
        simulate(root, 15)
    found = analyse(Heap(stones=15), network=network, simulations=120, puct=1.5)
    assert found.visits.tolist() == root["N"].tolist()
    np.testing.assert_allclose(found.means, root["W"] / root["N"], atol=1e-5)


def test_gumbel_halves_its_candidates_and_improves_on_the_prior_by_the_formula():
    prior = np.array([0.02, 0.1, 0.2, 0.3, 0.25, 0.08, 0.05])

    def network(batch):
        return {"pi": prior * batch["legal"], "V": batch["s"][:, 0, 0, 2] * 0.2 - 0.1}

    found = analyse(
        "connect_four", network=network, selection="gumbel", simulations=16, considered=4
    )
    assert sorted(found.visits[1:5]) == [2, 2, 6, 6]
    visited = found.visits > 0
    mixed = (-0.1 + 16 * np.average(found.means[visited], weights=prior[visited])) / 17
    odds = prior * np.exp((50 + 6) * 0.3 * (np.where(visited, found.means, mixed) + 1) / 2)
    np.testing.assert_allclose(found.policy, odds / odds.sum(), rtol=1e-3)


def test_root_noise_is_dirichlet_on_the_legal_moves_and_off_by_default():
    full_column = [0] * 6
    assert analyse("connect_four", full_column, simulations=1).priors[1:] == pytest.approx(
        1 / 6, rel=1e-3
    )
    options = {"simulations": 1, "epsilon": 1.0, "alpha": 0.3}
    draws = np.array(
        [analyse("connect_four", full_column, seed=n, **options).priors for n in range(150)]
    )
    assert not draws[:, 0].any()
    assert draws.sum(1) == pytest.approx(1, rel=1e-4)
    assert draws[:, 1:].var() == pytest.approx(5 / 36 / (6 * 0.3 + 1), rel=0.15)


def test_the_three_pick_methods():
    def leaning_right(batch):
        return {"pi": np.tile(np.arange(1, 8) / 28, (len(batch["s"]), 1)), "V": 0.0}

    def pick(method, **options):
        settings = {"network": leaning_right, "simulations": 200, "pick_method": method} | options
        return analyse("connect_four", [0, 1, 0, 1, 0, 1], **settings)

    assert (pick("most_visited").action, pick("strongest_prior").action) == (0, 6)
    assert pick("uniform_random").pi == pytest.approx(1 / 7)
    assert len({pick("uniform_random", seed=seed, simulations=1).action for seed in range(40)}) == 7
    sampled = pick("most_visited", sample_moves=7)
    assert sampled.pi == pytest.approx(sampled.visits / 200)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("nodes", [1, 2, 20])
def test_a_full_tree_still_gives_a_legal_move(way, nodes):
    found = analyse("connect_four", [0] * 6 + [1] * 6, max_nodes=nodes, **WAYS[way])
    assert found.action >= 2
    assert found.simulations == nodes - 1


def test_a_time_budget_ends_a_search_that_has_no_other_limit():
    assert 0 < analyse("connect_four", seconds=0.01).simulations < 10**7
    assert analyse("connect_four", seconds=1e-9, network=indifferent).simulations == 0


@pytest.mark.slow
def test_go_search_takes_a_won_game_and_does_not_pass_into_a_lost_one():
    go = playout.make("go", size=9)
    assert analyse(go, actions("E5 pass"), simulations=50).action == 81
    behind = analyse(go, actions("E5"), simulations=200)
    assert behind.visits[81] == behind.visits[40] == 0
    assert analyse(go, actions("E5"), simulations=200, prune=False).visits[81] > 0


@pytest.mark.slow
def test_search_beats_the_scripts_of_go_and_minirts():
    go = playout.evaluate(
        "go", size=9, players="type=AI_MCTS,simulations=150;type=AI_LIGHT", num_eval=10
    )
    assert go.wins >= 9
    players = "type=AI_MCTS,fs=200,simulations=20;type=AI_RANDOM,fs=200"
    rts = playout.evaluate("minirts", players=players, num_eval=12, max_tick=8000)
    assert rts.wins > 2 * rts.losses
    assert "see_hidden=True" in rts.players


@pytest.mark.slow
def test_agents_that_are_born_and_die_can_search():
    result = playout.evaluate(Pond(), players="type=AI_MCTS,simulations=8", num_eval=4)
    assert result.games > 4


@pytest.mark.parametrize(
    ("game", "moves", "options", "message"),
    [
        ("connect_four", [7], {}, "Move 1, 7, is not a legal action"),
        ("connect_four", [0] * 7, {}, "Move 7, 0, is not"),
        ("connect_four", [0, 1] * 4, {}, "over after 7 moves"),
        ("connect_four", [], {"simulation": 5}, "Did you mean 'simulations'"),
        ("connect_four", [], {"pick_method": "best"}, "Unknown mcts_pick_method"),
        ("connect_four", [], {"playout": "AI_SIMPLE"}, "Unknown script"),
        ("connect_four", [], {"selection": "gumbel", "seconds": 1}, "seconds needs both"),
        ("connect_four", [], {"pseudo_games": 1, "max_nodes": 4e7}, "GiB"),
        ("connect_four", [], {"network": lambda b: {"pi": -1.0 * b["legal"], "V": 0.0}}, "logits"),
        ("connect_four", [], {"network": lambda b: {"pi": b["legal"], "V": np.nan}}, "NaN"),
        ("connect_four", [], {"network": lambda b: {"V": 0.0}}, r"lacks \['pi'\]"),
        (Wager(hides=True), [], {}, "see_hidden=true"),
        (Wager(), [], {"resign": 0.1}, "two seats and a winner"),
        (Wager(), [], {"symmetries": True}, "has none"),
        (Aim(continuous=True), [], {}, "not discrete"),
        ("gym:CartPole-v1", [], {}, "not played by compiled rules"),
    ],
)
def test_bad_input_is_refused_with_its_cause(game, moves, options, message):
    with pytest.raises(PlayoutError, match=message):
        analyse(game, moves, **options)


@pytest.mark.parametrize("share", [0.0, 0.25, 1.0])
def test_a_leaf_is_worth_its_shares_of_the_network_and_of_a_playout(share):
    def doubtful(batch):
        return {"pi": batch["legal"] * np.array([1, 0, 0]), "V": -0.5}

    # Taking one of two stones leaves the opponent a win, which every playout finds.
    found = analyse(Heap(stones=2), network=doubtful, simulations=1, playout_share=share)
    assert found.means[0] == pytest.approx((1 - share) * 0.5 - share)


def test_without_use_prior_the_networks_preferences_have_no_say():
    def leaning(batch):
        return {"pi": batch["legal"] * (np.arange(1, 8) / 7) ** 4, "V": 0.0}

    def visits(network, **options):
        return analyse("connect_four", network=network, simulations=70, **options).visits.tolist()

    assert sorted(visits(leaning, use_prior=False)) == sorted(visits(indifferent))
    assert visits(leaning)[6] > 2 * max(visits(leaning, use_prior=False))


@pytest.mark.slow
def test_ctrl_c_stops_a_search_of_an_hour():
    go = playout.make("go", size=9)
    analyse(go, simulations=1)
    (timer := threading.Timer(0.3, _thread.interrupt_main)).start()
    with pytest.raises(KeyboardInterrupt):
        analyse(go, seconds=3600)
    timer.join()
