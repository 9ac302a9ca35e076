import collections
import functools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
from recording import WHEN, drive, open_context, rows_of
from toy_envs import Reuser

from playout import GameError, Group, PlayoutError
from playout.pools.python import shared


def with_trouble(trouble, game=3):
    return [
        functools.partial(Reuser, trouble=trouble if index == game else None) for index in range(4)
    ]


@pytest.fixture(autouse=True)
def no_worker_remains():
    yield
    assert multiprocessing.active_children() == []


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("construction", r"OSError: no licence(?s:.*)toy_envs.py.*__init__"),
        ("reset", r"KeyError: 'no level'(?s:.*)toy_envs.py.*reset"),
        ("step", r"ZeroDivisionError: the pole is gone(?s:.*)toy_envs.py.*misbehave"),
    ],
)
def test_an_exception_reaches_the_caller_with_the_game_and_the_traceback(trouble, cause, workers):
    with pytest.raises(GameError, match=f"In game 3: {cause}") as error:
        drive(open_context(with_trouble(trouble), num_games=4, workers=workers), 9)  # Never closed.
    assert error.value.game == 3


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("shape", r"shape \[1\], not \[2\]"),
        ("text", "do not fit its float32"),
        ("reward", "finite number, not nan"),
    ],
)
def test_what_does_not_fit_its_space_is_never_broadcast_or_cast(trouble, cause):
    with open_context(with_trouble(trouble), num_games=4, workers=0) as context:
        with pytest.raises(GameError, match=f"In game 3: The .*{cause}"):
            drive(context, 9)
        with pytest.raises(PlayoutError, match=r"closed\. In game 3"):
            context.wait()


@pytest.mark.parametrize("first_ready", [False, True])
@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("kill", "Worker 1 was killed by SIGKILL in game 3"),
        ("hang", "Game 3 is stuck.*timeout=1 s"),
    ],
)
def test_a_killed_or_stuck_worker_is_reported_with_its_game(trouble, cause, first_ready):
    context = open_context(
        with_trouble(trouble), num_games=4, workers=2, timeout=1, first_ready=first_ready
    )
    with pytest.raises(GameError, match=cause):
        drive(context, 10**7)


@pytest.mark.parametrize("first_ready", [False, True])
def test_a_replaced_worker_truncates_and_counts_its_episodes_and_spares_the_others(first_ready):
    groups = {"rows": Group(input=[*WHEN, "s", "terminal", "truncated", "final_s"])}
    options = {"num_games": 4, "workers": 2, "restart_workers": True, "first_ready": first_ready}
    rows = []
    with open_context(functools.partial(Reuser, length=10**6), groups, **options) as context:
        context.configure([1], length=10**6 + 1)
        while {row["id"] for row in rows if row["seq"]} != {0, 1, 2, 3}:
            rows += rows_of(drive(context, 3)["rows"])
        context.pool._crew.workers[1].process.kill()
        while {row["id"] for row in rows if row["game_counter"]} != {1, 3}:
            rows += rows_of(drive(context, 3)["rows"])
        assert context.stats.lost_episodes == 2
    lives = collections.defaultdict(list)
    for row in rows:
        lives[row["id"], row["game_counter"]].append(row)
    for (game, episode), life in lives.items():
        assert [row["seq"] for row in life] == [row["s"][0] for row in life] == [*range(len(life))]
        assert [row["truncated"] for row in life] == [False] * (len(life) - 1) + [
            game % 2 == 1 and episode == 0
        ]


def test_a_worker_that_keeps_dying_is_given_up_on():
    def doomed():
        if multiprocessing.parent_process():
            os._exit(7)
        return Reuser()

    with pytest.raises(GameError, match="exited with code 7 in game 0"):
        open_context(doomed, workers=1, restart_workers=True)


def test_games_that_cannot_be_run_are_refused_at_once(monkeypatch):
    class Wordy(Reuser):
        observation_space = gymnasium.spaces.Text(5)

    class Wider(Reuser):
        observation_space = gymnasium.spaces.Box(0, 1, (3,))

    one, lock = Reuser(), threading.Lock()
    for game, workers, cause in [
        (Wordy, 0, "Text.* is not supported"),
        ([Reuser, Wider], 0, "In game 1: Its spaces are"),
        (lambda: one, 0, "same environment twice"),
        (one, 0, "function that returns a new environment"),
        (lambda: lock and Reuser(), 1, "cannot be sent to a worker.*lock"),
    ]:
        with pytest.raises(PlayoutError, match=cause):
            open_context(game, num_games=2, workers=workers)
    monkeypatch.setattr(
        shared.shutil, "disk_usage", lambda path: psutil.disk_usage("/")._replace(free=1000)
    )
    with pytest.raises(PlayoutError, match=r"need [\d,]+ bytes.*1,000 free.*shm-size"):
        open_context(Reuser, workers=1)


SCRIPT = """
import sys, time, gymnasium, numpy as np, playout


class Local(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        return 0, {}
    def step(self, action):
        time.sleep(600 * action)
        return 1, 1.0, False, False, {}

gymnasium.register("Local-v0", "__main__:Local")
envs = playout.make_vec(lambda: gymnasium.make("Local-v0"), 4, workers=2)
envs.reset()
print(envs.step([0] * 4)[1].sum(), flush=True)
if sys.stdin.readline() == "hang\\n":
    envs.step([1, 0, 0, 0])
"""


@pytest.mark.parametrize("ending", ["exit without close", "Ctrl-C", "kill -9"])
def test_a_script_needs_no_main_guard_and_leaves_nothing_behind(ending, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    memory_before = set(Path("/dev/shm").glob("*"))
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, tmp_path / "script.py"], text=True, start_new_session=True, **pipes
    ) as process:
        assert process.stdout.readline() == "4.0\n"
        children = psutil.Process(process.pid).children(recursive=True)
        print("stop" if ending == "exit without close" else "hang", file=process.stdin, flush=True)
        threading.Event().wait(0.3)
        if ending == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        elif ending == "kill -9":
            process.kill()
        errors = process.communicate(timeout=30)[1]  # Ends only when no child holds the pipes.
    assert len(children) >= 2
    assert all(
        child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, 0.5)[1]
    )
    assert errors.count("Traceback") == (ending == "Ctrl-C")
    assert set(Path("/dev/shm").glob("*")) <= memory_before


def test_workers_start_after_a_kernel_has_run_and_a_callbacks_error_closes_them():
    drive(open_context("cartpole", workers=2), 3)
    with pytest.raises(ZeroDivisionError), open_context(Reuser, workers=2) as context:
        context.reg_callback("actor", lambda batch: {"a": np.zeros(8, int) + 1 // 0})
        context.run()
    context.close()


def test_a_death_is_reported_while_another_worker_is_still_busy():
    makers = [functools.partial(Reuser, trouble=trouble) for trouble in ("hang", "kill")]
    with pytest.raises(GameError, match="Worker 1 was killed"):
        drive(open_context(makers, num_games=2, workers=2), 9)


def test_a_replacement_does_not_announce_old_episodes_again():
    episodes = []
    with open_context(Reuser, num_games=1, workers=1, restart_workers=True) as context:
        context.on_episodes(episodes.append)
        drive(context, 3)
        batch = context.wait()  # The first episode has just ended.
        context.pool._crew.workers[0].process.kill()
        context.steps(batch, {"a": 0})
        drive(context, 5)
    assert np.concatenate(episodes)["game_counter"].tolist() == [0, 2]
