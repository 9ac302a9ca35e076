"""Rules that choose, by a number known only at run time, among a game's roles or scripts."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from playout.games.facts import Rules, argument_count
from playout.games.layout import Continuous, Discrete, Role
from playout.games.random import randint, uniform
from playout.games.rule import Record, rule
from playout.games.seats import IN_CHOICES

Rule = Callable[..., Any]

_STRIDE = 16


def one_of(choices: Sequence[Rule]) -> Rule:
    """Return a rule that, given (index, arguments), calls `choices[index](*arguments)`."""
    first = choices[0]
    if len(choices) == 1:

        @rule(inline=True)
        def only(index: int, arguments: tuple) -> Any:
            return first(*arguments)

        return only
    rest = one_of(choices[1:])

    @rule(inline=True)
    def first_or_rest(index: int, arguments: tuple) -> Any:
        return first(*arguments) if index == 0 else rest(index - 1, arguments)

    return first_or_rest


def observer(role: Role, sheet: int, word: int = 1) -> Rule:
    """Return a rule that writes a seat's observation into its slot of `views[sheet]`.

    Args:
        word: the raw view has items of the most bytes that divide both this and a row.
    """
    observe = role.observe
    count = argument_count(observe, "observe", "state", "seat", "out")
    assert observe is not None
    size = role.observation.dtype.itemsize * int(np.prod(role.observation.shape))
    size //= math.gcd(size, word)

    @rule(inline=True)
    def show(views: Any, slot: int, state: Record, seat: int, config: Any, scratch: Any) -> None:
        values, raw = views[sheet]
        for index in range(size):
            raw[slot, index] = 0
        observe(*(state, seat, values[slot], config, scratch)[:count])

    @rule(inline=True)
    def show_entities(views: Any, slot: int, state: Any, seat: int, config: Any, work: Any) -> None:
        show(views, slot, state, seat, config, work)
        views[sheet][0][slot].population = state.seats[seat].population

    return show_entities if role.observation.sets else show


def note_taker(note: Rule | None) -> Rule:
    """Return a rule that, given (state, seat, entry, config, scratch), writes the game's notes."""
    if note is None:
        return _no_script
    count = argument_count(note, "note", "state", "seat", "out")

    @rule(inline=True)
    def take_notes(state: Record, seat: int, entry: Record, config: Any, scratch: Any) -> None:
        note(*(state, seat, entry, config, scratch)[:count])

    return take_notes


def masker(role: Role, sheet: int) -> Rule:
    """Return a rule that writes a seat's mask, and says whether every choice has an option."""
    legal = role.legal
    if legal is None or not isinstance(role.action, Discrete):

        @rule(inline=True)
        def allow_all(
            masks: Any, slot: int, state: Any, seat: int, config: Any, scratch: Any
        ) -> bool:
            return True

        return allow_all
    count = argument_count(legal, "legal", "state", "seat", "mask")
    bounds = role.action.bounds

    @rule(inline=True)
    def allow(masks: Any, slot: int, state: Record, seat: int, config: Any, scratch: Any) -> bool:
        mask = masks[sheet][slot]
        mask[:] = False
        legal(*(state, seat, mask, config, scratch)[:count])
        open_choices = 0
        for choice in range(len(bounds) - 1):
            open_choices += count_legal(mask[bounds[choice] : bounds[choice + 1]]) > 0
        return open_choices == len(bounds) - 1

    return allow


def script_player(scripts: Mapping[str, Rule]) -> Rule:
    """Return a rule that, given (index, (state, seat, rng, config, scratch)), runs that script."""
    return one_of(
        [_script_caller(name, script) for name, script in scripts.items()] or [_no_script]
    )


@rule(inline=True)
def _no_script(state: Record, seat: int, rng: Record, config: Any, scratch: Any) -> None:
    return


def _script_caller(name: str, script: Rule) -> Rule:
    count = argument_count(script, name, "state", "seat", "rng")

    @rule(inline=True)
    def call_script(state: Record, seat: int, rng: Record, config: Any, scratch: Any) -> None:
        script(*(state, seat, rng, config, scratch)[:count])

    return call_script


def random_player(rules: Rules, role: Role, sheet: int) -> Rule:
    """Return AI_RANDOM for a role: uniform over the legal actions, or over the range."""
    vector_of = vector_rule(rules)
    if isinstance(role.action, Continuous):
        low, high = np.array(role.action.low), np.array(role.action.high)

        @rule(inline=True)
        def draw_numbers(masks: Any, slot: int, seat: Record, rng: Record) -> None:
            for index in range(len(low)):
                vector_of(seat)[index] = uniform(rng, low[index], high[index])

        return draw_numbers
    assert isinstance(role.action, Discrete)
    bounds = role.action.bounds

    @rule(inline=True)
    def draw_one(masks: Any, slot: int, seat: Record, rng: Record) -> None:
        seat.action = draw_legal(masks[sheet][slot], rng)

    @rule(inline=True)
    def draw_several(masks: Any, slot: int, seat: Record, rng: Record) -> None:
        mask, vector = masks[sheet][slot], vector_of(seat)
        for choice in range(len(bounds) - 1):
            vector[choice] = draw_legal(mask[bounds[choice] : bounds[choice + 1]], rng)

    return draw_several if role.action.shape else draw_one


@rule(inline=True)
def count_legal(mask: np.ndarray) -> int:
    count = 0
    for action in range(len(mask)):
        count += mask[action]
    return count


@rule
def draw_legal(mask: np.ndarray, rng: Record) -> int:
    to_pass = randint(rng, 0, count_legal(mask) - 1)
    first = 0
    while first + _STRIDE < len(mask):  # Counting a stretch takes a few vector instructions.
        count = 0
        for offset in range(_STRIDE):
            count += mask[np.uint64(first + offset)]
        if count > to_pass:
            break
        first, to_pass = first + _STRIDE, to_pass - count
    for action in range(first, len(mask)):
        to_pass -= mask[np.uint64(action)]
        if to_pass < 0:
            return action
    return 0


def vector_rule(rules: Rules) -> Rule:
    """Return a rule that gives the array where a seat's decision of several choices is to go."""
    return _choices if rules.most_choices else _action


@rule(inline=True)
def _action(seat: Record) -> np.ndarray:
    return seat.action


@rule(inline=True)
def _choices(seat: Record) -> np.ndarray:
    seat.action = IN_CHOICES
    return seat.choices


def action_taker(rules: Rules, role: Role, sheet: int) -> Rule:
    """Return a rule that copies a slot's action from `actions[sheet]` into its seat."""
    vector_of, width = vector_rule(rules), sum(role.action.shape)

    @rule(inline=True)
    def copy_scalar(seat: Record, actions: Any, slot: int) -> None:
        seat.action = actions[sheet][slot]

    @rule(inline=True)
    def copy_vector(seat: Record, actions: Any, slot: int) -> None:
        vector = vector_of(seat)
        for index in range(width):
            vector[index] = actions[sheet][slot, index]

    return copy_vector if role.action.shape else copy_scalar


def action_folder(rules: Rules, role: Role) -> Rule:
    """Return a rule that folds a seat's action into a hash."""
    return _fold_either if rules.most_choices else _fold_many if role.action.shape else _fold_one


_HASH_MULTIPLIER = np.uint64(0x100000001B3)
_FRACTION_BITS = 2**20  # Continuous actions count as equal when they agree this far.


@rule(inline=True)
def _fold_one(digest: np.uint64, seat: Record) -> np.uint64:
    return fold_scalar(digest, seat.action)


@rule(inline=True)
def _fold_many(digest: np.uint64, seat: Record) -> np.uint64:
    return fold_vector(digest, seat.action)


@rule(inline=True)
def _fold_either(digest: np.uint64, seat: Record) -> np.uint64:
    if seat.action == IN_CHOICES:
        return fold_vector(digest, seat.choices)
    return fold_scalar(digest, seat.action)


@rule(inline=True)
def fold_scalar(digest: np.uint64, action: int) -> np.uint64:
    return (digest ^ np.uint64(action + 1)) * _HASH_MULTIPLIER


@rule(inline=True)
def fold_vector(digest: np.uint64, action: np.ndarray) -> np.uint64:
    for index in range(len(action)):
        digest = fold_scalar(digest, int(action[index] * _FRACTION_BITS))
    return digest
