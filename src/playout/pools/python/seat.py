"""One seat of a Python game: it turns what a driver reports into the seat's slot on the board."""

import copy
import math
import struct
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from gymnasium import spaces

from playout.common.errors import PlayoutError
from playout.games.outside.actions import ActionCodec
from playout.games.outside.spaces import writer
from playout.games.random_play import random_actions
from playout.games.seats import Ending
from playout.pools.board import SLOT

if TYPE_CHECKING:
    from playout.pools.python.table import Table

MASK = "action_mask"
# The fields of SLOT: those that each step changes, and after them those that last for a life.
# The pad byte clears `answered`.
_STEP_FIELDS, _LIFE_FIELDS = struct.Struct("dB??xi"), struct.Struct("qih")


class Life(NamedTuple):
    """The fields of EPISODE that a seat knows."""

    id: int
    seat: int
    game_counter: int
    player: int
    population: int
    entity: int
    score: float
    length: int
    outcome: int
    truncated: bool


class Seat:
    def __init__(self, table: "Table", index: int, codec: ActionCodec | None) -> None:
        shared, plan = table.host.shared, table.host.plan
        self._table, self._index, self._codec = table, index, codec
        self._slot = slot = index * shared.board.num_games + table.game
        self._role = role = plan.roles[index]
        self._sheet = sheet = shared.board.sheets[role]
        self._memory, self._offset = shared.board.slots.view(np.uint8).data, slot * SLOT.itemsize
        here, space, name = slice(slot, slot + 1), plan.seats[index].observation, "The observation"
        self._show = writer(space, sheet.s[here], name)
        self._show_final = writer(space, sheet.final_s[here], name)
        self.extras: Mapping[str, Callable[[Any], None]] = {
            key: writer(space, sheet.extras[key][here], f"The key {key!r}")
            for key, space in plan.extras.items()
        }
        self._indices = sheet.replies["a"] if codec is not None and codec.is_index else None
        self._infos = table.host.infos if plan.options.keep_info else None
        self._is_masked, self._sees_mask = (
            True,
            isinstance(space, spaces.Dict) and MASK in space.spaces,
        )
        self._rng: np.random.Generator | None = None  # Set while AI_RANDOM plays.
        self.is_due = self.is_living = self.asks = self.closes = self._is_open = False
        self._r, self._ending = 0.0, 0
        self._unpaid = self._score = 0.0
        self._seq = self._entity = self._game_counter = self._player = self._born_at = 0

    def action(self) -> Any:
        self.is_due = False
        if self._rng is not None:
            here = slice(self._slot, self._slot + 1)
            drawn = random_actions(self._role.action, self._sheet.legal[here], self._rng)
            self._sheet.replies["a"][here] = drawn
        if self._indices is not None:
            return self._indices[self._slot]
        shared = self._table.host.shared
        if self._codec is None:
            return self._table.mail()["a"]
        if shared.uses_doubles[0] and self._role in shared.doubles and self._rng is None:
            return self._codec.decode(shared.doubles[self._role][self._slot], keep_double=True)
        return self._codec.decode(self._sheet.replies["a"][self._slot])

    def own_replies(self) -> Mapping[str, Any]:
        return {key: value for key, value in self._table.mail().items() if key != "a"}

    def report(self, observation: Any, reward: Any, ending: int, info: Any) -> None:
        if not self.is_living:
            self.begin_life()
        if type(reward) is not float or reward - reward:  # Only a finite float gives 0.
            reward = _as_reward(reward)
        self._unpaid += reward
        self._score += reward
        if self._is_open:
            self._r, self._ending, self.closes = self._unpaid, ending, True
            self._unpaid = 0.0
        if ending:
            self._end_life(observation, ending, info)
            return
        self.is_due = True
        if self._is_masked:
            self._sheet.legal[self._slot], self._is_masked = True, False
        if info and MASK in info:
            self.allow(info[MASK])
        elif self._sees_mask:
            self.allow(observation[MASK])
        if self._rng is None:
            self._show(observation)
            self._seq += 1
            self.asks = self._is_open = self._table.is_asking = True
            if info and self._infos is not None:
                self._infos.append((self._slot, "info", info))

    def allow(self, mask: Any) -> None:
        row = self._sheet.legal[self._slot]
        if not row.size:  # Continuous actions have no mask; this one is just an observation.
            return
        seat = self._table.host.plan.seats[self._index]
        if isinstance(mask, Mapping) and isinstance(seat.action, spaces.Dict):
            mask = {key: mask[key] for key in seat.action}
        flags = _flat(mask)
        if flags.shape == row.shape and 0 < flags.max() <= 1:
            row[:], self._is_masked = flags, True
        elif self._table.host.plan.options.enforces_masks or self._rng is not None:
            raise PlayoutError(
                f"{seat.name} must act, but its mask is {flags}. It needs a 0 or 1 for each of the "
                f"{row.size} actions, and at least one 1."
            )

    def action_bytes(self) -> bytes:
        return self._sheet.replies["a"][self._slot].tobytes()

    def cut_short(self, *, is_lost: bool) -> None:
        """Truncate the latest row, on the last observation that there is.

        After a worker's death nothing is known of the seat, so it closes whatever row it had.
        """
        was_asking = self.is_due and self._is_open
        self.closes = is_lost or (self._is_open and not (was_asking and self._seq == 0))
        if self.closes:
            self._r = self._r if was_asking else self._unpaid
            self._ending = Ending.TRUNCATED.value
            self._sheet.final_s[self._slot] = self._sheet.s[self._slot]
        self.is_due = self.is_living = self.asks = self._is_open = False

    def publish(self) -> None:
        _STEP_FIELDS.pack_into(
            self._memory, self._offset, self._r, self._ending, self.closes, self.asks, self._seq
        )
        self.asks = self.closes = False

    def begin_life(self) -> None:
        table = self._table
        self.is_living, self._seq, self._unpaid, self._score = True, -1, 0.0, 0.0
        self._game_counter, self._born_at = table.episodes, table.time
        self._entity = table.new_entity(self._index)
        self._player, self._rng = table.players[self._index], None
        life = (self._entity, self._game_counter, self._player)
        _LIFE_FIELDS.pack_into(self._memory, self._offset + _STEP_FIELDS.size, *life)
        if table.host.shared.is_random[self._player]:
            self._rng = np.random.default_rng([*table.key, self._entity, self._player])

    def _end_life(self, observation: Any, ending: int, info: Any) -> None:
        table = self._table
        if self._is_open and table.host.plan.options.keep_final:
            if observation is None:
                self._sheet.final_s[self._slot] = self._sheet.s[self._slot]
            else:
                self._show_final(observation)
        if self._is_open and info and self._infos is not None:
            # A copy, since the reset that follows may change the same object.
            self._infos.append((self._slot, "final_info", copy.deepcopy(info)))
        self.is_due = self.is_living = self._is_open = False
        who = (table.game, self._index, self._game_counter, self._player, 0, self._entity)
        table.log(
            Life(*who, self._score, table.time - self._born_at, 0, ending == Ending.TRUNCATED)
        )


def _flat(mask: Any) -> np.ndarray:
    """Join the masks of several choices, which come nested as `Space.sample` takes them."""
    if isinstance(mask, Mapping | tuple):
        return np.hstack(
            [_flat(part) for part in (mask.values() if isinstance(mask, Mapping) else mask)]
        )
    return np.asarray(mask)


def _as_reward(reward: Any) -> float:
    if isinstance(reward, int | float | np.number) and math.isfinite(reward):
        return float(reward)
    array = np.asarray(reward)
    if array.size != 1 or array.dtype.kind not in "biuf" or not math.isfinite(array.item()):
        raise PlayoutError(f"The reward must be one finite number, not {reward!r}.")
    return float(array.item())
