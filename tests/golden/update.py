"""Rewrites the golden copy: the files that are emitted, without those that are only copied."""

import shutil
from pathlib import Path

from codegen.cli.reading import read_library
from codegen.emit.project import emitted_files

MATRIX = Path(__file__).with_name("instances.yaml")
GOLDEN = MATRIX.with_name("generated")


def current_files():
    return emitted_files(read_library(MATRIX))


if __name__ == "__main__":
    files = current_files()
    shutil.rmtree(GOLDEN, ignore_errors=True)
    for path, text in files.items():
        (GOLDEN / path).parent.mkdir(parents=True, exist_ok=True)
        (GOLDEN / path).write_text(text)
