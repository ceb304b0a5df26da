"""Writing an ONNX graph as a series of calls."""

from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

OPSET = 20  # The first with Gelu and RegexFullMatch.

Value = str
"""The name of a tensor in the graph."""


class Graph:
    """`graph.Add(x, y)` appends that operator and gives its output. Arrays become constants."""

    def __init__(self, input_names: Iterable[str]) -> None:
        self._proto = onnx.GraphProto(name="tepal")
        self._taken = set(input_names)
        self._numbers = count()

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        def append(*inputs: Value | ArrayLike, **attributes: Any) -> Value:
            return self.node(operator, inputs, 1, **attributes)[0]

        return append

    def node(
        self, operator: str, inputs: Iterable[Value | ArrayLike], outputs: int, **attributes: Any
    ) -> list[Value]:
        given = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        made = [self._numbered(operator) for _ in range(outputs)]
        self._proto.node.append(helper.make_node(operator, given, made, **attributes))
        return made

    def cast(self, x: Value, dtype: DTypeLike) -> Value:
        return self.node("Cast", [x], 1, to=_element_type(dtype))[0]

    def input(self, name: str, dtype: DTypeLike, shape: tuple[int, ...] = ()) -> Value:
        self._proto.input.append(_described(name, dtype, shape))
        return name

    def output(self, name: str, x: Value, dtype: DTypeLike, shape: tuple[int, ...] = ()) -> Value:
        """The output's name, which gains an underscore if a column has it."""
        name = self._free(name)
        self._proto.node.append(helper.make_node("Identity", [x], [name]))
        self._proto.output.append(_described(name, dtype, shape))
        return name

    def model(self, **fields: Any) -> onnx.ModelProto:
        # The oldest format that holds the operators, so that older runtimes open it.
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model_gen_version(self._proto, opset_imports=opsets, **fields)

    def _constant(self, array: ArrayLike) -> Value:
        name = self._numbered("constant")
        self._proto.initializer.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def _numbered(self, stem: str) -> str:
        return self._free(f"{stem}_{next(self._numbers)}")

    def _free(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def _element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _described(name: str, dtype: DTypeLike, shape: tuple[int, ...]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element_type(dtype), ["rows", *shape])
