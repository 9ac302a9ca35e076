"""`playout check GAME`."""

import json

from playout.checks.contract import check_game
from playout.checks.findings import CheckOptions
from playout.cli import flags


def run(arguments: list[str]) -> int:
    name, arguments = flags.split_game("check", arguments)
    game, options, as_json = flags.parse_with_game("check", name, CheckOptions, arguments)
    findings = []
    with flags.quiet_stdout(as_json):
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
