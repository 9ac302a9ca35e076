"""Play a replay's game again under today's rules, and compare."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from playout.common.errors import PlayoutError
from playout.games.contract import CompiledGame
from playout.games.registry import AnyGame
from playout.games.seats import NOBODY
from playout.records.replays.cameras import camera_for
from playout.records.replays.compiled_shadow import CompiledShadow
from playout.records.replays.film import Film
from playout.records.replays.origins import game_of
from playout.records.replays.outcomes import difference, result_text, results_of
from playout.records.replays.outside_shadow import OutsideShadow
from playout.records.replays.replay import Replay, load_replay


@dataclass(frozen=True)
class Verification:
    """True if the game went as it was recorded; for a failure, if it failed in the same way."""

    matches: bool
    text: str

    def __bool__(self) -> bool:
        return self.matches

    def __str__(self) -> str:
        return self.text


def verify_replay(
    replay: Replay | str | Path, game: AnyGame | None = None, *, debug: bool = False
) -> Verification:
    """Play a replay again from its seed and actions.

    Args:
        game: needed for a game of your own, since a stored file never decides what code runs. A
            name or class gets the stored options.
        debug: run the rules as plain Python in the caller, where a failure raises.
    """
    replay = replay if isinstance(replay, Replay) else load_replay(replay)
    origin, about = replay.origin, replay.about
    if origin is None or not replay.tape:
        raise PlayoutError(f"This replay cannot be played again. {about.note}".strip())
    made = game_of(origin, game)
    if made.title != about.title:
        raise PlayoutError(f"This is a replay of {about.title}, not of {made.title}.")
    if isinstance(made, CompiledGame):
        # A division by zero raises in compiled rules, and so it must in plain Python.
        with (
            contextlib.closing(CompiledShadow(made, debug=debug)) as shadow,
            np.errstate(divide="raise"),
        ):
            camera = None if about.failure else camera_for(made, shadow.mode)
            performance = shadow.play(origin, replay.tape, camera)
    else:
        is_risky = bool(about.failure) and not debug  # It may hang, or kill its process.
        with contextlib.closing(
            OutsideShadow(made, origin.seed, origin.index, 1, workers=int(is_risky))
        ) as follower:
            performance = follower.play(origin, replay.tape)
    if debug and performance.failure is not None:
        raise performance.failure
    if about.failure:
        if performance.failure is None:
            how = performance.stopped or "the game ends without an error"
            return Verification(False, f"The failure does not come again: {how}.")
        is_same = _cause(str(performance.failure)) == _cause(about.failure)
        how = "comes again" if is_same else "is now another"
        return Verification(is_same, f"The failure {how}: {performance.failure}")
    causes = [difference(performance, replay.lives, origin.seen)]
    if isinstance(made, CompiledGame):
        causes.append(_first_other_frame(replay.film, performance.film))
    if any(causes):
        return Verification(False, f"The game differs: {'; '.join(filter(None, causes))}.")
    lives, resigned = results_of(performance.lives), origin.resigned != NOBODY
    result = result_text(made, replay.film, lives, performance.length, resigned)
    if isinstance(made, CompiledGame) and not _are_alike(replay.film, performance.film):
        result += ". The frames were not compared, as the game is now drawn otherwise"
    return Verification(True, f"The game goes as recorded. {result}.")


def _cause(error: str) -> str:
    """Return an error without the numbers of its game and worker, or the place of its file."""
    return re.sub(r"(game|[Ww]orker) \d+", "", error.partition("\n")[0])


def _are_alike(recorded: Film, again: Film) -> bool:
    """Frames can be compared only while the game is drawn as it was."""
    return recorded.look.encoded == again.look.encoded


def _first_other_frame(recorded: Film, again: Film) -> str:
    if not (_are_alike(recorded, again) and recorded.changes and again.changes):
        return ""
    frames = min(len(recorded.times), len(again.times))
    differs = np.zeros(frames, np.bool_)
    for name, column in recorded.frames.items():
        differs |= column[:frames] != again.frames[name][:frames]
    ends = recorded.frames["end"][:frames]
    changes = min(ends[-1], again.frames["end"][frames - 1])
    for name, column in recorded.changes.items():
        old, new = column[:changes], again.changes[name][:changes]
        differs[np.searchsorted(ends, np.flatnonzero((old != new) & (old == old)), "right")] = True
    if not differs.any():
        return ""
    return f"its picture is another from time {recorded.times[differs.argmax()]:,} on"
