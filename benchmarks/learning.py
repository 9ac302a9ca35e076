"""MiniRTS with the default recipe: wins in 10,000 fresh games after 1 and 10 minutes of training.

It takes 11 minutes for each seed: `python benchmarks/learning.py 0 1 2`.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def train(out, *flags):
    """Run the command, and return the megabytes that it held after each half minute (Linux)."""
    command = [sys.executable, "-m", "playout", "train", "minirts", "--quiet", "--out", out]
    memory = []
    with subprocess.Popen(
        [*command, "--num_eval", "10000", *flags], stdout=subprocess.DEVNULL
    ) as process:
        began = time.monotonic()
        while process.poll() is None:
            if time.monotonic() - began > 30 * (len(memory) + 1):
                resident_pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
                memory.append(resident_pages * 4096 // 2**20)
            time.sleep(0.5)
    if process.returncode:
        sys.exit(process.returncode)
    return memory


def report(out, seed, minutes, memory):
    result = json.loads(Path(out, "evaluation.json").read_text())
    steps = json.loads(Path(out, "metrics.jsonl").read_text().splitlines()[-1])["steps"]
    low, high = result["interval"]
    print(
        f"seed {seed}, {minutes:>2} min: {result['win_rate']:.1%} ({low:.1%} to {high:.1%}) "
        f"after {steps:,} decisions; memory in MB {memory}",
        flush=True,
    )


def main(seeds):
    for seed in seeds:
        with tempfile.TemporaryDirectory() as out:
            # No schedule depends on the budget, so the resumed run is the 10-minute run itself.
            report(out, seed, 1, train(out, "--seed", seed, "--minutes", "1"))
            report(out, seed, 10, train(out, "--resume", "--minutes", "9"))


if __name__ == "__main__":
    main(sys.argv[1:] or ["0", "1", "2"])
