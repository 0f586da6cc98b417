"""Reads what each kernel needs from a built library, with no GPU and no vendor tool."""
