"""Arrays of any NumPy dtype, records included, in a GPU's memory."""

import functools
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playout.pools.cuda.gpu import Gpu

WORD = 8
"""The most bytes in a word."""
_WORDS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class DeviceArray:
    """Contiguous rows. Reading by `[]` waits for the device and gives NumPy; nothing else waits."""

    def __init__(self, gpu: Gpu, words: Tensor, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.gpu, self.shape, self.dtype = gpu, shape, dtype
        self.words = words
        """[rows, width] in the widest integers that divide a row, which are copied fastest."""

    @classmethod
    def zeros(cls, gpu: Gpu, shape: tuple[int, ...], dtype: Any) -> "DeviceArray":
        width, word = _row_form(shape, np.dtype(dtype))
        try:
            words = torch.zeros((shape[0], width), dtype=word, device=gpu.device)
        except torch.OutOfMemoryError as error:
            size = shape[0] * width * word.itemsize
            raise MemoryError(
                f"The GPU has no room for {size / 2**30:,.1f} GiB more of games or windows. Lower "
                "num_games or T."
            ) from error
        return cls(gpu, words, shape, np.dtype(dtype))

    @classmethod
    def of(cls, gpu: Gpu, array: np.ndarray) -> "DeviceArray":
        if array.size == 0:
            return cls.zeros(gpu, array.shape, array.dtype)
        word = _row_form(array.shape, array.dtype)[1]
        rows = np.ascontiguousarray(array).reshape(-1).view(numpy_type(word))
        return cls(gpu, gpu.upload(rows.reshape(len(array), -1)), array.shape, array.dtype)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def tensor(self) -> Tensor:
        """The same memory, if it holds numbers and not records."""
        return self.view()

    def view(self, *path: str) -> Tensor:
        """Return the same memory as a tensor; of records, the field that `path` leads to."""
        shape, dtype, offset = self.shape, self.dtype, 0
        strides = _strides(shape, dtype.itemsize)
        for name in path:
            assert dtype.fields is not None
            field, start = dtype.fields[name][:2]
            dtype, shape, offset = field.base, shape + field.shape, offset + start
            strides += _strides(field.shape, dtype.itemsize)
        if 0 in shape:
            return self.words.new_zeros(shape, dtype=torch_type(dtype))
        flat, size = self.words.view(-1).view(torch_type(dtype)), dtype.itemsize
        steps = [stride // size for stride in strides]
        return flat.as_strided(shape, steps, flat.storage_offset() + offset // size)

    def take(self, rows: np.ndarray, axis: int = 0) -> "DeviceArray":
        """As `ndarray.take` does along the first axis."""
        assert axis == 0
        words = self.words.index_select(0, self.gpu.indices(rows.reshape(-1)))
        return DeviceArray(self.gpu, words, rows.shape + self.shape[1:], self.dtype)

    def reshape(self, shape: tuple[int, ...]) -> "DeviceArray":
        return DeviceArray(self.gpu, self.words, shape, self.dtype)

    def take_into(self, rows: np.ndarray, words: Tensor) -> None:
        torch.index_select(self.words, 0, self.gpu.indices(rows), out=words)

    def copy_to_host(self) -> "Arrival":
        return Arrival(self.words.to("cpu", non_blocking=True, copy=True), self.shape, self.dtype)

    def numpy(self) -> np.ndarray:
        return Arrival(self.words.to("cpu", copy=True), self.shape, self.dtype).array

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, str):
            field = self.view(rows).to("cpu", copy=True).numpy()
            field.flags.writeable = False  # A write would be lost.
            return field
        return self.take(self._numbers(rows)).numpy()[()]

    def __setitem__(self, rows: Any, values: Any) -> None:
        numbers = self._numbers(rows).reshape(-1)
        if not isinstance(values, DeviceArray):
            filled = np.zeros((len(numbers), *self.shape[1:]), self.dtype)
            filled[...] = values
            values = DeviceArray.of(self.gpu, filled)
        self.words.index_copy_(0, self.gpu.indices(numbers), values.words)

    @property
    def parameters(self) -> list[int]:
        """As Numba passes an array: two owners, size, item size, address, shape and strides."""
        size, item = math.prod(self.shape), self.dtype.itemsize
        return [0, 0, size, item, self.words.data_ptr(), *self.shape, *_strides(self.shape, item)]

    def _numbers(self, rows: Any) -> np.ndarray:
        is_plain = isinstance(rows, np.ndarray) and rows.dtype.kind == "i"
        return rows if is_plain else np.asarray(np.arange(len(self))[rows])


class Arrival:
    """A copy to the host, which must not be read before the device has got that far."""

    def __init__(self, words: Tensor, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._words, self._shape, self._dtype = words, shape, dtype

    @property
    def array(self) -> np.ndarray:
        return np.ndarray(self._shape, self._dtype, self._words.numpy().reshape(-1))


def parameters_of(value: Any) -> list[int]:
    """Return a kernel's argument as the words that the kernel is given."""
    if isinstance(value, tuple):
        return [word for part in value for word in parameters_of(part)]
    return value.parameters if isinstance(value, DeviceArray) else [int(value)]


def example_of(value: Any) -> Any:
    """Return a kernel's argument with an empty NumPy array in place of each of the device's."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(example_of, value))
    if isinstance(value, DeviceArray):
        return np.zeros((0, *value.shape[1:]), value.dtype)
    return value


@functools.cache
def torch_type(dtype: np.dtype) -> torch.dtype:
    return torch.from_numpy(np.zeros(0, dtype)).dtype


def numpy_type(dtype: torch.dtype) -> np.dtype:
    return np.dtype(str(dtype).removeprefix("torch."))


def _row_form(shape: tuple[int, ...], dtype: np.dtype) -> tuple[int, torch.dtype]:
    size = math.prod(shape[1:]) * dtype.itemsize
    word = math.gcd(size, WORD)
    return size // word, _WORDS[word]


def _strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
