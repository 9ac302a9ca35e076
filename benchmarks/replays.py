"""What replays cost: throughput with one game in a hundred kept, size, and time in the browser.

python benchmarks/replays.py [scripts] [network] [training] [small] [size] [page] [journal]
"""

import contextlib
import functools
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from timing import compare

import playout

ONE_CORE = {"workers": 0, "torch_threads": 1}
SCRIPTS = "type=AI_SIMPLE,fs=50;type=AI_SIMPLE,fs=20"
QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]
FLAGS = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
SEEK = """async (share) => {
    const [slider, canvas] = ["input", "canvas"].map((tag) => document.querySelector(tag));
    const began = performance.now();
    slider.value = Math.round(share * slider.max);
    slider.dispatchEvent(new Event("input"));
    do await new Promise(requestAnimationFrame); while (canvas.dataset.frame !== slider.value);
    canvas.getContext("2d").getImageData(0, 0, 1, 1);  // Waits for the pixels.
    return performance.now() - began;
}"""


def with_and_without(title, folder, rate, turns=3):
    """`rate(**options)` does the same work each time. The first contender writes every replay."""

    def keeping():
        prefix = tempfile.mkdtemp(dir=folder) + "/"
        return rate(save_replay_prefix=prefix, replay_every=100, max_replays=10**6)

    def capped():
        return rate(save_replay_prefix=tempfile.mkdtemp(dir=folder) + "/", replay_every=100)

    keeping()  # Compiles.
    contenders = {"one game in 100": keeping, "the same, with the usual max_replays": capped}
    compare(title, ("no replays", rate), contenders, turns)


def evaluation(title, folder, **options):
    def rate(**kept):
        began = time.perf_counter()
        playout.evaluate("minirts", num_eval=2000, num_games=1000, **ONE_CORE, **options, **kept)
        return 2000 / (time.perf_counter() - began)

    with_and_without(f"{title}: games of eval, set-up included", folder, rate)


def short_run(folder):
    options = {"steps": 100_000, "num_eval": 0, "quiet": True, **ONE_CORE}
    return playout.train("minirts", out=folder / "run", **options)


def scripts(folder):
    evaluation("Scripts", folder, players=SCRIPTS)


def network(folder):
    evaluation("A network", folder, load=short_run(folder))


def training(folder, game="minirts", steps=200_000):
    def rate(**kept):
        options = {"out": tempfile.mkdtemp(dir=folder), "steps": steps, "num_eval": 0}
        run = playout.train(game, quiet=True, **ONE_CORE, **options, **kept)
        return run.steps / run.seconds

    with_and_without(f"Steps of train {game}", folder, rate)


def small(folder):
    for game, steps in (
        ("cartpole", 250_000),
        ("connect_four", 100_000),
        ("gym:CartPole-v1", 20_000),
    ):
        training(folder, game, steps)


def size(folder):
    prefix = folder / "sizes" / "game"
    run = short_run(folder)
    playout.evaluate("minirts", run, num_eval=200, max_replays=200, save_replay_prefix=prefix)
    sizes = [path.stat().st_size / 1000 for path in prefix.parent.iterdir()]
    print(
        "kB of 200 replays: median {:.0f}, 95% {:.0f}, most {:.0f}".format(
            *np.percentile(sizes, [50, 95, 100])
        )
    )


def long_games(folder):
    """Bases and piles that last keep both armies fighting to the last tick."""
    units = {"base": {"hp": 10**6}, "pile": {"hp": 10**6}}
    players = "type=AI_SIMPLE,fs=50;type=AI_HIT_AND_RUN,fs=20"
    playout.evaluate(
        "minirts",
        players=players,
        units=json.dumps(units),
        num_eval=8,
        save_replay_prefix=folder / "rts" / "game",
    )
    rts = [p for p in (folder / "rts").iterdir() if playout.load_replay(p).origin.length == 30_000]
    options = {"cap": 128, "spawn_rate": 128, "num_games": 1, "num_eval": 0, "quiet": True}
    run = playout.train("mmo", out=folder / "world", steps=0, **options)
    playout.evaluate("mmo", run, max_tick=1000, num_eval=1, save_replay_prefix=folder / "mmo")
    return max(rts, key=lambda path: path.stat().st_size), folder / "mmo0-0.replay"


@contextlib.contextmanager
def watching(path):
    command = [sys.executable, "-m", "playout", "watch", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[1]
        finally:
            server.terminate()


def page(folder):
    paths = long_games(folder)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for path in paths:
            openings, starts, seeks = [], [], []
            for turn in range(3):
                tab = browser.new_page(viewport={"width": 1440, "height": 900})
                launched = time.perf_counter()
                with watching(path) as address:
                    began = time.perf_counter()
                    tab.goto(address)
                    tab.wait_for_selector("canvas[data-frame]")
                    openings.append(time.perf_counter() - began)
                    starts.append(began - launched)
                    shares = np.random.default_rng(turn).random(30).tolist()
                    seeks += [tab.evaluate(SEEK, share) for share in shares]
                tab.close()
            replay, kilobytes = playout.load_replay(path), path.stat().st_size / 1000
            print(
                f"{replay.about.title}, {replay.origin.length:,} ticks, "
                f"{len(replay.decisions['time']):,} decisions, {kilobytes:,.0f} kB: "
                f"the command starts in {statistics.median(starts):.2f} s, the page opens in "
                f"{statistics.median(openings):.2f} s (at most {max(openings):.2f}), and seeks in "
                f"{statistics.median(seeks):.0f} ms (at most {max(seeks):.0f})"
            )


def journal(folder):
    """Every context notes its actions in case a game fails. CartPole has least else to do."""
    group = playout.Group(batchsize=4096, input=["s"], reply=["a"])
    context = playout.GameContext(
        "cartpole", {"actor": group}, num_games=4096, workers=0, use_numpy=True
    )
    actions, board = np.random.default_rng(0).integers(2, size=(64, 4096)), context.pool.board

    def rate(listeners):
        board.listeners, began = listeners, time.perf_counter()
        for turn in range(4000):
            context.steps(context.wait(), {"a": actions[turn % 64]})
        return 4000 * 4096 / (time.perf_counter() - began)

    noted = functools.partial(rate, board.listeners)
    noted()
    compare("CartPole steps", ("not noted", functools.partial(rate, [])), {"noted": noted})


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (scripts, network, training, small, size, page, journal)
    }
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
