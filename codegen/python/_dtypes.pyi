"""Stands for the generated _dtypes.py."""

ARRAY_NAMES: dict[int, str]
SPELLINGS: dict[int, tuple[str, ...]]
