"""Which of a run's games each remote actor plays, and from which seed."""

import math
import time
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from playout.learn.purposes import Purpose, derive_seed

_SETTLING_SECONDS = 10.0


class Share(NamedTuple):
    games: Sequence[int]
    seed: int
    first_episode: int


class Dealer:
    """The games are cut into as many parts as there were workers at the last deal.

    Args:
        set_size: games take the seatings in turn, so a part holds whole sets of this many.
        games_differ: then every part must be played, and none twice.
    """

    def __init__(self, num_games: int, set_size: int, *, games_differ: bool) -> None:
        self._num_games, self._set_size, self._games_differ = num_games, set_size, games_differ
        self.most_parts = math.ceil(num_games / set_size)
        self.episodes_per_game = 0.0
        """A newcomer counts on from here, so that its curricula are where the others' are."""
        self.lost_episodes = self.shares_dealt = 0
        self._held: dict[Hashable, tuple[int, range]] = {}
        self._parts, self._seed = 1, 0
        self._fitted_at = 0.0

    def deal(self, parts: int, seed: int, updates: int) -> None:
        """Begin anew. A run that is resumed has made more updates, and so gets other seeds."""
        for worker in list(self._held):
            self.take_back(worker)
        self._parts, self._fitted_at = parts, time.monotonic()
        self._seed = derive_seed(derive_seed(seed, Purpose.WORKERS), updates)

    def share_for(self, worker: Hashable) -> Share:
        """Return the part that the fewest play, with a seed that nobody has had."""
        players = Counter(part for part, _ in self._held.values())
        part = min(range(self._parts), key=lambda part: players[part])
        first, end = (n * self.most_parts // self._parts * self._set_size for n in (part, part + 1))
        games = range(first, min(end, self._num_games))
        self._held[worker] = part, games
        seed = derive_seed(self._seed, self.shares_dealt)
        self.shares_dealt += 1
        return Share(games, seed, round(self.episodes_per_game))

    def keep_only(self, workers: Sequence[Hashable]) -> None:
        for worker in self._held.keys() - set(workers):
            self.take_back(worker)

    def take_back(self, worker: Hashable) -> None:
        self.lost_episodes += len(self._held.pop(worker)[1])

    def note_progress(self, episodes_per_game: float) -> None:
        """Take one worker's count into a running mean."""
        weight = 1 / max(len(self._held), 1)
        self.episodes_per_game += weight * (episodes_per_game - self.episodes_per_game)

    def is_outdated(self, workers: int, *, are_settled: bool) -> bool:
        """A new deal cuts all episodes short, so it waits for a large change that has lasted."""
        slack = 1 if self._games_differ else 2
        fits = workers == self._parts or self._parts / slack < workers < self._parts * slack
        if fits or not are_settled or not workers:
            self._fitted_at = time.monotonic()
        return time.monotonic() - self._fitted_at > _SETTLING_SECONDS
