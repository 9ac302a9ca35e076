"""What a game's `describe` returns: its seats and roles, and for a compiled one its rules."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np

from playout.common.annotations import signature_of
from playout.common.errors import PlayoutError
from playout.common.options import Range, checked
from playout.games.layout import Role
from playout.games.records import NOTHING, filled
from playout.games.rule import is_rule

MAX_SEATS = 4096


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What Playout must know about a game of any kind."""

    role: Role | Callable[[int, Any], Role]
    """The role of every seat, or a function from a seat and its player's settings to one."""
    seats: int = 1
    populations: int = 0
    """Above 0, agents are born and die during an episode, each in one of this many populations."""
    seats_by_population: bool = False
    """Seat i only ever holds population i % populations, so each can have a player of its own."""
    takes_turns: bool = False
    """Only one seat is ever asked at a time."""
    has_winner: bool = False
    has_chance: bool = False
    has_hidden_information: bool = False
    shuffles_seats: bool = False
    """Each episode rotates the players over the seats at random. For compiled games."""
    needs_actions: bool = True
    """False where the game goes on by itself, as records do, so that no group has to reply."""
    has_raw_scores: bool = False
    """Scores are the game's own, although its rows' rewards may be clipped or end at a life."""
    most_decisions: int = 0
    """A number that no episode exceeds, if the game knows one. Evaluation waits that long."""
    time_unit: str = "steps"
    scripts: Mapping[str, Callable[..., None]] = field(default_factory=dict)
    """Scripted players by type. `script(state, seat, rng)` sets `state.seats[seat].action`."""

    def __post_init__(self) -> None:
        checked("seats", self.seats, Annotated[int, Range(1, MAX_SEATS)])
        checked("populations", self.populations, Annotated[int, Range(0, MAX_SEATS)])

    @property
    def is_duel(self) -> bool:
        """Whether there are two seats, and one's loss is the other's win."""
        return self.has_winner and self.seats == 2 and not self.populations


@dataclass(frozen=True, kw_only=True)
class Rules(Facts):
    """A compiled game. Any of its rules may take `config`, or `config, scratch`, as well."""

    state: np.dtype
    """The game's own fields: all that can change the outcome."""
    start: Callable[..., None]
    """`start(state)` sets up an episode in a state of zeros, and asks the first seats to act."""
    step: Callable[..., None]
    """`step(state)` applies the actions and plays on until some seat must act again."""
    config: np.record = field(default_factory=lambda: filled(NOTHING))
    """Read-only data, given to the rules at run time."""
    scratch: np.dtype = NOTHING
    """Working space, which carries nothing from one call to the next."""
    prune: Callable[..., None] | None = None
    """`prune(state, seat, mask)` clears the legal actions that a search need not try."""
    note: Callable[..., None] | None = None
    """`note(state, seat, out)` sets the fields of `notes` in the record of an ended life."""
    notes: np.dtype = NOTHING
    most_choices: int = 0
    """Above 0, roles of one choice can meet roles of up to this many. A seat of the second kind
    has its decision in `choices`, and IN_CHOICES as its `action`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, dtype in (("state", self.state), ("scratch", self.scratch)):
            if not isinstance(dtype, np.dtype) or dtype.names is None:
                raise PlayoutError(f"A game's {name} must be made by playout.record(...).")
        if not isinstance(self.config, np.void) or self.config.dtype.names is None:
            raise PlayoutError("A game's config must be made by playout.filled(dtype, ...).")
        argument_count(self.start, "start", "state")
        argument_count(self.step, "step", "state")
        if self.prune is not None:
            argument_count(self.prune, "prune", "state", "seat", "mask")
        for name, script in self.scripts.items():
            argument_count(script, name, "state", "seat", "rng")


def argument_count(function: Any, job: str, *required: str) -> int:
    """Return how many of (*required, config, scratch) a rule takes."""
    if not is_rule(function):
        raise PlayoutError(f"The game's {job} must be a function marked @playout.rule.")
    names = list(signature_of(function).parameters)
    if len(names) < len(required) or names[len(required) :] not in _EXTRA_ARGUMENTS:
        raise PlayoutError(
            f"The game's {job} takes ({', '.join(names)}). It must take ({', '.join(required)}), "
            "then optionally config, or config and scratch."
        )
    return len(names)


_EXTRA_ARGUMENTS: list[list[str]] = [[], ["config"], ["config", "scratch"]]
