"""Drives the compilers, CMake and ctest. With the writer, the only code that touches the world."""
