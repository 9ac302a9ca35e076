"""Kill training at random moments and resume it. It must end as an unbroken run does.

python benchmarks/endurance/kills.py [--kills 50] [--game minirts] [--flags="--recurrent"]
"""

import random
import signal
import tempfile
import time
from pathlib import Path

import tyro
from training import ENDLESS, finish_and_compare, start, steps_of, warm_up

from playout.learn.run_folder import RunFolder

OFTEN = "--checkpoint_minutes 0.0005"  # So that many kills come during a save.


def main(
    game: str = "minirts", kills: int = 50, longest: float = 2.0, flags: str = "", seed: int = 0
) -> None:
    """Each trainer lives for up to `longest` seconds."""
    warm_up(game)
    rng, during_a_save = random.Random(seed), 0
    with tempfile.TemporaryDirectory() as out:
        while kills > 0 or not RunFolder(out).checkpoints():
            earlier = set(Path(out).rglob("*.partial"))
            trainer = start(game, out, ENDLESS, f"{flags} {OFTEN}")
            time.sleep(rng.uniform(0, longest))
            trainer.kill()
            trainer.join()
            assert trainer.exitcode == -signal.SIGKILL, "The trainer ended by itself."
            during_a_save += bool(set(Path(out).rglob("*.partial")) - earlier)
            kills, longest = kills - 1, longest * (1 if kills > 0 else 2)
        print(f"{steps_of(out):,} steps survived. {during_a_save} kills left a partial file.")
        finish_and_compare(game, out, flags)
    print("The weights, optimiser, generators and metrics equal those of an unbroken run.")


if __name__ == "__main__":
    tyro.cli(main)
