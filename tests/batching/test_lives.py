"""Lives through the batching layer: their rows, packets and logs."""

import collections
import itertools

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from mmo_scenes import POPULATIONS, world
from pettingzoo import ParallelEnv
from recording import rows_of, windows_of

import playout
from playout import Group, PlayoutError
from playout.batching.life_log import LIFE_INPUTS
from playout.batching.packets import LIFE_KEYS
from playout.games.mmo.world import STEPS, Tile
from playout.games.random_play import random_actions

KEY = ("id", "game_counter", "population", "entity")
KEPT = [*LIFE_KEYS, "a", "r", "V"]
SHAPES = {
    "rows": {},
    "windows": {"T": 4},
    "lives": {"lives": True},
    "pieces": {"lives": True, "T": 3},
}


def life_of(row):
    return tuple(row[key] for key in KEY)


class Match:
    """Each population has an actor and a collector. Notes what was sent, and where agents stood."""

    def __init__(self, game, shape, size=64, seed=0, populations=POPULATIONS, kept=KEPT):
        groups = {}
        for number in range(populations):
            seen = ["legal", "population", *LIFE_INPUTS]
            own = {"batchsize": size, "population": number}
            groups[f"actor{number}"] = Group(input=seen, reply=["a", "V"], **own)
            groups[f"keeper{number}"] = Group(input=kept, **own, **shape)
        self.context = context = playout.GameContext(
            game, groups, num_games=3, seed=seed, workers=0, use_numpy=True, max_episodes=2
        )
        self.sent, self.kept = collections.defaultdict(list), collections.defaultdict(list)
        self._rng, log = np.random.default_rng(seed), playout.LifeLog(context)
        for name, group in groups.items():
            callback = (
                log.watching(self._act) if group.reply else self.kept[group.population].append
            )
            context.reg_callback(name, callback)
        with context:
            while context.run():
                pass
            context.flush()
        self.lives = {life_of(life): life for life in log.take()}

    def _act(self, batch):
        reply = {
            "a": random_actions(self.context.params.action, batch["legal"], self._rng),
            "V": self._rng.random(batch.size, np.float32),
        }
        for row in rows_of([batch | reply]):
            assert batch.group == f"actor{row['population']}"
            self.sent[life_of(row)].append(row | self._whereabouts(row))
        return reply

    def _whereabouts(self, row):
        if not hasattr(self.context.pool, "tables"):
            return {}
        state = self.context.pool.tables.states[row["id"]]
        body = state["bodies"][row["seat"]]
        place = np.array([body["row"], body["column"]], int)
        ahead = place + STEPS[row["a"][0]]
        is_blocked = state["tiles"][tuple(ahead)] in (Tile.WATER, Tile.STONE)
        return {
            "time": state["time"],
            "place": tuple(place),
            "heading_for": tuple(place if is_blocked else ahead),
            "is_frozen": body["freeze"] > 0,
        }

    def delivered(self, shape):
        """Return each life's rows in their order of arrival, less the overlap of windows."""
        found = collections.defaultdict(list)
        for population, batches in self.kept.items():
            last_rows = set()
            for window in windows_of(batches) if shape else [[row] for row in rows_of(batches)]:
                if shape == SHAPES["windows"]:
                    first, last = ((life_of(row), row["seq"]) for row in (window[0], window[-1]))
                    window = window[first in last_rows :]
                    last_rows.add(last)
                if shape.get("lives"):
                    assert len(set(map(life_of, window))) == 1
                for row in window:
                    assert row["population"] == population
                    found[life_of(row)].append(row)
        return found

    def assert_delivered_once(self, shape):
        delivered = self.delivered(shape)
        assert delivered.keys() == self.sent.keys() == self.lives.keys()
        for key, rows in delivered.items():
            sent, life = self.sent[key], self.lives[key]
            for name in ("seq", "a", "V"):
                assert [row[name] for row in rows] == [row[name] for row in sent]
            assert [row["seq"] for row in rows] == list(range(life["length"]))
            endings = [(row["terminal"], row["truncated"]) for row in rows]
            last = (not life["truncated"], life["truncated"])
            assert endings == [(False, False)] * (len(rows) - 1) + [last]
            assert sum(row["r"] for row in rows) == life["score"]
            assert life["mean_value"] == pytest.approx(np.mean([row["V"] for row in sent]))


@settings(max_examples=12)
@given(
    shape=st.sampled_from(sorted(SHAPES)),
    spawn_rate=st.sampled_from([1.5, 4, 30]),
    size=st.sampled_from([3, 17, 500]),
    seed=st.integers(0, 1000),
)
def test_every_step_of_every_life_arrives_once_in_order_and_moves_its_own_agent(
    shape, spawn_rate, size, seed
):
    ticks = 8 if spawn_rate > 10 else 22  # The longer worlds outlast immunity.
    match = Match(world(spawn_rate=spawn_rate, max_tick=ticks), SHAPES[shape], size, seed)
    match.assert_delivered_once(SHAPES[shape])
    births, deaths = set(), set()
    for key, rows in match.sent.items():
        for before, after in itertools.pairwise(rows):
            assert after["place"] == before["place" if after["is_frozen"] else "heading_for"]
        visited = {row["place"] for row in rows}
        assert match.lives[key]["explored"] - len(visited) in (0, 1)  # Its last step may add one.
        births.add((*key[:2], rows[0]["time"]))
        deaths |= set() if match.lives[key]["truncated"] else {(*key[:2], rows[-1]["time"] + 1)}
    assert births & deaths


class Mayflies(ParallelEnv):
    """An agent that chooses 1 dies. In the next step, or the same one for others, names return."""

    metadata = {"name": "mayflies"}  # noqa: RUF012
    possible_agents = ("a", "b", "c")

    def observation_space(self, agent):
        return spaces.Tuple([spaces.Discrete(20), spaces.Dict({"name": spaces.Discrete(3)})])

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents, self.time = list(self.possible_agents), 0
        return self._seen(self.agents), {}

    def step(self, actions):
        self.time += 1
        dead = {agent: action == 1 and agent != "a" for agent, action in actions.items()}
        is_over = self.time == 19
        newborn = [] if is_over else [one for one in self.possible_agents if one not in actions]
        self.agents = [] if is_over else [one for one in actions if not dead[one]] + newborn
        rewards = {agent: float(action) for agent, action in actions.items()}
        cut = {agent: is_over and not dead[agent] for agent in actions}
        return self._seen([*actions, *newborn]), rewards, dead, cut, {}

    def _seen(self, agents):
        return {one: (self.time, {"name": self.possible_agents.index(one)}) for one in agents}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_pettingzoo_game_with_deaths_gets_the_same_lives(shape):
    match = Match(Mayflies, shape, size=4, populations=1)
    match.assert_delivered_once(shape)
    assert len(match.lives) > 3 * 2 * 3 * 2


def test_a_pettingzoo_duel_logs_the_values_of_lives_whose_names_return():
    class Pair(Mayflies):
        possible_agents = ("a", "b")

    Match(Pair, {}, populations=1).assert_delivered_once({})


@pytest.fixture(scope="module")
def played():
    game = world(spawn_rate=2, max_tick=25)
    return {name: Match(game, SHAPES[name], 16, kept=[*KEPT, "s"]) for name in SHAPES}


def packets_of(match, source=0):
    return [playout.pack(batch, source) for batches in match.kept.values() for batch in batches]


@pytest.mark.parametrize("shape", ["rows", "lives", "pieces"])
@pytest.mark.parametrize("max_rows", [4, 1024])
def test_packets_from_two_senders_are_reassembled_into_their_lives(played, shape, max_rows):
    match, receiver = played[shape], playout.Reassembler(max_rows)
    pieces, most_held = collections.defaultdict(list), 0
    for pair in zip(packets_of(match, 0), packets_of(match, 7), strict=True):
        for life in (life for packet in pair for life in receiver.add(packet)):
            pieces[life.key].append(life)
        most_held = max(most_held, receiver.held_rows)
    assert (receiver.held_rows, receiver.flush()) == (0, [])
    assert (most_held > 0) == (shape != "lives")
    assert pieces.keys() == {(source, *key) for source in (0, 7) for key in match.sent}
    for key, parts in pieces.items():
        sent = match.sent[key[1:]]
        whole, rest = divmod(len(sent), max_rows)
        assert [len(part.rows["a"]) for part in parts] == [max_rows] * whole + [rest][: rest > 0]
        assert [part.has_ended for part in parts] == [False] * (len(parts) - 1) + [True]
        actions = np.concatenate([part.rows["a"] for part in parts])
        ages = np.concatenate([part.rows["s"]["agent"]["age"][:, 0] for part in parts])
        assert actions.tolist() == [row["a"] for row in sent]
        assert ages.tolist() == list(range(len(sent)))


def test_unfinished_lives_are_flushed_and_then_carry_on(played):
    receiver, rows = playout.Reassembler(), collections.Counter()
    for packet in packets_of(played["rows"]):
        for life in receiver.add(packet) + receiver.flush():
            assert life.rows["seq"][0] == rows[life.key[1:]]
            rows[life.key[1:]] += len(life.rows["seq"])
    assert rows == {key: len(sent) for key, sent in played["rows"].sent.items()}


def test_nested_observations_cross_as_they_were():
    match = Match(Mayflies, SHAPES["lives"], populations=1, kept=[*KEPT, "s", "seat"])
    receiver = playout.Reassembler()
    lives = [life for packet in packets_of(match) for life in receiver.add(packet)]
    assert len(lives) == len(match.lives)
    for life in lives:
        times, names = life.rows["s"]
        assert isinstance(life.rows["s"], tuple)
        assert (np.diff(times) == 1).all()
        assert names["name"].tolist() == life.rows["seat"].tolist()


def test_a_lost_repeated_or_broken_packet_is_refused_and_changes_nothing(played):
    first, second, third, *_ = packets_of(played["rows"])
    receiver = playout.Reassembler()
    receiver.add(first)
    held = receiver.held_rows
    fewer_keys = {key: played["rows"].kept[0][1][key] for key in LIFE_KEYS}
    for packet, cause in (
        (first, "lost, repeated or overtaken"),
        (third, "lost, repeated or overtaken"),
        (second[:-9], "cut off"),
        ("text", "not a packet"),
        (playout.pack(fewer_keys), "other keys"),
    ):
        with pytest.raises(PlayoutError, match=cause):
            receiver.add(packet)
        assert receiver.held_rows == held
    receiver.add(second)


def test_overlapping_windows_and_batches_without_keys_are_refused(played):
    receiver = playout.Reassembler()
    with pytest.raises(PlayoutError, match="windows, which overlap"):
        for packet in packets_of(played["windows"]):
            receiver.add(packet)
    with pytest.raises(PlayoutError, match=r"needs \['game_counter', 'population'"):
        playout.pack({"id": np.arange(3), "entity": np.arange(3)})


def test_a_life_log_names_the_inputs_that_it_lacks():
    with playout.GameContext(world(), {"actor": Group(reply=["a"])}, num_games=1) as context:
        context.reg_callback("actor", playout.LifeLog(context).watching(lambda batch: {}))
        with pytest.raises(PlayoutError, match=r"needs \['id', 'seat'"):
            context.run()
