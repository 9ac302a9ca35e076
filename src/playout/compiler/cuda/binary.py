"""A rule as a GPU's machine code, cached by the same digest as the CPU's."""

import dataclasses
import hashlib
import importlib.metadata
import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numba

from playout.common.errors import MissingExtra, PlayoutError
from playout.compiler import cache, link
from playout.compiler.complaints import LABEL_LENGTH

Capability = tuple[int, int]

# Those of NVIDIA's mathematical functions whose result is exact, or correctly rounded.
_EXACT = re.compile(
    r"(sqrt|fabs|floor|ceil|trunc|rint|round|llrint|fmin|fmax|fmod|copysign|is(finite|inf|nan))[fd]?"
)


class NotCompiled(PlayoutError):
    """Rules use something that the GPU's compiler lacks."""


@dataclass(frozen=True)
class Lowered:
    name: str
    modules: tuple[str, ...]
    """In LLVM's text form."""

    @property
    def inexact_functions(self) -> list[str]:
        # A whole power is made by multiplying, unless the exponent is above 65,536.
        own = (text for text in self.modules if not text.startswith('; ModuleID = "int_power'))
        called = {name for text in own for name in re.findall(r'@"__nv_(\w+)"', text)}
        return sorted(name for name in called if not _EXACT.fullmatch(name))


@dataclass(frozen=True)
class Binary:
    name: str
    cubin: bytes
    parameters: int
    registers: int
    stack_bytes: int
    """Of each thread."""
    inexact_functions: list[str]
    """Such as sin and exp, whose last bit may differ from the CPU's."""


def require_compiler() -> str:
    """Return the version of numba-cuda, without the time that importing it takes."""
    try:
        return importlib.metadata.version("numba-cuda")
    except importlib.metadata.PackageNotFoundError:
        raise MissingExtra(
            "Games on a GPU need numba-cuda. In Playout's folder, run: pip install '.[cuda]'"
        ) from None


def build_for_gpu(
    entry: Callable[..., None], example: tuple[Any, ...], capability: Capability, title: str
) -> Binary:
    """Return a kernel in which each thread calls `entry(its number, *arguments)`.

    The arguments have the types of `example`. A thread whose rule raises stops without a sign.
    """
    facts = (link.digest(entry), numba.typeof(example), _own_source())
    key = hashlib.sha256(repr(facts).encode()).hexdigest()
    path = cache.path_of(key, (require_compiler(), capability))
    if (payload := cache.load(path)) is not None:
        header, _, cubin = payload.partition(b"\n")
        return Binary(**json.loads(header), cubin=cubin)
    print(f"Compiling {title} for the GPU. This is done once.", file=sys.stderr, flush=True)
    try:
        lowered = _target().lower(entry, example, capability, key[:LABEL_LENGTH])
        binary = assemble(lowered, capability)
    except NotCompiled as error:
        raise NotCompiled(f"The rules of {title} do not compile for a GPU. {error}") from error
    described = {name: one for name, one in dataclasses.asdict(binary).items() if name != "cubin"}
    cache.save(path, json.dumps(described).encode() + b"\n" + binary.cubin)
    return binary


def assemble(lowered: Lowered, capability: Capability) -> Binary:
    ptx = _target().to_ptx(lowered, capability)
    cubin, log = _link(ptx.encode(), capability)
    parameters = re.findall(r"\.entry [^(]*\(([^)]*)\)", ptx)[0].count(".param")
    registers, stack = re.findall(r"used (\d+) registers.* (\d+) stack", log)[0]
    return Binary(
        lowered.name, cubin, parameters, int(registers), int(stack), lowered.inexact_functions
    )


def _link(ptx: bytes, capability: Capability) -> tuple[bytes, str]:
    """Return machine code and the linker's report. The driver may be too old to read the PTX."""
    from cuda.bindings import nvjitlink

    def read(what: str) -> bytes:
        content = bytearray(getattr(nvjitlink, f"get_{what}_size")(linker))
        getattr(nvjitlink, f"get_{what}")(linker, content)
        return bytes(content)

    options = ["-arch=sm_{}{}".format(*capability), "-fma=0", "-verbose"]
    linker = nvjitlink.create(len(options), options)
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx, len(ptx), "rules")
        nvjitlink.complete(linker)
        return read("linked_cubin"), read("info_log").decode()
    except nvjitlink.nvJitLinkError as error:
        reason = read("error_log").decode().strip("\0\n") or error
        raise NotCompiled(f"The linker refuses them: {reason}") from error
    finally:
        nvjitlink.destroy(linker)


def _target() -> ModuleType:
    return importlib.import_module("playout.compiler.cuda.target")


def _own_source() -> list[bytes]:
    """The rules' digest does not cover what this package does to them."""
    return [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
