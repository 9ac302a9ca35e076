import numpy as np
import pytest
import torch
from recording import drive, open_context
from toy_games import Aim, Counter, Pond, Relay

import playout
from playout import Group, PlayoutError

GOOD = {"a": np.zeros(8, int), "pi": np.ones((8, 3)) / 3}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (None, "must be a dict.*not None"),
        ({"a": GOOD["a"]}, r"lacks \['pi'\]"),
        (GOOD | {"V": 0}, r"has \['V'\], which it did not declare"),
        (GOOD | {"a": np.zeros((8, 1), int)}, r"'a' has shape \[8, 1\], but \[8\]"),
        (GOOD | {"a": np.zeros(1, int)}, r"'a' has shape \[1\], but \[8\]"),
        (GOOD | {"pi": np.ones(3)}, r"'pi' has shape \[3\], but \[8, 3\]"),
        (GOOD | {"a": np.full(8, 0.5)}, "'a' is float64, which does not fit int64"),
        (GOOD | {"a": np.full(8, 2**64 - 1, np.uint64)}, "does not fit int64"),
        (GOOD | {"a": ["left"] * 8}, "'a' must hold numbers"),
        (GOOD | {"a": [[0], [0, 1]]}, "'a' is not an array"),
        (GOOD | {"a": np.arange(8)}, r"action 3 is illegal in game 3, seat 0.*\[0, 1, 2\]"),
        (GOOD | {"a": torch.full((8,), -1)}, "action -1 is illegal in game 0"),
        (GOOD | {"a": 2**40}, f"action {2**40} is illegal"),
    ],
)
def test_a_bad_reply_is_refused_and_a_good_one_may_follow(reply, cause):
    with open_context(Counter(), {"actor": Group(reply=["a", "pi"])}) as context:
        batch = context.wait()
        with pytest.raises(PlayoutError, match=f"group 'actor'.*{cause}"):
            context.steps(batch, reply)
        context.steps(batch, GOOD | {"a": np.full(16, 2, np.int8)[::2]})
        assert context.wait()["s"][:, :2].tolist() == [[1, 2]] * 8


def test_a_masked_action_is_refused():
    game = playout.make("connect_four", players="type=AI_NN")
    with open_context(game) as context:
        context.reg_callback("actor", lambda batch: {"a": 2})
        for _ in range(6):
            context.run()
        with pytest.raises(PlayoutError, match=r"action 2 is illegal.*\[0, 1, 3, 4, 5, 6\]"):
            context.run()
        context.reg_callback("actor", lambda batch: {"a": 3})
        assert context.run()  # The batch is offered again.
        assert context.wait()["s"].sum() == 7 * 8


@pytest.mark.parametrize(
    ("continuous", "action"), [(False, [0, 0]), (False, [3, 1]), (True, [1.5]), (True, [np.nan])]
)
def test_each_choice_and_each_number_of_an_action_is_checked(continuous, action):
    with (
        open_context(Aim(continuous=continuous)) as context,
        pytest.raises(PlayoutError, match="illegal"),
    ):
        context.steps(context.wait(), {"a": [action] * 8})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"input": ["r"], "reply": ["a"]}, "cannot ask for 'r'.*'last_r' and 'last_terminal'"),
        ({"input": ["terminal"], "reply": ["a"]}, "cannot ask for 'terminal'"),
        ({"reply": ["pi"]}, "must reply 'a'"),
        ({"reply": ["a", "s"]}, "'s' comes from the game"),
        ({"reply": ["a"], "T": 5}, "cannot have T above 1"),
        ({"input": "legal"}, "list of key names"),
        ({"batchsize": 0}, "batchsize must be from 1"),
        ({"T": 2.5}, "T must be a whole number"),
    ],
)
def test_a_group_that_makes_no_sense_is_refused(options, cause):
    with pytest.raises(PlayoutError, match=cause):
        Group(**options)


ACTOR = Group(reply=["a"])


@pytest.mark.parametrize(
    ("game", "groups", "options", "cause"),
    [
        (Counter(), {}, {}, "must reply for player0, but none would"),
        (Counter(), {"a": ACTOR, "b": ACTOR}, {}, "but 'a' and 'b' would"),
        (Counter(), {"a": ACTOR, "b": Group(input=["pi"])}, {}, "input of the group 'b': 'pi'"),
        (Counter(), {"a": Group(input=["legals"], reply=["a"])}, {}, "Did you mean 'legal'"),
        (Counter(), {"a": Group(reply=["a"], player="me")}, {}, "'me'.*player0"),
        (Counter(), {"a": ACTOR, "b": Group(player="me")}, {}, "'me'.*player0"),
        (Counter(players="type=AI_RANDOM"), {"a": ACTOR}, {}, "never get a row"),
        (Pond(), {"a": Group(reply=["a"], population=0)}, {}, "population 1, but none"),
        (Pond(), {"a": ACTOR, "b": Group(population=2)}, {}, "population 2"),
        (Relay(two_roles=True), {"a": ACTOR}, {}, "would mix"),
        (Counter(), [ACTOR], {}, "groups must be a dict"),
        (Counter(), {"a": ACTOR}, {"num_games": 0}, "num_games must be from 1"),
        (Counter(), {"a": ACTOR}, {"num_games": 10**12}, "num_games must be from 1"),
        (Counter(), {"a": ACTOR}, {"workers": -1}, "workers must be"),
        (Counter(), {"a": ACTOR}, {"seed": -1}, "seed must be"),
        (Counter(), {"a": ACTOR}, {"cohorts": 5000}, "cohorts must be"),
        (Counter(), {"a": ACTOR}, {"device": "abacus"}, "device 'abacus'"),
        (Counter(), {"a": ACTOR}, {"max_episodes": [1, 2]}, "max_episodes must be"),
        (object(), {"a": ACTOR}, {}, "Expected a game"),
    ],
)
def test_a_context_that_cannot_work_is_refused(game, groups, options, cause):
    with pytest.raises(PlayoutError, match=cause):
        playout.GameContext(game, groups, **options)


def test_calls_out_of_turn_raise_instead_of_hanging():
    with open_context(Counter()) as context:
        with pytest.raises(PlayoutError, match="'actor' has no callback"):
            context.run()
        batch = context.wait()
        with pytest.raises(PlayoutError, match="awaits a reply"):
            context.wait()
        context.steps(batch, {"a": 0})
        with pytest.raises(PlayoutError, match="has no reply yet"):
            context.steps(batch, {"a": 0})
        context.assign(range(8), "type=AI_RANDOM")
        with pytest.raises(PlayoutError, match="No batch can come"):
            drive(context, 100)
    context.close()
    with pytest.raises(PlayoutError, match="closed"):
        context.wait()


def test_several_batches_can_be_out_at_once_and_answered_in_any_order():
    with open_context(
        Counter(), {"actor": Group(batchsize=2, input=["s", "id"], reply=["a"])}
    ) as context:
        batches = [context.wait() for _ in range(4)]
        for batch in reversed(batches):
            context.steps(batch, {"a": batch["id"] % 3})
        later = [context.wait() for _ in range(4)]
    assert sorted(np.concatenate([batch["id"] for batch in later])) == list(range(8))
    assert all((batch["s"][:, 1] == batch["id"] % 3).all() for batch in later)
