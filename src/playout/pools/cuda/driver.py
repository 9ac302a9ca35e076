"""Load and launch a kernel through NVIDIA's driver, in the context that PyTorch uses.

numba-cuda's own launcher types its arguments at each call, and by default waits for the stream of
any array that is not its own.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from cuda.bindings import driver

from playout.common.errors import PlayoutError
from playout.compiler.cuda.binary import Binary

_WARP = 32


class Kernel:
    def __init__(self, binary: Binary, device_index: int) -> None:
        self.binary = binary
        _call("cuInit", 0)
        device = _call("cuDeviceGet", device_index)
        self._context = _call("cuDevicePrimaryCtxRetain", device)
        with self._current():
            module = _call("cuModuleLoadData", binary.cubin)
            self._function = _call("cuModuleGetFunction", module, binary.name.encode())
            each = _call("cuOccupancyMaxActiveBlocksPerMultiprocessor", self._function, _WARP, 0)
        count = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
        self._warps_at_once = each * _call("cuDeviceGetAttribute", count, device)

    def launch(self, threads: int, words: np.ndarray, stream: int) -> None:
        """Queue the kernel. Each of the int64 `words` is one parameter, or begins with it."""
        if len(words) != self.binary.parameters:
            raise PlayoutError(
                f"A GPU kernel takes {self.binary.parameters} parameters and got {len(words)}: "
                "this version of numba-cuda passes arrays in another way."
            )
        places = words.ctypes.data + words.itemsize * np.arange(len(words), dtype=np.uint64)
        block = self.block_for(threads)
        shape = (-(-threads // block), 1, 1, block, 1, 1)
        with self._current():
            _call("cuLaunchKernel", self._function, *shape, 0, stream, places.ctypes.data, 0)

    def block_for(self, threads: int) -> int:
        """Leave warps as empty as the GPU has room for: games that branch apart take turns."""
        return min(-(-threads // self._warps_at_once), _WARP)

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        _call("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            _call("cuCtxPopCurrent")


def _call(name: str, *arguments: Any) -> Any:
    status, *results = getattr(driver, name)(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise PlayoutError(
            f"The GPU's driver answers {name} with {status.name}. With games_on='cpu' the games "
            "do not need it."
        )
    return results[0] if results else None
