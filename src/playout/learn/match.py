"""Play exactly N games between any mix of networks, scripts and agents."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from playout.batching.context import GameContext
from playout.batching.group import Batch, Group
from playout.batching.life_log import LIFE_INPUTS, Actor
from playout.common.errors import PlayoutError, unknown
from playout.common.options import Count, NumGames, Options, Range, Seed, option_types
from playout.games.contract import Game
from playout.games.players import AI_NN, AI_REDUCED_MCTS, Player
from playout.learn.machine import Machine
from playout.learn.planning import planning_groups
from playout.learn.policy import Policy
from playout.learn.populations import by_own_policies
from playout.learn.results import Evaluation, summarise
from playout.learn.threads import acting_threads, torch_threads
from playout.pools.agents import is_agent
from playout.records.replays.shelf import ReplayOptions
from playout.records.saving import SgfSaver
from playout.search.options import options_of

Watcher = Callable[[GameContext, Mapping[str, Actor]], Mapping[str, Actor]]
"""Is shown a match's context before it runs, and returns the actors that are to play."""

_MOST_LEAVES = 256  # In one batch; larger ones fall out of a processor's cache.
_MOST_LEAVES_ON_A_GPU = 16_384
FIRST_EVALUATION_STREAM = 2**40
"""Training counts its streams from 0, so no seed makes an evaluation replay a training game."""


class NoLives(PlayoutError):
    """The games were played, but the player whose figures are wanted was never born."""


@dataclass(frozen=True, kw_only=True)
class Match(Options):
    """How many games are played."""

    num_eval: Annotated[int, Range(1, 10**9)] = 1000
    """Exactly this many games count, half from each seat where there are two."""
    seed: Seed = 0
    """Decides the games and every draw."""
    num_games: NumGames = 1024
    """Games played side by side."""
    side: str | None = None
    """The name of the player whose figures are given. By default, the first."""
    max_decisions: Count = 100_000
    """A longer game is an error, since a policy may loop for ever where there is no time limit."""

    def quotas(self, slots: int) -> np.ndarray:
        """Fix each slot's share in advance: counting the first to finish favours short games."""
        return (self.num_eval - np.arange(slots) + slots - 1) // slots


@dataclass(frozen=True, kw_only=True)
class Saving(ReplayOptions):
    """What is kept of the games."""

    save_sgf: str | None = None
    """In Go, write each finished game into this folder."""

    def attach(self, context: GameContext, usual_every: int = 100, **keywords: Any) -> None:
        """For SGF, the context must keep its states."""
        if self.keeps_replays:
            own = {name: getattr(self, name) for name in option_types(ReplayOptions)}
            own["replay_every"] = self.replay_every or usual_every
            context.save_replays(**own, **keywords)
        elif self.replay_every is not None:
            raise PlayoutError("replay_every needs save_replay_prefix or cmd_dumper_prefix.")
        if self.save_sgf is not None:
            context.on_episodes(SgfSaver(context.game, self.save_sgf, context.pool.players))


def play(
    game: Game,
    actors: Mapping[str, Any],
    match: Match,
    machine: Machine,
    saving: Saving | None = None,
    watch: Watcher | None = None,
) -> Evaluation:
    """Play a match in which `actors`, by player name, answer for those who need a network."""
    game = dataclasses.replace(game, players=one_for_each_seat(game))
    lineup, seatings = game.lineup(), game.seatings()
    if len({player.name for player in lineup}) < len(lineup):
        raise PlayoutError("The players of an evaluation need different names.")
    # Games go in sets, one for each seating, that meet the same chance.
    slots = min(match.num_eval, max(match.num_games // len(seatings), 1) * len(seatings))
    slots = game.fixed_count or slots
    ids, names = np.arange(slots), [player.name for player in lineup]
    if match.side not in (None, *names):
        raise unknown("side", match.side, names)
    side = names.index(match.side or names[0])
    networks = [actor.network for actor in actors.values() if isinstance(actor, Policy)]
    caption = "; ".join(
        f"{name}: {one.caption}" for name, one in actors.items() if getattr(one, "caption", "")
    )
    planners = {p.name: p for p in lineup if p.type == AI_REDUCED_MCTS}
    planning = [planning_groups(player, actors[name]) for name, player in planners.items()]
    actors = {name: actor for name, actor in actors.items() if name not in planners}
    saving = saving or Saving()
    groups = {
        one.name: _group(game, one, actors[one.name], slots, saving, machine)
        for one in lineup
        if one.name in actors
    }
    groups |= {name: group for own in planning for name, (group, _) in own.items()}
    agents = [player.name for player in lineup if is_agent(game, player)]
    watchers = {
        f"rows, {name}": Group(batchsize=slots, input=["seq"], player=name) for name in agents
    }
    threads = [acting_threads(network, machine.torch_threads) for network in networks]
    longest = max(match.max_decisions, game.facts.most_decisions)
    finished: list[np.ndarray] = []
    context = GameContext(
        game,
        groups | watchers,
        num_games=slots,
        seed=match.seed,
        max_episodes=match.quotas(slots),
        streams=FIRST_EVALUATION_STREAM + ids // len(seatings),
        keep_states=saving.save_sgf is not None,
        **machine.for_context | ({} if watch else machine.place(game, slots)),
    )
    with context, torch_threads(1 if set(threads) == {1} else machine.torch_threads):
        rotate_seats(context)
        actors = by_own_policies(game, actors)
        for name, actor in (actors if watch is None else watch(context, actors)).items():
            answer = functools.partial(_answer, actor, longest, groups[name].reply)
            context.reg_callback(name, answer if groups[name].acts else _valuer(actor))
        for name, (_, callback) in (entry for own in planning for entry in own.items()):
            context.reg_callback(name, callback)
        for name in watchers:
            context.reg_callback(name, functools.partial(_check_length, longest))
        # The oldest replays are of the shortest games, so none is removed.
        every = math.ceil(match.num_eval / saving.max_replays)
        saving.attach(context, every, keep_first=True, caption=lambda: caption)
        context.on_episodes(lambda episodes: finished.append(episodes[episodes["player"] == side]))
        while context.run():
            pass
    if context.pool.lost_episodes:  # Leaving them out could bias the figures.
        raise PlayoutError(f"{context.pool.lost_episodes} games were lost with their worker.")
    if not sum(map(len, finished)):
        raise NoLives(f"No life of the player '{lineup[side]}' began in {match.num_eval} games.")
    return summarise(np.concatenate(finished), game)


def _group(
    game: Game, player: Player, actor: Actor, slots: int, saving: Saving, machine: Machine
) -> Group:
    if player.type == AI_NN:
        size, inputs = max(slots // 2, 1), ["s", "legal", "seq", *getattr(actor, "inputs", ())]
        if game.facts.populations:
            size, inputs = size * game.facts.seats, [*inputs, *LIFE_INPUTS]
        reply = ["a", "pi", "V"] if saving.keeps_replays and isinstance(actor, Policy) else ["a"]
        return Group(batchsize=size, input=inputs, reply=reply, player=player.name)
    if isinstance(actor, Policy):
        actor.check_searchable()
    most = _MOST_LEAVES_ON_A_GPU if machine.has_gpu else _MOST_LEAVES
    size = min(slots * options_of(player).leaves_at_once, most)
    return Group(batchsize=size, reply=["pi", "V"], player=player.name)


def _valuer(actor: Actor) -> Actor:
    if isinstance(actor, Policy):
        return actor.value_leaves
    return lambda batch: {key: value for key, value in actor(batch).items() if key in ("pi", "V")}


def _answer(actor: Actor, longest: int, keys: Sequence[str], batch: Batch) -> dict[str, Any]:
    _check_length(longest, batch)
    reply = actor(batch)
    return {key: reply[key] for key in keys}


def _check_length(longest: int, batch: Batch) -> None:
    if batch["seq"].max() >= longest:
        raise PlayoutError(
            f"A game has not ended after max_decisions={longest:,}. Raise that, or "
            """give the game a time limit, such as --env_kwargs '{"max_episode_steps": 1000}'."""
        )


def rotate_seats(context: GameContext) -> None:
    """Deal the rotations of the lineup out over the games, so that no player keeps one seat."""
    seatings = context.game.seatings()
    for turn, seating in enumerate(seatings):
        context.assign(np.arange(turn, context.num_games, len(seatings)), seating)


def one_for_each_seat(game: Game) -> tuple[Player, ...]:
    """Split a player who holds every seat, so that one of them can be the first-named."""
    lineup = game.lineup()
    if len(lineup) == game.facts.seats or game.facts.populations:
        return lineup
    return tuple(lineup[0].replace(name=f"player{seat}") for seat in range(game.facts.seats))
