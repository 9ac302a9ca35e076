"""`playout check GAME`."""

import contextlib
import json
import signal
from collections.abc import Iterator

from playout.checks.contract import check_game
from playout.checks.findings import CheckOptions
from playout.cli import flags


def run(arguments: list[str]) -> int:
    name, arguments = flags.split_game("check", arguments)
    game, options, as_json = flags.parse_with_game("check", name, CheckOptions, arguments)
    findings = []
    with flags.quiet_stdout(as_json), _ctrl_c_kills():
        for finding in check_game(game, options):
            findings.append(finding)
            verdict = "ok    " if finding.problem is None else "FAILED"
            print(verdict, finding.name, flush=True)
    problem = findings[-1].problem
    if as_json:
        print(json.dumps({"ok": problem is None, "checks": [vars(one) for one in findings]}))
    else:
        print(f"\n{problem or f'{game.title} keeps the contract.'}")
    return 0 if problem is None else 1


@contextlib.contextmanager
def _ctrl_c_kills() -> Iterator[None]:
    """Python never hears Ctrl-C while a rule is in an endless loop."""
    before = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
