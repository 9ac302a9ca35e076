"""The network of any game that declares entities. It chooses by comparing embeddings."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import torch
from torch import Tensor, nn

from playout.batching.params import Params
from playout.common import options
from playout.common.errors import PlayoutError
from playout.common.options import Range
from playout.games.action_tree import ActionTree, Facing
from playout.games.entities import POPULATION, Grid, Roster
from playout.games.layout import Discrete
from playout.learn.models.entity_inputs import (
    GridEmbedding,
    Objects,
    RosterEmbedding,
    by_direction,
    has_offsets,
)
from playout.learn.models.heads import Heads
from playout.learn.models.layers import RELU_GAIN, linear

_Width = Annotated[int, Range(1, 4096)]
_ABSENT = -1e9  # The logit of a pointer to an empty row, whatever the game's mask allows.


class EntityNet(nn.Module):
    """Sets are embedded, a population's own trunk makes a query, and each option has a key.

    Where leaves face the four ways, the state is worked out as seen in each, with shared weights.
    """

    @dataclass(frozen=True, kw_only=True)
    class Options(options.Options):
        """A network over sets of entities."""

        policies: Literal["each", "one"] = "each"
        """A trunk and value for each population, or one for all. Embeddings are always shared."""
        width: _Width = 32
        """Units in each hidden layer, for each way that the actions face."""
        depth: Annotated[int, Range(1, 64)] = 3
        """Hidden layers in a trunk."""
        grid_width: _Width = 16
        """The embedding of a grid, for each way that the actions face. Most time goes here."""
        embedding: _Width = 16
        """The embedding of a listed object, and of an action."""
        roster_directions: bool = True
        """Tell each facing action which listed objects lie its way, by their `row` and `column`."""

    def __init__(self, params: Params, options: Options) -> None:
        super().__init__()
        sets, tree = params.observation.sets, _as_tree(params)
        grids = [one for one in sets if isinstance(one, Grid)]
        faces = any(isinstance(leaf.argument, Facing) for leaf in tree.leaves)
        rosters = [one for one in sets if isinstance(one, Roster)]
        sided = rosters if faces and options.roster_directions else []
        self._sided = [one.name for one in sided if has_offsets(one)]
        if faces and not ((grids or self._sided) and all(g.shape[0] == g.shape[1] for g in grids)):
            raise PlayoutError(
                "Leaves with a Facing need a Grid, or a Roster with a row and a column, and all "
                "grids must be square."
            )
        self._turns = len(Facing) if faces else 1
        self.grids = nn.ModuleList(GridEmbedding(g, options.grid_width, self._turns) for g in grids)
        embeddings = [RosterEmbedding(one, options.embedding) for one in rosters]
        self.rosters = nn.ModuleList(embeddings)
        self._grid_names, self._roster_names = [g.name for g in grids], [r.name for r in rosters]
        self.choices = Choices(tree, options.embedding)
        self.policy_count = params.num_populations if options.policies == "each" else 1
        turning = len(grids) * options.grid_width + len(self._sided) * options.embedding
        self._sizes = sizes = (turning, sum(one.size for one in embeddings))
        self.trunks = nn.ModuleList(
            Trunk(*sizes, self._turns, params, options) for _ in range(self.policy_count)
        )

    def forward(self, s: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
        return self.decide(*self.encode(s))

    def encode(self, s: Mapping[str, Any]) -> tuple[Tensor, Mapping[str, Objects], Tensor]:
        """Return the embeddings, then the objects to choose among, and each row's population."""
        blank = torch.zeros(len(s[POPULATION]), self._turns, 0, device=s[POPULATION].device)
        seen = [grid(s[name]) for name, grid in zip(self._grid_names, self.grids, strict=True)]
        listed, objects = [blank[:, 0]], {}
        for name, roster in zip(self._roster_names, self.rosters, strict=True):
            summary, objects[name] = roster(s[name])
            listed.append(summary)
        seen += [by_direction(s[name], objects[name]) for name in self._sided]
        return (
            torch.cat([torch.cat([blank, *seen], 2).flatten(1), *listed], 1),
            objects,
            s[POPULATION],
        )

    def decide(
        self, latent: Tensor, objects: Mapping[str, Objects], populations: Tensor
    ) -> tuple[Tensor, Tensor]:
        turning, listed = self._sizes
        seen, summaries = latent.split([self._turns * turning, listed], 1)
        seen = seen.reshape(len(latent), self._turns, turning)
        queries, value = self._think(seen, summaries, populations)
        return self.choices(queries, objects), value

    def _think(self, seen: Tensor, listed: Tensor, populations: Tensor) -> tuple[Tensor, Tensor]:
        """Send each row through its own population's trunk, and put the results back in place."""
        if self.policy_count == 1:
            return self.trunks[0](seen, listed)
        policies = populations.long() % self.policy_count
        order, counts = policies.argsort(stable=True), policies.bincount().tolist()
        parts = (one.index_select(0, order).split(counts) for one in (seen, listed))
        shares = zip(self.trunks, *parts, strict=False)
        queries, values = zip(*(trunk(*own) for trunk, *own in shares if len(own[0])), strict=True)
        back = order.argsort()
        return torch.cat(queries).index_select(0, back), torch.cat(values).index_select(0, back)


class Trunk(nn.Module):
    """What one population has to itself."""

    def __init__(
        self, seen: int, listed: int, turns: int, params: Params, options: EntityNet.Options
    ) -> None:
        super().__init__()
        width = options.width
        self.first = TurningLayer(seen, width, turns) if seen else None
        self.from_lists = linear(listed, width) if listed else None
        self.later = nn.ModuleList(
            TurningLayer(width, width, turns) for _ in range(options.depth - 1)
        )
        self.heads = Heads(width, dataclasses.replace(params, action=Discrete(options.embedding)))

    def forward(self, seen: Tensor, listed: Tensor) -> tuple[Tensor, Tensor]:
        """Return the [N, turns, embedding] queries and the [N] value."""
        hidden: Any = 0 if self.first is None else self.first(seen)
        if self.from_lists is not None:
            hidden = hidden + self.from_lists(listed)[:, None]
        for layer in self.later:
            hidden = layer(hidden.relu())
        hidden = hidden.relu()
        queries, value = self.heads(hidden, hidden.mean(1))
        return queries, value[:, 0]


class TurningLayer(nn.Module):
    """A linear layer over [N, turns, inputs], whose output turns when its input does."""

    def __init__(self, inputs: int, outputs: int, turns: int) -> None:
        super().__init__()
        self._turns = turns
        self.weight = nn.Parameter(torch.empty(outputs, turns * inputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        nn.init.orthogonal_(self.weight, RELU_GAIN)

    def forward(self, inputs: Tensor) -> Tensor:
        turns = range(self._turns)
        weight = torch.cat([self.weight.roll(turn * inputs.shape[2], 1) for turn in turns])
        outputs = torch.addmm(self.bias.repeat(len(turns)), inputs.flatten(1), weight.T)
        return outputs.unflatten(1, (len(turns), -1))


class Choices(nn.Module):
    """An option's logit is the query times its key: a leaf's vector, plus that of its object."""

    def __init__(self, tree: ActionTree, embedding: int) -> None:
        super().__init__()
        self._leaves = tree.leaves
        # In a branch, the first leaves to face each way are one action, and share a vector; so
        # do the second, and so on.
        ways = [(leaf.branch, leaf.argument) for leaf in tree.leaves]
        kinds = [
            (
                leaf.branch,
                ways[:at].count(ways[at]) if isinstance(leaf.argument, Facing) else leaf.name,
            )
            for at, leaf in enumerate(tree.leaves)
        ]
        self._nodes = [list(dict.fromkeys(kinds)).index(kind) for kind in kinds]
        self.nodes = nn.Parameter(torch.randn(len(set(kinds)), embedding) / math.sqrt(embedding))
        pointers = [leaf for leaf in tree.leaves if isinstance(leaf.argument, Roster)]
        # One map for each leaf, so that which object is best can depend on what is done to it.
        self.keys = nn.ModuleList(linear(embedding, embedding, 1.0) for _ in pointers)

    def forward(self, queries: Tensor, objects: Mapping[str, Objects]) -> Tensor:
        """Return [N, options] logits for [N, turns, embedding] queries."""
        facing = queries @ self.nodes.T
        plain, query, keys = facing.mean(1), queries.mean(1), iter(self.keys)
        logits = []
        for leaf, node in zip(self._leaves, self._nodes, strict=True):
            if isinstance(leaf.argument, Facing):
                logits.append(facing[:, leaf.argument.value, node, None])
            elif leaf.argument is None:
                logits.append(plain[:, node, None])
            else:
                vectors, observers, rows = objects[leaf.argument.name]
                key = next(keys)(vectors) + self.nodes[node]
                scores = (key * query.index_select(0, observers)).sum(1)
                absent = plain.new_full((len(plain), leaf.size), _ABSENT)
                logits.append(absent.index_put((observers, rows), scores))
        return torch.cat(logits, 1)


def _as_tree(params: Params) -> ActionTree:
    """Plain choices are a tree whose leaves point at nothing."""
    action = params.action
    if not params.observation.sets or not isinstance(action, Discrete):
        raise PlayoutError(
            "The model entity needs an observation made by playout.entities(...), and discrete "
            f"actions; this game has {params.observation} and {action}."
        )
    if isinstance(action, ActionTree):
        return action
    names = [list(map(str, range(size))) for size in action.sizes]
    return ActionTree(**{f"choice{place}": leaves for place, leaves in enumerate(names)})
