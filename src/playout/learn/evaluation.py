"""`evaluate`: from options and checkpoints to a match, or to a test on records."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from playout.batching.life_log import Actor
from playout.batching.tensors import find_device
from playout.common.errors import PlayoutError
from playout.common.options import deal_out, option_types, values_of
from playout.games import registry
from playout.games.contract import Game
from playout.games.go.game import Go
from playout.games.players import AI_MCTS, AI_NN, SEARCHERS, Player, parse_players
from playout.games.registry import AnyGame
from playout.learn import trust
from playout.learn.checkpoint import Checkpoint
from playout.learn.delay import Delay
from playout.learn.machine import Machine
from playout.learn.match import Match, Saving, Watcher, one_for_each_seat, play
from playout.learn.pairings import Pairings
from playout.learn.parts import REGISTRIES
from playout.learn.policy import Policy, stored_network
from playout.learn.prediction import predict
from playout.learn.purposes import derive_seed
from playout.learn.run_folder import open_checkpoint
from playout.learn.sampler import MaskedSampler
from playout.learn.seating import as_trained
from playout.search.options import SearchOptions, overruled, with_defaults

SECTIONS = {
    "match": Match,
    "machine": Machine,
    "sampler": MaskedSampler,
    "search": SearchOptions,
    "saving": Saving,
    "delay": Delay,
}


def evaluate(
    game: AnyGame,
    load: str | Path | None = None,
    *,
    policy: Actor | None = None,
    model: str | type | None = None,
    watch: Watcher | None = None,
    round_robin: bool = False,
    **options: Any,
) -> Any:
    """Play `num_eval` games, and return the figures from the first-named player's side.

    The result is an Evaluation; with Go's `list_file`, it is a Prediction of the recorded moves.
    With more than two `players` in a game of two, it is a RoundRobin.

    Args:
        load: the run or checkpoint that serves each player without a `load` key of its own. Its
            game options and players are the defaults.
        policy: a callback that serves those players instead.
        model: your own model's class or `file.py:Name`, for a run that was trained elsewhere.
        watch: a hook for callers that want more of the games than these figures.
        round_robin: give a RoundRobin for just two players, too.
        options: the flags of `playout eval`, the game's among them.
    """
    checkpoint = None if load is None else open_checkpoint(load)
    if checkpoint is not None and policy is not None:
        raise PlayoutError("Give either load or policy, not both.")
    game_class, defaults = game_defaults(game, checkpoint)
    pairings = Pairings(game_class, defaults, options)
    if round_robin or pairings.are_needed():
        one_match = functools.partial(evaluate, policy=policy, model=model, watch=watch)
        return pairings.play(one_match, checkpoint)
    are_stored = checkpoint is not None and "players" not in options and not isinstance(game, Game)
    flags = {name: options.pop(name) for name in option_types(SearchOptions) if name in options}
    sections = deal_out({**SECTIONS, "game": game_class}, options, defaults)
    match, machine, sampler, _, saving, delay, game = sections.values()
    assert isinstance(game, Game)
    game.check_unscheduled()
    trust.vet_players(game.lineup(), "players", are_stored=are_stored)
    has_network = checkpoint is not None or policy is not None
    lineup, actors = _lineup(game, flags, has_network, are_stored), {}
    types = {player.type for player in lineup}
    if sampler != MaskedSampler() and types & {*SEARCHERS} and AI_NN not in types:
        raise PlayoutError(MaskedSampler.NOT_FOR_SEARCH)
    if delay.delay_T and (AI_NN not in types or policy is not None or not game.facts.needs_actions):
        raise PlayoutError(
            f"delay_T needs an {AI_NN} that plays from a checkpoint: it does not go together with "
            "a search, policy or list_file."
        )
    if checkpoint is not None:
        checkpoint.check_game(game.title)
        if not any(player.needs_network and not player.load for player in lineup):
            raise PlayoutError(
                f"{load} was given to load, but no player is an {AI_NN} that needs it."
            )
    for place, player in enumerate(lineup):
        if not player.needs_network:
            continue
        source = open_checkpoint(player.load) if player.load else checkpoint
        if source is None and policy is None:
            scripts = [one for one in game.player_types() if not Player(one).needs_network]
            raise PlayoutError(
                f"The player '{player}' needs a trained network: give --load RUN. For scripts "
                f"alone, give --players with types from {', '.join(scripts)}."
            )
        if source is None:
            actors[player.name] = policy
            continue
        lineup[place] = as_trained(game, place, player, source, options)
        is_ours = source is checkpoint or _may_need(source, checkpoint)
        network = stored_network(source, model if is_ours else None).to(find_device(machine.device))
        late = delay if player.type == AI_NN else None
        actors[player.name] = actor = Policy(network, sampler, derive_seed(match.seed, place), late)
        actor.source = source.label
        if machine.cuda_graphs:
            actor.use_graphs()
    game = dataclasses.replace(game, players=lineup)
    if not isinstance(game, Go) or not game.list_file:
        result = play(game, actors, match, machine, saving, watch)
        quoted = values_of(delay) if delay.delay_T else {}
        return dataclasses.replace(result, protocol=result.protocol | quoted)
    judged = actors[lineup[0].name]
    if not isinstance(judged, Policy) or saving != Saving():
        raise PlayoutError(
            "list_file judges the network of a run: it takes no policy, save_sgf or replays."
        )
    return predict(game, judged.network, match, machine)


def _may_need(source: Checkpoint, loaded: Checkpoint | None) -> bool:
    """Whether `model` is meant for a player's own checkpoint too."""
    name = source.config["model"]
    return name not in REGISTRIES["model"] and (loaded is None or name == loaded.config["model"])


def _lineup(
    game: Game, flags: Mapping[str, Any], has_network: bool, are_stored: bool
) -> list[Player]:
    """Return the players, with the search flags and the network dealt out."""
    lineup = list(one_for_each_seat(game))
    searchers = [place for place, player in enumerate(lineup) if player.type in SEARCHERS]
    if flags and not searchers:
        raise PlayoutError(f"{min(flags)} was given, but no player is of type {AI_MCTS}.")
    is_wanted = any(one.needs_network and not one.load for one in lineup)
    is_stored_search = are_stored and any(lineup[place].needs_network for place in searchers)
    for place in searchers:
        given = parse_players(game.players)  # As yet without the game's own defaults.
        player = given[place % len(given)].replace(name=lineup[place].name)
        if has_network and not is_wanted and not player.load:
            player = with_defaults(player, {"mcts_leaves": "network"})
            is_wanted = player.needs_network
        if not is_stored_search:
            player = with_defaults(player, flags)
        elif player.needs_network:  # The flags outrank its keys, and its opponent stays as it was.
            player = overruled(player, flags)
        lineup[place] = game.checked_player(player)
    return lineup


def game_defaults(game: AnyGame, checkpoint: Checkpoint | None) -> tuple[type, dict[str, Any]]:
    """Return a game's class, and the options that it has or that the checkpoint trained with."""
    if isinstance(game, Game):
        return type(game), {**game.command_defaults, **values_of(game)}
    cls = registry.class_of(game)
    if checkpoint is None:
        return cls, dict(cls.command_defaults)
    checkpoint.check_class(cls)
    return cls, {**cls.command_defaults, **cls.handed_on(checkpoint.game_options)}
