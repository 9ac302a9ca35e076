"""Keep wrong resignations rare, by watching the games that are played out all the same."""

from collections.abc import Mapping

import numpy as np

_REMEMBERED, _LEAST_EVIDENCE = 500, 20  # Games.
_LARGEST_CHANGE, _WIDEST = 0.01, 0.5


class Resignation:
    """A player resigns where its value is less than `margin` above -1."""

    def __init__(self, margin: float, wanted_errors: float | None) -> None:
        self.margin, self._wanted_errors = margin, wanted_errors
        self._lows = np.zeros(0)

    def observe(self, lows: np.ndarray) -> np.ndarray:
        """Take 1 + the lowest value of each player who did not lose. Flag those below margin."""
        were_wrong = lows < self.margin
        self._lows = np.append(self._lows, lows)[-_REMEMBERED:]
        if self._wanted_errors is not None and len(self._lows) >= _LEAST_EVIDENCE:
            fitting = np.quantile(self._lows, self._wanted_errors, method="lower")
            self.margin = float(min(fitting, self.margin + _LARGEST_CHANGE, _WIDEST))
        return were_wrong

    def state(self) -> dict[str, np.ndarray]:
        return {"margin": np.array([self.margin]), "lows": self._lows}

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.margin, self._lows = float(state["margin"][0]), state["lows"].copy()
