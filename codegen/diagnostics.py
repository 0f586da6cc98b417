"""Where a value was written, and the errors that the command line reports without a traceback."""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Location:
    """A place in a file. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Mistake:
    """One thing to mend: where, what, and what to do."""

    where: Location | None
    message: str

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message


class InputError(Exception):
    """Bad input, with every mistake found in it. Exit status 2."""

    def __init__(self, *mistakes: Mistake) -> None:
        super().__init__("\n".join(map(str, mistakes)))
        self.mistakes = mistakes

    @classmethod
    def at(cls, where: Location | None, message: str) -> "InputError":
        return cls(Mistake(where, message))


class BuildError(Exception):
    """A build or a check failed on good input. Exit status 1."""
