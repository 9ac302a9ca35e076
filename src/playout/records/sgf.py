"""SGF in and out, through sgfmill. Only a game's main line is read."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sgfmill import sgf, sgf_grammar

from playout.games.go.board import BLACK, EMPTY, WHITE, opponent_of

MAX_STONES = 10_000
"""Played or set up in one record. Ten bytes can set up a whole board."""
_COLOURS = {"b": BLACK, "w": WHITE}
_LONGEST_REASON = 100  # sgfmill quotes the value that it cannot read, however long that is.
_WINNER = re.compile(r"([BW])\+(|R|Resign|T|Time|F|Forfeit|\d+(\.\d+)?)", re.IGNORECASE)
_KOMI = re.compile(r"[+-]?\d{1,2}(\.(0*|50*))?")  # Some servers store 375 for 7.5.


class Event(NamedTuple):
    action: int
    colour: int
    is_move: bool = True


@dataclass(frozen=True)
class GameRecord:
    size: int
    events: list[Event]
    to_move: int
    """After the last event."""
    komi: float | None = None
    result: str = ""
    players: Mapping[int, str] = field(default_factory=dict)
    """By colour. They are written, and not read."""

    @property
    def winner(self) -> int:
        """1 for Black, -1 for White, and 0 for a draw or a result that cannot be read."""
        match = _WINNER.fullmatch(self.result)
        if match is None or (match[2][:1].isdigit() and float(match[2]) == 0):
            return 0
        return 1 if match[1].upper() == "B" else -1


class Unreadable(NamedTuple):
    move: int
    """The number of the move at which reading stopped; 0 for the file or its heading."""
    reason: str


def read_games(content: bytes) -> Iterator[GameRecord | Unreadable]:
    """Yield each game of a file. One that is cut off ends the file."""
    tokens, end = sgf_grammar.tokenise(content)
    if not tokens:
        yield Unreadable(0, "it holds no SGF")
    start = 0
    while tokens:
        try:
            tree = sgf_grammar.parse_sgf_game(content[start:end])
        except ValueError as error:
            moves = sum(kind == "I" and name in (b"B", b"W") for kind, name in tokens)
            yield Unreadable(moves, f"it is cut off or damaged ({error})")
            return
        yield _main_line(tree)
        start, (tokens, end) = end, sgf_grammar.tokenise(content, end)


def write_game(game: GameRecord) -> bytes:
    tree = sgf.Sgf_game(game.size)
    node, letters = tree.get_root(), {colour: letter for letter, colour in _COLOURS.items()}
    properties = {"KM": game.komi, "RE": game.result or None, "RU": "Tromp-Taylor"}
    properties |= {"PB": game.players.get(BLACK), "PW": game.players.get(WHITE)}
    opening = list(itertools.takewhile(lambda event: not event.is_move, game.events))
    if len(opening) > 1 and all(event.colour == BLACK for event in opening):
        properties["HA"] = len(opening)
    for name, value in properties.items():
        if value is not None:
            node.set(name, value)
    set_up: dict[tuple[int, int], int] = {}
    for event in [*game.events, None]:
        if event is not None and not event.is_move:
            set_up[divmod(event.action, game.size)[::-1]] = event.colour
            continue
        if set_up:
            node = node if node.parent is None else tree.extend_main_sequence()
            by_colour = (
                [at for at in set_up if set_up[at] == one] for one in (BLACK, WHITE, EMPTY)
            )
            node.set_setup_stones(*by_colour)
            set_up = {}
        if event is not None:
            node, is_pass = tree.extend_main_sequence(), event.action == game.size**2
            place = None if is_pass else divmod(event.action, game.size)[::-1]
            node.set_move(letters[event.colour], place)
    if game.to_move != _next_colour(game.events):
        node = tree.extend_main_sequence() if node.get_move()[0] else node
        node.set("PL", letters[game.to_move])
    return tree.serialise()


def _main_line(tree: Any) -> GameRecord | Unreadable:
    events: list[Event] = []
    moves, told = 0, None
    try:
        # No text is read, so the file's encoding does not matter.
        game = sgf.Sgf_game.from_coarse_game_tree(tree, override_encoding="ISO-8859-1")
    except ValueError as error:
        return Unreadable(0, str(error)[:_LONGEST_REASON])
    size, root = game.get_size(), tree.sequence[0]
    if _only_value(root, "GM") not in ("", "1"):
        return Unreadable(0, "it is a record of another game than Go")
    try:
        for node in game.main_sequence_iter():
            if node.has_setup_stones():
                for colour, places in zip(
                    (BLACK, WHITE, EMPTY), node.get_setup_stones(), strict=True
                ):
                    events += [Event(size * x + y, colour, False) for y, x in sorted(places)]
            if node.has_property("PL"):
                with contextlib.suppress(ValueError):
                    told = _COLOURS[node.get("PL")]
            if node.has_property("B") and node.has_property("W"):
                return Unreadable(moves + 1, "one node holds a move of each colour")
            letter, place = node.get_move()
            if letter:
                if len(node.get_raw_list(letter.upper())) > 1:
                    return Unreadable(moves + 1, "one node holds two moves")
                action = size * size if place is None else size * place[1] + place[0]
                events.append(Event(action, _COLOURS[letter]))
                moves, told = moves + 1, None
            if len(events) > MAX_STONES:
                return Unreadable(moves, f"it plays or sets up more than {MAX_STONES:,} stones")
    except ValueError:
        return Unreadable(moves + 1, "a point is not on the board")
    komi = _only_value(root, "KM")
    known_komi = float(komi) if _KOMI.fullmatch(komi) else None
    return GameRecord(
        size, events, told or _next_colour(events), known_komi, _only_value(root, "RE")
    )


def _next_colour(events: list[Event]) -> int:
    """Players alternate, and White begins where Black alone has set-up stones."""
    moves = [event for event in events if event.is_move]
    if moves:
        return opponent_of(moves[-1].colour)
    return WHITE if {event.colour for event in events} == {BLACK} else BLACK


def _only_value(node: Mapping[str, list[bytes]], name: str) -> str:
    """Return a property as text; nothing, if it is missing or is repeated with another value."""
    values = {value.strip() for value in node.get(name, ())}
    return values.pop().decode("latin-1") if len(values) == 1 else ""
