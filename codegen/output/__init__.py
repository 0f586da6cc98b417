"""Puts the emitted text on disk, and keeps a record of it."""
