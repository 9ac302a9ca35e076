"""What a policy carries from one decision of a life to the next."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from playout.batching.life_log import LIFE_INPUTS
from playout.batching.tensors import to_array
from playout.common.errors import PlayoutError

_BEFORE, _AFTER = 0, 1
_NEVER = -2  # Neither it nor its successor is a decision's number.


class Visit(NamedTuple):
    """One decision each of B lives."""

    places: tuple[np.ndarray, np.ndarray]
    """Their games and seats."""
    stamps: np.ndarray
    """[B, 3] game_counter, entity and seq."""
    values: Tensor
    """[B, width] what each life carried here: zeros at its first decision."""
    is_first: Tensor


class Carried:
    """A vector for each seat of each game, stamped with the decision that left it there.

    The vector from before that decision is kept too, so that a batch can be answered twice.
    """

    def __init__(self, width: int, device: torch.device) -> None:
        self._stamps = np.full((1, 1, 3), _NEVER)
        self._values = torch.zeros(1, 1, 2, width, device=device)

    def begin(self, batch: Mapping[str, Any]) -> Visit:
        """Return what the batch's lives carry. Raise if a decision of one went unseen."""
        if missing := [key for key in LIFE_INPUTS if key not in batch]:
            raise PlayoutError(
                f"This policy remembers each life, so its batches need {missing} as well. Give "
                "its group input=policy.inputs."
            )
        columns = [to_array(batch[key]) for key in LIFE_INPUTS]
        games, seats, *moment = (column.reshape(-1) for column in columns)
        self._make_room(int(games.max(initial=0)) + 1, int(seats.max(initial=0)) + 1)
        if len(np.unique(seats * len(self._stamps) + games)) < len(games):
            raise PlayoutError("This policy remembers each life, so it takes a row at a time.")
        stamps = np.stack(moment, 1)
        is_first, gaps = stamps[:, 2] == 0, stamps - self._stamps[games, seats]
        follows = (gaps[:, :2] == 0).all(1) & (gaps[:, 2] >= _BEFORE) & (gaps[:, 2] <= _AFTER)
        if not (is_first | follows).all():
            row = (is_first | follows).argmin()
            raise PlayoutError(
                f"This policy has no memory of what led to decision {stamps[row, 2]} in game "
                f"{games[row]}, seat {seats[row]}. It must see every decision of a life, in one "
                "context. Where games are restored, also call policy.load_state_dict."
            )
        starts = torch.as_tensor(is_first, device=self._values.device)
        values = self._values[games, seats, np.where(is_first, _BEFORE, gaps[:, 2])]
        return Visit((games, seats), stamps, values.masked_fill_(starts[:, None], 0.0), starts)

    def finish(self, visit: Visit, values: Tensor) -> None:
        self._stamps[visit.places] = visit.stamps
        self._values[visit.places] = torch.stack([visit.values, values.float()], 1)

    def state(self) -> dict[str, np.ndarray]:
        return {"stamps": self._stamps.copy(), "values": to_array(self._values).copy()}

    def load_state(self, state: Mapping[str, Any]) -> None:
        values = torch.tensor(to_array(state["values"]), device=self._values.device)
        if values.shape[2:] != self._values.shape[2:]:
            raise PlayoutError("This state is of a policy that carries something else.")
        self._stamps, self._values = to_array(state["stamps"]).copy(), values

    def _make_room(self, games: int, seats: int) -> None:
        more = [(0, max(gap, 0)) for gap in np.subtract((games, seats), self._stamps.shape[:2])]
        if any(gap for _, gap in more):
            self._stamps = np.pad(self._stamps, [*more, (0, 0)], constant_values=_NEVER)
            self._values = torch.nn.functional.pad(self._values, (0, 0, 0, 0, *more[1], *more[0]))
