"""Fill the disk during training. It must stop with an error, and resume once there is room.

unshare --map-root-user --mount python benchmarks/endurance/full_disk.py

The disk is a small tmpfs, which only this process and its children see.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

from training import ENDLESS, finish_and_compare, start, warm_up

from playout.cli.main import BAD_INPUT

GAME, PAGE, PATIENCE = "cartpole", 4096, 60
FILLERS = {
    "checkpoints": "--checkpoint_minutes 0 --keep_checkpoints 1000",
    "metrics and events": "--checkpoint_minutes 1000",
}


def fill(disk, flags, spare_pages):
    out, ballast = disk / "run", disk / "ballast"
    start(GAME, out, 512).join()
    checkpoint_bytes = max(path.stat().st_size for path in out.glob("checkpoints/*"))
    room = checkpoint_bytes + spare_pages * PAGE if spare_pages >= 0 else 0
    ballast.write_bytes(bytes(shutil.disk_usage(disk).free - room))
    trainer = start(GAME, out, ENDLESS, flags)
    trainer.join(PATIENCE)
    trainer.kill()
    assert trainer.exitcode == BAD_INPUT, f"The trainer hung or crashed: {trainer.exitcode}."
    ballast.unlink()
    finish_and_compare(GAME, out)
    shutil.rmtree(out)


def main():
    warm_up(GAME)
    with tempfile.TemporaryDirectory() as disk:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], check=True)
        try:
            for filler, flags in FILLERS.items():
                for spare_pages in (-1, 0, 1, 2, 3, 20):
                    print(f"Filling it with {filler}, from {spare_pages} spare pages", flush=True)
                    fill(Path(disk), flags, spare_pages)
        finally:
            subprocess.run(["umount", "--lazy", disk], check=True)
    print("Each run stopped with an error, and went on as an unbroken one does.")


if __name__ == "__main__":
    main()
