"""Which of a network's policies plays an agent, in a world other than the one it trained in."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from playout.batching.group import Batch
from playout.batching.life_log import Actor
from playout.common.errors import PlayoutError
from playout.games.contract import Game
from playout.games.entities import POPULATION
from playout.games.facts import Rules
from playout.games.players import Player
from playout.learn.policy import Policy


def chosen_policy(player: Player) -> int | None:
    """Return the setting `policy`, which a game of populations may give its players."""
    number = dict(player.settings).get("policy")
    return number if isinstance(number, int) and number >= 0 else None


def notes_of(game: Game) -> tuple[str, ...]:
    """Return the numbers that the game adds to the record of each life."""
    facts = game.facts
    if not isinstance(facts, Rules) or facts.note is None:
        return ()
    notes = facts.notes
    return tuple(name for name in notes.names or () if notes[name].kind in "biuf")


def by_own_policies(game: Game, actors: Mapping[str, Actor]) -> dict[str, Actor]:
    """Return the actors of a match, with every policy of each one's run given its share of lives.

    A player who holds as many populations as its run had keeps a policy for each. Otherwise its
    policies take turns, life by life.
    """
    lineup, dealt = game.lineup(), dict(actors)
    for player in lineup if game.facts.populations else ():
        actor, chosen = actors.get(player.name), chosen_policy(player)
        count = getattr(actor.network.model, "policy_count", 1) if isinstance(actor, Policy) else 1
        if chosen is not None and chosen >= count:
            raise PlayoutError(f"The player '{player}' has only {count} policies, numbered from 0.")
        if actor is not None and count > 1:
            dealt[player.name] = functools.partial(_act, actor, _dealer(game, chosen, count))
    return dealt


def _dealer(game: Game, chosen: int | None, count: int) -> Callable[[Batch], Tensor]:
    """Return the function that says which of `count` policies plays each row."""
    sharers = len(game.lineup()) if game.facts.seats_by_population else 1
    if chosen is not None:
        return lambda batch: torch.full_like(batch["entity"], chosen)
    if game.facts.populations == count * sharers:
        return lambda batch: batch["s"][POPULATION] // sharers
    return lambda batch: batch["entity"] % count


def _act(actor: Actor, dealer: Callable[[Batch], Tensor], batch: Batch) -> Any:
    s = batch["s"] | {POPULATION: dealer(batch)}
    return actor(Batch(batch.group, batch.size, batch | {"s": s}))
