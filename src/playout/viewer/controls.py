"""How what a person does on the page becomes the actions of a seat."""

from collections import deque
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from playout.common.errors import PlayoutError
from playout.common.options import checked
from playout.games.layout import Discrete, Role
from playout.games.rts import commands
from playout.games.rts.commands import ATTACK, MOVE, NO_COMMAND, Vocabulary
from playout.games.rts.game import RTSGame
from playout.games.rts.picture import LEFT, TOP
from playout.games.rts.world import SIZE, Order, army
from playout.games.rule import Record
from playout.records.replays.performance import option_name

MAX_ACTIONS = 1024
_MOST_WAITING = 256
_VERB_AT = {"PILE": "GATHER", "FLAG": "FETCH_FLAG", "BASE": "CARRY_FLAG"}
"""What a click on a unit of this kind means, unless it is the enemy's."""

Message = Mapping[str, Any]


class Controls(Protocol):
    idle: Any
    """The action of a person who does nothing; None if the game waits."""

    def described(self) -> dict[str, Any]:
        """Return what the page needs to offer these controls."""

    def offer(self, state: Record, legal: np.ndarray) -> Any:
        """Return what can be done now."""

    def hear(self, message: Message) -> None:
        """Take a message of the page. One that makes no sense raises a PlayoutError."""

    def action(self, state: Record, legal: np.ndarray) -> Any:
        """Return the next thing that was asked for and can be done, or None."""


class Clicks:
    """One action at a time: a spot in the picture, or a button."""

    def __init__(self, role: Role, *, is_real_time: bool) -> None:
        action = role.action
        if not isinstance(action, Discrete) or action.shape or action.mask_width > MAX_ACTIONS:
            raise PlayoutError(f"A person makes one choice among {MAX_ACTIONS:,}, not {action}.")
        self._names = [option_name(role, column) for column in range(action.mask_width)]
        self._waiting: deque[int] = deque(maxlen=_MOST_WAITING if is_real_time else 1)
        self.idle = 0 if is_real_time else None

    def described(self) -> dict[str, Any]:
        return {"actions": self._names}

    def offer(self, state: Record, legal: np.ndarray) -> list[int]:
        return np.flatnonzero(legal).tolist()

    def hear(self, message: Message) -> None:
        self._waiting.append(_whole(message.get("action"), len(self._names), "action"))

    def action(self, state: Record, legal: np.ndarray) -> int | None:
        while self._waiting:
            if legal[action := self._waiting.popleft()]:
                return action
        return None


class Orders:
    """Commands to the selected units, of which the seat gives one in each tick."""

    idle = (NO_COMMAND, 0, 0, 0)

    def __init__(self, game: RTSGame, vocabulary: Vocabulary, seat: int) -> None:
        self._vocabulary, self._seat, self._config = vocabulary, seat, game.rules.config
        self._kinds = [kind.name for kind in game.unit_types]
        self._verbs = [verb.name for verb in vocabulary.verbs]
        self._waiting: deque[tuple[int, int | None, int | None, int, int]] = deque()

    def described(self) -> dict[str, Any]:
        aimed = (*self._vocabulary.sited, ATTACK)
        return {
            "verbs": [{"name": name, "is_aimed": n in aimed} for n, name in enumerate(self._verbs)]
        }

    def offer(self, state: Record, legal: np.ndarray) -> dict[int, list[int]]:
        """Return the verbs that each unit can take, by its key."""
        verbs, what = len(self._verbs), self._vocabulary.what
        return {
            serial: np.flatnonzero(legal[what(slot, 0) : what(slot, verbs)]).tolist()
            for slot, serial in enumerate(self._serials(state))
        }

    def hear(self, message: Message) -> None:
        """`units` are keys. Without a `verb`, the `target` or else the point (x, y) decides it."""
        units, verb, target = (message.get(key) for key in ("units", "verb", "target"))
        point = np.array([checked(key, message.get(key, 0), float) for key in "xy"])
        if not isinstance(units, list):
            raise PlayoutError("An order needs a list of units.")
        verb = None if verb is None else _whole(verb, len(self._verbs), "verb")
        target = None if target is None else _whole(target, 2**31, "target")
        x, y = np.rint(point - (LEFT, TOP)).clip(0, SIZE - 1).astype(int).tolist()
        for unit in units[: _MOST_WAITING - len(self._waiting)]:
            self._waiting.append((_whole(unit, 2**31, "unit"), verb, target, x, y))

    def action(self, state: Record, legal: np.ndarray) -> tuple[int, ...] | None:
        while self._waiting:
            serial, verb, target, x, y = self._waiting.popleft()
            own, targets = self._serials(state), self._targets(state)
            if serial not in own:
                continue
            for one in self._meanings(state, serial, target) if verb is None else [verb]:
                if one == ATTACK and target not in targets:
                    continue
                if legal[what := self._vocabulary.what(own.index(serial), one)]:
                    return what, targets.index(target) if one == ATTACK else 0, x, y
        return None

    def _meanings(self, state: Record, serial: int, target: int | None) -> list[int]:
        """Return the verbs that a click can mean to a unit, the likeliest first."""
        units = {int(unit["serial"]): unit for unit in state.units[state.units["exists"]]}
        clicked = units.get(-1 if target is None else target)
        if clicked is None or clicked["owner"] == 1 - self._seat:
            return [ATTACK, MOVE]
        name = _VERB_AT.get(self._kinds[clicked["kind"]])
        if name == "GATHER" and units[serial]["command"]["order"] == Order.GATHER:
            return []  # It cannot be told to gather again, and should not walk off instead.
        return [self._verbs.index(name), MOVE] if name in self._verbs else [MOVE]

    def _serials(self, state: Record) -> list[int]:
        return state.units["serial"][army(state, self._seat)[: self._vocabulary.slots]].tolist()

    def _targets(self, state: Record) -> list[Any]:
        numbers = np.zeros(self._vocabulary.slots, np.int64)
        count = commands.target_lister(self._vocabulary)(state, self._config, self._seat, numbers)
        return state.units["serial"][numbers[:count]].tolist()


def _whole(value: Any, count: int, name: str) -> int:
    if type(value) is not int or not 0 <= value < count:
        raise PlayoutError(f"The {name} must be a whole number below {count:,}.")
    return value
