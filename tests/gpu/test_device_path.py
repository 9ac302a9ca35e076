"""The GPU's path on a stand-in, against the CPU's. One file, so that each game compiles once."""

import json
import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from gpu_games import Awkward
from safetensors.torch import load_file
from toy_games import Aim, Pond

import playout
from playout import GameContext, Group, PlayoutError
from playout.batching import placement
from playout.batching.group import DECISION_KEYS
from playout.common.errors import GameError
from playout.learn.machine import Machine
from playout.learn.network import each

ON_GPU, LOCKSTEP = {"games_on": "cuda"}, {"games_on": "cuda", "lockstep": True}
PLACES = pytest.mark.parametrize("place", [ON_GPU, LOCKSTEP], ids=["on the gpu", "in lockstep"])
ROW_KEYS = [*DECISION_KEYS, "a", "V", "own", "r", "terminal", "truncated", "final_s"]
SLOW = pytest.mark.slow
SURE_TO_ASK = {"players": "type=AI_TIMID;type=AI_NN"}


def act(batch):
    """Choose by a rule that depends on the row alone."""
    noise = batch["id"] * 7 + batch["seq"] * 3 + batch["game_counter"]
    parts = batch["legal"].split([3, 2], 1) if batch["legal"].shape[1] == 5 else [batch["legal"]]
    places = [part.cumsum(1) for part in parts]
    choices = [(one <= (noise % one[:, -1].clamp(min=1))[:, None]).sum(1) for one in places]
    action = torch.stack(choices, 1).squeeze(1)
    return {"a": action, "V": noise.half(), "own": torch.stack([noise, -noise], 1).short()}


class Played:
    def __init__(self, game, games=6, actor=None, train=None, **keywords):
        groups = {
            "actor": Group(batchsize=actor or 64, input=DECISION_KEYS, reply=["a", "V", "own"]),
            "train": Group(**{"batchsize": 3, "T": 4, "input": ROW_KEYS} | (train or {})),
        }
        self.context = GameContext(game, groups, num_games=games, seed=3, workers=0, **keywords)
        self.batches, self.episodes = [], []
        self.context.reg_callback("actor", lambda batch: self.batches.append(batch) or act(batch))
        self.context.reg_callback("train", self.batches.append)
        self.context.on_episodes(self.episodes.append)

    def run(self, batches):
        for _ in range(batches):
            self.context.run()
        return self

    def ended(self):
        self.context.flush()
        return np.concatenate(self.episodes)


def assert_same(ours, theirs):
    assert [(one.group, one.size) for one in ours] == [(one.group, one.size) for one in theirs]
    for one, other in zip(ours, theirs, strict=True):
        torch.testing.assert_close(dict(one), dict(other), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("game", "keywords"),
    [
        (Awkward(), {"actor": 2}),
        (Awkward(players="type=AI_NN"), {"train": {"T": None}}),
        pytest.param(Awkward(wait=300), {"keep_states": True}, marks=SLOW),
        (Awkward(players="type=AI_NN"), {"train": {"T": None, "lives": True}}),
        pytest.param(Pond(), {"actor": 7}, marks=SLOW),
        pytest.param(Pond(), {"train": {"T": None, "lives": True}}, marks=SLOW),
    ],
)
def test_batches_and_episodes_equal_the_cpus(gpu, game, keywords):
    ours, theirs = (Played(game, **keywords, **place).run(150) for place in (ON_GPU, {}))
    assert np.array_equal(ours.ended(), theirs.ended())
    assert_same(ours.batches, theirs.batches)
    assert sum(batch.group == "train" for batch in ours.batches) > 5
    assert ours.context.pool.time_played() == theirs.context.pool.time_played()


@pytest.mark.parametrize("keywords", [{}, {"actor": 4}, {"train": {"T": None, "batchsize": 6}}])
def test_lockstep_gives_the_cpus_batches_and_episodes(gpu, keywords):
    def played(**place):
        one = Played(Awkward(**SURE_TO_ASK, wait=2), cohorts=1, **keywords, **place)
        return one.run(101)

    ours, theirs = played(**LOCKSTEP), played()
    assert np.array_equal(ours.ended(), theirs.ended())
    assert_same(ours.batches, theirs.batches)


@pytest.mark.parametrize("wait", [0, pytest.param(300, marks=SLOW)])
def test_lockstep_plays_on_where_the_cpu_comes_back_without_asking(gpu, wait):
    """Rounds then differ, but each game's own rows and episodes must not."""

    def of_each_game(**place):
        played = Played(Awkward(wait=wait), train={"T": None, "batchsize": 6}, **place).run(240)
        episodes, rows = played.ended(), [one for one in played.batches if one.group == "train"]
        keys = ("id", "game_counter", "seq", "r", "last_r", "terminal", "truncated")
        table = torch.cat([torch.stack([one[key].double() for key in keys], 1) for one in rows])
        return [
            (
                table[table[:, 0] == game][:25].tolist(),
                episodes[episodes["id"] == game][:20].tolist(),
            )
            for game in range(6)
        ]

    assert of_each_game(**LOCKSTEP) == of_each_game()


@pytest.mark.parametrize(
    ("limit", "size"), [("_MOST_UNSEEN_ROUNDS", 3), ("_OUTBOX_BYTES", 1), ("_OUTBOX_BYTES", 5000)]
)
def test_more_games_than_threads_and_a_small_outbox_change_nothing(gpu, monkeypatch, limit, size):
    monkeypatch.setattr("playout.pools.cuda.pool._MOST_THREADS", 4)
    monkeypatch.setattr(f"playout.pools.cuda.pool.{limit}", size)
    ours, theirs = (Played(Awkward(**SURE_TO_ASK), 9, **one).run(60) for one in (LOCKSTEP, {}))
    assert len(ours.episodes) > 5  # It caught up by itself.
    assert np.array_equal(ours.ended(), theirs.ended())


def test_snapshots_resets_players_and_options_work_as_on_the_cpu(gpu):
    def story(**place):
        played = Played(Awkward(), actor=2, **place).run(9)
        context = played.context
        snapshot = context.snapshot([4, 1])
        context.configure([0, 1], bonus=0.25)
        context.assign([2], "type=AI_TIMID;type=AI_NN")
        played.run(20)
        out = next(batch for batch in iter(context.wait, None) if batch.group == "actor")
        context.reset([0, 3, 5])
        context.restore([2, 1], snapshot)
        context.steps(out, act(out))
        return played.run(40), snapshot

    (ours, first), (theirs, second) = story(**ON_GPU), story()
    assert first.signature == second.signature and np.array_equal(first.states, second.states)
    assert np.array_equal(ours.ended(), theirs.ended())
    assert_same(ours.batches, theirs.batches)


@pytest.mark.parametrize("stop", [0, 4, 5, 11])
@pytest.mark.parametrize(
    ("before", "after"), [(ON_GPU, ON_GPU), (ON_GPU, {}), ({}, ON_GPU), (LOCKSTEP, LOCKSTEP)]
)
def test_a_saved_context_goes_on_exactly_also_in_the_other_place(gpu, before, after, stop):
    first, second = Played(Awkward(), **before).run(stop), Played(Awkward(), **after)
    assert second.context.load_state_dict(first.context.state_dict())
    assert_same(second.run(40).batches, first.run(40).batches[stop:])


def test_a_state_from_lockstep_is_declined_elsewhere(gpu):
    state = Played(Awkward(), **LOCKSTEP).run(5).context.state_dict()
    assert not Played(Awkward()).context.load_state_dict(state)


@PLACES
@pytest.mark.parametrize(
    ("trouble", "words"),
    [("raises", "raised"), ("divides", "raised"), ("no_action", "allows no action")],
)
def test_a_failing_rule_is_reported_with_its_game(gpu, place, trouble, words):
    played = Played(Awkward(trouble=trouble), **place)
    with pytest.raises(GameError, match=rf"In game \d of Awkward.*{words}"), played.context:
        played.run(400)


@SLOW
def test_a_game_that_stops_asking_is_an_error_in_lockstep(gpu):
    played = Played(Awkward(trouble="silent", after=2**40), 1, **LOCKSTEP).run(3)
    played.context.configure([0], after=0)
    with pytest.raises(GameError, match="no seat was asked"):
        played.run(30).context.catch_up()


@SLOW
def test_a_game_that_never_asks_is_an_error_when_a_pool_in_lockstep_opens(gpu):
    with pytest.raises(GameError, match="no seat was asked"):
        Played(Awkward(trouble="silent", after=0), 1, **LOCKSTEP)


def test_rules_that_play_differently_are_refused_when_the_pool_opens(gpu):
    with pytest.raises(PlayoutError, match=r"differently on the GPU: in round 0, state.marks\[0\]"):
        Played(Awkward(trouble="trusts_scratch"), **ON_GPU)


BAD_REPLIES = {
    "masked": lambda reply, batch: {
        "a": batch["legal"][:, :3].byte().argmin(1)[:, None] * ONE_ZERO
    },
    "too large": lambda reply, batch: {"a": reply["a"] + (batch["id"] == 4)[:, None] * 3},
    "negative": lambda reply, batch: {"a": reply["a"] - (batch["id"] == 2)[:, None] * 5},
    "real": lambda reply, batch: {"a": reply["a"].float()},
    "short": lambda reply, batch: {"a": reply["a"][1:]},
    "too wide": lambda reply, batch: {"own": reply["own"].long() + 2**20},
    "a list": lambda reply, batch: {"V": [1.0]},
}
ONE_ZERO = torch.tensor([1, 0])


@PLACES
@pytest.mark.parametrize("name", BAD_REPLIES)
def test_a_bad_reply_gets_the_cpus_error_and_reaches_no_rule(gpu, place, name):
    def error_and_time(**place):
        context = Played(Awkward(**SURE_TO_ASK), **place).run(2).context
        batch, before = context.wait(), context.pool.time_played()
        with pytest.raises(PlayoutError) as raised:
            context.steps(batch, act(batch) | BAD_REPLIES[name](act(batch), batch))
            for _ in range(5):
                context.run()
            context.catch_up()
        return str(raised.value), context.pool.time_played() - before

    assert error_and_time(**place) == error_and_time()


@SLOW
def test_real_actions_outside_their_range_are_refused(gpu):
    group = {"actor": Group(reply=["a"])}
    with GameContext(Aim(continuous=True), group, num_games=3, **ON_GPU) as context:
        batch = context.wait()
        for value in (1.5, float("nan")):
            with pytest.raises(PlayoutError, match=r"illegal in game 1, seat 0.*from \[-1.\] to"):
                context.steps(batch, {"a": torch.tensor([[0.0], [value], [1.0]])})


@pytest.mark.parametrize(
    ("game", "keywords", "words"),
    [
        (Awkward(players="type=AI_NN"), LOCKSTEP, "exactly one AI_NN"),
        (Awkward(), LOCKSTEP | {"max_episodes": 3}, "max_episodes"),
        (Awkward(), LOCKSTEP | {"train": {"lives": True}}, "no lives"),
        (Pond(), LOCKSTEP, "born and die"),
        (Awkward(players="type=AI_TIMID"), LOCKSTEP, "all scripts"),
        (Awkward(), {"lockstep": True}, "needs games_on='cuda'"),
        (Awkward(), ON_GPU | {"use_numpy": True}, "NumPy batches"),
        (Awkward(), ON_GPU | {"debug": True}, "debug"),
        (Awkward(), {"games_on": "gpu"}, "games_on"),
        ("gym:CartPole-v1", ON_GPU, "Only compiled games"),
    ],
)
def test_what_cannot_work_is_refused(gpu, game, keywords, words):
    with pytest.raises(PlayoutError, match=words):
        Played(game, **keywords)


def test_lockstep_refuses_changes_that_the_host_would_have_to_see(gpu):
    context = Played(Awkward(), **LOCKSTEP).run(2).context
    for change in (context.reset, lambda: context.assign([0], "type=AI_TIMID;type=AI_NN")):
        with pytest.raises(PlayoutError, match="In lockstep"):
            change()


def trained(folder, game="cartpole", **options):
    usual = {"num_games": 16, "T": 9, "minibatch": 64, "log_steps": 256, "num_eval": 0}
    usual |= {"steps": 1024, "workers": 0, "torch_threads": 1}
    run = playout.train(game, out=folder, quiet=True, **usual | options)
    weights = load_file(max(folder.rglob("*.safetensors")))
    rows = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    rows = [{key: row[key] for key in row if "second" not in key} for row in rows]
    return run, {key: one for key, one in weights.items() if key.startswith("learner.")}, rows


@pytest.mark.parametrize(
    "options",
    [
        {"max_steps": 10_000},
        {"max_steps": 10_000, "method": "vtrace"},
        {"max_steps": 6, "recurrent": True},
        {"game": Awkward(players="type=AI_NN")},
        pytest.param({"game": Pond(), "num_eval": 4}, marks=SLOW),
        pytest.param({"game": Aim(continuous=True)}, marks=SLOW),
    ],
    ids=["ppo", "vtrace", "recurrent", "two seats", "lives", "continuous"],
)
def test_training_gives_the_cpus_weights_and_metrics(gpu, tmp_path, options):
    run, weights, rows = trained(tmp_path / "gpu", **options, **ON_GPU)
    twin, expected, expected_rows = trained(tmp_path / "cpu", **options)
    assert weights and len(rows) > 1
    torch.testing.assert_close(weights, expected, rtol=0, atol=0)
    assert rows == expected_rows and run.evaluation == twin.evaluation


def test_truncated_episodes_are_valued_in_lockstep_as_on_the_cpu(gpu, tmp_path):
    """All rows are evaluated in place of a few, so sums may round in another way."""
    options = {"max_steps": 6, "steps": 256}
    weights, expected = (trained(tmp_path / n, **options, games_on=n)[1] for n in ("cuda", "cpu"))
    torch.testing.assert_close(weights, expected, rtol=1e-4, atol=1e-5)


def test_a_run_in_lockstep_resumes_exactly_and_goes_on_on_the_cpu(gpu, tmp_path):
    _, whole, rows = trained(tmp_path / "whole", **ON_GPU)
    trained(tmp_path / "parts", steps=512, **ON_GPU)
    _, joined, joined_rows = trained(tmp_path / "parts", resume=True, **ON_GPU)
    torch.testing.assert_close(joined, whole, rtol=0, atol=0)
    assert joined_rows == rows
    assert trained(tmp_path / "parts", resume=True, steps=1280)[0].steps == 1280


def test_divergence_in_lockstep_is_raised_before_anything_is_logged_or_saved(gpu, tmp_path):
    with pytest.raises(PlayoutError, match=r"not finite|diverged"):
        trained(tmp_path, lr=1e30, activation="relu", grad_clip_norm=0, log_steps=10**6, **ON_GPU)
    assert not (tmp_path / "metrics.jsonl").read_text()
    for path in tmp_path.rglob("*.safetensors"):
        saved = [one for one in load_file(path).values() if one.is_floating_point()]
        assert not any(one.isnan().any() for one in saved)


@pytest.mark.parametrize(
    ("game", "options"),
    [
        *(("cartpole", {"method": one}) for one in ("ppo", "vtrace", "actor_critic", "q_learning")),
        ("cartpole", {"precision": "bfloat16", "epsilon": 0.1, "max_steps": 5}),
        (Awkward(), {}),
        pytest.param(Aim(continuous=True), {}, marks=SLOW),
    ],
)
def test_training_in_lockstep_never_waits_for_the_device(gpu, game, options):
    assert waits_in_training(gpu, game, options) == []


def test_the_watch_for_waits_sees_those_outside_lockstep(gpu):
    waits = waits_in_training(gpu, Awkward(players="type=AI_NN"), {})
    assert {"event", "numpy", "aten._local_scalar_dense.default"} <= set(waits)


def waits_in_training(gpu, game, options):
    from gpu_stand_ins import waits_noted

    from playout.learn.config import draft, experience_of
    from playout.learn.learner import Learner

    options = options | {"num_games": 8, "T": 5, "batchsize": 8} | ON_GPU
    config = draft(game, {"method": options.pop("method", None)}).complete(options)
    experience = experience_of(config.parts["method"])(config)
    with experience.context as context, torch.random.fork_rng(devices=[]):
        experience.connect(learner := Learner(config, context.params))
        while learner.updates < 1:
            context.run()
        with waits_noted(gpu) as waits:
            while learner.updates < 3:
                context.run()
    return waits


def test_observations_masks_and_replies_never_visit_the_host(gpu, monkeypatch):
    from playout.pools.cuda.arrays import Arrival

    played, fetched, original = Played(Awkward(), **ON_GPU), set(), Arrival.__init__

    def note(self, words, shape, dtype):
        fetched.add(dtype)
        original(self, words, shape, dtype)

    monkeypatch.setattr(Arrival, "__init__", note)
    tables = played.run(50).context.pool.tables
    records = {table.dtype for table in (tables.slots, tables.ledgers, tables.accounts, tables.log)}
    assert fetched == records | {np.dtype("u1")}  # And a byte a game, for rules that raised.


def test_evaluation_and_its_replays_equal_the_cpus(gpu, tmp_path):
    def policy(batch):
        return {"a": (batch["s"][:, 2] > 0).long()}

    options = {"policy": policy, "num_eval": 9, "num_games": 4, "workers": 0}
    kept = {"save_replay_prefix": str(tmp_path / "game"), "max_replays": 2}
    ours = playout.evaluate("cartpole", **options, **kept, **ON_GPU)
    assert ours == playout.evaluate("cartpole", **options)
    paths = list(tmp_path.iterdir())
    assert len(paths) == 2
    for path in paths:
        playout.verify_replay(path)


class Resigner:
    def __init__(self, game, player):
        pass

    def act(self, turn):
        states = turn.pool.snapshot(turn.games).states
        first = np.stack([turn.legal[:, :3].argmax(1), turn.s["inner"]["count"][:, 0] % 2], 1)
        return {"a": first, "resign": states.marks[:, 1] % 3 == 1}


def test_an_agent_reads_and_resigns_games_on_the_device(gpu, monkeypatch):
    monkeypatch.setattr(Awkward, "agents", {"AI_RESIGNER": f"{__name__}:Resigner"})
    game, options = Awkward(players="type=AI_RESIGNER;type=AI_RANDOM"), {"num_eval": 40}
    assert playout.evaluate(game, **options, **ON_GPU) == playout.evaluate(game, **options)


@pytest.mark.parametrize(("rates", "place"), [((9e6, 2e6), "cuda"), ((1e6, 2e6), "cpu")])
def test_auto_takes_the_faster_place_and_says_so(monkeypatch, capsys, rates, place):
    def rate(game, games_on="cpu", **_):
        return rates[games_on == "cpu"]

    monkeypatch.setattr(placement, "_chosen", {})
    monkeypatch.setattr(placement, "decisions_per_second", rate)
    monkeypatch.setattr(Machine, "has_gpu", True)
    chosen = Machine().place(playout.make("cartpole"), 64, may_lag=True)
    assert chosen == {"games_on": place, "lockstep": place == "cuda"}
    assert f"{rates[0]:,.0f} decisions/s on the GPU, 2,000,000 on" in capsys.readouterr().err


def test_auto_really_times_both_places_and_explains_when_it_need_not(gpu, monkeypatch, capsys):
    monkeypatch.setattr(placement, "_chosen", {})
    monkeypatch.setattr(placement, "_SECONDS", 0.01)
    for game, words in [
        (Awkward(), "decisions/s on the GPU"),
        (playout.make("gym:CartPole-v1"), "CPU: only compiled games"),
        (playout.make("connect_four", players="type=AI_NN;type=AI_MCTS"), "CPU: a search"),
    ]:
        placement.faster_place(game, lockstep=True, num_games=8, workers=0)
        assert words in capsys.readouterr().err


def test_auto_times_a_game_again_for_other_options_but_not_for_other_weights(monkeypatch):
    timed = []
    monkeypatch.setattr(placement, "_chosen", {})
    monkeypatch.setattr(placement, "_compare", lambda game, *_: timed.append(game) or ("cpu", ""))
    loaded = (Awkward(players=f"type=AI_NN,load={run};type=AI_RANDOM") for run in "ab")
    for game in (*loaded, Awkward(wait=9)):
        placement.faster_place(game, lockstep=False, num_games=8)
    assert [game.wait for game in timed] == [0, 9]


def test_games_that_do_not_fit_the_gpu_are_a_clear_error_and_auto_keeps_them_off(
    gpu, monkeypatch, capsys
):
    def full(*shape, **keywords):
        if "dtype" in keywords:
            raise torch.OutOfMemoryError
        return torch.empty(*shape, **keywords)

    monkeypatch.setattr(placement, "_chosen", {})
    monkeypatch.setattr(torch, "zeros", full)
    with pytest.raises(MemoryError, match=r"GPU has no room.*Lower num_games"):
        Played(Awkward(), **ON_GPU)
    assert placement.faster_place(Awkward(), lockstep=True, num_games=8) == "cpu"
    assert "GPU has no room" in capsys.readouterr().err


@SLOW
def test_the_command_prints_a_row_for_each_trial(gpu, cli, monkeypatch):
    modes = []
    monkeypatch.setattr(torch.cuda, "set_sync_debug_mode", modes.append)
    small = ("--device", "cpu", "--in_process", "--most_games", 8, "--seconds", 0.2, "--json")
    verdicts = {}
    for only in ("cartpole", "never waits", "checkpoint", "upload"):
        code, out, table = cli("gpu", *small, "--only", only)
        trials = json.loads(out)["trials"]
        assert code == 0 and all(name in table for name in trials), table
        verdicts |= {name: row["verdict"] for name, row in trials.items()}
    assert verdicts == {
        "equals the CPU: cartpole": "ok",
        "engine: cartpole": "missed",
        "PPO: cartpole": "missed",
        "GameContext: cartpole": "measured",
        "training never waits": "ok",
        "a checkpoint opens on a CPU": "ok",
        "upload: Atari frames": "measured",
    }
    assert "error" in modes and modes[-1] == "default"


def test_a_kernel_compiles_for_sm_90_once_and_takes_the_parameters_it_is_given(
    gpu, monkeypatch, tmp_path, capsys
):
    from playout.compiler.cuda import binary
    from playout.pools.cuda.arrays import DeviceArray, example_of, parameters_of

    @playout.rule
    def scale(thread, values, factor, is_on):
        values[thread, 0] = values[thread, 1] * factor + is_on

    arguments = (DeviceArray.zeros(gpu, (4, 2), "f8"), 3, True)
    monkeypatch.undo()
    monkeypatch.setenv("PLAYOUT_CACHE", str(tmp_path))
    first, second = (binary.build_for_gpu(scale, example_of(arguments), (9, 0), "it") for _ in "12")
    assert first == second and capsys.readouterr().err.count("Compiling it") == 1
    assert first.cubin.startswith(b"\x7fELF") and first.name.encode() in first.cubin
    assert first.parameters == len(parameters_of(arguments)) and first.registers > 0
    target = binary._target()
    ptx = target.to_ptx(target.lower(scale, example_of(arguments), (9, 0), "again"), (9, 0))
    assert ".target sm_90" in ptx and "mul.rn.f64" in ptx and "fma" not in ptx


@playout.rule
def cannot_be_typed(thread, values):
    values[0] = math.gcd(4, thread)


@playout.rule
def cannot_be_translated(thread, values):
    values[0] = np.sign(values[1])


@pytest.mark.parametrize(
    ("entry", "line"), [(cannot_be_typed, "math.gcd"), (cannot_be_translated, "np.sign")]
)
def test_what_the_gpu_lacks_is_named_with_its_line(gpu, entry, line):
    from playout.compiler.cuda.binary import NotCompiled, build_for_gpu

    place = rf"test_device_path.py, line {entry.__code__.co_firstlineno + 2}: `values.0. = {line}"
    with pytest.raises(NotCompiled, match=f"of Toy do not compile for a GPU.*{place}"):
        build_for_gpu(entry, (np.zeros(2),), (9, 0), "Toy")


@SLOW
def test_the_pool_under_numbas_simulator_equals_the_cpus(gpu, request):
    program = request.config.rootpath / "tests" / "gpu" / "simulated.py"
    done = subprocess.run([sys.executable, program], capture_output=True, text=True, check=False)
    assert done.stdout.split() == ["equal"] * 3, done.stdout + done.stderr


def test_a_batch_that_is_kept_stays_unchanged(gpu):
    played = Played(Awkward(), train={"batchsize": 6}, **LOCKSTEP).run(12)
    copies = [each(dict(batch), torch.clone) for batch in played.batches]
    played.run(30)
    torch.testing.assert_close([dict(one) for one in played.batches[:12]], copies, rtol=0, atol=0)
