"""Turns the dependency graph into the files of the generated project."""
