"""A search plays every seat with the network, which learns from the finished games."""

import dataclasses
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
import torch

from playout.batching import keys
from playout.batching.context import GameContext
from playout.batching.group import Batch, Group
from playout.common.errors import PlayoutError
from playout.common.memory import check_memory
from playout.common.options import Count, Fraction, Options, Range, option_types
from playout.common.prefixes import under, within
from playout.games.contract import CompiledGame
from playout.games.players import AI_MCTS, AI_NN, AI_REDUCED_MCTS, Player, parse_players
from playout.learn.experience import TRAIN, Experience, Orders
from playout.learn.experience.replay import ReplayBuffer
from playout.learn.experience.resignation import Resignation
from playout.learn.learner import Learner
from playout.learn.match import Match, play
from playout.learn.methods.returns import lambda_returns
from playout.learn.policy import Policy
from playout.learn.progress import Wait
from playout.learn.purposes import Purpose, derive_seed
from playout.learn.results import Evaluation, elo_difference
from playout.learn.sampler import MaskedSampler
from playout.search.options import SearchOptions, with_defaults
from playout.search.player import SearchPlayer
from playout.search.simulation import in_turns

_SEARCHER = "self"
_LIVES_IN_AN_UPDATE = 16
_NOISELESS = {"epsilon": 0.0, "gumbel_noise": False, "sample_moves": 0}
Steps = Annotated[int, Range(0, 2**62)]


@dataclass(frozen=True, kw_only=True)
class SelfPlayOptions(Options):
    """Self-play."""

    replay_size: Annotated[int, Range(1, 10**9)] = 100_000
    """The most positions that are kept to train on."""
    replay_share: Fraction = 0.5
    """Only this latest share of all the positions so far is trained on."""
    replay_start: Count = 1000
    """Positions that are played before training begins."""
    replay_ratio: Annotated[float, Range(0.001, 1000)] = 4.0
    """Positions trained on for each that is played."""
    value_lambda: Fraction = 0.9
    """At 1 the value learns the game's result. Below, it leans on the values of later searches."""
    wrong_resignations: Fraction = 0.05
    """Unless mcts_resign is given, its margin adapts to this error rate; 0 never resigns."""
    gate_steps: Steps = 0
    """Above 0, new weights play only after winning a match, which is held this often."""
    gate_games: Count = 100
    """Games in that match."""
    gate_score: Fraction = 0.55
    """The share of its points that they need."""
    rate_steps: Steps = 100_000
    """Decisions between ratings against fixed opponents; 0 turns them off."""
    rate_games: Count = 20
    """Games against each opponent."""
    rate_against: str = "type=AI_RANDOM,name=random;type=AI_MCTS,name=playouts,simulations=1000"
    """The opponents, split by ';'. Each gives the metric elo_vs_NAME."""


class SelfPlay(Experience):
    sections: ClassVar[Mapping[str, type]] = {"self_play": SelfPlayOptions, "search": SearchOptions}
    player_options: ClassVar[Mapping[str, str]] = {"self_play": "rate_against"}
    batch_axis, wants_tensors = None, False

    def _open(self) -> GameContext:
        config, game = self.config, self.config.game
        self._options: SelfPlayOptions = config.sections["self_play"]
        self._search: SearchOptions = config.sections["search"]
        if not isinstance(game, CompiledGame) or not game.facts.needs_actions:
            raise PlayoutError(
                f"Self-play needs compiled rules to play, and {game.title} has none."
            )
        if not in_turns(game.rules) and game.facts.seats > 1:
            raise PlayoutError(f"Self-play needs a game of turns, and {game.title} is not one.")
        if self._search.mcts_discount < 1 and game.facts.seats > 1:
            raise PlayoutError("In self-play, mcts_discount is for games of one seat.")
        if config.sections["sampler"] != MaskedSampler():
            raise PlayoutError(f"Self-play takes no sampler: {MaskedSampler.NOT_FOR_SEARCH}")
        judged = next((player for player in game.lineup() if player.needs_network), None)
        if judged is None or any(one.type == AI_REDUCED_MCTS for one in game.lineup()):
            raise PlayoutError(
                f"In self-play, players is the closing match. It needs an {AI_NN}, or an "
                f"{AI_MCTS} with leaves=network; {AI_REDUCED_MCTS} would lack a forward model."
            )
        own = dict(judged.with_only(option_types(game.player_settings)).settings)
        self._player = with_defaults(
            Player(AI_MCTS, name=_SEARCHER, leaves="network", **own), self._search.changed(game)
        )
        self._opponents = [
            game.checked_player(one.replace(name=one.name or f"opponent{number}"))
            for number, one in enumerate(parse_players(self._options.rate_against))
            if self._options.rate_steps and game.facts.is_duel
        ]
        if any(one.needs_network for one in self._opponents):
            raise PlayoutError("rate_against takes scripts, engines and searches with playouts.")
        if self._options.gate_steps and not game.facts.is_duel:
            raise PlayoutError(f"gate_steps needs two seats and a winner; {game.title} lacks them.")
        rows = config.training.num_games * self._search.mcts_rollout_per_batch
        versions = [] if self._games is None else ["rv"]
        groups = {
            "leaves": Group(
                batchsize=max(rows, config.training.num_games), reply=["pi", "V", "rv"]
            ),
            TRAIN: Group(
                batchsize=config.training.batchsize or _LIVES_IN_AN_UPDATE,
                input=["s", "legal", "search_policy", "V", "r", "plays_out", *versions],
                player=_SEARCHER,
                lives=True,
            ),
        }
        playing = dataclasses.replace(game, players=[self._player])
        return self._context(playing, groups)

    def connect(self, learner: Learner) -> None:
        self._learner, options, game = learner, self._options, self.config.game
        agent = self.context.agent(_SEARCHER)
        assert isinstance(agent, SearchPlayer)
        self._agent = agent
        agent.forest_for(self.context.pool, 0)  # Compiles now, and not in the training time.
        adapts = options.wrong_resignations and not agent.resign and game.facts.is_duel
        self._resignation = Resignation(
            agent.resign, options.wrong_resignations if adapts else None
        )
        size = options.replay_size * self.context.params.observation.nbytes
        check_memory(size, f"replay_size={options.replay_size:,}")
        self._buffer, self._symmetries = ReplayBuffer(options.replay_size), game.symmetries()
        learner.publishes = not options.gate_steps
        self.context.reg_callback("leaves", learner.value_leaves)
        self.context.reg_callback(TRAIN, self.take_in)
        self.context.on_episodes(self.announce)
        self.listeners.append(self._count)

    def orders(self) -> Orders:
        margin = self._resignation.margin
        return super().orders() | {"resign": (margin, lambda: margin)}

    def obey(self, name: str, order: Any) -> None:
        if name == "resign":
            self._agent.resign = order
        else:
            super().obey(name, order)

    def awaited(self) -> Wait | None:
        played, needed = self._buffer.total, self._options.replay_start
        return Wait("positions", played, needed) if played < needed else None

    def state(self) -> dict[str, np.ndarray]:
        replay = under("replay.", self._buffer.state())
        return replay | under("resignation.", self._resignation.state())

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        self._buffer.load_state(within("replay.", state))
        self._resignation.load_state(within("resignation.", state))
        self._agent.resign = self._resignation.margin

    def take_in(self, lives: Batch) -> None:
        """Store a batch of finished lives, [L, B, ...] by key, and train on what that allows."""
        valid, options = lives["valid"], self._options
        if "rv" in lives:
            self.tally.add("lag", self._learner.updates - lives["rv"][valid].mean())
        values = torch.from_numpy(lives["V"])
        targets = lambda_returns(
            torch.from_numpy(lives["r"]),
            torch.cat([values[1:], torch.zeros_like(values[:1])]),  # Padding is zeros.
            torch.zeros_like(values, dtype=torch.bool),
            discount=self._search.mcts_discount,
            trace=options.value_lambda,
        )
        rows = {key: lives[key][valid] for key in ("legal", "search_policy")}
        s = _packed(lives["s"], valid, self.context.params.observation.dtype)
        self._buffer.add(rows | {"s": s, "outcome": targets.numpy()[valid]})
        self._watch_resignations(lives)
        if self._buffer.total >= options.replay_start:
            before = self._learner.steps
            self._learn(self._buffer.total - before)
            if _passes(options.gate_steps, before, self._learner.steps):
                self._gate()
            if _passes(options.rate_steps, before, self._learner.steps):
                self._rate()

    def _learn(self, steps: int) -> None:
        options, learner = self._options, self._learner
        rng = np.random.default_rng(
            [self.config.training.seed, Purpose.REPLAY_DRAWS, learner.updates]
        )
        latest = max(options.replay_start, round(options.replay_share * self._buffer.total))
        rows = self._buffer.sample(max(round(steps * options.replay_ratio), 1), latest, rng)
        if self._symmetries is not None:
            codes = rng.integers(len(self._symmetries), size=len(rows["legal"]))
            rows["s"] = self._symmetries.planes(rows["s"], codes)
            for key in ("legal", "search_policy"):
                rows[key] = self._symmetries.by_action(rows[key], codes)
        device = learner.network.value_scale.device
        batch = {
            key: keys.unpack(array, lambda part: torch.from_numpy(part).to(device))
            for key, array in rows.items()
        }
        self.tally.add_report(learner.update(batch, batch["s"], steps))

    def _watch_resignations(self, lives: Batch) -> None:
        if not self.config.game.facts.is_duel:
            return
        could_not_resign = lives["plays_out"][0] | (self._resignation.margin == 0)
        watched = could_not_resign & (lives["r"].sum(0) >= 0)
        lows = 1 + np.where(lives["valid"], lives["V"], np.inf).min(0)[watched]
        if len(lows):
            self.tally.add("wrong_resignations", self._resignation.observe(lows).sum(), len(lows))
        self._agent.resign = self._resignation.margin
        self.tally.add("resign_margin", self._resignation.margin)

    def _gate(self) -> None:
        """The noise of self-play stays on, or the match would be two games played over and over."""
        options, learner = self._options, self._learner
        best = self._player.replace(name="best", resign=0.0)
        result = self._match(best.replace(name=_SEARCHER), best, options.gate_games)
        score = (result.wins + result.draws / 2) / result.games
        self.tally.add("gate_score", score)
        self.tally.add("promoted", score >= options.gate_score)
        if score >= options.gate_score:
            learner.publish(learner.averaged)

    def _rate(self) -> None:
        began = time.perf_counter()
        for opponent in self._opponents:
            own = self._player.replace(**_NOISELESS, resign=0.0)
            result = self._match(own, opponent, self._options.rate_games)
            self.tally.add(f"elo_vs_{opponent.name}", elo_difference(result))
        self.seconds_aside += time.perf_counter() - began

    def _match(self, candidate: Player, opponent: Player, games: int) -> Evaluation:
        config, learner = self.config, self._learner
        actors = {candidate.name: Policy(learner.averaged, MaskedSampler(), seed=0)}
        actors |= {opponent.name: learner.actor} if opponent.needs_network else {}
        seed = derive_seed(config.training.seed + learner.steps, Purpose.SELF_PLAY_MATCHES)
        game = dataclasses.replace(config.game, players=[candidate, opponent])
        return play(game, actors, Match(num_eval=games, seed=seed), config.machine)

    def _count(self, episodes: np.ndarray) -> None:
        first = episodes[episodes["seat"] == 0]
        name = "mean_return" if self.config.game.facts.seats == 1 else "first_seat_return"
        if len(first):
            self.tally.add(name, first["score"].sum(), len(first))
            self.tally.add("mean_length", first["length"].sum(), len(first))


def _passes(period: int, before: int, after: int) -> bool:
    return period > 0 and after // period > before // period


def _packed(s: Any, valid: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Return the valid rows of an observation as one array, of records where it is nested."""
    if dtype.names is None:
        return s[valid]
    parts = list(s.values() if isinstance(s, Mapping) else s)
    fields = [_packed(part, valid, dtype[n].base) for n, part in enumerate(parts)]
    packed = np.zeros(fields[0].shape[: fields[0].ndim - dtype[0].ndim], dtype)
    for name, field in zip(dtype.names, fields, strict=True):
        packed[name] = field
    return packed
