"""Stands for the generated _dtypes.py."""

ARRAY_NAMES: dict[int, str]
DLPACK_TYPES: dict[str, tuple[int, int]]
PACKED: tuple[int, ...]
IMPLIED: dict[str, tuple[int, ...]]
SEEDS: dict[str, tuple[str, ...]]
SPELLINGS: dict[int, tuple[str, ...]]
