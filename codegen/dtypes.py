"""The element types. A row's place in DTYPES, counted from 1, is its code in the C interface."""

import sys
from dataclasses import dataclass, field


@dataclass(frozen=True)
class DType:
    """An element type."""

    name: str
    size: int = field(compare=False)  # in bytes; 1 for a packed one
    is_float: bool = field(compare=False)
    largest: float = field(compare=False)
    spellings: tuple[str, ...] = field(compare=False)
    packed: bool = field(default=False, compare=False)  # two elements share a byte

    def __repr__(self) -> str:
        return self.name

    @property
    def cpp(self) -> str:
        return "boolean" if self.name == "bool" else self.name

    @property
    def bits(self) -> int:
        return 4 if self.packed else 8 * self.size

    @property
    def lowest(self) -> int:
        """Of an integer type."""
        return -int(self.largest) - 1 if self.name.startswith("i") else 0

    def holds(self, number: float) -> bool:
        """A float type holds any number, since it rounds."""
        return self.is_float or (self.lowest <= number <= self.largest and number == int(number))


F64 = DType("f64", 8, True, sys.float_info.max, ("fp64", "float64", "double"))
F32 = DType("f32", 4, True, 3.4028234663852886e38, ("fp32", "float32", "float", "single"))
I32 = DType("i32", 4, False, 2**31 - 1, ("int32", "int32_t", "int", "s32"))
I64 = DType("i64", 8, False, 2**63 - 1, ("int64", "int64_t", "long", "s64"))
BOOL = DType("bool", 1, False, 1, ("boolean",))

DTYPES = (
    F64,
    F32,
    DType("f16", 2, True, 65504.0, ("fp16", "float16", "half")),
    DType("bf16", 2, True, 3.3895313892515355e38, ("bfloat16", "bfp16", "bhalf")),
    DType("f8e4m3", 1, True, 448.0, ("fp8", "f8", "e4m3", "fp8e4m3", "f8e4m3fn", "float8_e4m3fn")),
    DType("f8e5m2", 1, True, 57344.0, ("bf8", "e5m2", "fp8e5m2", "float8_e5m2")),
    DType("f8e4m3fnuz", 1, True, 240.0, ("e4m3fnuz", "fp8e4m3fnuz", "float8_e4m3fnuz")),
    DType("f8e5m2fnuz", 1, True, 57344.0, ("e5m2fnuz", "fp8e5m2fnuz", "float8_e5m2fnuz")),
    DType("i8", 1, False, 127, ("int8", "int8_t", "s8")),
    DType("u8", 1, False, 255, ("uint8", "uint8_t")),
    I32,
    I64,
    BOOL,
    DType("i16", 2, False, 2**15 - 1, ("int16", "int16_t", "short", "s16")),
    DType("u16", 2, False, 2**16 - 1, ("uint16", "uint16_t")),
    DType("u32", 4, False, 2**32 - 1, ("uint32", "uint32_t")),
    DType("e8m0", 1, True, 2.0**127, ("f8e8m0", "ue8m0", "float8_e8m0fnu")),
    DType("f4e2m1", 1, True, 6.0, ("fp4", "f4", "e2m1", "fp4e2m1", "float4_e2m1fn"), packed=True),
    DType("i4", 1, False, 7, ("int4", "s4"), packed=True),
    DType("u4", 1, False, 15, ("uint4",), packed=True),
)
BY_NAME = {dtype.name: dtype for dtype in DTYPES}

# The types that arithmetic can happen in.
ACCUMULATORS = (F32, F64, I32, I64)

_BY_SPELLING = {
    spelling.replace("_", ""): dtype
    for dtype in DTYPES
    for spelling in (dtype.name, *dtype.spellings)
}


def find_dtype(spelling: str) -> DType | None:
    """The dtype that a spelling means, whatever its letter case and underscores."""
    return _BY_SPELLING.get(spelling.lower().replace("_", ""))


def raw(dtype: DType) -> DType:
    """The type of elements of this size that are only moved."""
    return DType(f"b{8 * dtype.size}", dtype.size, False, 0, ())


def widened(dtype: DType) -> DType:
    """The narrowest arithmetic type that holds every value of `dtype`. Raw bits stay raw."""
    if dtype.name not in BY_NAME:
        return dtype
    if dtype.is_float:
        return F64 if dtype.size == 8 else F32
    return I64 if dtype.largest > I32.largest else I32
