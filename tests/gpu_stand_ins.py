"""A GPU for machines that have none.

CPU tensors stand in for its memory. A kernel is the LLVM code that numba-cuda hands to NVIDIA's
compiler, compiled for this processor instead and called once for each thread, with the very
parameters that the driver is given. So all is exercised but NVVM, the driver and the hardware.
"""

import contextlib
import ctypes
import ctypes.util
import dataclasses
import functools
import inspect
import re
import time
from types import SimpleNamespace

import llvmlite.binding as llvm
import numpy as np
import torch
from cuda.bindings import driver as real_driver
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from playout.compiler import cache
from playout.compiler.cuda import binary
from playout.pools.cuda import driver, gpu

CAPABILITY = (7, 5)
"""Kernels for the stand-in are cached apart from those for a real GPU of this kind."""
_really_assemble, _path_of = binary.assemble, cache.path_of
_ENTRY = "run_threads"
_REGISTERS = {"tid.x": "%thread", "ntid.x": "%block", "ctaid.x": "%group"}
_OWN_FUNCTIONS = """
define i32 @"__nv_isfinited"(double %x) {
  %difference = fsub double %x, %x
  %is = fcmp ord double %difference, 0.0
  %result = zext i1 %is to i32
  ret i32 %result
}
define i32 @"__nv_isnand"(double %x) {
  %is = fcmp uno double %x, 0.0
  %result = zext i1 %is to i32
  ret i32 %result
}
define i32 @"__nv_isinfd"(double %x) {
  %size = call double @llvm.fabs.f64(double %x)
  %is = fcmp oeq double %size, 0x7FF0000000000000
  %result = zext i1 %is to i32
  ret i32 %result
}
@"playout_thread" = global i32 0
@"playout_block" = global i32 0
@"playout_group" = global i32 0
""" + "".join(
    f'define i32 @"special.{name}"() {{\n'
    f'%x = load i32, ptr @"playout_{place[1:]}"\n ret i32 %x\n}}\n'
    for name, place in _REGISTERS.items()
)


def assemble_for_this_processor(lowered, capability):
    machine = _machine()
    whole = llvm.parse_assembly(_OWN_FUNCTIONS)
    for text in lowered.modules:
        text = re.sub(r"^(target |!nvvm).*$", "", text, flags=re.MULTILINE)
        text = text.replace("llvm.nvvm.read.ptx.sreg.", "special.")
        text = re.sub(
            r'@"__nv_(?!isfinited|isnand|isinfd)(\w+)"', r'@"\1"', text
        )  # The C library's.
        whole.link_in(llvm.parse_assembly(text))
    kinds = [str(one.type) for one in whole.get_function(lowered.name).arguments]
    whole.link_in(llvm.parse_assembly(_caller(lowered.name, kinds)))
    whole.triple, whole.data_layout = machine.triple, str(machine.target_data)
    whole.verify()
    outside = [one.name for one in whole.functions if one.is_declaration]
    library = ctypes.CDLL(ctypes.util.find_library("m"))
    assert [n for n in outside if not (n.startswith("llvm.") or hasattr(library, n))] == []
    code = machine.emit_object(whole)
    return binary.Binary(_ENTRY, code, len(kinds), 0, 0, lowered.inexact_functions)


def _caller(name, kinds):
    """Return `run_threads(parameters, group, block, thread)`, which reads them as a driver does."""
    lines = [
        f'declare void @"{name}"({", ".join(kinds)})',
        *(f'@"playout_{place[1:]}" = external global i32' for place in _REGISTERS.values()),
        f"define void @{_ENTRY}(ptr %all, i32 %group, i32 %block, i32 %thread) {{",
        *(f'store i32 {place}, ptr @"playout_{place[1:]}"' for place in _REGISTERS.values()),
    ]
    for n, kind in enumerate(kinds):
        lines.append(f"%at{n} = getelementptr ptr, ptr %all, i64 {n}")
        lines += [f"%place{n} = load ptr, ptr %at{n}", f"%value{n} = load {kind}, ptr %place{n}"]
    values = ", ".join(f"{kind} %value{n}" for n, kind in enumerate(kinds))
    return "\n".join([*lines, f'call void @"{name}"({values})', "ret void", "}"])


def _machine():
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)


class Driver:
    """The calls of `cuda.bindings.driver` that Playout makes."""

    CUresult, CUdevice_attribute = real_driver.CUresult, real_driver.CUdevice_attribute
    OK = CUresult.CUDA_SUCCESS

    def __init__(self):
        self.contexts, self.engines = [], []

    def cuInit(self, flags):
        return (self.OK,)

    def cuDeviceGet(self, index):
        return self.OK, "device"

    def cuDeviceGetAttribute(self, attribute, device):
        assert attribute == self.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
        return self.OK, 2

    def cuOccupancyMaxActiveBlocksPerMultiprocessor(self, function, block, shared):
        assert self.contexts
        return self.OK, 2

    def cuDevicePrimaryCtxRetain(self, device):
        return self.OK, "context"

    def cuCtxPushCurrent(self, context):
        self.contexts.append(context)
        return (self.OK,)

    def cuCtxPopCurrent(self):
        return self.OK, self.contexts.pop()

    def cuModuleLoadData(self, image):
        assert self.contexts
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(image))
        engine.finalize_object()
        self.engines.append(engine)
        return self.OK, engine

    def cuModuleGetFunction(self, engine, name):
        form = ctypes.CFUNCTYPE(None, ctypes.c_void_p, *[ctypes.c_int] * 3)
        return self.OK, form(engine.get_function_address(name.decode()))

    def cuLaunchKernel(self, function, groups, gy, gz, block, by, bz, shared, stream, all, extra):
        assert self.contexts and groups > 0 and (gy, gz, by, bz, shared, extra) == (1,) * 4 + (0, 0)
        # A GPU promises no order, so this one takes an unlikely one.
        for number in reversed(range(groups * block)):
            function(all, number // block, block, number % block)
        return (self.OK,)


class StandIn(gpu.Gpu):
    name, capability, stream = "A stand-in", CAPABILITY, 0

    def __init__(self):
        super().__init__(torch.device("cpu"))
        self.waits = 0

    def upload(self, array):
        return torch.from_numpy(np.array(array))

    def mark(self):
        def wait():
            self.waits += 1

        now = time.perf_counter()
        return SimpleNamespace(
            at=now, synchronize=wait, elapsed_time=lambda later: 1000 * (later.at - now)
        )


@functools.cache
def _one_of_each(for_sm_90_too):
    return StandIn(), Driver()


def _assemble_for_both(lowered, capability):
    """Return this processor's code, with the facts of the code for an H100."""
    real = _really_assemble(lowered, (9, 0))
    ours = assemble_for_this_processor(lowered, capability)
    assert real.cubin.startswith(b"\x7fELF") and real.name.encode() in real.cubin
    return dataclasses.replace(real, name=ours.name, cubin=ours.cubin)


def install(monkeypatch, *, for_sm_90_too=False):
    """Make `games_on="cuda"` work with `device="cpu"`. Return the device."""
    device, fake = _one_of_each(for_sm_90_too)
    assemble = _assemble_for_both if for_sm_90_too else assemble_for_this_processor

    def own_path(key, settings):
        is_ours = CAPABILITY in settings
        return _path_of(key, (*settings, for_sm_90_too, _source()) if is_ours else settings)

    monkeypatch.setattr(cache, "path_of", own_path)
    monkeypatch.setattr(binary, "assemble", assemble)
    monkeypatch.setattr(driver, "driver", fake)
    monkeypatch.setattr(gpu, "open_gpu", lambda name: device)
    return device


def _source():
    return (
        inspect.getsource(assemble_for_this_processor),
        inspect.getsource(_caller),
        _OWN_FUNCTIONS,
    )


_aten = torch.ops.aten
_WAITING_OPERATIONS = {
    *(_aten._local_scalar_dense, _aten.is_nonzero, _aten.equal, _aten.allclose),
    *(_aten.nonzero, _aten.masked_select, _aten.bincount, _aten._unique2, _aten.repeat_interleave),
}
_WAITING_METHODS = {
    torch.Tensor.numpy,
    torch.Tensor.tolist,
    torch.Tensor.cpu,
    torch.Tensor.__array__,
}
_BLOCKING_UPLOADS = {torch.tensor, torch.Tensor.new_tensor}


class _Operations(TorchDispatchMode):
    def __init__(self, seen):
        super().__init__()
        self.seen = seen

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        kind = operation.overloadpacket
        is_indexing = kind in (_aten.index, _aten.index_put, _aten.index_put_)
        masks = is_indexing and any(getattr(i, "dtype", 0) == torch.bool for i in arguments[1])
        if masks or kind in _WAITING_OPERATIONS:
            self.seen.append(str(operation))
        return operation(*arguments, **keywords or {})


class _Methods(TorchFunctionMode):
    def __init__(self, seen):
        super().__init__()
        self.seen = seen

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        to_host = function is torch.Tensor.to and "cpu" in [
            str(a) for a in arguments if type(a) is str
        ]
        if to_host or function in _WAITING_METHODS | _BLOCKING_UPLOADS:
            self.seen.append(function.__name__)
        return function(*arguments, **keywords or {})


@contextlib.contextmanager
def waits_noted(device):
    """Yield a list of all that would have made the host wait for a real GPU."""
    seen, before = [], device.waits
    with _Methods(seen), _Operations(seen):
        yield seen
    seen += ["event"] * (device.waits - before)
