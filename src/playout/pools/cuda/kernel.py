"""What one thread of a GPU does: it calls the loop that the CPU runs, with one game."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from playout.compiler.cuda.atomics import claim
from playout.games.records import record
from playout.games.rule import rule
from playout.games.seats import NOBODY
from playout.pools.dispatch import Rule
from playout.pools.kernel import Job, Tables, slot_of

MOST_ADVANCES = 1000
"""In lockstep, a game is advanced this often at most before it must have asked."""


class Mishap(IntEnum):
    NONE = 0
    RAISED = 1
    SILENT = 2


class Post(NamedTuple):
    """How the threads and the host tell each other what cannot wait for an answer."""

    halted: Any  # [1] set by an illegal reply, which no rule may see.
    mishaps: Any  # [games]
    outbox: Any  # In lockstep, the episodes that have ended since the host last looked.
    posted: Any  # [1] how many those are, which is more than fit if some were lost.
    in_lockstep: bool


def letter_of(entry: np.dtype) -> np.dtype:
    """Return the record of the outbox."""
    return record(round="i8", entry=entry)


def make_thread(run: Rule, seats: int) -> Rule:
    """Return `thread(number, job, round, games, workspaces, tables, post)`."""

    @rule(inline=True)
    def send_episodes(t: Tables, post: Post, game: np.uint64, round: int) -> None:
        count = int(t.ledgers[game].logged)
        first = claim(post.posted, count) if count else 0
        for index in range(min(count, len(post.outbox) - first)):
            letter = post.outbox[first + index]
            letter.round, letter.entry = round, t.log[game, index]

    @rule(inline=True)
    def play(job: int, round: int, own: np.ndarray, work: np.ndarray, t: Tables, post: Post) -> int:
        game, closed = np.uint64(own[0]), NOBODY
        for _ in range(MOST_ADVANCES):
            is_done = run(job, own, work, t) != NOBODY
            if job != Job.ADVANCE or not post.in_lockstep:
                return Mishap.NONE.value
            send_episodes(t, post, game, round)
            for seat in range(seats):
                row = t.slots[slot_of(t, game, seat)]
                row.closes |= seat == closed  # An earlier advance of this round closed it.
                closed = seat if row.closes else closed
                is_done |= row.asks
            if is_done:
                return Mishap.NONE.value
        return Mishap.SILENT.value

    @rule
    def thread(
        number: int, job: int, round: int, games: Any, workspaces: Any, t: Tables, post: Post
    ) -> None:
        if number >= len(workspaces) or post.halted[0]:
            return
        work = workspaces[number : number + 1]
        for place in range(number, len(games), len(workspaces)):
            game = games[place]
            if post.mishaps[game] == Mishap.NONE:
                post.mishaps[game] = Mishap.RAISED.value  # It stays if the thread never returns.
                post.mishaps[game] = play(job, round, games[place : place + 1], work, t, post)

    return thread
