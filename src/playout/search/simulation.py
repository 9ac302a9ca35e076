"""Simulations: a copy of the root's state, played down the tree by the game's own rules.

Nodes hold no states. Each simulation starts from the root with a fresh random stream, so chance is
drawn anew and the real game's future draws are never read. Where players take turns, all their
decisions are in the tree. Otherwise only the searcher's are, and a script stands in for the rest.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from playout.games.facts import Rules, argument_count
from playout.games.layout import Role
from playout.games.random import random_bits, scramble
from playout.games.records import record
from playout.games.rule import Record, rule
from playout.games.seats import begin_step
from playout.pools import dispatch
from playout.pools.dispatch import Rule, one_of
from playout.pools.kernel import RANDOM, Fault
from playout.search.actions import JointActions
from playout.search.selection import prepare_root, select
from playout.search.tree import (
    NONE,
    ROOT,
    Status,
    Tree,
    add_node,
    back_up,
    count_descent,
    find_outcome,
    find_position,
    has_room,
    keep_subtree,
    open_node,
    withdraw,
)
from playout.search.verdict import give_verdict


class Job(IntEnum):
    BEGIN = 0
    SIMULATE = 1  # Take in the values that have come, then begin up to `quota` simulations.
    CONCLUDE = 2


CONTROLS = record(
    quota="i8",
    horizon="i8",
    playout_share="f8",
    sample_until="i8",
    playout="i2",  # A script's number, or RANDOM.
    opponent="i2",
    pick="u1",
    uses_network="?",
    uses_prior="?",
    prunes="?",
    keeps_trees="?",
)
ERRAND = record(seat="i2", waiting="i4", traced="i4", is_done="?", fault="u1")
"""What one tree is searching for, and how far it is."""
TRACE = record(leaf="i4", value="f4")


class Tables(NamedTuple):
    """Everything that the kernel reads and writes. Arrays have one entry for each tree."""

    settings: np.ndarray  # [1]
    controls: np.ndarray  # [1]
    role_of_seat: np.ndarray  # [seats]
    errands: np.ndarray
    roots: np.ndarray
    configs: np.ndarray
    heads: np.ndarray
    nodes: np.ndarray
    edges: np.ndarray
    priors: np.ndarray
    untried: np.ndarray
    verdicts: np.ndarray
    traces: np.ndarray
    leaves: np.ndarray  # [trees, L] the nodes that await a value. The rest is [trees * L, ...].
    views: tuple
    legal: np.ndarray
    draws: np.ndarray  # A random number that depends on the tree alone.
    pi: np.ndarray
    values: np.ndarray
    played_out: np.ndarray  # The returns of each side in a playout from the leaf.


class Workspace(NamedTuple):
    """What each thread has for itself."""

    states: np.ndarray  # [1]
    words: np.ndarray  # The same memory as uint64.
    scratch: np.ndarray  # [1]
    masks: tuple  # For each role, [1, width].
    rewards: np.ndarray  # [sides]
    returns: np.ndarray  # [sides]


def workspace(rules: Rules, state: np.dtype, roles: tuple[Role, ...], sides: int) -> Workspace:
    states = np.zeros(1, state)
    masks = tuple(np.ones((1, role.action.mask_width), np.bool_) for role in roles)
    scratch = np.zeros(1, rules.scratch)
    return Workspace(states, states.view(np.uint64), scratch, masks, *np.zeros((2, sides)))


def make_kernel(rules: Rules, roles: tuple[Role, ...], own: Role, actions: JointActions) -> Rule:
    """Return `run(job, trees, workspace, tables)` for a searcher in the role `own`."""
    step, step_count = rules.step, argument_count(rules.step, "step", "state")
    prune: Rule = rules.prune or _keep_all
    prune_count = argument_count(prune, "prune", "state", "seat", "mask")
    alike = [role if role.observation == own.observation else own for role in roles]
    show = one_of([dispatch.observer(role, 0) for role in alike])
    allow = one_of([dispatch.masker(role, sheet) for sheet, role in enumerate(roles)])
    play_randomly = one_of([dispatch.random_player(rules, role, n) for n, role in enumerate(roles)])
    play_script = dispatch.script_player(rules.scripts)
    take, product = actions.rules(dispatch.vector_rule(rules))
    seats, action_count, has_winner = rules.seats, len(actions), rules.has_winner
    takes_turns, sides = in_turns(rules), seats if in_turns(rules) else 1

    @rule(inline=True)
    def seat_of(errand: Record, side: int) -> int:
        return side if takes_turns else errand.seat

    @rule(inline=True)
    def find_mask(t: Tables, w: Workspace, index: int, seat: int) -> None:
        arguments = (w.masks, 0, w.states[0], seat, t.configs[index], w.scratch[0])
        if not allow(t.role_of_seat[seat], arguments):
            t.errands[index].fault = Fault.NO_LEGAL_ACTION.value

    @rule(inline=True)
    def let_script_choose(t: Tables, w: Workspace, index: int, seat: int, script: int) -> None:
        state = w.states[0]
        if script == RANDOM:
            find_mask(t, w, index, seat)
            play_randomly(t.role_of_seat[seat], (w.masks, 0, state.seats[seat], state.rng))
        else:
            play_script(script, (state, seat, state.rng, t.configs[index], w.scratch[0]))

    @rule
    def play_on(t: Tables, w: Workspace, index: int, steps: int) -> tuple[int, int]:
        """Play to the next decision in the tree. Return its side or NONE, and the steps so far."""
        state, errand, controls = w.states[0], t.errands[index], t.controls[0]
        for side in range(sides):
            w.rewards[side] = 0.0
        while steps < controls.horizon and not errand.fault:
            for seat in range(0 if takes_turns else seats):
                if seat != errand.seat and state.seats[seat].must_act and state.seats[seat].alive:
                    let_script_choose(t, w, index, seat, controls.opponent)
            begin_step(state)
            step(*(state, t.configs[index], w.scratch[0])[:step_count])
            steps += 1
            for side in range(sides):
                w.rewards[side] += state.seats[seat_of(errand, side)].reward
            if state.ending or (not takes_turns and state.seats[errand.seat].ending):
                break
            for side in range(sides):
                asked = state.seats[seat_of(errand, side)]
                if asked.must_act and asked.alive:
                    return side, steps
        return NONE, steps

    @rule
    def play_out(t: Tables, w: Workspace, index: int, side: int, steps: int) -> None:
        """Set `returns` to what each side earns until the end."""
        worth = 1.0
        while side != NONE:
            seat = seat_of(t.errands[index], side)
            let_script_choose(t, w, index, seat, t.controls[0].playout)
            side, steps = play_on(t, w, index, steps)
            for one in range(sides):
                w.returns[one] += worth * w.rewards[one]
            worth *= t.settings[0].discount

    @rule
    def descend(t: Tables, w: Workspace, index: int, tree: Tree) -> tuple[int, int]:
        """Follow edges to a node that is not open. Return it, and the steps that this took."""
        w.states[0] = t.roots[index]
        state, node, steps = w.states[0], ROOT, 0
        state.rng.counter = random_bits(tree.head.rng)
        while tree.nodes[node].status == Status.OPEN:
            edge = select(tree, node)
            count_descent(tree, edge, 1)
            seat = seat_of(t.errands[index], tree.nodes[node].side)
            take(state.seats[seat], tree.edges[edge].action)
            stream = state.rng.counter
            side, steps = play_on(t, w, index, steps)
            node, key, met_chance = (
                tree.edges[edge].child,
                np.uint64(0),
                state.rng.counter != stream,
            )
            if met_chance or (node == NONE and t.controls[0].keeps_trees):
                key = key_of(w.words)
            if met_chance:
                node = find_outcome(tree, edge, key, w.rewards)
            if node == NONE:
                return add_node(tree, edge, key, side, w.rewards), steps
        return node, steps

    @rule
    def list_actions(t: Tables, w: Workspace, index: int, tree: Tree, node: int) -> None:
        """Note a new node's actions. If it goes to a network, write its row too."""
        errand, state, config = t.errands[index], w.states[0], t.configs[index]
        seat = seat_of(errand, tree.nodes[node].side)
        mask, row = w.masks[t.role_of_seat[seat]][0], index * t.leaves.shape[1] + errand.waiting
        mask[:] = True
        find_mask(t, w, index, seat)
        if t.controls[0].uses_network:
            show(t.role_of_seat[seat], (t.views, row, state, seat, config, w.scratch[0]))
            for column in range(len(mask)):
                t.legal[row, column] = mask[column]
            t.draws[row] = random_bits(tree.head.rng) >> np.uint64(1)
        untried, kept = tree.untried[node], 0
        for action in range(action_count):
            untried[action] = product(mask, action)
        if t.controls[0].prunes:
            prune(*(state, seat, mask, config, w.scratch[0])[:prune_count])
        for action in range(action_count):
            kept += untried[action] & (product(mask, action) > 0)
        for action in range(action_count if kept else 0):
            untried[action] &= product(mask, action) > 0
        mask[:] = True  # A role without a rule for its mask relies on this.

    @rule
    def settle(t: Tables, w: Workspace, index: int, tree: Tree, leaf: int) -> None:
        """Finish a simulation, whose `returns` from its leaf on are known."""
        node, errand = tree.nodes[leaf], t.errands[index]
        if node.status == Status.NEW or node.status == Status.WAITING:
            open_node(tree, leaf, w.returns[node.side])
        back_up(tree, leaf, w.returns)
        result = w.returns[tree.nodes[ROOT].side]
        if not math.isfinite(w.returns.sum()):
            errand.fault = Fault.BAD_REWARD.value
        if leaf == ROOT:
            prepare_root(tree)
        elif errand.traced < t.traces.shape[1]:
            t.traces[index, errand.traced].leaf = leaf
            t.traces[index, errand.traced].value = result
            errand.traced += 1

    @rule(inline=True)
    def take_in_values(t: Tables, w: Workspace, index: int, tree: Tree) -> None:
        for place in range(t.errands[index].waiting):
            leaf, row = t.leaves[index, place], index * t.leaves.shape[1] + place
            value = min(max(t.values[row], -1.0), 1.0) if has_winner else t.values[row]
            for side in range(sides):  # The others share the chance of winning that is left.
                w.returns[side] = (1 - value) / max(sides - 1, 1) - 1
            w.returns[tree.nodes[leaf].side] = value
            for side in range(sides):
                gap = t.played_out[row, side] - w.returns[side]
                w.returns[side] += t.controls[0].playout_share * gap
            for action in range(action_count):
                weight = product(t.pi[row], action) if t.controls[0].uses_prior else 1.0
                tree.priors[leaf, action] = weight
            settle(t, w, index, tree, leaf)
        t.errands[index].waiting = 0

    @rule(inline=True)
    def may_begin(tree: Tree) -> bool:
        if tree.nodes[ROOT].status == Status.NEW:
            return True
        return tree.head.begun < tree.settings.simulations and has_room(tree)

    @rule(inline=True)
    def simulate(t: Tables, w: Workspace, index: int, tree: Tree) -> None:
        errand = t.errands[index]
        for _ in range(t.controls[0].quota):
            if errand.fault or errand.waiting == t.leaves.shape[1] or not may_begin(tree):
                return
            leaf, steps = descend(t, w, index, tree)
            node = tree.nodes[leaf]
            if node.status == Status.WAITING:
                withdraw(tree, leaf)
                return
            w.returns[:] = 0.0
            if node.status == Status.NEW:
                list_actions(t, w, index, tree, leaf)
                if errand.fault:
                    return
                if t.controls[0].playout_share or not t.controls[0].uses_network:
                    play_out(t, w, index, node.side, steps)
                if t.controls[0].uses_network:
                    row = index * t.leaves.shape[1] + errand.waiting
                    for side in range(sides):
                        t.played_out[row, side] = w.returns[side]
                    node.status, t.leaves[index, errand.waiting] = Status.WAITING.value, leaf
                    errand.waiting += 1
                    continue
                tree.priors[leaf, :] = 1.0
            settle(t, w, index, tree, leaf)

    @rule(inline=True)
    def begin(t: Tables, w: Workspace, index: int, tree: Tree) -> None:
        head, key, root = tree.head, np.uint64(0), NONE
        if t.controls[0].keeps_trees:
            w.states[0] = t.roots[index]
            key = key_of(w.words)
            root = find_position(tree, key)
        head.begun = 0
        if root != NONE:
            keep_subtree(tree, root)
        if root != NONE and head.edge_count + tree.untried[ROOT].sum() <= len(tree.edges):
            prepare_root(tree)
            return
        head.node_count = head.edge_count = 0
        head.low, head.high = (-1.0, 1.0) if has_winner else (math.inf, -math.inf)
        w.rewards[:] = 0.0
        add_node(tree, NONE, key, t.errands[index].seat if takes_turns else 0, w.rewards)

    @rule
    def run(job: int, trees: np.ndarray, w: Workspace, t: Tables) -> None:
        for index in trees:
            errand, controls = t.errands[index], t.controls[0]
            tree = Tree(
                t.heads[index],
                t.nodes[index],
                t.edges[index],
                t.priors[index],
                t.untried[index],
                t.settings[0],
            )
            if job == Job.BEGIN:
                begin(t, w, index, tree)
            elif job == Job.SIMULATE:
                take_in_values(t, w, index, tree)
                simulate(t, w, index, tree)
                errand.is_done = not errand.waiting and not may_begin(tree)
            else:
                samples = t.roots[index].time < controls.sample_until
                give_verdict(tree, t.verdicts[index], controls.pick, samples)

    return run


def in_turns(rules: Rules) -> bool:
    """Whether the tree holds the decisions of every seat."""
    return rules.takes_turns and not rules.populations


@rule
def key_of(words: np.ndarray) -> np.uint64:
    """Return a hash of a state, less its first word, which is its random stream."""
    key = np.uint64(0)
    for place in range(1, len(words)):
        key += scramble(words[place] + scramble(np.uint64(place)))
    return key


@rule(inline=True)
def _keep_all(state: Record, seat: int, mask: np.ndarray) -> None:
    return
