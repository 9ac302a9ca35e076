"""Who takes a seat, and the text form that `--players` uses."""

import dataclasses
import re
import typing
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import PurePath
from typing import Annotated, Any

from playout.common.errors import PlayoutError
from playout.common.options import Options, create, option_types

AI_NN = "AI_NN"
AI_RANDOM = "AI_RANDOM"
AI_MCTS = "AI_MCTS"
AI_REDUCED_MCTS = "AI_REDUCED_MCTS"
SEARCHERS = (AI_MCTS, AI_REDUCED_MCTS)

MAX_PLAYERS_TEXT = 100_000
_NETWORK_LEAVES = ("leaves", "network")
_REACH_OUTSIDE = ("command", "save_tree_filename", "mcts_save_tree_filename")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_PAIR = re.compile(rf"([^=,;]*=\s*{_QUOTED.pattern}\s*|[^,;]*)([,;]|\Z)")
_SEPARATORS = {",", ";"}
_FLAG_WORDS = {"true": True, "t": True, "false": False, "f": False}


class Service(Enum):
    """What a search can ask of a group."""

    LEAVES = "leaves"
    PROJECT = "reduced_project"
    FORWARD = "reduced_forward"
    PREDICT = "reduced_predict"


@dataclass(frozen=True, kw_only=True)
class PlayerSettings(Options):
    """Base of a game's per-player settings. Rules read them as `state.seats[seat].player`."""


@dataclass(frozen=True, init=False)
class Player:
    """One player: `Player("AI_SIMPLE", fs=20)` is `type=AI_SIMPLE,fs=20`."""

    type: str
    """AI_NN (a group's callback), AI_RANDOM, a script of the game, or an agent's `file.py:Name`."""
    name: str
    """What `Group(player=...)` calls it. By default player0, player1, ... by position."""
    load: str
    """The run folder or checkpoint whose network this player uses. In training, it stays frozen."""
    settings: tuple[tuple[str, Any], ...]

    def __init__(self, type: str, *, name: str = "", load: str = "", **settings: Any) -> None:
        object.__setattr__(self, "type", type)
        object.__setattr__(self, "name", str(name))
        object.__setattr__(self, "load", str(load))
        object.__setattr__(self, "settings", tuple(sorted(settings.items())))

    def __str__(self) -> str:
        labels = [("type", self.type), ("name", self.name), ("load", self.load)]
        pairs = [*(pair for pair in labels if pair[1]), *self.settings]
        return ",".join(f"{key}={_quoted(str(value))}" for key, value in pairs)

    def replace(self, **changes: Any) -> "Player":
        labels = {"type": self.type, "name": self.name, "load": self.load}
        return Player(**labels | dict(self.settings) | changes)

    def with_only(self, keys: Container[str]) -> "Player":
        """Return this player without its other settings."""
        kept = {key: value for key, value in self.settings if key in keys}
        return Player(self.type, name=self.name, load=self.load, **kept)

    @property
    def outside_names(self) -> list[str]:
        """What it names of code to run or files to write."""
        keys = [f"{key}={value}" for key, value in self.settings if key in _REACH_OUTSIDE]
        return [self.type] * (":" in self.type) + keys

    def without(self, keys: Container[str]) -> "Player":
        return self.with_only([key for key, _ in self.settings if key not in keys])

    @property
    def needs_network(self) -> bool:
        """Whether a group answers for it: with its actions, or with the values of its leaves."""
        return self.type == AI_NN or bool(self.services)

    @property
    def services(self) -> tuple[Service, ...]:
        """What it asks of groups while it searches."""
        if self.type == AI_REDUCED_MCTS:
            return Service.PROJECT, Service.FORWARD, Service.PREDICT
        return (Service.LEAVES,) * (self.type == AI_MCTS and _NETWORK_LEAVES in self.settings)


Players = str | Sequence[Player]


def parse_players(players: Players | Player) -> tuple[Player, ...]:
    """Return the players of a text such as `type=AI_NN,fs=50;type=AI_SIMPLE,fs=20`."""
    if isinstance(players, Player):
        return (players,)
    if isinstance(players, str):
        if len(players) > MAX_PLAYERS_TEXT:
            raise PlayoutError(f"players is longer than {MAX_PLAYERS_TEXT:,} characters.")
        players = [_parse_player(pairs) for pairs in _split(players) if pairs]
    if not isinstance(players, Sequence) or not all(isinstance(one, Player) for one in players):
        raise PlayoutError(f"players must be text or a list of playout.Player, not {players!r}.")
    if not players:
        raise PlayoutError("players is empty; write for example 'type=AI_NN;type=AI_RANDOM'.")
    return tuple(one for one in players if isinstance(one, Player))


def format_players(players: Sequence[Player]) -> str:
    return ";".join(map(str, players))


def learner_in(players: Players) -> Player:
    """Return the first player of a run whose network is the run's own."""
    return next(one for one in parse_players(players) if one.needs_network and not one.load)


def labels_of(players: Sequence[Player]) -> list[str]:
    """Return each player's name, or else one made from its run or type, numbered if it repeats."""
    usual = [
        one.name
        or re.sub(
            r"\W+",
            "_",
            PurePath(one.load).name.removesuffix(".safetensors")
            or one.type.removeprefix("AI_").lower(),
        )
        for one in players
    ]
    return [
        label if one.name or usual.count(label) == 1 else f"{label}_{place}"
        for place, (one, label) in enumerate(zip(players, usual, strict=True))
    ]


def typed_settings[T](player: Player, cls: type[T]) -> T:
    """Return a player's settings as an instance of `cls`, with its defaults filled in."""
    annotations = option_types(cls)
    values = {key: _from_text(value, annotations.get(key)) for key, value in player.settings}
    try:
        return create(cls, values, "player")
    except PlayoutError as error:
        raise PlayoutError(f"In the player '{player}': {error}") from None


def numeric_settings(cls: type[PlayerSettings]) -> Mapping[str, type]:
    """Return the settings that rules can read, which are the flags and numbers."""
    types = {field.name: _bare(option_types(cls)[field.name]) for field in dataclasses.fields(cls)}
    return {name: kind for name, kind in types.items() if kind in (bool, int, float)}


def _quoted(value: str) -> str:
    return '"' + value.replace('"', '""') + '"' if _SEPARATORS & set(value) else value


def _unquoted(value: str) -> str:
    """Quotes that shield no separator are the value's own, as in a command."""
    is_shielded = _SEPARATORS & set(value) and _QUOTED.fullmatch(value)
    return value[1:-1].replace('""', '"') if is_shielded else value


def _split(text: str) -> list[list[str]]:
    """Return each player's key=value pairs."""
    players: list[list[str]] = [[]]
    for pair, separator in _PAIR.findall(text):
        players[-1] += [pair] if pair.strip() else []
        players += [[]] if separator == ";" else []
    return players


def _parse_player(pairs: list[str]) -> Player:
    values: dict[str, str] = {}
    text = ",".join(pairs)
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key.isidentifier() and key != "self" and equals and value):
            raise PlayoutError(
                f"In the player '{text.strip()}': {pair.strip()!r} is not key=value."
            )
        if key in values:
            raise PlayoutError(
                f"In the player '{text.strip()}': {key} is given twice. Players are split by ';'."
            )
        values[key] = _unquoted(value)
    if "type" not in values:
        raise PlayoutError(f"The player '{text.strip()}' has no type, such as type=AI_RANDOM.")
    return Player(**values)


def _bare(annotation: Any) -> Any:
    is_annotated = typing.get_origin(annotation) is Annotated
    return typing.get_args(annotation)[0] if is_annotated else annotation


def _from_text(value: Any, annotation: Any) -> Any:
    """Convert text to the annotated type. What does not convert is left for `create` to refuse."""
    kind = _bare(annotation)
    if not isinstance(value, str) or kind not in (bool, int, float):
        return value
    try:
        return _FLAG_WORDS[value.lower()] if kind is bool else kind(value)
    except (KeyError, ValueError):
        return value
