"""Kernels: annotated Python functions over pointers and numbers, compiled on first use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, wraps
from threading import RLock
from typing import Any, cast

from llvmlite import binding as llvm

from tepal.engine import host
from tepal.engine.jit.cache import cached, is_cached
from tepal.engine.jit.words import flatten

_INLINED: list[Callable[..., Any]] = []
LOADING = RLock()


def inline[F: Callable[..., Any]](function: F) -> F:
    """Mark a function that kernels call."""
    _INLINED.append(function)
    return function


class Kernel:
    """Decorates a kernel. Calling it runs nothing: it returns a `Call` for a plan to hold."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.function, self.__module__ = function, function.__module__
        self.parameters = {n: kind for n, kind in function.__annotations__.items() if n != "return"}
        self.kinds = flatten(self.parameters.values())
        self.name = f"{function.__module__.rpartition('.')[2]}-{function.__name__}"
        self.made_by: tuple[Callable[..., Kernel], tuple[object, ...]] | None = None
        self._address = 0

    def __call__(self, **arguments: object) -> Call:
        values: list[object] = []
        for name in self.parameters:
            value = arguments[name]
            values += value if isinstance(value, tuple) else (value,)
        return Call(self, values)

    def __reduce__(self) -> Any:
        return self.made_by or self.function.__name__

    @property
    def is_compiled(self) -> bool:
        return bool(self._address) or is_cached(self.name)

    def load(self) -> int:
        """Where the machine code starts: a C function of one pointer to 64-bit arguments."""
        if not self._address:
            with LOADING:
                self._address = self._address or self._link()
        return self._address

    def _link(self) -> int:
        code = cached(self.name, lambda: target_machine().emit_object(self.compile()))
        _linker().add_object_file(llvm.ObjectFileRef.from_data(code))
        _linker().finalize_object()
        return int(_linker().get_function_address(self.name))

    def compile(self) -> Any:
        """The kernel as an optimised LLVM module."""
        from tepal.engine.jit.compiler import compile_module

        return compile_module(self.function, list(self.parameters.values()), _INLINED, self.name)


def variants[F: Callable[..., Any]](factory: F) -> F:
    """Decorates a function that makes a kernel for each set of constants that it is given."""

    @cache
    @wraps(factory)
    def make(*constants: object) -> Kernel:
        kernel: Kernel = factory(*constants)
        kernel.name = "-".join([kernel.name, *map(str, constants)])
        kernel.made_by = make, constants
        return kernel

    return cast(F, make)


@dataclass(slots=True)
class Call:
    kernel: Kernel
    arguments: list[object]  # one for each of the kernel's `kinds`


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    target = llvm.Target.from_triple(host.TRIPLE)
    # The relocation and code models are those that Numba's own JIT uses.
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(
        host.CPU, host.FEATURES, opt=3, reloc=relocation, codemodel="jitdefault", jit=True
    )


@cache
def _linker() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
