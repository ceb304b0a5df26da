# mypy: disable-error-code="empty-body"
"""The vocabulary of kernels. These are declarations: `intrinsics` gives each its instructions.

A vector has `host.LANES` lanes. A number stands for a vector of copies wherever one is expected.
"""

from typing import Self


class Mask:
    """A truth value per lane."""

    def __and__(self, other: Mask) -> Mask: ...


class Vector:
    """A float32 per lane. A product that feeds a sum becomes one fused instruction."""

    def __add__(self, other: Operand) -> Vector: ...
    def __radd__(self, other: float) -> Vector: ...
    def __sub__(self, other: Operand) -> Vector: ...
    def __rsub__(self, other: float) -> Vector: ...
    def __mul__(self, other: Operand) -> Vector: ...
    def __rmul__(self, other: float) -> Vector: ...
    def __truediv__(self, other: Operand) -> Vector: ...
    def __rtruediv__(self, other: float) -> Vector: ...
    def __neg__(self) -> Vector: ...
    def __abs__(self) -> Vector: ...
    def __lt__(self, other: Operand) -> Mask: ...
    def __le__(self, other: Operand) -> Mask: ...
    def __gt__(self, other: Operand) -> Mask: ...
    def __ge__(self, other: Operand) -> Mask: ...
    def __eq__(self, other: Operand) -> Mask: ...  # type: ignore[override]


class Integers:
    """An int32 per lane. Arithmetic wraps around, and `>>` shifts zeros in."""

    def __add__(self, other: Integers | int) -> Integers: ...
    def __mul__(self, other: Integers | int) -> Integers: ...
    def __xor__(self, other: Integers | int) -> Integers: ...
    def __lshift__(self, other: int) -> Integers: ...
    def __rshift__(self, other: int) -> Integers: ...


type Operand = Vector | float


class Pointer[T]:
    """An address, indexed without checks. `pointer + n` is `n` items further on."""

    def __getitem__(self, index: int) -> T: ...
    def __setitem__(self, index: int, value: T) -> None: ...
    def __add__(self, items: int) -> Self: ...


class Floats(Pointer[float]):
    """Points at float32."""


class Doubles(Pointer[float]):
    """Points at float64."""


class Bytes(Pointer[float]):
    """Points at uint8."""


class Indices(Pointer[int]):
    """Points at int64."""


class Vectors(Pointer[Vector]):
    """Points at aligned vectors."""


STACK_ITEMS = 32


def stack[T](like: T) -> Pointer[T]:
    """Room for `STACK_ITEMS` values. Those only ever indexed by constants live in registers."""


def splat(number: float) -> Vector:
    """The number in every lane."""


def lane_numbers() -> Integers:
    """0, 1, 2 and so on."""


def load(pointer: Floats | Bytes, offset: int) -> Vector:
    """Consecutive numbers, at any alignment."""


def store(pointer: Floats, offset: int, value: Vector) -> None:
    """The reverse of `load`."""


def gather(pointer: Floats, offsets: Integers) -> Vector:
    """One number per lane, each from its own offset."""


def transpose(square: Pointer[Vector]) -> None:
    """Swap the rows and columns of `LANES` vectors."""


def total(value: Vector) -> float:
    """The sum of the lanes, in a fixed order."""


def nonzero_lanes(value: Vector) -> int:
    """A bit for each lane, set unless it holds zero."""


def lowest_bit(bits: int) -> int:
    """The place of the lowest bit that is set. There must be one."""


def where(mask: Mask, yes: Operand, no: Operand) -> Vector: ...
def sqrt(value: Vector) -> Vector: ...
def floor(value: Vector) -> Vector: ...
def sin(value: Vector) -> Vector: ...
def cos(value: Vector) -> Vector: ...
def to_integers(value: Vector) -> Integers: ...
def to_floats(value: Integers) -> Vector: ...
def bits_of(value: Vector) -> Integers: ...
def from_bits(value: Integers) -> Vector: ...


def keep_rolled() -> None:
    """Stop LLVM unrolling the enclosing loop, which spills a block of registers and costs 3×."""


def call(address: int, arguments: Pointer[int]) -> None:
    """Run the kernel at this address."""


def atomic_load(pointer: Indices) -> int: ...
def atomic_increment(pointer: Indices) -> None: ...
def compare_and_swap(pointer: Indices, expected: int, replacement: int) -> bool: ...


def pause() -> None:
    """Tell the core that this is a spin loop."""


def yield_core() -> None:
    """Offer the core to another thread."""


def flush_denormals() -> int:
    """Treat denormal numbers, which are very slow, as zero. Returns the mode to restore."""


def restore_float_mode(mode: int) -> None: ...
