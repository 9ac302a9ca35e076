"""What wide.py times: one function for each interface, from a game and a size to a cell."""

import contextlib
import functools
import gc
import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import psutil

import playout
from playout.checks.speed import random_actor
from playout.games.random_play import random_actions

SECONDS, ROUNDS = 0.4, 3
"""A measurement lasts for both, and its warm-up for as many rounds, in which memory is touched."""
GAMES = {
    "cartpole": {"max_steps": 123},
    "connect_four": {"observation": "threats"},
    "go": {"size": 13, "komi": 6.5, "ko": "situational"},
    "minirts": {"players": "type=AI_NN,fs=15;type=AI_HIT_AND_RUN,fs=35", "max_tick": 900},
    "capture_flag": {"players": "type=AI_NN,fs=15;type=AI_FLAG_SIMPLE,fs=35", "max_tick": 900},
    "tower_defense": {"max_tick": 900},
    "mmo": {"cap": 24, "spawn_rate": 4, "max_tick": 60},
    "atari:seaquest": {"max_frames": 400},
    "gym:Acrobot-v1": {"max_episode_steps": 60},
}
TWINS = {"cartpole": "CartPole-v1", "gym:Acrobot-v1": "Acrobot-v1"}
MOST_OF_ATARI = 2048


@dataclass
class Subject:
    name: str
    size: int
    go_peers: str | None

    @functools.cached_property
    def game(self):
        return playout.make(self.name, **GAMES[self.name])

    @property
    def is_compiled(self):
        return isinstance(self.game, playout.CompiledGame)

    @functools.cached_property
    def folder(self):
        self._kept = tempfile.TemporaryDirectory()
        return Path(self._kept.name)

    def context(self, use_numpy=True, **keywords):
        streams = self.size * self.game.facts.seats // len(self.game.lineup())
        group = playout.Group(batchsize=max(streams // 2, 1), reply=["a"])
        context = playout.GameContext(
            self.game, {"actor": group}, num_games=self.size, use_numpy=use_numpy, **keywords
        )
        context.reg_callback("actor", random_actor(context, "actor", seed=0))
        return context

    @functools.cached_property
    def run(self):
        """A run of PPO; its rate after the first update; and the seconds to write a checkpoint."""
        from playout.learn.trainer import Trainer

        save, saves, marks = Trainer._save, [], {}

        def done(trainer):
            marks.setdefault(trainer.learner.steps, trainer.seconds)
            times = list(marks.values())[1:]
            return len(times) > 1 and times[-1] - times[0] > 2 * SECONDS

        options = {"num_games": self.size, "T": 4, "epochs": 1, "lr": 1e-4, "num_eval": 0}
        options |= {"method": "ppo", "out": self.folder / "run", "quiet": True}
        with mock.patch.multiple(
            Trainer, _done=done, _save=lambda *own: saves.append(timed(save, *own))
        ):
            run = playout.train(self.game, **options)
        _, first, *_, last = marks
        return run, (last - first) / (marks[last] - marks[first]), saves[-1]


@dataclass
class Cell:
    rate: float | None = None
    peer: float | None = None
    least_seconds: float = 0.0
    """The part of the measurement that grows with the number of games."""
    peak_bytes: int = 0
    """Of the process, up to the end of the measurement."""
    note: str = ""

    def __str__(self):
        if self.rate is None:
            return self.note and f"({self.note})"
        return f"{self.rate:,.0f}" + (f" ({self.rate / self.peer:.2f})" if self.peer else "")


def timed(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def rate(step, least=1):
    """Call `step` for a while after a warm-up, and return the sum of its results in a second."""
    for seconds in (SECONDS / 4, SECONDS):
        began, total = time.perf_counter(), 0
        while total < least or time.perf_counter() - began < seconds:
            total += step()
    return total / (time.perf_counter() - began)


def picker(action, size):
    """Return a function from masks, or None, to random legal actions."""
    rng = np.random.default_rng(0)
    stock = random_actions(action, np.ones((size + 64, action.mask_width), np.bool_), rng)
    offsets = iter(lambda: int(rng.random() * 64), None)

    def pick(legal):
        if legal is None:
            return stock[(first := next(offsets)) : first + size]
        return random_actions(action, np.asarray(legal, np.bool_), rng)

    return pick


def learners_action(subject):
    return subject.game.role_of(0, subject.game.lineup()[0]).action


def vector_rate(subject, envs):
    pick = picker(learners_action(subject), subject.size)
    with contextlib.closing(envs):
        infos = envs.reset(seed=0)[1]

        def step():
            nonlocal infos
            infos = envs.step(pick(infos.get("action_mask")))[-1]
            return subject.size

        return rate(step, ROUNDS * subject.size)


def stepping_peer(subject):
    """The fastest vector environment that there is for the game."""
    name, size = subject.name, subject.size
    if name == "cartpole":
        envs = gymnasium.make_vec("CartPole-v1", size, "vector_entry_point", max_episode_steps=123)
    elif name.startswith("gym:"):
        envs = gymnasium.make_vec(name.removeprefix("gym:"), size, "sync", **GAMES[name])
    elif name.startswith("atari:"):
        from atari import ale_vector

        envs = ale_vector(name.removeprefix("atari:"), size, max_num_frames_per_episode=400)
    elif name == "go" and subject.go_peers and size <= 4096:
        command = [subject.go_peers, Path(__file__).with_name("go_peers.py")]
        line = f"envpool_steps {subject.game.size} {size}\n"
        return float(subprocess.run(command, input=line, capture_output=True, text=True).stdout)
    else:
        return None
    return vector_rate(subject, envs)


def memory(subject):
    """Bytes for each game, workers included, beyond what a context of one game takes."""

    def used(size):
        gc.collect()
        with Subject(subject.name, size, None).context() as context:
            while context.stats.decisions < 3 * size:
                context.run()
            family = [psutil.Process(), *psutil.Process().children(recursive=True)]
            return sum(process.memory_full_info().pss for process in family)

    if subject.size == 1:
        return Cell(0, note="")
    used(2)
    few = used(2)
    return Cell(max(used(subject.size) - few, 0) / (subject.size - 2))


def context(subject, use_numpy):
    with subject.context(use_numpy) as games:
        act = random_actor(games, "actor", seed=0)

        def step():
            batch = games.wait()
            games.steps(batch, act(batch))
            return batch.size

        own = rate(step, ROUNDS * subject.size)
    return Cell(own, stepping_peer(subject))


def make_vec(subject):
    if subject.game.facts.populations:
        return Cell()
    own = vector_rate(subject, playout.make_vec(subject.game, subject.size))
    return Cell(own, stepping_peer(subject))


def sb3_peer(subject):
    from stable_baselines3.common.env_util import make_vec_env

    (most_steps,) = GAMES[subject.name].values()
    twin = functools.partial(gymnasium.make, TWINS[subject.name], max_episode_steps=most_steps)
    return make_vec_env(twin, subject.size)


def sb3(subject):
    if subject.game.facts.populations:
        return Cell()
    pick = picker(learners_action(subject), subject.size)
    has_masks = subject.game.role_of(0, subject.game.lineup()[0]).legal is not None

    def steps(envs, masks):
        with contextlib.closing(envs):
            envs.reset()
            return rate(lambda: len(envs.step(pick(masks(envs)))[1]), ROUNDS * subject.size)

    own = steps(
        playout.make_sb3(subject.game, subject.size),
        lambda envs: envs.env_method("action_masks") if has_masks else None,
    )
    return Cell(own, steps(sb3_peer(subject), lambda envs: None) if subject.name in TWINS else None)


def pettingzoo(subject):
    if subject.size > 1 or not subject.is_compiled:
        return Cell()
    from pettingzoo import AECEnv
    from pettingzoo.classic.connect_four import connect_four

    rng = np.random.default_rng(0)

    def action(env, agent, seen):
        mask = seen.get("action_mask") if isinstance(seen, dict) else None
        if isinstance(mask, tuple):
            return [part.argmax() for part in mask]
        if mask is None:
            return 0 * env.action_space(agent).sample() + (rng.random() < 0.5)
        legal = mask.nonzero()[0]
        return legal[int(rng.random() * len(legal))]

    def turn(env):
        if not env.agents:
            env.reset()
        seen, _, terminated, truncated, _ = env.last()
        env.step(None if terminated or truncated else action(env, env.agent_selection, seen))
        return not (terminated or truncated)

    def steps(env):
        observations = env.reset(seed=0)

        def together():
            nonlocal observations
            seen = observations[0] if env.agents else env.reset()[0]
            actions = {agent: action(env, agent, seen[agent]) for agent in env.agents}
            observations = env.step(actions)
            return len(actions)

        return rate(functools.partial(turn, env) if isinstance(env, AECEnv) else together)

    own = steps(playout.make_pettingzoo(subject.name, **GAMES[subject.name]))
    return Cell(own, steps(connect_four.raw_env()) if subject.name == "connect_four" else None)


def train(subject):
    (run, own, _), peer = subject.run, None
    if subject.name.startswith("gym:") and subject.size <= 4096:
        from stable_baselines3 import PPO

        options = json.loads((run.path / "config.json").read_text())["options"]
        layers = [options["model"]["width"]] * options["model"]["depth"]
        peers = PPO(
            "MlpPolicy",
            sb3_peer(subject),
            n_steps=3,
            n_epochs=1,
            batch_size=min(options["method"]["minibatch"], 3 * subject.size),
            policy_kwargs={"net_arch": layers},
        )
        peer = rate(lambda: peers.learn(1, reset_num_timesteps=False).n_steps * subject.size)
    return Cell(own, peer, least_seconds=6 * subject.size / own)


def evaluate(subject):
    """One episode in each game, with the set-up."""
    contexts, sizes = [], {"num_eval": subject.size, "num_games": subject.size}

    def watch(context, actors):
        contexts.append(context)
        return actors

    def play():
        playout.evaluate(subject.game, subject.run[0], watch=watch, **sizes)
        return contexts.pop()._stats.decisions

    subject.run  # noqa: B018
    began, decisions = time.perf_counter(), play()
    seconds = time.perf_counter() - began
    return Cell(rate(play) if seconds < SECONDS else decisions / seconds, least_seconds=seconds)


def search(subject):
    """Leaves come to a callback that gives every move the same prior."""
    if not subject.is_compiled or not subject.game.agents:
        return Cell()
    first, *others = subject.game.lineup()
    searcher = first.replace(type="AI_MCTS", leaves="network", simulations=8)
    game = playout.make(subject.game, players=[searcher, *others])
    groups = {"leaves": playout.Group(batchsize=subject.size, reply=["pi", "V"])}
    with playout.GameContext(game, groups, num_games=subject.size, use_numpy=True) as context:
        context.reg_callback("leaves", lambda batch: {"pi": batch["legal"] / 512, "V": 0.0})

        def move():
            before = context.stats.decisions
            while context.stats.decisions == before:
                context.run()
            return 8 * (context.stats.decisions - before)

        own = rate(move)
    return Cell(own, least_seconds=16 * subject.size / own)


def records(subject):
    if subject.name != "go":
        return Cell()
    folder = str(subject.folder / "sgf")
    playout.evaluate("go", size=13, players="type=AI_LIGHT", num_eval=200, save_sgf=folder)
    game = playout.make("go", size=13, list_file=folder)
    groups = {"train": playout.Group(batchsize=subject.size, input=["s", "offline_a", "winner"])}
    with playout.GameContext(game, groups, num_games=subject.size, use_numpy=True) as context:
        return Cell(rate(lambda: context.wait().size))


def replays(subject):
    """One game in 100 is kept. The ratio is to the same episodes with none kept."""

    episodes = max((200 if subject.is_compiled else 100) // subject.size, 1)
    if subject.name.startswith("atari:") and episodes > 1:
        return Cell(note="time")

    def play(keep):
        with subject.context(max_episodes=episodes) as context:
            if keep:
                context.save_replays(f"{tempfile.mkdtemp(dir=subject.folder)}/", replay_every=100)
            context.run()
            began, before = time.perf_counter(), context.stats.decisions
            while context.run():
                pass
            decisions = context.stats.decisions - before
        return decisions, time.perf_counter() - began

    if subject.size == 1:
        play(keep=True)  # Compiles.
    (kept, seconds), (plain, plain_seconds) = play(keep=True), play(keep=False)
    return Cell(kept / seconds, plain / plain_seconds, least_seconds=seconds + plain_seconds)


def checkpoints(subject):
    """Games in a second, to write a run's checkpoint and to load its policy from that."""
    run, own, seconds = subject.run
    seconds += timed(playout.load_policy, run)
    return Cell(subject.size / seconds, least_seconds=6 * subject.size / own)


def within_limits(measure):
    def cell(subject):
        if subject.name.startswith("atari:") and subject.size > MOST_OF_ATARI:
            return Cell(note="limit")
        try:
            return measure(subject)
        except playout.PlayoutError as error:
            if "memory" not in str(error).lower():
                raise
            return Cell(note="memory")

    return cell


MEMORY = "memory, bytes a game"
INTERFACES = {
    name: within_limits(measure)
    for name, measure in {
        MEMORY: memory,
        "GameContext, NumPy": functools.partial(context, use_numpy=True),
        "GameContext, torch": functools.partial(context, use_numpy=False),
        "make_vec": make_vec,
        "make_sb3": sb3,
        "make_pettingzoo": pettingzoo,
        "train": train,
        "eval": evaluate,
        "search, simulations": search,
        "records, positions": records,
        "replays": replays,
        "checkpoints, games": checkpoints,
    }.items()
}
