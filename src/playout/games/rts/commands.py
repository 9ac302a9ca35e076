"""Commands to single units, in place of strategic actions.

A command is four choices. The first names a unit and what it is to do, both at once, so that its
mask is exact: 0 is no command, and `1 + slot * len(verbs) + verb` is that verb for the unit in that
slot of the side's army, oldest first. The second is a slot of `targets`, for an attack. The last
two are the x and y of a cell, for a move or a worker's building. Other verbs ignore the three.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from playout.games.layout import Discrete, Observation, Role
from playout.games.records import record
from playout.games.rts import unit_rows
from playout.games.rts.action_sets import flags_of
from playout.games.rts.clock import Rule
from playout.games.rts.units import clear_command, clear_plans, issue_plans, plan_attack, takes
from playout.games.rts.world import SIZE, Order, army
from playout.games.rule import Record, rule
from playout.games.seats import IN_CHOICES

CHOICES = 4
WHAT, TARGET, X, Y = range(CHOICES)
NO_COMMAND = 0
MOVE, ATTACK = 0, 1
"""Every game's first two verbs."""


@dataclass(frozen=True)
class Vocabulary:
    """The commands of one game."""

    verbs: type[IntEnum]
    kinds: int
    slots: int
    """How many of a side's units, and of its targets, can be named."""
    prepare: Rule
    """(state, config, unit, verb, command) fills in a further verb, and says if it can be done."""
    is_target: Rule
    """(state, config, side, enemy) says whether `side` may order an attack on this enemy."""
    sited: tuple[int, ...] = (MOVE,)
    """The verbs that take a cell."""

    def what(self, slot: int, verb: int) -> int:
        """Return a command's first choice."""
        return 1 + slot * len(self.verbs) + verb

    def action(self, commands: int) -> Discrete:
        sizes = (self.what(self.slots, 0), self.slots, SIZE, SIZE)
        return Discrete(*sizes * commands, names=sum(self._names, ()) * commands)

    def text(self, choices: Sequence[int]) -> str:
        """Name a decision's commands, without the choices that their verbs ignore."""
        words = []
        for first in range(0, len(choices), CHOICES):
            if (what := choices[first + WHAT]) != NO_COMMAND:
                verb = (what - 1) % len(self.verbs)
                used = (TARGET,) if verb == ATTACK else (X, Y) if verb in self.sited else ()
                words += [self._names[place][choices[first + place]] for place in (WHAT, *used)]
        return ", ".join(words)

    @functools.cached_property
    def _names(self) -> tuple[tuple[str, ...], ...]:
        """Of each choice's options."""
        units = (f"unit {slot} {verb.name}" for slot in range(self.slots) for verb in self.verbs)
        counted = (("target", self.slots), ("x", SIZE), ("y", SIZE))
        numbered = (tuple(f"{word} {at}" for at in range(count)) for word, count in counted)
        return ("no command", *units), *numbered


@functools.cache
def target_lister(vocabulary: Vocabulary) -> Rule:
    """Return a rule that puts a side's targets, oldest first, in `targets`, and counts them."""
    is_target, slots = vocabulary.is_target, vocabulary.slots

    @rule
    def list_targets(state: Record, config: Record, side: int, targets: np.ndarray) -> int:
        count = 0
        for number in army(state, 1 - side):
            if count < slots and is_target(state, config, side, state.units[number]):
                targets[count] = number
                count += 1
        return count

    return list_targets


@functools.cache
def _preparer(vocabulary: Vocabulary) -> Rule:
    prepare_further = vocabulary.prepare

    @rule
    def prepare(state: Record, config: Record, unit: Record, verb: int, command: Record) -> bool:
        """The mask and the game both ask this, so they cannot disagree."""
        clear_command(command)
        if verb == MOVE or verb == ATTACK:
            command.order = Order.MOVE.value if verb == MOVE else Order.ATTACK.value
        elif not prepare_further(state, config, unit, verb, command):
            return False
        return takes(config, unit, command.order)

    return prepare


def decider(vocabulary: Vocabulary, take_actions: Rule) -> Rule:
    """Return a Rulebook's `decide`, for commands or else for `take_actions(..., side, flags)`."""
    obey = _obeyer(vocabulary)

    @rule(inline=True)
    def decide(state: Record, config: Record, scratch: Record, side: int) -> None:
        action = state.seats[side].action
        if action == IN_CHOICES:
            obey(state, config, scratch, side)
        else:
            take_actions(state, config, scratch, side, flags_of(action))

    return decide


def _obeyer(vocabulary: Vocabulary) -> Rule:
    """Return a rule that issues the commands in a seat's `choices`. A unit's last one wins."""
    prepare, list_targets = _preparer(vocabulary), target_lister(vocabulary)
    verbs = len(vocabulary.verbs)

    @rule
    def obey(state: Record, config: Record, scratch: Record, side: int) -> None:
        choices, command = state.seats[side].choices, scratch.command
        targets = list_targets(state, config, side, scratch.targets)
        clear_plans(state, scratch, side)
        for first in range(0, CHOICES * state.seats[side].player.max_unit_cmd, CHOICES):
            what, target = choices[first + WHAT], choices[first + TARGET]
            slot, verb = (what - 1) // verbs, (what - 1) % verbs
            if what == NO_COMMAND or slot >= state.army_size[side]:
                continue
            number = state.armies[side, slot]
            if not prepare(state, config, state.units[number], verb, command):
                continue
            if verb != ATTACK:
                command.x, command.y = choices[first + X], choices[first + Y]
                scratch.plans[number] = command
            elif target < targets:
                clear_command(scratch.plans[number])
                plan_attack(state, scratch, number, scratch.targets[target])
        issue_plans(state, config, scratch, side)

    return obey


@functools.cache
def commanding(role: Role, vocabulary: Vocabulary, commands: int) -> Role:
    """Return the role that gives commands. It sees `role`'s observation, its units and targets."""
    prepare, list_targets = _preparer(vocabulary), target_lister(vocabulary)
    observe_world: Any = role.observe
    verbs, slots = len(vocabulary.verbs), vocabulary.slots
    first_target, width = vocabulary.what(slots, 0), vocabulary.action(1).mask_width

    @rule
    def observe(state: Record, seat: int, out: Record, config: Record, scratch: Record) -> None:
        observe_world(state, seat, out.world, config)
        count = list_targets(state, config, seat, scratch.targets)
        unit_rows.describe(state, config, seat, scratch.targets[:count], out)

    @rule
    def legal(state: Record, seat: int, mask: np.ndarray, config: Record, scratch: Record) -> None:
        targets = list_targets(state, config, seat, scratch.targets)
        mask[NO_COMMAND] = True
        for slot in range(min(state.army_size[seat], slots)):
            unit = state.units[state.armies[seat, slot]]
            for verb in range(verbs):
                if verb != ATTACK or targets:
                    mask[1 + slot * verbs + verb] = prepare(
                        state, config, unit, verb, scratch.command
                    )
        mask[first_target : first_target + max(targets, 1)] = True
        mask[first_target + slots : width] = True
        for index in range(width, len(mask)):
            mask[index] = mask[index - width]

    rows = ("f4", (slots, unit_rows.FIRST_KIND + vocabulary.kinds))
    world = (role.observation.dtype, role.observation.shape)
    observation = Observation((), record(world=world, units=rows, targets=rows))
    return Role(observation, vocabulary.action(commands), observe, legal)
