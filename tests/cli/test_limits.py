"""Sizes that cannot fit are refused with their cause, in a process whose memory is capped."""

import json
import subprocess
import sys

CASES = {
    "train cartpole --num_games 16777217": "num_games must be from 1 to 16,777,216",
    "train minirts --num_games 1000000": "num_games=1,000,000 of MiniRTS would take",
    "bench mmo --cap 1024 --num_games 16777216": "num_games=16,777,216 of MMO would take",
    "eval go --players type=AI_RANDOM --num_games 999999 --num_eval 999999": "of Go would take",
    "train cartpole --num_games 4096 --T 100000": "T=100,000 for num_games=4,096 would take",
    "train cartpole --width 16384 --depth 64": "(width=16,384, depth=64) would take",
    "train cartpole --recurrent --recurrent_width 16384": "recurrent_width=16,384) would take",
    "train connect_four --model resnet --channels 1024 --blocks 128": "channels=1,024, blocks=128",
    "train connect_four --method alphazero --replay_size 1000000000": "replay_size=1,000,000,000",
    "eval cartpole --load huge": "checkpoint huge would take at least 64.0 GiB",
    "replay huge": "larger than 1,024 MiB",
    "replay huge.sgf --export out.gif": "larger than 64 MiB",
}
PROGRAM = """
import contextlib, io, json, resource, sys
import psutil, torch
from playout.cli.main import main

resource.setrlimit(resource.RLIMIT_AS, [psutil.Process().memory_info().vms + 3 * 2**30] * 2)
for command in sys.argv[1:]:
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        try:
            main(command.split())
        except SystemExit as stop:
            print(json.dumps([stop.code, errors.getvalue()]))
"""


def test_each_size_that_cannot_fit_is_refused_by_name_and_writes_nothing(tmp_path):
    for name in ("huge", "huge.sgf"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(2**36)  # It takes no room on the disk.
    output = subprocess.check_output([sys.executable, "-c", PROGRAM, *CASES], cwd=tmp_path)
    for cause, line in zip(CASES.values(), output.splitlines(), strict=True):
        code, errors = json.loads(line)
        assert code == 2
        assert cause in errors
    assert sorted(path.name for path in tmp_path.iterdir()) == ["huge", "huge.sgf"]
