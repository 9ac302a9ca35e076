"""The commands of `playout gtp`."""

import dataclasses
import importlib.metadata
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from playout.adapters.analysis import Analysis, Evaluator
from playout.adapters.gtp.clock import Clock
from playout.adapters.gtp.session import Reply
from playout.adapters.gtp.table import Table, read_record
from playout.adapters.gtp.thinker import Thinker
from playout.adapters.gtp.words import COLOURS, NAME_OF, colour_of, number, whole
from playout.common.errors import PlayoutError
from playout.common.files import path_from_text, write_atomically
from playout.games.go.board import BLACK, EMPTY, LARGEST, MAX_MOVES, SMALLEST, WHITE
from playout.games.go.game import Go
from playout.games.go.notation import action_at, handicap_actions, most_handicap, vertex_of
from playout.games.players import Player
from playout.records.saving import result_of
from playout.records.sgf import write_game
from playout.search.options import options_of, resigns

USUAL_SECONDS = 1.0
"""For a move, where neither the options nor a clock limit the search."""
_SLICE = 0.1  # Seconds of analysis between looks for the next command.
_GOGUI_MENU = "string/Top moves/playout-top\nstring/Feature plane/playout-plane %s"


class Engine:
    def __init__(
        self,
        game: Go,
        player: Player,
        network: Evaluator | None,
        seed: int,
        is_interrupted: Callable[[float], bool],
    ) -> None:
        self._table, self._options = (
            Table(dataclasses.replace(game, handicap=0)),
            options_of(player),
        )
        self._player, self._network, self._seed = player, network, seed
        self._is_interrupted, self._komi = is_interrupted, game.komi
        self._thinkers: dict[tuple[int, bool], Thinker] = {}
        self._time_settings: Clock | None = None
        self._clocks: dict[int, Clock] = {}
        if self._options.selection == "gumbel" and not self._options.mcts_simulations:
            raise PlayoutError("mcts_selection=gumbel plans its search: give mcts_simulations too.")
        if game.handicap:
            self._table = self._table.with_handicap(handicap_actions(game.handicap, game.size))

    def commands(self) -> dict[str, Callable[..., Reply]]:
        plain = (
            *(self.boardsize, self.clear_board, self.komi, self.play, self.genmove, self.undo),
            *(self.fixed_handicap, self.place_free_handicap, self.set_free_handicap),
            *(self.loadsgf, self.printsgf, self.reg_genmove, self.showboard),
            *(self.final_score, self.final_status_list, self.time_settings, self.time_left),
        )
        return {command.__name__: command for command in plain} | {
            "name": lambda: "Playout",
            "version": lambda: importlib.metadata.version("playout"),
            "kgs-genmove_cleanup": self.genmove,
            "lz-analyze": self.analyze,
            "lz-genmove_analyze": self.genmove_analyze,
            "gogui-analyze_commands": lambda: _GOGUI_MENU,
            "playout-top": self.top_moves,
            "playout-plane": self.plane,
        }

    def boardsize(self, size: str) -> None:
        self._check_size(whole(size))
        self._set(Table(dataclasses.replace(self._table.game, size=whole(size))))
        self.clear_board()

    def clear_board(self) -> None:
        self._set(Table(self._table.game))
        self._reset_clocks()
        self._prepare()

    def komi(self, komi: str) -> None:
        game = dataclasses.replace(self._table.game, komi=number(komi))
        self._set(self._table.changed(game=game, resigned=self._table.resigned))

    def play(self, colour: str, vertex: str) -> None:
        if vertex.lower() == "resign":
            self._table = self._table.changed(resigned=colour_of(colour))
        else:
            self._table = self._table.after(colour_of(colour), self._action(vertex))

    def undo(self) -> None:
        self._set(self._table.undone())

    def genmove(self, colour: str) -> str:
        began, vertex = time.perf_counter(), self.reg_genmove(colour)
        self.play(colour, vertex)
        if colour_of(colour) in self._clocks:
            self._clocks[colour_of(colour)].spend(time.perf_counter() - began)
        return vertex

    def reg_genmove(self, colour: str) -> str:
        analysis = self._search(colour_of(colour))
        if resigns(analysis.value, self._options.mcts_resign):
            return "resign"
        return vertex_of(analysis.action, self._table.game.size)

    def fixed_handicap(self, stones: str) -> str:
        size = self._table.game.size
        if not 2 <= whole(stones) <= most_handicap(size):
            raise PlayoutError("invalid number of stones")
        return self._place_handicap(handicap_actions(whole(stones), size))

    def place_free_handicap(self, stones: str) -> str:
        """The protocol allows fewer stones than were asked for."""
        size = self._table.game.size
        if not 2 <= whole(stones) < size**2:
            raise PlayoutError("invalid number of stones")
        fixed = handicap_actions(min(whole(stones), most_handicap(size)), size)
        return self._place_handicap(fixed or [size + 1, size**2 - size - 2])

    def set_free_handicap(self, *vertices: str) -> None:
        actions, points = list(map(self._action, vertices)), self._table.game.size**2
        if not 2 <= len(set(actions)) == len(actions) < points or points in actions:
            raise PlayoutError("bad vertex list")
        self._place_handicap(actions)

    def loadsgf(self, *words: str) -> str:
        """A path may hold spaces. In quotes, it may also hold several in a row, or a #."""
        has_number = len(words) > 1 and words[-1].isdigit()
        before_move = whole(words[-1]) if has_number else None
        record = read_record(_path(words[: len(words) - has_number]))
        self._check_size(record.size)
        self._set(self._table.loaded(record, before_move))
        return NAME_OF[self._table.to_move]

    def printsgf(self, *words: str) -> Reply:
        content = write_game(self._table.as_record())
        if not words:
            return content.decode().strip()
        write_atomically(_path(words), content)
        return None

    def showboard(self) -> str:
        return f"{self._table.diagram()}\n{NAME_OF[self._table.to_move].title()} to move"

    def final_score(self) -> str:
        return result_of(self._table.position.lead)

    def final_status_list(self, status: str) -> str:
        """Under area scoring every stone on the board counts as alive."""
        if status.lower() not in ("alive", "dead", "seki"):
            raise PlayoutError(f"syntax error: {status!r} is not alive, dead or seki")
        stones = self._table.position.stones
        listed = stones.ravel().nonzero()[0].tolist() if status.lower() == "alive" else ()
        return " ".join(vertex_of(action, len(stones)) for action in listed)

    def time_settings(self, main: str, period: str, stones: str) -> None:
        seconds, period_seconds, period_stones = whole(main), whole(period), whole(stones)
        is_unlimited = not period_stones and (period_seconds > 0 or seconds == 0)
        clock = Clock(period_seconds, period_stones if period_seconds else 0, seconds)
        self._time_settings = None if is_unlimited else clock
        self._reset_clocks()
        self._prepare()

    def time_left(self, colour: str, seconds: str, stones: str) -> None:
        settings = self._time_settings or Clock(0, 0, 0)
        clock = dataclasses.replace(settings, seconds=number(seconds), stones=whole(stones))
        self._clocks[colour_of(colour)] = clock

    def analyze(self, *words: str) -> Iterator[str]:
        colour, interval = self._analysis_arguments(words)
        table, thinker = self._to_search(colour), self._thinker(endless=True)

        def lines() -> Iterator[str]:
            due = time.perf_counter() + interval
            while True:
                is_full = not thinker.search(table.game, table.position, _SLICE).simulations
                is_over = self._is_interrupted(_SLICE * is_full)
                if is_over or time.perf_counter() >= due:
                    due = time.perf_counter() + interval
                    yield thinker.info_line()
                if is_over:
                    return

        return filter(None, lines())

    def genmove_analyze(self, *words: str) -> Iterator[str]:
        colour, _ = self._analysis_arguments(words)
        vertex = self.genmove(NAME_OF[colour])
        return filter(None, [self._thinker().info_line(), f"play {vertex}"])

    def top_moves(self, count: str = "5") -> str:
        most = whole(count)
        self._search(self._table.to_move)
        return "\n".join(
            f"{vertex} visits {visits} winrate {chance:.3f} prior {prior:.3f} pv {line}"
            for vertex, visits, chance, prior, line in self._thinker().candidates(most)
        )

    def plane(self, index: str) -> str:
        planes = self._table.position.s
        if whole(index) >= len(planes):
            raise PlayoutError(f"the planes are numbered from 0 to {len(planes) - 1}")
        values = planes[whole(index)].astype(float).round(2)
        return self._table.diagram([[f"{value:g}" for value in column] for column in values])

    def _set(self, table: Table) -> None:
        """Change the game other than by a move."""
        if self._network is not None and self._table.game.komi != table.game.komi != self._komi:
            print(f"Note: the network's values are for komi {self._komi:g}.", file=sys.stderr)
        self._table = table
        for thinker in self._thinkers.values():
            thinker.forest.forget()

    def _check_size(self, size: int) -> None:
        if not SMALLEST <= size <= LARGEST:
            raise PlayoutError("unacceptable size")
        if self._network is not None and size != self._table.game.size:
            raise PlayoutError(f"unacceptable size: the network is for {self._table.game.size}")

    def _reset_clocks(self) -> None:
        settings = self._time_settings
        self._clocks = {one: dataclasses.replace(settings) for one in (BLACK, WHITE) if settings}

    def _action(self, vertex: str) -> int:
        try:
            return action_at(vertex, self._table.game.size)
        except PlayoutError as error:
            raise PlayoutError(f"illegal move: {error}") from error

    def _place_handicap(self, actions: list[int]) -> str:
        self._set(self._table.with_handicap(actions))
        return " ".join(vertex_of(action, self._table.game.size) for action in actions)

    def _analysis_arguments(self, words: tuple[str, ...]) -> tuple[int, float]:
        """Read `[colour] [interval] [centiseconds]`."""
        rest = list(words)
        colour = colour_of(rest.pop(0)) if rest and rest[0].lower() in COLOURS else EMPTY
        rest = rest[1:] if rest[:1] == ["interval"] else rest
        if len(rest) > 1:
            raise PlayoutError("syntax error: only a colour and an interval are taken")
        return colour or self._table.to_move, whole(rest[0]) / 100 if rest else 1.0

    def _to_search(self, colour: int) -> Table:
        table = self._table.changed(to_move=colour)
        if table.position.states[0]["move_count"] == MAX_MOVES:
            raise PlayoutError(f"the game has reached {MAX_MOVES:,} moves")
        return table

    def _search(self, colour: int) -> Analysis:
        began, table, options = time.perf_counter(), self._to_search(colour), self._options
        thinker, limits = self._thinker(), [options.mcts_seconds]
        if colour in self._clocks:
            allowed = self._clocks[colour].allowance(int(table.position.states[0]["empty_count"]))
            limits.append(max(allowed - (time.perf_counter() - began), 1e-3))
        usual = 0.0 if options.mcts_simulations else USUAL_SECONDS
        return thinker.search(table.game, table.position, min(filter(None, limits), default=usual))

    def _prepare(self) -> None:
        """Compile what the current board needs, so that no clock has to pay for it."""
        self._thinker()
        self._to_search(self._table.to_move)

    def _thinker(self, *, endless: bool = False) -> Thinker:
        game, player = self._table.game, self._player
        if (game.size, endless) not in self._thinkers:
            if endless:
                player = player.replace(simulations=0, persistent_tree=True, selection="auto")
            if endless or not self._options.mcts_simulations:
                player = player.replace(seconds=USUAL_SECONDS)  # Sizes its tree for a time limit.
            self._thinkers = {
                key: one for key, one in self._thinkers.items() if key[0] == game.size
            }
            self._thinkers[game.size, endless] = Thinker(game, player, self._network, self._seed)
        return self._thinkers[game.size, endless]


def _path(words: tuple[str, ...]) -> Path:
    if not words:
        raise PlayoutError("syntax error: a file must be named")
    path = path_from_text(" ".join(words))
    if path.is_dir():
        raise PlayoutError(f"{path} is a folder")
    return path
