"""Run every check that applies to a game."""

from collections.abc import Callable, Iterator
from typing import Any

from playout.checks.environments import ENVIRONMENT_CHECKS, SPACE_CHECKS
from playout.checks.findings import Broken, CheckOptions, Finding
from playout.checks.rules import RULE_CHECKS
from playout.checks.streams import batches_are_consistent
from playout.common.errors import PlayoutError
from playout.games.contract import CompiledGame, Game
from playout.games.outside.game import PythonGame


def check_game(game: Game, options: CheckOptions) -> Iterator[Finding]:
    """Yield a finding for each check, and stop at the first problem: later checks rely on it."""
    checks: tuple[Callable[[Any, CheckOptions], None], ...] = (
        *(SPACE_CHECKS if isinstance(game, PythonGame) else ()),
        *(RULE_CHECKS if isinstance(game, CompiledGame) else ENVIRONMENT_CHECKS),
        batches_are_consistent,
    )
    for check in checks:
        claim = check.__doc__ or check.__name__
        try:
            check(game, options)
        except (Broken, PlayoutError) as problem:
            yield Finding(claim, str(problem))
            return
        yield Finding(claim, None)
