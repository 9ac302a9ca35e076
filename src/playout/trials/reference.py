"""Win rates and lengths of games between scripts, as measured on ELF's C++ engine."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np


class Figures(NamedTuple):
    game: str
    players: str
    games: int
    """Enough for the margins below."""
    win_percent: float
    median_length: float
    max_tick: int = 30_000

    def misses(self, episodes: np.ndarray) -> Iterator[str]:
        """Describe each way in which the first seat's `episodes` are unlike ELF's."""
        points, share, most_draws = _MARGINS[self.game]
        wins, length = 100 * np.mean(episodes["outcome"] == 1), np.median(episodes["length"])
        if abs(wins - self.win_percent) > points:
            yield f"{wins:.1f}% wins against {self.win_percent}%"
        if abs(length - self.median_length) > share * self.median_length:
            yield f"a median of {length:.0f} ticks against {self.median_length}"
        if (draws := np.mean(episodes["outcome"] == 0)) >= most_draws:
            yield f"{draws:.1%} draws"
        if episodes["overflows"].any():
            yield "a capacity was full"


_MARGINS = {
    "minirts": (4, 0.05, 0.025),
    "capture_flag": (5, 0.07, 0.01),
    "tower_defense": (5, 0.07, 0.03),
}
_SIMPLE, _HIT_AND_RUN, _RANDOM = "AI_SIMPLE", "AI_HIT_AND_RUN", "AI_RANDOM"


def _pair(first: str, second: str, fs: int = 50) -> str:
    return f"type={first},fs=50;type={second},fs={fs}"


REFERENCE = (
    Figures("minirts", _pair(_SIMPLE, _SIMPLE), 2000, 48.7, 3480),
    Figures("minirts", _pair(_SIMPLE, _SIMPLE, 20), 2000, 36.9, 3668),
    Figures("minirts", _pair(_SIMPLE, _HIT_AND_RUN), 2000, 27.1, 2592),
    Figures("minirts", _pair(_SIMPLE, _HIT_AND_RUN, 20), 2000, 16.5, 2255),
    Figures("minirts", _pair(_HIT_AND_RUN, _HIT_AND_RUN), 2000, 49.5, 1906),
    Figures("minirts", _pair(_HIT_AND_RUN, _HIT_AND_RUN, 20), 2000, 44.7, 1787),  # Two samples.
    Figures("minirts", _pair(_RANDOM, _SIMPLE), 2000, 19.9, 3308),
    Figures("minirts", _pair(_RANDOM, _SIMPLE, 20), 2000, 16.2, 3243),
    Figures("minirts", _pair(_RANDOM, _HIT_AND_RUN), 2000, 25.6, 2249),
    Figures("minirts", _pair(_RANDOM, _HIT_AND_RUN, 20), 2000, 21.2, 2077),
    Figures("capture_flag", _pair("AI_FLAG_SIMPLE", "AI_FLAG_SIMPLE"), 800, 49.1, 10549),
    Figures("capture_flag", _pair(_RANDOM, "AI_FLAG_SIMPLE"), 500, 0.0, 2660),
    Figures("tower_defense", _pair(_RANDOM, "AI_TD_BUILT_IN"), 500, 1.4, 1224, 3000),
    Figures("tower_defense", _pair("AI_TD_SIMPLE", "AI_TD_BUILT_IN"), 1000, 19.9, 1387, 3000),
    Figures("tower_defense", _pair(_RANDOM, "AI_TD_BUILT_IN"), 300, 0.0, 1224),
)


def figures_of(game: str) -> list[Figures]:
    return [one for one in REFERENCE if one.game == game]
