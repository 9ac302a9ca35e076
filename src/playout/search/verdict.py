"""What a finished search says: its figures by action, and the move."""

import math
from enum import IntEnum

import numpy as np

from playout.games.random import uniform
from playout.games.records import record
from playout.games.rule import Record, rule
from playout.search.selection import best_at_gumbel_root, improved_logit, improved_policy
from playout.search.tree import NONE, ROOT, Selection, Tree


class Pick(IntEnum):
    MOST_VISITED = 0
    STRONGEST_PRIOR = 1
    UNIFORM_RANDOM = 2


def verdict_of(actions: int) -> np.dtype:
    return record(
        action="i8",
        value="f8",  # The mean return of the search's best action.
        simulations="i8",
        visits=("i8", (actions,)),
        means=("f8", (actions,)),  # 0 without a visit.
        priors=("f4", (actions,)),
        policy=("f4", (actions,)),  # The shares of the visits, or Gumbel's improved policy.
        pi=("f4", (actions,)),  # What `action` was drawn from.
    )


@rule
def give_verdict(tree: Tree, out: Record, pick: int, samples: bool) -> None:
    """Fill `out`, which starts as zeros. With `samples`, visits are odds and not a ranking."""
    root, is_gumbel = tree.nodes[ROOT], tree.settings.selection == Selection.GUMBEL
    weight, unvisited, log_sum = improved_policy(tree, ROOT) if is_gumbel else (0.0, 0.0, 0.0)
    candidate = best = likeliest = root.first_edge
    most_fresh = 0
    while candidate != NONE:
        edge = tree.edges[candidate]
        out.visits[edge.action], out.priors[edge.action] = edge.visits, edge.prior
        out.means[edge.action] = edge.total / max(edge.visits, 1)
        share = out.policy[edge.action] = edge.visits / root.visits if root.visits else edge.prior
        if is_gumbel:
            logit = improved_logit(tree, edge, weight, unvisited)
            out.policy[edge.action] = math.exp(logit - log_sum)
        out.pi[edge.action] = 1.0 if pick == Pick.UNIFORM_RANDOM else share * samples
        best = candidate if ranks_higher(edge, tree.edges[best]) else best
        likeliest = candidate if edge.prior > tree.edges[likeliest].prior else likeliest
        most_fresh, candidate = max(most_fresh, edge.fresh), edge.next
    best = best_at_gumbel_root(tree, most_fresh) if is_gumbel else best
    out.value = out.means[tree.edges[best].action] if root.visits else root.value
    out.simulations = tree.head.begun
    if pick == Pick.STRONGEST_PRIOR or (pick == Pick.MOST_VISITED and not samples):
        out.pi[:] = 0.0
        out.pi[tree.edges[likeliest if pick == Pick.STRONGEST_PRIOR else best].action] = 1.0
    out.action = draw_and_normalise(out.pi, tree.head.rng)


@rule(inline=True)
def ranks_higher(edge: Record, other: Record) -> bool:
    return (edge.visits, edge.total, edge.prior) > (other.visits, other.total, other.prior)


@rule
def draw_and_normalise(odds: np.ndarray, rng: Record) -> int:
    total, drawn = 0.0, 0
    for action in range(len(odds)):
        total += odds[action]
        if odds[action] > 0 and uniform(rng, 0.0, total) <= odds[action]:
            drawn = action
    for action in range(len(odds)):
        odds[action] /= total
    return drawn
