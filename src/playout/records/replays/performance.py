"""What came of playing a game again, and the table of decisions that a replay shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from playout.common.errors import GameError
from playout.games.action_tree import ActionTree
from playout.games.contract import Game
from playout.games.layout import Discrete, Role
from playout.games.records import as_bytes
from playout.records.replays.film import Film, Table

RESIGNS, OPENING = "resigns", "opening script: "
OUT_OF_ACTIONS = "a seat is asked for an action that the replay lacks, or that is now illegal"
RUNS_ON = "the game goes on after its recorded end"


@dataclass
class Performance:
    roles: list[Role]
    """By seat."""
    film: Film = field(default_factory=Film.blank)
    lives: list[np.ndarray] = field(default_factory=list)
    moves: list[tuple[np.ndarray, ...]] = field(default_factory=list)
    """Parts of the columns time, seat, entity, how many numbers the action has, and those."""
    failure: GameError | None = None
    stopped: str = ""
    """Why the game could not be played to its end."""
    length: int = 0
    seen: int = 0


def decisions_of(
    game: Game,
    performance: Performance,
    notes: np.ndarray | None,
    resigned: int,
    openers: Sequence[int] = (),
) -> tuple[Table, dict[str, Any]]:
    """Return a replay's decisions, and its `labels` and `option_names`.

    Args:
        notes: a Notebook's rows, for the decisions that came from outside the pool.
        openers: the seats whose first decisions, which have no notes, may be a backup script's.
    """
    if not performance.moves:
        return {}, {}
    times, seats, entities, sizes, actions = map(
        np.concatenate, zip(*performance.moves, strict=True)
    )
    roles = list(dict.fromkeys(performance.roles))
    role_numbers = np.array([roles.index(role) for role in performance.roles])
    keys = np.column_stack([role_numbers[seats], sizes, actions]).astype(np.float64)
    wholes = keys.view(np.dtype((np.void, keys.shape[1] * keys.itemsize))).ravel()
    _, firsts, numbers = np.unique(wholes, return_index=True, return_inverse=True)
    labels = [
        text_of(game, roles[int(role)], action[: int(size)])
        for role, size, *action in keys[firsts].tolist()
    ]
    for seat in openers if notes is not None else ():
        own = np.flatnonzero(seats == seat)
        scripted = own[: len(own) - np.count_nonzero(notes["seat"] == seat)]  # type: ignore[index]
        used, places = np.unique(numbers[scripted], return_inverse=True)
        numbers[scripted] = len(labels) + places
        labels += [OPENING + labels[number] for number in used]
    if (resigning := np.flatnonzero(seats == resigned)).size:
        numbers[resigning[-1]] = len(labels)
        labels.append(RESIGNS)
    decisions = {"time": times, "seat": seats, "entity": entities, "label": numbers}
    decisions |= _opinions(seats, notes)
    names: dict[str, dict[str, str]] = {}
    for number, role in enumerate(roles):
        here = role_numbers[seats] == number
        used = np.unique(decisions["options"][here][decisions["shares"][here] > 0]).tolist()
        named = {str(column): option_name(role, column) for column in used}
        own_seats = np.flatnonzero(role_numbers == number).tolist()
        names |= dict.fromkeys(map(str, own_seats) if number else ["*"], named)
    return decisions, {"labels": labels, "option_names": names}


def text_of(game: Game, role: Role, action: Sequence[float]) -> str:
    if not isinstance(role.action, Discrete):
        own = game.name_action(role, action)
        return ", ".join(f"{number:.4g}" for number in action) if own is None else own
    choices = [int(choice) for choice in action]
    if (own := game.name_action(role, choices)) is not None:
        return own
    sizes = role.action.sizes
    if len(choices) != len(sizes) or not all(
        0 <= c < n for c, n in zip(choices, sizes, strict=True)
    ):
        return ", ".join(map(str, choices))  # A script may have actions of its own.
    return ", ".join(option_name(role, sum(sizes[:at]) + one) for at, one in enumerate(choices))


def option_name(role: Role, column: int) -> str:
    """Name a column of `legal` and `pi`."""
    action = role.action
    assert isinstance(action, Discrete)
    if len(action.names) == action.mask_width:
        return action.names[column]
    if isinstance(action, ActionTree):
        parts = [(f"{leaf.branch} {leaf.name}", leaf.size) for leaf in action.leaves]
    else:
        parts = [(f"choice {at}:" * bool(action.shape), n) for at, n in enumerate(action.sizes)]
    for name, size in parts:
        if column < size:
            return name if size == 1 and name else f"{name} {column}".strip()
        column -= size
    raise AssertionError(column)


def _opinions(seats: np.ndarray, notes: np.ndarray | None) -> Table:
    """Line the notes up with the decisions. They are a seat's last: a script may play its first."""
    if notes is None or not len(notes):
        nothing = np.zeros((len(seats), 0), np.uint16)
        value = np.full(len(seats), np.nan, np.float32)
        return {"value": value, "options": nothing, "shares": nothing, "visits": nothing}
    noted = np.argsort(notes["seat"], kind="stable")
    surplus = np.cumsum(np.bincount(seats) - np.bincount(notes["seat"], minlength=seats.max() + 1))
    places = np.argsort(seats, kind="stable")[np.arange(len(noted)) + surplus[notes["seat"][noted]]]
    rows = np.zeros(len(seats), notes.dtype)
    rows["value"] = np.nan
    as_bytes(rows)[places] = as_bytes(notes)[noted]
    opinions = {name: rows[name] for name in ("value", "options", "shares", "visits")}
    has_visits = rows["visits"].any()
    return opinions if has_visits else opinions | {"visits": rows["visits"][:, :0]}
