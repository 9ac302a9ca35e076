"""Sizes that cannot fit are refused with their cause, in a process whose memory is capped."""

import json
import subprocess
import sys

import pytest
import torch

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


@pytest.mark.slow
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


def exhaust_the_cpu(arguments):
    torch.empty(2**60, dtype=torch.uint8)


def exhaust_the_gpu(arguments):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 GiB.")


@pytest.mark.parametrize("command", [exhaust_the_cpu, exhaust_the_gpu])
def test_pytorch_running_out_of_memory_is_one_error(cli, monkeypatch, command):
    monkeypatch.setattr("playout.cli.games.run", command)
    code, _, errors = cli("games")
    assert (code, errors.startswith("playout: error: Not enough memory.")) == (2, True)


def test_another_error_of_pytorch_keeps_its_traceback(cli, monkeypatch):
    monkeypatch.setattr("playout.cli.games.run", lambda arguments: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError):
        cli("games")
