"""Play exactly N games between any mix of networks, scripts and agents."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from playout.batching.context import GameContext
from playout.batching.group import Batch, Group
from playout.batching.tensors import find_device
from playout.common.errors import PlayoutError, unknown
from playout.common.options import (
    Count,
    NumGames,
    Options,
    Range,
    Seed,
    deal_out,
    values_of,
)
from playout.games import registry
from playout.games.contract import Game
from playout.games.players import AI_NN, Player, format_players, parse_players
from playout.games.registry import AnyGame
from playout.learn.checkpoint import Checkpoint
from playout.learn.config import Machine
from playout.learn.policy import Policy, stored_network
from playout.learn.results import Evaluation, summarise
from playout.learn.run_folder import open_checkpoint
from playout.learn.sampler import MaskedSampler
from playout.learn.threads import acting_threads, torch_threads

Actor = Callable[[Batch], Mapping[str, Any]]

FIRST_EVALUATION_STREAM = 2**40
"""Training counts its streams from 0, so no seed makes an evaluation replay a training game."""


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


SECTIONS = {"match": Match, "machine": Machine, "sampler": MaskedSampler}


def evaluate(
    game: AnyGame,
    load: str | Path | None = None,
    *,
    policy: Actor | None = None,
    model: str | type | None = None,
    **options: Any,
) -> Evaluation:
    """Play `num_eval` games, and return the figures from the first-named player's side.

    Args:
        load: the run or checkpoint that plays each AI_NN without a `load` key of its own. Its game
            options and players are the defaults.
        policy: a callback that plays those AI_NN instead.
        model: your own model's class or `file.py:Name`, for a run that was trained elsewhere.
        options: the flags of `playout eval`, the game's among them.
    """
    checkpoint = None if load is None else open_checkpoint(load)
    if checkpoint is not None and policy is not None:
        raise PlayoutError("Give either load or policy, not both.")
    game_class, defaults = game_defaults(game, checkpoint)
    sections = deal_out({**SECTIONS, "game": game_class}, options, defaults)
    match, machine, sampler, game = sections.values()
    assert isinstance(game, Game)
    if checkpoint is not None:
        checkpoint.check_game(game.title)
        if not any(player.type == AI_NN and not player.load for player in game.lineup()):
            raise PlayoutError(
                f"{load} was given to load, but no player is an {AI_NN} that needs it."
            )
    lineup, actors = list(_one_for_each_seat(game)), {}
    for place, player in enumerate(lineup):
        if player.type != AI_NN:
            continue
        source = open_checkpoint(player.load) if player.load else checkpoint
        if source is None and policy is None:
            raise PlayoutError(
                f"The player '{player}' needs a trained network: give --load RUN. For scripts "
                f"alone, give --players with types from {', '.join(game.player_types()[1:])}."
            )
        if source is None:
            actors[player.name] = policy
            continue
        source.check_game(game.title)
        lineup[place] = player = _as_trained(game, player, source)
        source.check_role(game, game.role_of(place, player))
        network = stored_network(source, model).to(find_device(machine.device))
        actors[player.name] = Policy(network, sampler, derive_seed(match.seed, place))
    return play(dataclasses.replace(game, players=lineup), actors, match, machine)


def play(game: Game, actors: Mapping[str, Any], match: Match, machine: Machine) -> Evaluation:
    """Play a match in which `actors`, by player name, answer for the AI_NN players."""
    game = dataclasses.replace(game, players=_one_for_each_seat(game))
    lineup, seatings = game.lineup(), game.seatings()
    if len({player.name for player in lineup}) < len(lineup):
        raise PlayoutError("The players of an evaluation need different names.")
    # Games go in sets, one for each seating, that meet the same chance. Each slot's share of them
    # is fixed in advance: counting those that finish first would favour short games.
    slots = min(match.num_eval, max(match.num_games // len(seatings), 1) * len(seatings))
    slots = game.fixed_count or slots
    ids, names = np.arange(slots), [player.name for player in lineup]
    if match.side not in (None, *names):
        raise unknown("side", match.side, names)
    side = names.index(match.side or names[0])
    groups = {
        name: Group(
            batchsize=max(slots // 2, 1), input=["s", "legal", "seq"], reply=["a"], player=name
        )
        for name in actors
    }
    networks = [actor.network for actor in actors.values() if isinstance(actor, Policy)]
    threads = [acting_threads(network, machine.torch_threads) for network in networks]
    longest = max(match.max_decisions, game.facts.most_decisions)
    finished: list[np.ndarray] = []
    context = GameContext(
        game,
        groups,
        num_games=slots,
        seed=match.seed,
        max_episodes=(match.num_eval - ids + slots - 1) // slots,
        streams=FIRST_EVALUATION_STREAM + ids // len(seatings),
        **machine.for_context,
    )
    with context, torch_threads(1 if set(threads) == {1} else machine.torch_threads):
        rotate_seats(context)
        for name, actor in actors.items():
            context.reg_callback(name, functools.partial(_answer, actor, longest))
        context.on_episodes(lambda episodes: finished.append(episodes[episodes["player"] == side]))
        while context.run():
            pass
    if context.pool.lost_episodes:  # Leaving them out could bias the figures.
        raise PlayoutError(f"{context.pool.lost_episodes} games were lost with their worker.")
    if not sum(map(len, finished)):
        raise PlayoutError(
            f"No life of the player '{lineup[side]}' began in {match.num_eval} games."
        )
    return summarise(np.concatenate(finished), game.facts, format_players(lineup))


def _answer(actor: Actor, longest: int, batch: Batch) -> dict[str, Any]:
    if batch["seq"].max() >= longest:
        raise PlayoutError(
            f"A game has not ended after max_decisions={longest:,}. Raise that, or "
            """give the game a time limit, such as --env_kwargs '{"max_episode_steps": 1000}'."""
        )
    return {"a": actor(batch)["a"]}


def rotate_seats(context: GameContext) -> None:
    """Deal the rotations of the lineup out over the games, so that no player keeps one seat."""
    seatings = context.game.seatings()
    for turn, seating in enumerate(seatings):
        context.assign(np.arange(turn, context.num_games, len(seatings)), seating)


def derive_seed(seed: int, purpose: int) -> int:
    """Return a seed for PyTorch that shares nothing with that of another seed or purpose."""
    return int(np.random.SeedSequence([seed, purpose]).generate_state(1, np.uint64)[0] >> 1)


def game_defaults(game: AnyGame, checkpoint: Checkpoint | None) -> tuple[type, dict[str, Any]]:
    """Return a game's class, and the options that it has or that the checkpoint trained with."""
    if isinstance(game, Game):
        return type(game), {**game.command_defaults, **values_of(game)}
    cls = registry.class_of(game)
    if checkpoint is None:
        return cls, dict(cls.command_defaults)
    checkpoint.check_class(cls)
    return cls, {**cls.command_defaults, **checkpoint.config["options"]["game"]}


def _one_for_each_seat(game: Game) -> tuple[Player, ...]:
    """Split a player who holds every seat, so that one of them can be the first-named."""
    lineup = game.lineup()
    if len(lineup) == game.facts.seats or game.facts.populations:
        return lineup
    return tuple(lineup[0].replace(name=f"player{seat}") for seat in range(game.facts.seats))


def _as_trained(game: Game, player: Player, checkpoint: Checkpoint) -> Player:
    """Fill in the settings that a network trained with, such as its frame skip."""
    trained = parse_players(checkpoint.config["options"]["game"]["players"])
    learner = next(one for one in trained if one.type == AI_NN)
    return game.checked_player(player.replace(**dict(learner.settings) | dict(player.settings)))
