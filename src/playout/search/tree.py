"""One search tree, in arrays: growing it, backing values up, and keeping a part of it.

A node is a position, and an edge an action from it. An edge leads to one node for each outcome
that chance has given it. An action gets its edge when it is first tried, so that a simulation
looks only at the edges that exist and at the best of the rest.

A side is a player whose decisions are in the tree. Returns are kept for each side.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from playout.games.random import RNG, randint, uniform
from playout.games.records import record
from playout.games.rule import Record, rule

NONE, ROOT = -1, 0
_JITTER = 1e-4  # Of a prior. It puts equal priors in a random order.


class Status(IntEnum):
    NEW = 0
    WAITING = 1  # For its value.
    OPEN = 2
    ENDED = 3


class Selection(IntEnum):
    UCT = 0
    PUCT = 1
    GUMBEL = 2


SETTINGS = record(
    simulations="i8",
    selection="u1",
    exploration="f8",
    virtual_loss="f8",
    pseudo_games="i8",
    unexplored_is_even="?",
    considered="i8",
    value_scale="f8",
    discount="f8",
    epsilon="f8",
    alpha="f8",
    gumbel_noise="?",
)
HEAD = record(
    rng=RNG,
    node_count="i4",
    edge_count="i4",
    root_edges="i4",
    begun="i8",  # Simulations of this search, those that await a value included.
    low="f8",  # The least and the greatest return seen.
    high="f8",
)
EDGE = record(
    visits="i8",
    total="f8",  # Of the returns, for the side that chooses the edge.
    prior="f4",
    pseudo_wins="f4",
    pending="i4",
    next="i4",
    child="i4",  # The first outcome.
    action="i4",
    parent="i4",
    fresh="i4",  # At the root: simulations of this search.
    gumbel="f4",
    logit="f4",  # The log of `prior`.
    moved_to="i4",
)


def node_of(sides: int) -> np.dtype:
    return record(
        key="u8",  # Of the game's state, where outcomes must be told apart.
        visits="i8",  # Of its edges together, pending ones included.
        sum_of_means="f8",  # Over its visited edges.
        visited_edges="i4",
        first_edge="i4",
        best_untried="i4",
        parent_edge="i4",
        next_outcome="i4",
        moved_to="i4",
        value="f4",  # Its own first estimate, for its side.
        side="i2",
        status="u1",
        rewards=("f4", sides),  # Earned on the way here.
    )


class Tree(NamedTuple):
    head: Record
    nodes: np.ndarray
    edges: np.ndarray
    priors: np.ndarray  # [nodes, actions]
    untried: np.ndarray  # [nodes, actions] legal, and without an edge
    settings: Record


@rule(inline=True)
def has_room(tree: Tree) -> bool:
    most_new_edges = tree.priors.shape[1] if tree.settings.pseudo_games else 1
    has_edges = tree.head.edge_count + most_new_edges <= len(tree.edges)
    return has_edges and tree.head.node_count < len(tree.nodes)


@rule
def add_node(tree: Tree, edge: int, key: np.uint64, side: int, rewards: np.ndarray) -> int:
    """Add an outcome of `edge`, or the root. Without a `side` to move, the game has ended."""
    index = tree.head.node_count
    tree.head.node_count += 1
    node = tree.nodes[index]
    node.key, node.side, node.parent_edge = key, side, edge
    node.status = Status.ENDED.value if side == NONE else Status.NEW.value
    node.visits, node.sum_of_means, node.visited_edges, node.value = 0, 0.0, 0, 0.0
    node.first_edge = node.best_untried = node.next_outcome = NONE
    for one in range(len(rewards)):
        node.rewards[one] = rewards[one]
    if edge != NONE:
        node.next_outcome, tree.edges[edge].child = tree.edges[edge].child, index
    return index


@rule
def find_outcome(tree: Tree, edge: int, key: np.uint64, rewards: np.ndarray) -> int:
    index = tree.edges[edge].child
    while index != NONE:
        node = tree.nodes[index]
        is_same = node.key == key
        for side in range(len(rewards)):
            is_same &= node.rewards[side] == np.float32(rewards[side])
        if is_same:
            return index
        index = node.next_outcome
    return NONE


@rule
def open_node(tree: Tree, index: int, value: float) -> None:
    """Make a node ready, once `untried` holds its legal actions and `priors` their weights."""
    node, priors, untried = tree.nodes[index], tree.priors[index], tree.untried[index]
    total = np.float32(0.0)
    for action in range(len(priors)):
        if untried[action]:
            # The floor gives equal priors where the network has none for any legal action.
            priors[action] = max(priors[action], 1e-20) * uniform(tree.head.rng, 1, 1 + _JITTER)
            total += priors[action]
    for action in range(len(priors)):
        priors[action] = priors[action] / total if untried[action] else np.float32(0.0)
    node.status, node.value = Status.OPEN.value, value
    if tree.settings.pseudo_games:
        add_all_edges(tree, index)
    else:
        find_best_untried(tree, index)


@rule
def find_best_untried(tree: Tree, index: int) -> None:
    priors, untried = tree.priors[index], tree.untried[index]
    best, highest = NONE, np.float32(0.0)
    for action in range(len(priors)):
        if priors[action] * untried[action] > highest:
            best, highest = action, priors[action]
    tree.nodes[index].best_untried = best


@rule
def add_edge(tree: Tree, parent: int, action: int) -> int:
    index, node = tree.head.edge_count, tree.nodes[parent]
    tree.head.edge_count += 1
    edge = tree.edges[index]
    edge.action, edge.parent, edge.prior = action, parent, tree.priors[parent, action]
    edge.logit = math.log(edge.prior)
    edge.visits, edge.total, edge.pending, edge.fresh, edge.child = 0, 0.0, 0, 0, NONE
    edge.pseudo_wins = randint(tree.head.rng, 0, tree.settings.pseudo_games)
    edge.next, node.first_edge = node.first_edge, index
    tree.untried[parent, action] = False
    return index


@rule
def add_all_edges(tree: Tree, index: int) -> None:
    for action in range(tree.priors.shape[1]):
        if tree.untried[index, action]:
            add_edge(tree, index, action)
    tree.nodes[index].best_untried = NONE


@rule(inline=True)
def count_descent(tree: Tree, index: int, change: int) -> None:
    """Add an edge's virtual loss, or take it back without a result."""
    edge = tree.edges[index]
    edge.pending += change
    tree.nodes[edge.parent].visits += change
    if edge.parent == ROOT:
        edge.fresh += change
        tree.head.begun += change


@rule
def withdraw(tree: Tree, leaf: int) -> None:
    """Undo a descent that met a leaf which was already awaiting its value."""
    while leaf != ROOT:
        count_descent(tree, tree.nodes[leaf].parent_edge, -1)
        leaf = tree.edges[tree.nodes[leaf].parent_edge].parent


@rule
def back_up(tree: Tree, leaf: int, returns: np.ndarray) -> None:
    """Add each side's return from `leaf` on, and the rewards on the way, to the edges above."""
    head = tree.head
    while leaf != ROOT:
        node = tree.nodes[leaf]
        for side in range(len(returns)):
            returns[side] = node.rewards[side] + tree.settings.discount * returns[side]
        edge = tree.edges[node.parent_edge]
        parent = tree.nodes[edge.parent]
        result = returns[parent.side]
        head.low, head.high = min(head.low, result), max(head.high, result)
        parent.visited_edges += edge.visits == 0
        parent.sum_of_means -= edge.total / max(edge.visits, 1)
        edge.pending, edge.visits, edge.total = (
            edge.pending - 1,
            edge.visits + 1,
            edge.total + result,
        )
        parent.sum_of_means += edge.total / edge.visits
        leaf = edge.parent


@rule
def find_position(tree: Tree, key: np.uint64) -> int:
    """Return the most visited node of a position, or NONE."""
    best = NONE
    for index in range(tree.head.node_count):
        node = tree.nodes[index]
        if node.key == key and node.status == Status.OPEN:
            best = index if best == NONE or node.visits > tree.nodes[best].visits else best
    return best


@rule
def keep_subtree(tree: Tree, root: int) -> None:
    """Make `root` the root, and close up the arrays. A node always comes after its parent."""
    head, nodes, edges = tree.head, tree.nodes, tree.edges
    kept_nodes = kept_edges = 0
    for index in range(head.node_count):
        is_kept = index == root
        if index > root:
            is_kept = nodes[edges[nodes[index].parent_edge].parent].moved_to != NONE
        nodes[index].moved_to = kept_nodes if is_kept else NONE
        kept_nodes += is_kept
    for edge in edges[: head.edge_count]:
        edge.moved_to = NONE if nodes[edge.parent].moved_to == NONE else kept_edges
        kept_edges += edge.moved_to != NONE
    for node in nodes[: head.node_count]:
        node.first_edge = moved(edges, node.first_edge)
        node.parent_edge = moved(edges, node.parent_edge)
        node.next_outcome = moved(nodes, node.next_outcome)
    for edge in edges[: head.edge_count]:
        edge.parent, edge.child = moved(nodes, edge.parent), moved(nodes, edge.child)
        edge.next = moved(edges, edge.next)
    for index in range(head.edge_count):
        if edges[index].moved_to != NONE:
            edges[edges[index].moved_to] = edges[index]
    for index in range(head.node_count):
        place = nodes[index].moved_to
        if place != NONE and place != index:
            nodes[place] = nodes[index]
            for action in range(tree.priors.shape[1]):
                tree.priors[place, action] = tree.priors[index, action]
                tree.untried[place, action] = tree.untried[index, action]
    head.node_count, head.edge_count = kept_nodes, kept_edges


@rule(inline=True)
def moved(items: np.ndarray, index: int) -> int:
    return NONE if index == NONE else items[index].moved_to
