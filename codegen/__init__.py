"""Tilewright: expands a YAML matrix into a C++ GPU kernel library."""

__version__ = "0.1.0"

from codegen.loading import load

__all__ = ["load"]
