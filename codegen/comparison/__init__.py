"""Compares ops with a user's own functions, for `tilewright compare`."""
