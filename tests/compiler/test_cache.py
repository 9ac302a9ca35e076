import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from playout import rule
from playout.compiler import link
from playout.compiler.build import build

PROGRAM = """
import helpers
from playout import rule
from playout.compiler.build import build

@rule
def entry(x):
    return helpers.bonus(x) + 1

print(build(entry, (0,), title="the test")(10))
"""
HELPERS = """
import constants
from playout import rule

@rule
def bonus(x):
    return x {} constants.FACTOR
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "main.py").write_text(PROGRAM)
    (tmp_path / "helpers.py").write_text(HELPERS.format("*"))
    (tmp_path / "constants.py").write_text("FACTOR = 2")
    return tmp_path


def launch(project, cache="cache"):
    environment = os.environ | {"PLAYOUT_CACHE": str(project / cache)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [sys.executable, "-B", "main.py"], cwd=project, env=environment, **pipes
    )


def outcome(process):
    """Return what it printed, and whether it had to compile."""
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return int(output), "Compiling the test" in errors


def test_an_edit_to_another_file_shows_at_once_and_a_second_run_compiles_nothing(project):
    assert outcome(launch(project)) == (21, True)
    assert outcome(launch(project)) == (21, False)
    (project / "constants.py").write_text("FACTOR = 3")
    assert outcome(launch(project)) == (31, True)
    (project / "helpers.py").write_text(HELPERS.format("+"))
    assert outcome(launch(project)) == (14, True)
    (project / "helpers.py").write_text("# A remark.\n" + HELPERS.format("+"))
    assert outcome(launch(project)) == (14, False)


def test_another_version_of_numba_compiles_afresh(project):
    outcome(launch(project))
    (project / "main.py").write_text(f"import numba; numba.__version__ += '.1'{PROGRAM}")
    assert outcome(launch(project)) == (21, True)


@pytest.mark.slow
def test_sixteen_cold_starts_at_once_succeed(project):
    assert {outcome(process)[0] for process in [launch(project) for _ in range(16)]} == {21}
    assert outcome(launch(project)) == (21, False)


def test_a_damaged_or_unwritable_cache_costs_only_time(project):
    outcome(launch(project))
    (kernel,) = (project / "cache").rglob("*.kernel")
    kernel.write_bytes(kernel.read_bytes()[:-100])
    assert outcome(launch(project)) == (21, True)
    assert outcome(launch(project)) == (21, False)
    assert outcome(launch(project, cache="main.py/cache")) == (21, True)


TABLE = np.arange(3)


@numba.njit
def look_up(index):
    return TABLE[index]


@rule
def through_njit(index):
    return look_up(index)


def test_a_constant_that_changes_while_python_runs_is_followed(monkeypatch):
    assert build(through_njit, (0,))(2) == 2
    monkeypatch.setitem(globals(), "TABLE", np.arange(3) * 7)
    assert build(through_njit, (0,))(2) == 14


def test_captured_values_and_defaults_are_in_the_digest():
    def make(captured, default):
        @rule
        def add(x, more=default):
            return x + more + captured

        return add

    digests = [link.digest(make(*values)) for values in [(1, 1), (1, 1), (1.0, 1), (2, 1), (1, 2)]]
    assert digests[0] == digests[1]
    assert len(set(digests)) == 4
