"""Which edge a simulation follows: UCT, PUCT, or Gumbel search (Danihelka et al., 2022).

Means are scaled so that the tree's returns run from -1 to 1.
"""

import math

from playout.games.random import uniform
from playout.games.rule import Record, rule
from playout.search.tree import (
    NONE,
    ROOT,
    Selection,
    Tree,
    add_all_edges,
    add_edge,
    find_best_untried,
)

_UNTRIED_FIRST = 1e4  # Above any UCT score.
_VISITS_OFFSET = 50  # The paper's c_visit.


@rule
def select(tree: Tree, index: int) -> int:
    """Return the edge to follow from an open node. It is added, if its action is untried."""
    if tree.settings.selection != Selection.GUMBEL:
        edge = best_by_bound(tree, index)
    elif index == ROOT:
        edge = best_at_gumbel_root(tree, visits_due(tree))
    else:
        edge = most_lagging(tree, index)
    if edge == NONE:
        edge = add_edge(tree, index, tree.nodes[index].best_untried)
        find_best_untried(tree, index)
    return edge


@rule(inline=True)
def scaled(tree: Tree, value: float) -> float:
    low, high = tree.head.low, tree.head.high
    return (value - low) * (2 / (high - low)) - 1 if high > low else 0.0


@rule(inline=True)
def mean_of(tree: Tree, edge: Record, unvisited: float) -> float:
    """Return an edge's scaled mean, over its visits, its pseudo games and its virtual losses."""
    pseudo_games, losses = tree.settings.pseudo_games, edge.pending * tree.settings.virtual_loss
    games = edge.visits + pseudo_games + losses
    if games == 0:
        return unvisited
    real = edge.visits * scaled(tree, edge.total / max(edge.visits, 1))
    return (real + 2 * edge.pseudo_wins - pseudo_games - losses) / games


@rule
def best_by_bound(tree: Tree, index: int) -> int:
    """Return the edge with the highest upper bound, or NONE if an untried action has it."""
    node, settings = tree.nodes[index], tree.settings
    is_uct = settings.selection == Selection.UCT
    growth = math.log(node.visits + 2) if is_uct else node.visits + 1.0
    weight = settings.exploration * math.sqrt(growth)
    unvisited = scaled(tree, (node.value + node.sum_of_means) / (1 + node.visited_edges))
    unvisited = 0.0 if settings.unexplored_is_even else unvisited
    best, highest, candidate = NONE, -math.inf, node.first_edge
    if node.best_untried != NONE:
        if is_uct:
            return NONE
        highest = unvisited + weight * tree.priors[index, node.best_untried]
    while candidate != NONE:
        edge = tree.edges[candidate]
        tries, score = edge.visits + edge.pending, mean_of(tree, edge, unvisited)
        if not is_uct:
            score += weight * edge.prior / (1 + tries)
        elif tries + settings.pseudo_games:
            score += weight / math.sqrt(tries + settings.pseudo_games)
        else:
            score = _UNTRIED_FIRST + edge.prior
        if score > highest:
            best, highest = candidate, score
        candidate = edge.next
    return best


@rule
def gumbel_terms(tree: Tree, index: int) -> tuple[float, float]:
    """Return the weight of a node's scaled means, and the mean that its unvisited edges get."""
    node, candidate = tree.nodes[index], tree.nodes[index].first_edge
    most = visits = 0
    mass = weighted = 0.0
    while candidate != NONE:
        edge = tree.edges[candidate]
        if edge.visits:
            most, visits = max(most, edge.visits), visits + edge.visits
            mass, weighted = mass + edge.prior, weighted + edge.prior * edge.total / edge.visits
        candidate = edge.next
    mixed = (node.value + visits * weighted / max(mass, 1e-30)) / (1 + visits)
    return (_VISITS_OFFSET + most) * tree.settings.value_scale / 2, scaled(tree, mixed)


@rule(inline=True)
def improved_logit(tree: Tree, edge: Record, weight: float, unvisited: float) -> float:
    return edge.logit + weight * mean_of(tree, edge, unvisited)


@rule
def improved_policy(tree: Tree, index: int) -> tuple[float, float, float]:
    """Return a node's `gumbel_terms`, and the log of the sum over its improved policy."""
    weight, unvisited = gumbel_terms(tree, index)
    candidate, untried_mass, log_sum = tree.nodes[index].first_edge, 1.0, -math.inf
    while candidate != NONE:
        edge = tree.edges[candidate]
        log_sum = log_of_sum(log_sum, improved_logit(tree, edge, weight, unvisited))
        untried_mass -= edge.prior
        candidate = edge.next
    best_untried = tree.nodes[index].best_untried
    if best_untried != NONE:
        untried_mass = max(untried_mass, tree.priors[index, best_untried])
        log_sum = log_of_sum(log_sum, math.log(untried_mass) + weight * unvisited)
    return weight, unvisited, log_sum


@rule(inline=True)
def log_of_sum(first: float, second: float) -> float:
    return max(first, second) + math.log1p(math.exp(-abs(first - second)))


@rule
def most_lagging(tree: Tree, index: int) -> int:
    """Return the edge whose share of visits is furthest behind the improved policy, or NONE."""
    node = tree.nodes[index]
    weight, unvisited, log_sum = improved_policy(tree, index)
    best, highest, candidate = NONE, -math.inf, node.first_edge
    if node.best_untried != NONE:
        logit = math.log(tree.priors[index, node.best_untried]) + weight * unvisited
        highest = math.exp(logit - log_sum)
    while candidate != NONE:
        edge = tree.edges[candidate]
        share = math.exp(improved_logit(tree, edge, weight, unvisited) - log_sum)
        lag = share - (edge.visits + edge.pending) / (1 + node.visits)
        if lag > highest:
            best, highest = candidate, lag
        candidate = edge.next
    return best


@rule
def visits_due(tree: Tree) -> int:
    """Sequential halving: how often the root edge of the next simulation has been tried so far."""
    remaining = min(tree.head.root_edges, tree.settings.considered)
    number, visits = tree.head.begun, 0
    if remaining == 1:
        return number
    phases = math.ceil(math.log2(remaining))
    while True:
        rounds = max(1, tree.settings.simulations // (phases * remaining))
        if number < rounds * remaining:
            return visits + number // remaining
        number, visits = number - rounds * remaining, visits + rounds
        remaining = max(2, remaining // 2)


@rule
def best_at_gumbel_root(tree: Tree, visits: int) -> int:
    """Return the best of the root's edges that this search has tried `visits` times."""
    weight, unvisited = gumbel_terms(tree, ROOT)
    best, highest, candidate = NONE, -math.inf, tree.nodes[ROOT].first_edge
    while candidate != NONE:
        edge = tree.edges[candidate]
        if edge.fresh == visits:
            score = edge.gumbel + improved_logit(tree, edge, weight, unvisited)
            if best == NONE or score > highest:
                best, highest = candidate, score
        candidate = edge.next
    return best


@rule
def prepare_root(tree: Tree) -> None:
    """Give an open root all its edges, and this search's noise in place of any earlier one."""
    settings, rng = tree.settings, tree.head.rng
    add_all_edges(tree, ROOT)
    legal = 0
    for prior in tree.priors[ROOT]:
        legal += prior > 0
    tree.head.root_edges = legal
    alpha, total = settings.alpha or 10 / legal, 0.0
    for edge in tree.edges[: tree.head.edge_count]:
        if edge.parent == ROOT:
            edge.fresh = 0
            edge.gumbel = -math.log(-math.log(open_unit(rng))) if settings.gumbel_noise else 0.0
            edge.prior = max(gamma(rng, alpha), 1e-30) if settings.epsilon else 1.0
            total += edge.prior
    for edge in tree.edges[: tree.head.edge_count]:
        if edge.parent == ROOT:
            own = (1 - settings.epsilon) * tree.priors[ROOT, edge.action]
            edge.prior = own + settings.epsilon * edge.prior / total
            edge.logit = math.log(max(edge.prior, 1e-37))


@rule(inline=True)
def open_unit(rng: Record) -> float:
    return uniform(rng, 1e-12, 1 - 1e-12)


@rule
def gamma(rng: Record, shape: float) -> float:
    """Draw from a gamma distribution (Marsaglia and Tsang, 2000), by way of `shape` + 1."""
    centre = shape + 2 / 3
    while True:
        radius, angle = math.sqrt(-2 * math.log(open_unit(rng))), uniform(rng, 0, 2 * math.pi)
        normal = radius * math.cos(angle)
        cube = (1 + normal / math.sqrt(9 * centre)) ** 3
        if cube <= 0:
            continue
        if math.log(open_unit(rng)) < normal**2 / 2 + centre * (1 - cube + math.log(cube)):
            return centre * cube * open_unit(rng) ** (1 / shape)
