"""Play the GPU's pool under Numba's CUDA simulator, which must be chosen before Numba is loaded."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from gpu_games import Awkward
from gpu_stand_ins import StandIn
from numba import cuda
from toy_games import Pond

from playout.compiler.plain import widen
from playout.pools.cuda import gpu, kernel, parity
from playout.pools.cuda.arrays import DeviceArray
from playout.pools.cuda.pool import CudaPool
from playout.pools.pool import PoolOptions

BLOCK = 4


def in_place(value):
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(in_place, value))
    if isinstance(value, DeviceArray):
        return np.ndarray(value.shape, value.dtype, value.words.numpy().reshape(-1))
    return value


class Simulator(StandIn):
    def load(self, entry, example, title):
        return SimpleNamespace(entry=entry, binary=SimpleNamespace(inexact_functions=[]))


class SimulatedPool(CudaPool):
    """The simulator takes arrays and not their addresses, and must widen numbers as Numba does."""

    def launch(self, job, games):
        self._round += 1
        tables = in_place((self._workspaces, self.on_device, self.post))
        arguments, entry = widen((job.value, self._round, games, *tables)), self.kernel.entry

        @cuda.jit
        def simulated():
            with np.errstate(over="ignore"):
                entry(cuda.grid(1), *arguments)

        simulated[-(-len(games) // BLOCK), BLOCK]()


def claim(counter, count):
    return cuda.atomic.add(counter, 0, count)


if __name__ == "__main__":
    gpu.open_gpu, parity.CudaPool, kernel.claim = lambda name: Simulator(), SimulatedPool, claim
    for game, lockstep in ((Awkward(), False), (Awkward(), True), (Pond(), False)):
        options = PoolOptions(num_games=6, gpu="cuda", lockstep=lockstep)
        print(parity.first_difference(game, options, rounds=12) or "equal")
