"""Compiles a kernel with Numba into an object file that needs no Numba to run."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, get_args, get_origin

from llvmlite import binding as llvm
from numba import config, njit, types
from numba.extending import register_jitable

from tepal.engine.jit import vector
from tepal.engine.jit.intrinsics import VECTOR
from tepal.engine.jit.words import flatten, is_group
from tepal.errors import TepalError

NUMBA_TYPES = {
    int: types.int64,
    bool: types.boolean,
    float: types.float64,
    vector.Floats: types.CPointer(types.float32),
    vector.Doubles: types.CPointer(types.float64),
    vector.Bytes: types.CPointer(types.uint8),
    vector.Indices: types.CPointer(types.int64),
    vector.Vectors: types.CPointer(VECTOR),
}
LLVM_TYPES = {int: "i64", bool: "i8", float: "double"}
OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def compile_module(
    function: Callable[..., None],
    parameters: list[Any],
    inlined: Iterable[Callable[..., Any]],
    entry: str,
) -> Any:
    """An LLVM module whose one public function, `entry`, takes its arguments as 64-bit words."""
    if config.DISABLE_JIT:
        raise TepalError("Tepal's kernels exist only compiled: unset NUMBA_DISABLE_JIT.")
    for helper in inlined:
        _allow_in_kernels(helper)
    signature = tuple(map(_numba_type, parameters))
    dispatcher = njit(signature, **OPTIONS)(function)
    body = dispatcher.overloads[signature].fndesc.mangled_name
    module = llvm.parse_assembly(dispatcher.inspect_llvm(signature))
    adapter = llvm.parse_assembly(_adapter(entry, body, parameters))
    adapter.triple, adapter.data_layout = module.triple, module.data_layout
    module.link_in(adapter)
    for symbol in [*module.functions, *module.global_variables]:
        if not symbol.is_declaration and symbol.name != entry:
            symbol.linkage = "internal"
    return module


@cache
def _allow_in_kernels(helper: Callable[..., Any]) -> None:
    register_jitable(forceinline=True, error_model="numpy", no_cfunc_wrapper=True)(helper)


def _numba_type(annotation: Any) -> Any:
    if get_origin(annotation) is vector.Pointer:
        (record,) = get_args(annotation)
        return types.CPointer(types.NamedUniTuple(types.int64, len(record._fields), record))
    if is_group(annotation):
        members = [_numba_type(member) for member in annotation.__annotations__.values()]
        return types.BaseTuple.from_types(members, annotation)
    return NUMBA_TYPES[annotation]


def _adapter(entry: str, body: str, parameters: list[Any]) -> str:
    """Numba's calling convention puts a result slot and an exception slot first."""
    kinds = [LLVM_TYPES.get(parameter, "ptr") for parameter in flatten(parameters)]
    loads = "\n".join(
        f"%at{i} = getelementptr i64, ptr %words, i64 {i}\n%word{i} = load {kind}, ptr %at{i}"
        for i, kind in enumerate(kinds)
    )
    arguments = ", ".join(f"{kind} %word{i}" for i, kind in enumerate(kinds))
    return f"""
        declare i32 @"{body}"(ptr, ptr, {", ".join(kinds)})
        define void @"{entry}"(ptr %words) {{
            %result = alloca ptr
            %exception = alloca ptr
            {loads}
            call i32 @"{body}"(ptr %result, ptr %exception, {arguments})
            ret void
        }}
    """
