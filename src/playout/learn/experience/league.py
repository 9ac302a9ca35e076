"""The learner's opponents: frozen checkpoints, scripts, and past versions of itself."""

import copy
import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from playout.batching.context import GameContext
from playout.batching.group import Group
from playout.batching.tensors import find_device
from playout.common.errors import PlayoutError
from playout.common.options import Count, NonNegative, Options, Range, checked
from playout.common.prefixes import under, within
from playout.games.contract import Game
from playout.games.players import AI_NN, Player, labels_of, learner_in, parse_players
from playout.learn.experience import Orders, arrays_of, load_arrays
from playout.learn.policy import Policy, stored_network
from playout.learn.purposes import Purpose, derive_seed
from playout.learn.run_folder import open_checkpoint
from playout.learn.sampler import MaskedSampler
from playout.learn.seating import as_trained
from playout.learn.tally import Tally

if TYPE_CHECKING:
    from playout.learn.config import RunConfig
    from playout.learn.learner import Learner

WEIGHT = "weight"
_PAST = "past"
_REMEMBERED_GAMES = 1000  # The rates that decide who is met follow about this many.
_LEAST_SHORTFALL = 0.05  # So that a beaten opponent is still met, and a relapse is noticed.


@dataclass(frozen=True, kw_only=True)
class LeagueOptions(Options):
    """Several opponents, in a game of two seats."""

    league: str = ""
    """Opponents in place of the one in players, split by ';'. Each may have a load and a weight."""
    past_versions: Annotated[int, Range(0, 64)] = 0
    """Frozen copies of the learner are opponents too: the latest, and a sample of the earlier."""
    past_steps: Count = 500_000
    """Decisions between copies."""
    past_weight: NonNegative = 1.0
    """How often the copies together are met, where an opponent without a weight has 1."""
    league_focus: Annotated[float, Range(0, 10)] = 1.0
    """Weights are multiplied by the share of games not won against each, to this power."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("past_steps", "past_weight"):
            if not self.past_versions and getattr(self, name) != getattr(LeagueOptions, name):
                raise PlayoutError(f"{name} has no effect unless past_versions is above 0.")
        if not self.is_on and self.league_focus != LeagueOptions.league_focus:
            raise PlayoutError("league_focus has no effect without league or past_versions.")

    @property
    def is_on(self) -> bool:
        return bool(self.league or self.past_versions)


class League:
    """After each update it draws, for every game, whom the learner meets in the next episode.

    The learner keeps its seat in a game, so that its rows form one stream.
    """

    @staticmethod
    def is_wanted(config: "RunConfig") -> bool:
        return config.sections["league"].is_on or any(one.load for one in config.game.lineup())

    def __init__(self, config: "RunConfig", game: Game, tally: Tally) -> None:
        self._options: LeagueOptions = config.sections["league"]
        self._config, self._tally, self._seed = config, tally, config.training.seed
        lineup = game.lineup()
        learners = [player for player in lineup if player.type == AI_NN and not player.load]
        if (
            game.facts.seats != 2
            or game.facts.populations
            or (len(lineup), len(learners)) != (2, 1)
        ):
            raise PlayoutError(
                "league, past_versions and a player's load key need a game of two seats, and "
                f"players with one {AI_NN} that learns and one opponent."
            )
        self.learner = learner_in(lineup)
        rival = lineup[1 - lineup.index(self.learner)]
        self._seat = 1 if len(game.seatings()) > 1 else lineup.index(rival)
        if self._options.league:
            game.check_named_opponents("league")
        self._policies: dict[str, Policy] = {}
        named = parse_players(self._options.league or [rival])
        self._weights = [_weight_of(player) for player in named]
        labels = labels_of(named) if self._options.league else [rival.name]
        self._opponents = [
            self._seated(game, player.without({WEIGHT}).replace(name=label))
            for player, label in zip(named, labels, strict=True)
        ]
        if self._options.league and rival.load:
            as_trained(game, self._seat, rival, open_checkpoint(rival.load))  # Not only at the end.
        self._fixed = len(self._opponents)
        self._opponents += self._past_selves(game)
        self._check(game)
        self.game = dataclasses.replace(game, players=self._lineup(self._opponents[0]))
        """With the first opponent, which the context is opened with."""
        self._copies = 0  # Of the learner, made so far.
        self._results = np.zeros((len(self._opponents), 2))  # Recent wins and games.

    def groups(self, batchsize: int, inputs: tuple[str, ...]) -> dict[str, Group]:
        """Return a group for each opponent that has a network. The learner's takes `inputs`."""
        needs = {one.name: inputs for one in self._opponents[self._fixed :]}
        needs |= {name: policy.inputs for name, policy in self._policies.items()}
        return {
            _group(name): Group(batchsize=batchsize, input=keys, reply=["a"], player=name)
            for name, keys in needs.items()
        }

    def connect(self, context: GameContext, learner: "Learner") -> None:
        self._context, self._learner = context, learner
        for opponent in self._opponents[self._fixed :]:
            self._policies[opponent.name] = self._policy(copy.deepcopy(learner.averaged))
        for name, policy in self._policies.items():
            context.reg_callback(_group(name), lambda batch, act=policy: {"a": act(batch)["a"]})  # type: ignore[misc]
        for opponent in self._opponents:  # So that their numbers never depend on the draws.
            context.assign([], self._lineup(opponent))
        self._numbers = [context.players.index(opponent) for opponent in self._opponents]
        self._seatings = len(self.game.seatings())
        self._draw_opponents()

    def after_update(self) -> None:
        due = self._learner.steps // self._options.past_steps + 1
        if self._options.past_versions and self._copies < due:
            self._keep_a_copy()
            self._copies += 1
        if len(self._opponents) > 1:
            self._draw_opponents()

    def state(self) -> dict[str, np.ndarray]:
        state = {"copies": np.array(self._copies), "results": self._results}
        for number, policy in enumerate(self._policies.values()):
            state |= under(f"{number}.weights.", arrays_of(policy.network))
            state |= under(f"{number}.policy.", policy.state_dict())
        return state

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        """The frozen weights come from here too, as the run that they were read from may go on."""
        self._copies, self._results[:] = int(state["copies"]), state["results"]
        for number, policy in enumerate(self._policies.values()):
            load_arrays(policy.network, within(f"{number}.weights.", state))
            policy.load_state_dict(within(f"{number}.policy.", state))

    def orders(self) -> Orders:
        networks = [policy.network for policy in self._policies.values()]
        return {
            "opponents": (self._copies, lambda: (self._copies, list(map(arrays_of, networks)))),
            "results": (self._learner.updates, lambda: self._results),
        }

    def obey(self, name: str, order: Any) -> bool:
        """Return whether the order was the league's."""
        if name == "opponents":
            self._copies, weights = order
            for policy, arrays in zip(self._policies.values(), weights, strict=True):
                load_arrays(policy.network, arrays)
        elif name == "results":
            self._results[:] = order
            self._draw_opponents()
        return name in ("opponents", "results")

    def _seated(self, game: Game, player: Player) -> Player:
        player = game.checked_player(player)
        if not player.needs_network:
            return player
        if player.type != AI_NN or not player.load:
            raise PlayoutError(
                f"The opponent '{player}' cannot train: one with a network must be an {AI_NN} "
                "with a load key. For copies of the learner, give past_versions."
            )
        checkpoint = open_checkpoint(player.load)
        player = as_trained(game, self._seat, player, checkpoint)
        self._policies[player.name] = self._policy(stored_network(checkpoint, None))
        return player

    def _past_selves(self, game: Game) -> list[Player]:
        twin = self.learner.without(game.opening_keys())
        return [twin.replace(name=f"{_PAST}{n}") for n in range(self._options.past_versions)]

    def _check(self, game: Game) -> None:
        names = [self.learner.name, _PAST, *(opponent.name for opponent in self._opponents)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise PlayoutError(f"Two players of the league are named {twice[0]!r}.")
        roles = {game.role_of(seat, self.learner) for seat in (0, 1)}
        if self._options.past_versions and len(roles) > 1:
            raise PlayoutError(
                f"past_versions is not for {game.title}: its seats differ, so the learner cannot "
                "take the other one."
            )
        if not sum(self._weights) + self._options.past_weight * self._options.past_versions:
            raise PlayoutError("Every opponent of the league has the weight 0.")
        roles.add(game.role_of(self._seat, self._opponents[0]))
        for one in self._opponents:
            game.lineup(self._lineup(one))
            if one.type in game.facts.scripts:
                continue
            role = game.role_of(self._seat, one)
            is_like_learner = role == game.role_of(self._seat, self.learner)
            if role not in roles or (
                one.load and one != self._opponents[0] and not is_like_learner
            ):
                raise PlayoutError(
                    f"The opponent '{one}' sees or acts otherwise than the learner, as only the "
                    "first of league may."
                )

    def _policy(self, network: Any) -> Policy:
        seed = derive_seed(derive_seed(self._seed, Purpose.OPPONENT_ACTIONS), len(self._policies))
        return Policy(network.to(find_device(self._config.machine.device)), MaskedSampler(), seed)

    def _lineup(self, opponent: Player, turn: int = 0) -> tuple[Player, Player]:
        return (self.learner, opponent) if self._seat != turn else (opponent, self.learner)

    def _keep_a_copy(self) -> None:
        """The first place has the latest copy. The one that it had may go on in another place.

        Those places hold a uniform sample of all earlier copies (Vitter's reservoir).
        """
        places = [self._policies[one.name].network for one in self._opponents[self._fixed :]]
        rng = np.random.default_rng([self._seed, Purpose.KEPT_COPIES, self._copies])
        is_full = self._copies >= len(places)
        place = int(rng.integers(1, self._copies + 1)) if is_full else self._copies
        if 0 < place < len(places):
            places[place].load_state_dict(places[0].state_dict())
            self._results[self._fixed + place] = self._results[self._fixed]
        places[0].load_state_dict(self._learner.averaged.state_dict())
        self._results[self._fixed] = 0

    def _chances(self) -> np.ndarray:
        past, options = len(self._opponents) - self._fixed, self._options
        filled = min(max(self._copies, 1), past)
        weights = self._weights + [options.past_weight / filled for _ in range(filled)]
        wins, games = self._results.T
        shortfall = np.maximum(1 - (wins + 1) / (games + 2), _LEAST_SHORTFALL)
        chances = np.pad(weights, (0, past - filled)) * shortfall**options.league_focus
        return chances / chances.sum()

    def _draw_opponents(self) -> None:
        rng = np.random.default_rng([self._seed, Purpose.OPPONENT_DRAWS, self._learner.updates])
        games = np.arange(self._context.num_games)
        drawn = rng.choice(len(self._opponents), len(games), p=self._chances())
        for number, opponent in enumerate(self._opponents):
            for turn in range(self._seatings):
                chosen = games[(drawn == number) & (games % self._seatings == turn)]
                self._context.assign(chosen, self._lineup(opponent, turn))

    def count(self, episodes: np.ndarray) -> None:
        if not self.game.facts.has_winner:
            return
        for index, number in enumerate(self._numbers):
            outcomes = episodes["outcome"][episodes["player"] == number]
            if len(outcomes):
                result = (int((outcomes == -1).sum()), len(outcomes))
                self._results[index] *= (1 - 1 / _REMEMBERED_GAMES) ** len(outcomes)
                self._results[index] += result
                name = self._opponents[index].name if index < self._fixed else _PAST
                self._tally.add(f"win_rate_vs_{name}", *result)


def _group(name: str) -> str:
    return f"opponent {name}"


def _weight_of(player: Player) -> float:
    given = dict(player.settings).get(WEIGHT, 1)
    try:
        return checked(WEIGHT, float(given), NonNegative)
    except ValueError as error:
        raise PlayoutError(
            f"In the player '{player}': weight must be a number from 0 up."
        ) from error
