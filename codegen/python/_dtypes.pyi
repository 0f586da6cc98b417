"""Stands for the generated _dtypes.py."""

ARRAY_NAMES: dict[int, str]
DLPACK_TYPES: dict[str, tuple[int, int]]
PACKED: frozenset[int]
SPELLINGS: dict[int, tuple[str, ...]]
