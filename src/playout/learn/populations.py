"""Which of a network's policies plays an agent, in a world other than the one it trained in."""

import functools
from collections.abc import Mapping
from typing import Any

import torch

from playout.batching.group import Batch
from playout.batching.life_log import Actor
from playout.common.errors import PlayoutError
from playout.games.contract import Game, Rules
from playout.games.entities import POPULATION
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
            keeps = game.facts.populations == count * len(lineup)
            dealt[player.name] = functools.partial(
                _act, actor, chosen, keeps and len(lineup), count
            )
    return dealt


def _act(actor: Actor, chosen: int | None, players: int, count: int, batch: Batch) -> Any:
    """`players` take the populations in turn; 0 says that populations and policies do not match."""
    population = batch["s"][POPULATION]
    if chosen is not None:
        policy = torch.full_like(population, chosen)
    else:
        policy = population // players if players else batch["entity"] % count
    return actor(Batch(batch.group, batch.size, batch | {"s": batch["s"] | {POPULATION: policy}}))
