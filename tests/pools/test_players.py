import numpy as np
import pytest
from recording import rows_of
from toy_games import Aim

import playout
from playout import Group, PlayoutError


class Leftmost:
    """An agent that reports how many discs the true state holds."""

    def __init__(self, game, player):
        self.columns = game.role_of(0, player).action.sizes[0]

    def act(self, turn):
        discs = turn.pool.snapshot(turn.games).states.heights.sum(1)
        a = turn.legal.argmax(1)
        return {"a": a, "pi": np.eye(self.columns)[a], "discs": discs}


class Gambler(Leftmost):
    def act(self, turn):
        return {"a": (turn.rng.random(turn.legal.shape) * turn.legal).argmax(1)}


class Cheat(Leftmost):
    def act(self, turn):
        return {"a": 9}


@pytest.fixture(autouse=True)
def agent_types(monkeypatch):
    for cls in (Leftmost, Gambler, Cheat):
        monkeypatch.setitem(playout.CompiledGame.agents, cls.__name__, f"{__file__}:{cls.__name__}")


def test_an_agent_takes_a_seat_and_its_rows_go_to_a_group_that_names_it():
    game = playout.make("connect_four", players="type=AI_RANDOM;type=Leftmost,name=bot")
    groups = {"rows": Group(player="bot", input=["id", "s", "legal", "a", "pi", "discs", "seat"])}
    with playout.GameContext(game, groups, num_games=4, use_numpy=True) as context:
        rows = rows_of([context.wait() for _ in range(30)])
    for row in rows:
        assert row["a"] == row["legal"].index(True) == row["pi"].index(1)
        assert (row["discs"], row["seat"]) == (np.sum(row["s"]), 1)


def test_an_agent_from_a_file_is_evaluated_and_repeats_with_the_seed():
    players = f"type={__file__}:Gambler;type=AI_RANDOM"
    first, second = (playout.evaluate("connect_four", players=players, num_eval=400) for _ in "12")
    assert first == second
    assert first.interval[0] < 0.5 < first.interval[1]
    assert first.duplicates < 4


def test_an_agents_illegal_action_names_it():
    with pytest.raises(PlayoutError, match=r"player 'type=Cheat.*action 9 is illegal"):
        playout.evaluate("connect_four", players="type=Cheat;type=AI_RANDOM", num_eval=2)


def test_the_random_player_is_uniform_over_each_legal_choice():
    # The first choice hits 1 time in 3, and so does the second, whose fourth option is masked.
    result = playout.evaluate(Aim(players="type=AI_RANDOM"), num_eval=20_000)
    assert result.mean_return == pytest.approx(1 / 3 + 1 / 3, abs=0.015)


def test_the_random_player_is_uniform_over_a_continuous_range():
    # The mean distance from a uniform point in -1..1 is 1 to either end and 1/2 to the middle.
    result = playout.evaluate(Aim(players="type=AI_RANDOM", continuous=True), num_eval=20_000)
    assert result.mean_return == pytest.approx(-(1 + 0.5 + 1) / 3, abs=0.015)
