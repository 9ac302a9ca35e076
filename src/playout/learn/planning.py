"""The three groups through which a match serves a search in a network's forward model."""

from typing import Any

from playout.batching.context import Callback
from playout.batching.group import SERVICES, Group
from playout.common.errors import PlayoutError
from playout.games.players import AI_REDUCED_MCTS, Player
from playout.learn.policy import Policy

_MOST_ROWS = 1024


def planning_groups(player: Player, actor: Any) -> dict[str, tuple[Group, Callback]]:
    """Return each group by name, with the method of `actor` that is named after its service."""
    if isinstance(actor, Policy):
        actor.check_searchable()
        actor.network.require_forward_model(AI_REDUCED_MCTS)
    groups = {}
    for service in player.services:
        if not hasattr(actor, service.value):
            raise PlayoutError(
                f"{AI_REDUCED_MCTS} and this policy do not go together: it has no method "
                f"{service.value}."
            )
        form = SERVICES[service]
        group = Group(batchsize=_MOST_ROWS, input=form.inputs, reply=form.reply, player=player.name)
        groups[f"{service.value}, {player.name}"] = (group, getattr(actor, service.value))
    return groups
