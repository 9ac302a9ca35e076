"""Entities as a general facility: declarations, their network, and a game of one's own."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch

import playout
from playout import ActionTree, Amount, Facing, Grid, Label, PlayoutError, Roster, entities, rule
from playout.batching.keys import unpack
from playout.batching.params import Params
from playout.checks.findings import Broken
from playout.checks.rules import _check_entities
from playout.learn.models.entity import EntityNet
from playout.learn.models.entity_inputs import GridEmbedding
from playout.learn.network import each

GROUND = Grid("ground", 5, 5, kind=Label(2, 5), height=Amount(-1.0, 1.0))
FRUIT = Roster("fruit", 6, colour=Label(-1, 1), size=Amount(0, 300))
WAYS = {"up": Facing.UP, "right": Facing.RIGHT, "down": Facing.DOWN, "left": Facing.LEFT}
TREE = ActionTree(go=WAYS, use={"rest": None, "eat": FRUIT, "throw": FRUIT})
VIEW = entities(GROUND, FRUIT)
EAT = slice(5, 11)


def random_rows(count=40):
    rng, rows = np.random.default_rng(0), np.zeros(count, VIEW.dtype)
    for declared in VIEW.sets:
        for key, one in declared.attributes:
            rows[declared.name][key] = rng.uniform(one.low, one.high, (count, *declared.shape))
    rows["fruit"]["present"] = rng.random((count, 6)) < 0.6
    rows["fruit"]["present"][0] = 0
    rows["population"] = rng.integers(3, size=count)
    return rows


def tensors(rows):
    return unpack(rows, torch.from_numpy)


def network(view=VIEW, action=TREE, **options):
    torch.manual_seed(0)
    model = EntityNet(Params(view, action, 8, 3), EntityNet.Options(**options))
    for trunk in model.trunks:
        torch.nn.init.normal_(trunk.heads.policy.weight)
    return model


def test_the_record_and_the_options_follow_from_the_declarations():
    fruit = VIEW.dtype["fruit"]
    assert [(name, fruit[name].base, fruit[name].shape) for name in fruit.names] == [
        ("present", np.uint8, (6,)),
        ("colour", np.int8, (6,)),
        ("size", np.int16, (6,)),
    ]
    assert VIEW.dtype["ground"]["height"] == np.dtype(("f4", (5, 5)))
    assert TREE.sizes == (4, 13)
    assert (TREE.option("use", "throw", 2), TREE.column("use", "throw", 2)) == (9, 13)


@pytest.mark.parametrize(
    ("declare", "cause"),
    [
        (lambda: Amount(3, 3), "high above its low"),
        (lambda: Label(0, 1.5), "whole number"),
        (lambda: Label(0, 1024), "more than 1,024 values"),
        (lambda: Roster("a", 4097, x=Label(0, 1)), "from 1 to 4,096"),
        (lambda: Grid("a", 65, 64, x=Label(0, 1)), "from 1 to 4,096"),
        (lambda: Roster("a", 3, x=(0, 1)), "a Label or an Amount"),
        (lambda: Roster("a", 3, present=Label(0, 1)), "none of them called present"),
        (lambda: Roster("population", 3, x=Label(0, 1)), "cannot name a set"),
        (lambda: entities(FRUIT, FRUIT), "different names"),
        (lambda: ActionTree(go="north"), "list or dict of leaves"),
        (lambda: ActionTree(go={"to": GROUND}), "a Roster, a Facing or None"),
        (lambda: TREE.option("use", "eat", 6), "no row 6"),
        (lambda: TREE.option("use", "eats"), "Did you mean 'use.eat'"),
        (lambda: network(playout.Observation((3,))), "playout.entities"),
        (lambda: network(entities(FRUIT)), "need a Grid"),
    ],
)
def test_a_bad_declaration_is_refused(declare, cause):
    with pytest.raises(PlayoutError, match=cause):
        declare()


def test_a_value_outside_its_limits_is_refused_by_the_network_and_found_by_check():
    rows, role = random_rows(), playout.Role(VIEW, TREE)
    legal = np.zeros((len(rows), TREE.mask_width), bool)
    legal[:, EAT] = rows["fruit"]["present"]
    _check_entities(rows, legal, role)
    legal[0, EAT.start] = True
    with pytest.raises(Broken, match=r"lets use\.eat point at a row"):
        _check_entities(rows, legal, role)
    rows["ground"]["kind"][3, 1, 1] = 6
    with pytest.raises(Broken, match=r"ground\.kind holds 6"):
        _check_entities(rows, legal, role)
    with pytest.raises(PlayoutError, match=r"ground\.kind holds 6"):
        network()(tensors(rows))


def test_a_grid_is_embedded_as_the_sum_of_a_vector_for_each_cell():
    embedding, rows = GridEmbedding(GROUND, 7, 1), random_rows(3)
    table = (embedding.table @ embedding.focus).detach().view(7, 4, 5, 5)
    for ground, vector in zip(rows["ground"], embedding(tensors(rows)["ground"]), strict=True):
        total = torch.zeros(7)
        for y, x in np.ndindex(5, 5):
            total += table[:, int(ground["kind"][y, x]) - 3, y, x] * (ground["kind"][y, x] > 2)
            total += table[:, 3, y, x] * 2 * ((ground["height"][y, x] + 1) / 2) ** 0.5
        torch.testing.assert_close(vector[0], total.relu())


def test_a_row_is_judged_alone_by_its_own_populations_policy():
    model, rows = network(), random_rows()
    logits, value = model(tensors(rows))
    for row in range(len(rows)):
        alone = model(tensors(rows[row : row + 1]))
        torch.testing.assert_close(
            (logits[row], value[row]), (alone[0][0], alone[1][0]), rtol=1e-4, atol=1e-4
        )
    own = torch.from_numpy(rows["population"] == 1)
    (logits[own, :4].sum() + value[own].sum()).backward()
    moved = [any(bool(w.grad.any()) for w in trunk.parameters()) for trunk in model.trunks]
    assert moved == [False, True, False]
    assert model.grids[0].table.grad.any()


@pytest.mark.parametrize(("policies", "differs"), [("each", True), ("one", False)])
def test_the_population_matters_only_with_a_policy_for_each(policies, differs):
    model, rows = network(policies=policies), random_rows()
    before = model(tensors(rows))[1]
    rows["population"] = (rows["population"] + 1) % 3
    assert (model(tensors(rows))[1] != before).tolist() == [differs] * len(rows)


def test_empty_rows_change_nothing_and_cannot_be_pointed_at():
    model, rows = network(), random_rows()
    before, is_empty = model(tensors(rows)), rows["fruit"]["present"] == 0
    rows["fruit"]["size"][is_empty], rows["fruit"]["colour"][is_empty] = 9999, 99
    torch.testing.assert_close(model(tensors(rows)), before)
    assert not before[0][:, 4:].softmax(1)[:, 1:7][is_empty].any()


def test_a_pointer_follows_its_object_to_another_row():
    model, s, order = network(), tensors(random_rows()), [0, 3, 5, 1, 2, 4]
    logits, value = model(s)
    shuffled = model(s | {"fruit": each(s["fruit"], lambda part: part[:, order])})
    torch.testing.assert_close(
        (shuffled[0][:, EAT], shuffled[1]), (logits[:, EAT][:, order], value), rtol=1e-4, atol=1e-4
    )


def test_turning_the_grid_turns_the_moves():
    model, s = network(), tensors(random_rows())
    logits, value = model(s)
    clockwise = each(s["ground"], lambda part: part.rot90(-1, (1, 2)))
    turned = model(s | {"ground": clockwise})
    expected = torch.cat([logits[:, :4].roll(1, 1), logits[:, 4:]], 1)
    torch.testing.assert_close(turned, (expected, value), rtol=1e-4, atol=1e-4)
    assert logits[:, :4].std(1).min() > 1e-3


def test_a_listed_object_tells_the_directions_apart_and_so_do_two_leaves_that_face_alike():
    prey = Roster("prey", 2, row=Label(-3, 3), column=Amount(np.float32(-3), np.float32(3)))
    view, tree = entities(prey), ActionTree(go=WAYS | {"dash": Facing.UP})
    rows = np.zeros(2, view.dtype)
    rows["prey"]["present"], rows["prey"]["row"][1, 1] = 1, -2
    beside, above = network(view, tree)(tensors(rows))[0].tolist()
    assert beside[:4] == pytest.approx([beside[0]] * 4, abs=1e-6)
    assert len({round(logit, 5) for logit in (above[0], above[2], above[4])}) == 3
    assert view.dtype["prey"]["column"].base == np.float32


def test_plain_choices_need_no_tree():
    logits, _ = network(action=playout.Discrete(3, 2))(tensors(random_rows()))
    assert logits.shape == (40, 5)
    assert logits.std(1).min() > 1e-3


@rule
def grow(state):
    state.count = playout.randint(state.rng, 2, 6)
    for fruit in range(state.count):
        state.colours[fruit] = -playout.randint(state.rng, 0, 1)
    state.colours[playout.randint(state.rng, 0, state.count - 1)] = 1
    playout.ask(state, 0)


@rule
def taste(state):
    playout.earn(state, 0, state.colours[state.seats[0].action] == 1)
    playout.finish(state)


@rule
def show_fruit(state, seat, out):
    out.ground.kind[:] = 2
    for row in range(state.count):
        out.fruit.present[row], out.fruit.colour[row] = 1, state.colours[row]


@dataclass(frozen=True, kw_only=True)
class Orchard(playout.CompiledGame):
    """Point at the one ripe fruit."""

    shown: str = "fruit"

    def describe(self):
        view = entities(GROUND, FRUIT) if self.shown == "fruit" else entities(GROUND)
        return playout.Rules(
            state=playout.record(count="i1", colours=("i1", 6)),
            start=grow,
            step=taste,
            role=playout.Role(view, ActionTree(use={"eat": FRUIT}), show_fruit),
            has_chance=True,
        )


def test_a_game_of_ones_own_learns_to_point_and_its_checkpoint_restores_the_declarations(tmp_path):
    options = {"num_games": 64, "T": 5, "lr": 1e-2, "torch_threads": 1, "workers": 0}
    run = playout.train(Orchard(), model="entity", steps=8000, out=tmp_path, quiet=True, **options)
    assert run.evaluation.mean_return > 0.95
    params = playout.load_policy(run.path).network.params
    assert (params.observation.sets, params.action) == (VIEW.sets, ActionTree(use={"eat": FRUIT}))


def test_a_pointer_into_a_roster_that_is_not_observed_is_refused():
    with pytest.raises(PlayoutError, match="roster fruit, which is not in the role's observation"):
        playout.GameContext(Orchard(shown="ground"), {"actor": playout.Group(reply=["a"])})
