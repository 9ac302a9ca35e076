import numpy as np
import pytest
from toy_games import Aim

import playout
from playout import GameContext, Group, PlayoutError

PLANNER = "type=AI_REDUCED_MCTS,name=me,simulations=30"
SECRET = (1, 0, 1)


def groups_of(batchsize=64, project=("s",)):
    return {
        "reduced_project": Group(batchsize=batchsize, input=project, reply=["reduced_s"]),
        "reduced_forward": Group(
            batchsize=batchsize, input=["reduced_s", "a", "id", "seat"], reply=["reduced_next_s"]
        ),
        "reduced_predict": Group(batchsize=batchsize, input=["reduced_s"], reply=["pi", "V"]),
        "rows": Group(player="me", input=["id", "seq", "a", "visits", "V", "r", "legal"]),
    }


class Lock(playout.Simulator):
    """Pays for three right digits. Shows how many were given, and whether all were right."""

    num_action = 2

    def restart(self):
        self.given = ()

    @property
    def terminal(self):
        return len(self.given) == len(SECRET)

    def get_key(self, key):
        s = np.array([len(self.given), self.given == SECRET[: len(self.given)]])
        return {"s": s, "r": float(self.given == SECRET)}[key]

    def set_key(self, key, value):
        self.given += (int(value),)


def turn_lock(batch):
    count, is_right = batch["reduced_s"].T
    fits = (count >= 3) | (batch["a"] == np.take(SECRET, count, mode="clip"))
    return {"reduced_next_s": np.stack([count + 1, is_right & fits], 1)}


def value_lock(batch):
    """Only the end tells a good line from a bad one."""
    count, is_right = batch["reduced_s"].T
    return {"pi": np.full((batch.size, 2), 0.5), "V": (count >= 3) * is_right}


EXACT = {
    "reduced_project": lambda batch: {"reduced_s": batch["s"]},
    "reduced_forward": turn_lock,
    "reduced_predict": value_lock,
}


def play(game, groups, callbacks, **options):
    rows = []
    options = {"num_games": 5, "max_episodes": 1, "workers": 0, "use_numpy": True} | options
    with GameContext(game, groups, **options) as context:
        for name, callback in (callbacks | {"rows": rows.append}).items():
            context.reg_callback(name, callback)
        while context.run():
            pass
        context.flush()
    joined = {key: np.concatenate([one[key] for one in rows]) for key in groups["rows"].input}
    order = np.lexsort((joined["seq"], joined["id"]))
    return {key: column[order] for key, column in joined.items()}, context.stats.groups


def lock(keys=""):
    return playout.make(Lock, players=f"{PLANNER},{keys}")


@pytest.mark.parametrize("keys", ["", "rollout_per_batch=4", "selection=gumbel"])
def test_with_an_exact_model_it_plans_three_moves_ahead_without_stepping_the_game(keys):
    rows, stats = play(lock(keys), groups_of(), EXACT)
    assert rows["a"].tolist() == [*SECRET] * 5
    assert rows["visits"].sum(1).tolist() == [30] * 15
    counts = [stats[name].rows for name in EXACT]
    assert counts == [15, 15 * 30, 15 * 31]  # For each decision, each child, and each node.


def test_its_visits_are_those_of_a_plain_puct_over_paths():
    def value(s):
        return {"pi": np.tile([0.4, 0.6], (len(s), 1)), "V": np.sin(s.astype(float) @ [1.0, 2.3])}

    def step(batch):
        return {"reduced_next_s": batch["reduced_s"] + np.stack([batch["a"] ** 0, batch["a"]], 1)}

    callbacks = {
        "reduced_project": EXACT["reduced_project"],
        "reduced_forward": step,
        "reduced_predict": lambda batch: value(batch["reduced_s"]),
    }
    rows, _ = play(lock(), groups_of(), callbacks)
    expected = plain_puct(lambda s: value(np.array([s]))["V"][0], root=(0, 1), simulations=30)
    assert rows["visits"][0].tolist() == expected


def plain_puct(value, root, simulations):
    """Return the root's visits, by the formula of the docs, in a tree of paths."""
    returns, seen = {(0,): [], (1,): []}, []

    def worth(path):
        return value((root[0] + len(path), root[1] + sum(path)))

    def scaled(mean):
        spread = max(seen, default=0) - min(seen, default=0)
        return (mean - min(seen)) * 2 / spread - 1 if spread else 0

    def score(path, action):
        edges = [returns.setdefault((*path, one), []) for one in (0, 1)]
        usual = np.mean([worth(path), *(np.mean(edge) for edge in edges if edge)])
        bonus = 1.25 * (0.4, 0.6)[action] * (sum(map(len, edges)) + 1) ** 0.5
        return scaled(np.mean(edges[action] or usual)) + bonus / (1 + len(edges[action]))

    for _ in range(simulations):
        path = ()
        while not path or returns[path]:
            path += (max((0, 1), key=lambda action: score(path, action)),)
        seen.append(worth(path))
        for depth in range(len(path)):
            returns[path[: depth + 1]].append(seen[-1])
    return [len(returns[(action,)]) for action in (0, 1)]


def test_batch_sizes_and_other_games_change_no_search():
    keys = "epsilon=0.5,sample_moves=2"
    many, _ = play(lock(keys), groups_of(batchsize=2), EXACT)
    few, _ = play(lock(keys), groups_of(), EXACT, num_games=2)
    assert many["visits"][:6].tolist() == few["visits"].tolist()
    assert len(np.unique(many["visits"][::3], axis=0)) > 1


def test_the_projection_gets_the_keys_of_a_real_decision():
    seen = []

    def project(batch):
        seen.append((batch["seq"].item(), batch["game_counter"].item(), batch["last_r"].item()))
        return {"reduced_s": batch["s"]}

    groups = groups_of(project=["s", "last_r", "seq", "game_counter"])
    play(lock(), groups, EXACT | {"reduced_project": project}, num_games=1, max_episodes=2)
    assert seen[2:5] == [(2, 0, 0), (0, 1, 1), (1, 1, 0)]


def test_the_root_keeps_to_its_mask_with_several_choices():
    callbacks = {
        "reduced_project": lambda batch: {"reduced_s": np.zeros(batch.size)},
        "reduced_forward": lambda batch: {"reduced_next_s": batch["a"] @ [1, -1]},
        "reduced_predict": lambda batch: {"pi": np.ones((batch.size, 7)), "V": batch["reduced_s"]},
    }
    game = Aim(players=PLANNER.replace("30", "12") + ",selection=uct")
    rows, _ = play(game, groups_of(), callbacks, num_games=1, debug=True)
    assert rows["a"].tolist() == [[2, 1]]  # [2, 0] would be better, and is illegal.
    assert not rows["visits"][~rows["legal"]].any()


@pytest.mark.parametrize(
    ("group", "reply", "message"),
    [
        ("reduced_project", {"reduced_s": np.full((5, 2), np.nan)}, "'reduced_s' holds NaN"),
        ("reduced_project", {"reduced_s": np.zeros((4, 2))}, r"but \[5, 2\] is needed"),
        ("reduced_forward", {"reduced_next_s": np.zeros((5, 3), int)}, r"but \[5, 2\] is needed"),
        ("reduced_forward", {"reduced_next_s": np.zeros((5, 2))}, "does not fit int64"),
        ("reduced_predict", {"pi": -np.ones((5, 2)), "V": 0.0}, "not logits"),
    ],
)
def test_a_bad_reply_names_its_group(group, reply, message):
    with pytest.raises(PlayoutError, match=f"{group}.*{message}"):
        play(lock(), groups_of(), EXACT | {group: lambda batch: reply})


def test_missing_groups_and_keys_of_a_real_search_are_refused():
    groups = groups_of()
    with pytest.raises(PlayoutError, match="'reduced_project' needs a player of type=AI_REDUCED"):
        GameContext(Lock, groups, workers=0, num_games=1)
    del groups["reduced_forward"]
    with pytest.raises(PlayoutError, match="'reduced_next_s' for the reduced_forward of me"):
        GameContext(lock(), groups, workers=0, num_games=1)
    with pytest.raises(PlayoutError, match="its inputs are among"):
        Group(input=["s"], reply=["reduced_next_s"])
    for key in ("persistent_tree=true", "leaves=playouts", "see_hidden=true", "horizon=3"):
        with pytest.raises(PlayoutError, match=f"AI_REDUCED_MCTS and {key.partition('=')[0]}"):
            playout.make("minirts", players=f"{PLANNER},{key};type=AI_SIMPLE")
    with pytest.raises(PlayoutError, match="AI_REDUCED_MCTS and continuous actions"):
        Aim(continuous=True, players=PLANNER)


def test_eval_plans_in_the_forward_model_of_a_run(cli, tmp_path):
    small = {"num_games": 16, "num_eval": 0, "torch_threads": 1, "workers": 0, "steps": 0}
    bare = playout.train("cartpole", out=tmp_path / "bare", **small)
    run = playout.train("cartpole", out=tmp_path / "run", load=bare, method="forward", **small)
    flags = ["--players", "type=AI_REDUCED_MCTS", "--num_eval", 3, "--mcts_simulations", 4]
    dump = ["--mcts_save_tree_filename", tmp_path / "trees.txt"]
    code, out, _ = cli("eval", "cartpole", "--load", run.path, *flags, *dump)
    assert code == 0 and "3 games of type=AI_REDUCED_MCTS" in out and "simulations=4" in out
    assert "visits 4" in (tmp_path / "trees.txt").read_text()
    code, _, error = cli("eval", "cartpole", "--load", bare.path, *flags)
    assert code == 2 and "AI_REDUCED_MCTS and this network do not go together" in error
    with pytest.raises(PlayoutError, match="it has no method reduced_project"):
        playout.evaluate("cartpole", policy=lambda batch: {}, players=PLANNER)
    with pytest.raises(PlayoutError, match="AI_REDUCED_MCTS would lack a forward model"):
        playout.train("cartpole", out=tmp_path / "no", method="alphazero", players=PLANNER)
    with pytest.raises(PlayoutError, match="greedy and epsilon do not act on a search"):
        playout.evaluate("cartpole", run, players=PLANNER, greedy=True)
