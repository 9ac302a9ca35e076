"""Every game through every interface, at four sizes, with options that nothing was tuned to.

python benchmarks/wide.py [--games NAME ...] [--sizes N ...] [--only INTERFACE ...] [--peers PYTHON]

Each game and size has a process of its own. A peer takes its turn right after Playout's. PYTHON is
an interpreter for go_peers.py. Without it, Go has no peer.
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import psutil
from wide_interfaces import GAMES, INTERFACES, MEMORY, Cell, Subject

SIZES = (1, 64, 4096, 40_000)
SET_UP_SECONDS = 4
SET_UP_BYTES = 2**30  # With PyTorch and a compiler loaded.


def measure(subject, names):
    cells = {}
    for name in names:
        began = time.perf_counter()
        cell = cells[name] = INTERFACES[name](subject)
        cell.least_seconds = max(cell.least_seconds, time.perf_counter() - began - SET_UP_SECONDS)
        cell.peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return cells


def plan(names, size, smaller, most_seconds):
    """Leave out what the size before shows to be too large or too slow."""
    if smaller is None:
        return names, {}
    count, cells = smaller
    memory, room = cells.get(MEMORY, Cell()), psutil.virtual_memory().total
    if memory.note == "memory" or (memory.rate or 0) * size > room / 4:
        return [], dict.fromkeys(names, Cell(note="memory"))
    left_out = {
        name: Cell(note="time", least_seconds=cell.least_seconds * size / count)
        for name, cell in cells.items()
        if count > 1 and cell.least_seconds * size / count > most_seconds
    }
    left_out |= {
        name: Cell(note="memory", peak_bytes=cell.peak_bytes)
        for name, cell in cells.items()
        if count > 1000 and (cell.peak_bytes - SET_UP_BYTES) * size / count > room / 2
    }
    return [name for name in names if name not in left_out], left_out


def show(game, columns):
    print(f"\n{game}: {GAMES[game]}")
    print(f"{'':<30}" + "".join(f"{size:>24,}" for size in columns) + "   last two sizes")
    for name in INTERFACES:
        cells = [column.get(name, Cell()) for column in columns.values()]
        if any(cell.rate is not None for cell in cells):
            *_, before, last = [None, *(cell.rate for cell in cells)]
            cost = (last / before if name == MEMORY else before / last) if before and last else None
            growth = "" if cost is None else f"   {cost:.2f} x the cost"
            print(f"{name:<30}" + "".join(f"{cell!s:>24}" for cell in cells) + growth, flush=True)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--games", nargs="+", choices=GAMES, default=list(GAMES))
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--only", nargs="+", default=[""], help="beginnings of the rows' names")
    parser.add_argument("--most_seconds", type=float, default=20, help="for one cell")
    parser.add_argument("--peers")
    arguments = parser.parse_args()
    names = [name for name in INTERFACES if name.startswith(tuple(arguments.only))]
    print("Decisions a second, unless the row says otherwise. In brackets, the ratio to a peer.")
    for game in arguments.games:
        columns, smaller = {}, None
        for size in sorted(arguments.sizes):
            due, columns[size] = plan(names, size, smaller, arguments.most_seconds)
            if due:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    subject = Subject(game, size, arguments.peers)
                    columns[size] |= process.submit(measure, subject, due).result()
            smaller = size, columns[size]
        show(game, columns)


if __name__ == "__main__":
    main()
