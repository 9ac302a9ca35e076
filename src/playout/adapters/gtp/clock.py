"""A player's clock: main time, then Canadian byo-yomi."""

from dataclasses import dataclass

_LAG = 0.1  # Seconds of each move that are left for the reply to travel.
_SAFE_SHARE = 0.9
_LEAST_MOVES_LEFT = 15
_LEAST_SECONDS = 0.001


@dataclass
class Clock:
    period: float
    """Seconds for each `period_stones` moves, once the main time is spent."""
    period_stones: int
    seconds: float
    """Left of the main time, or of the current period."""
    stones: int = 0
    """Left in the current period; 0 during the main time."""

    def allowance(self, empty_points: int) -> float:
        """Return how long the next move may take."""
        if self.stones:
            seconds = self.seconds / self.stones
        else:
            seconds = self.seconds / max(empty_points / 2, _LEAST_MOVES_LEFT)
            seconds += self.period / self.period_stones if self.period_stones else 0.0
        return max(_SAFE_SHARE * seconds - _LAG, _LEAST_SECONDS)

    def spend(self, seconds: float) -> None:
        """Keep time for a front end that never sends `time_left`."""
        self.seconds -= seconds
        if not self.period_stones:
            return
        if not self.stones and self.seconds <= 0:
            self.seconds, self.stones = self.seconds + self.period, self.period_stones
        if self.stones:
            self.stones -= 1
            if not self.stones:
                self.seconds, self.stones = self.period, self.period_stones
