"""The pool interface over Python games."""

import contextlib
import dataclasses
import multiprocessing.util
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from playout.common.errors import GameError, PlayoutError
from playout.games.layout import Continuous, Role, Unchecked
from playout.games.outside.game import PythonGame
from playout.games.players import AI_RANDOM
from playout.pools.board import Indices, logged_episodes
from playout.pools.pool import SETTINGS, Pool, PoolOptions
from playout.pools.python.crews import FirstReady, InCaller, InOrder
from playout.pools.python.registered import registrations
from playout.pools.python.shared import MAIL_BYTES, Carver, Plan, Pulse, Shared, new_block

INFO_KEYS = ("info", "final_info")
FOR_THE_LEARNER = ("pi", "V", "rv", "recurrent_state")
_OF_A_SEARCH = ("search_policy", "visits", "plays_out", "resign")


class PythonPool(Pool):
    game: PythonGame

    def __init__(self, game: PythonGame, options: PoolOptions) -> None:
        super().__init__(game, options)
        self._plan = plan = _make_plan(game, options)
        block = new_block(plan)
        self._shared = shared = Shared(plan, Carver(block))
        self.board = shared.board
        for name in SETTINGS:
            getattr(shared, name)[:] = getattr(self, name)
            setattr(self, name, getattr(shared, name))
        self._info_keys = [key for key in INFO_KEYS if key in options.extra_keys]
        for sheet in self.board.sheets.values():
            sheet.extras |= {key: np.empty(len(sheet.s), object) for key in self._info_keys}
        self._ticket = self._known_players = 0
        self._failure: BaseException | None = None
        self._note_players()
        crew = InCaller if plan.workers == 0 else FirstReady if options.first_ready else InOrder
        self._crew = crew(plan, block, shared)
        # It also runs at exit, before multiprocessing waits for its children.
        self._finalizer = multiprocessing.util.Finalize(self, self._crew.close, exitpriority=0)

    @property
    def busy_seconds(self) -> float:
        return int(self._shared.pulses[:, Pulse.BUSY_NANOSECONDS].sum()) / 1e9

    @property
    def lost_episodes(self) -> int:
        return self._crew.lost_episodes

    def send(self, games: Indices) -> None:
        self._check_usable()
        if self._known_players < len(self.players):
            self._note_players()
        if self._plan.takes_mail:
            self._post_mail(games)
        self._ticket += 1
        self._shared.sent_ticket[games] = self._ticket
        self._crew.submit(self._ticket, games)

    def receive(self) -> Indices:
        self._check_usable()
        try:
            games, self.infos = self._crew.collect()
        except PlayoutError as error:
            self._fail(error)
            raise
        if self._info_keys:
            self._file_infos(games)
        return games

    def put_actions(self, role: Role, slots: Indices | slice, actions: np.ndarray) -> None:
        """The environment gets them as they are, and treats illegal ones in its own way."""
        sheet = self.board.sheets[role]
        sheet.add_reply("a", actions)
        if isinstance(role.action, Continuous):
            self._shared.uses_doubles[0] = actions.dtype == np.float64
            self._shared.doubles[role][slots] = actions
        sheet.replies["a"][slots] = actions

    def episodes(self, games: Indices) -> np.ndarray:
        return logged_episodes(self._shared.log, self._shared.logged, games)

    def finished_episodes(self) -> np.ndarray:
        return self._shared.episodes

    def time_played(self) -> int:
        return int(self._shared.pulses[:, Pulse.STEPS].sum())

    def abandon(self, games: Indices) -> None:
        self._command("abandon", games.tolist())
        self.infos = []
        self._file_infos(games, keys=["final_info"])

    def reseed(self, games: Indices, seeds: Sequence[int | None], options: Any = None) -> None:
        self._command("reseed", dict(zip(games.tolist(), seeds, strict=True)), options)
        super().reseed(games, seeds)

    def _override(self, games: Indices, options: dict[str, Any]) -> None:
        keywords = self.game.keywords | options
        changed = dataclasses.replace(self.game, env_kwargs=keywords)
        if changed.blueprint.roles != self.game.blueprint.roles:
            raise PlayoutError(
                f"Changing {', '.join(options)} changes the spaces of {changed.title}."
            )
        self._command("configure", games.tolist(), keywords, lasting=True)

    def call(self, games: Indices, name: str, call: tuple[tuple, dict] | None) -> list[Any]:
        results: dict[int, Any] = {}
        for part in self._command("call", games.tolist(), name, call):
            results |= part
        for result in results.values():
            if isinstance(result, AttributeError):
                raise result
        return [results[game] for game in games.tolist()]

    def set_attribute(self, games: Indices, name: str, values: Sequence[Any]) -> None:
        self._command(
            "set_attribute", name, dict(zip(games.tolist(), values, strict=True)), lasting=True
        )

    def close(self) -> None:
        self._finalizer()

    def _command(self, method: str, *arguments: Any, lasting: bool = False) -> list[Any]:
        with self._closing_on_failure():
            return self._crew.command(method, *arguments, lasting=lasting)

    @contextlib.contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        self._check_usable()
        try:
            yield
        except (GameError, KeyboardInterrupt) as error:  # An answer may be left unread.
            self._fail(error)
            raise

    def _fail(self, error: BaseException) -> None:
        self._failure = error
        self.close()

    def _check_usable(self) -> None:
        if not self._finalizer.still_active():
            cause = str(self._failure or "").partition("\n")[0]
            raise PlayoutError(f"These games are closed. {cause}".strip())

    def _note_players(self) -> None:
        is_random = [player.type == AI_RANDOM for player in self.players]
        if any(is_random) and isinstance(self.roles[0].action, Unchecked):
            raise PlayoutError(f"{AI_RANDOM} cannot play {self.game.title}: {Unchecked.ADVICE}")
        self._shared.is_random[: len(is_random)] = is_random
        self._known_players = len(is_random)

    def _file_infos(self, games: Indices, keys: Sequence[str] = INFO_KEYS) -> None:
        slots = self.board.slots_of(games)
        for sheet in self.board.sheets.values():
            for key in set(keys) & set(self._info_keys):
                sheet.extras[key][slots] = [{} for _ in slots]
            for slot, key, info in self.infos:
                if key in self._info_keys:
                    sheet.extras[key][slot] = info

    def _post_mail(self, games: Indices) -> None:
        """Copy the replies that only a Simulator knows the use of to where its worker sees them."""
        (role, sheet), *_ = self.board.sheets.items()
        others = (*FOR_THE_LEARNER, *([] if isinstance(role.action, Unchecked) else ["a"]))
        others += _OF_A_SEARCH * any(player.services for player in self.players)
        replies = {key: values for key, values in sheet.replies.items() if key not in others}
        if not replies:
            return
        if self._shared.opened_mail() is None:
            fields = [(key, values.dtype, values.shape[1:]) for key, values in replies.items()]
            layout = np.dtype(fields, align=True)
            if layout.itemsize > MAIL_BYTES:
                raise PlayoutError(
                    f"The replies {list(replies)} take {layout.itemsize:,} bytes a game, but "
                    f"a Simulator can be sent {MAIL_BYTES:,}."
                )
            self._shared.announce_mail(layout)
        mail = self._shared.opened_mail()
        assert mail is not None
        for key in mail.dtype.names or ():
            mail[key][games] = replies[key][games]


def _make_plan(game: PythonGame, options: PoolOptions) -> Plan:
    if game.fixed_count not in (None, options.num_games) and options.game_ids is None:
        raise PlayoutError(
            f"{game.fixed_count} functions were given for {options.num_games} games."
        )
    wanted = dict.fromkeys(key for key in options.extra_keys if key not in INFO_KEYS)
    if wanted:
        with game.specimen() as (driver, _):
            wanted = {key: driver.extra_space(key) for key in wanted}
    keep_info = options.keep_info or bool(set(INFO_KEYS) & set(options.extra_keys))
    return Plan(
        sources=game.sources,
        keywords=game.keywords,
        seats=game.blueprint.seats,
        roles=game.blueprint.roles,
        extras={key: space for key, space in wanted.items() if space is not None},
        takes_mail=game.blueprint.is_simulator,
        options=dataclasses.replace(options, keep_info=keep_info),
        workers=min(options.worker_count, options.num_games),
        registrations=registrations() if options.worker_count else {},
    )
