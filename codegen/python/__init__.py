"""The hand-written files of a generated Python package. They run there, not here."""
