"""Train for an hour, and fail if the memory that the process holds keeps growing.

python benchmarks/endurance/memory.py [--minutes 60] [--game minirts]
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tyro

SAMPLES = 240
ALLOWED_GROWTH = 1.05


def resident_mb(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * resource.getpagesize() / 2**20


def main(game: str = "minirts", minutes: float = 60) -> None:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "playout", "train", game, "--out", out]
        command += ["--minutes", str(minutes), "--num_eval", "0"]
        command += ["--torch_threads", "1", "--workers", "0"]
        sizes = []
        with subprocess.Popen(command) as trainer:
            while trainer.poll() is None:
                sizes.append(resident_mb(trainer.pid))
                time.sleep(60 * minutes / SAMPLES)
    if trainer.returncode:
        sys.exit(f"Training failed with code {trainer.returncode}.")
    sixth = len(sizes) // 6
    medians = [statistics.median(sizes[n * sixth : (n + 1) * sixth]) for n in range(6)]
    print("Median MB in each sixth of the run:", *(f"{size:.1f}" for size in medians))
    print(f"Most: {max(sizes):.1f} MB")
    if medians[-1] > ALLOWED_GROWTH * medians[1]:  # The first sixth holds the start.
        sys.exit("Memory grew.")


if __name__ == "__main__":
    tyro.cli(main)
