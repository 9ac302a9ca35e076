"""A searched tree as text: the dump, the trace of its simulations, and the likeliest line."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from playout.search.forest import Forest
from playout.search.tree import NONE, ROOT


def report(forest: Forest, trees: np.ndarray, names: Iterable[str], seconds: float) -> None:
    """Write whatever the options ask for about searches that have just ended."""
    options = forest.options
    if not (options.mcts_save_tree_filename or options.mcts_verbose or options.mcts_verbose_time):
        return
    labels = list(names)
    if options.mcts_save_tree_filename:
        with Path(options.mcts_save_tree_filename).expanduser().open("a", encoding="utf-8") as file:
            for tree, label in zip(trees, labels, strict=True):
                file.writelines(f"{line}\n" for line in dump(forest, tree, label))
    for tree, label in zip(trees, labels, strict=True) if options.mcts_verbose else ():
        traced = forest.tables.traces[tree, : forest.tables.errands["traced"][tree]]
        for number, (leaf, value) in enumerate(traced.tolist()):
            path = " ".join(map(forest.actions.name, _actions_to(forest, tree, leaf)))
            print(f"{label}, simulation {number + 1}: {path} -> {value:+.3f}", file=sys.stderr)
    if options.mcts_verbose_time:
        simulations = int(forest.tables.verdicts["simulations"][trees].sum())
        what = labels[0] if len(trees) == 1 else f"{len(trees):,} positions"
        rate = f"{simulations / seconds:,.0f} a second"
        print(f"{what}: {simulations:,} simulations in {seconds:.3f} s, {rate}", file=sys.stderr)


def dump(forest: Forest, tree: int, label: str) -> Iterator[str]:
    """Yield a heading, each visited edge indented by its depth, and the choice."""
    nodes, verdict = forest.tables.nodes[tree], forest.tables.verdicts[tree]
    priors = verdict["priors"][verdict["priors"] > 0]
    yield f"{label}: " + ", ".join(
        f"{key}={value}" for key, value in forest.options.changed(forest.game).items()
    )
    yield f"visits {nodes[ROOT]['visits']}, prior entropy {-(priors * np.log(priors)).sum():.3f}"
    stack = [(1, edge) for edge in reversed(visited_edges(forest, tree, ROOT))]
    while stack:
        depth, edge = stack.pop()
        outcomes = list(_linked(nodes, edge["child"], "next_outcome"))
        total, visits = edge["total"], edge["visits"]
        yield (
            f"{'  ' * depth}{forest.actions.name(edge['action'])}: W={total:+.3f} N={visits} "
            f"Q={total / visits:+.3f} P={edge['prior']:.4f} "
            + (
                f"V={nodes[outcomes[0]]['value']:+.3f}"
                if len(outcomes) == 1
                else f"outcomes={len(outcomes)}"
            )
        )
        below = [one for node in outcomes for one in visited_edges(forest, tree, node)]
        stack += [(depth + 1, one) for one in reversed(below)]
    yield f"choice: {forest.actions.name(verdict['action'])}\n"


def visited_edges(forest: Forest, tree: int, node: int) -> list[np.void]:
    """Return a node's visited edges, the best first."""
    edges = forest.tables.edges[tree]
    own = edges[list(_linked(edges, forest.tables.nodes[tree, node]["first_edge"], "next"))]
    return sorted(own[own["visits"] > 0], key=lambda edge: (-edge["visits"], -edge["total"]))


def likeliest_line(forest: Forest, tree: int, edge: np.void) -> list[int]:
    """Return the action of `edge`, and the most visited ones after it."""
    line = [int(edge["action"])]
    while following := visited_edges(forest, tree, edge["child"]):
        edge = following[0]
        line.append(int(edge["action"]))
    return line


def _actions_to(forest: Forest, tree: int, node: int) -> list[int]:
    actions = []
    while node != ROOT:
        edge = forest.tables.edges[tree, forest.tables.nodes[tree, node]["parent_edge"]]
        actions.append(int(edge["action"]))
        node = edge["parent"]
    return actions[::-1]


def _linked(items: np.ndarray, index: int, link: str) -> Iterator[int]:
    while index != NONE:
        yield int(index)
        index = items[index][link]
