"""`python -m codegen`, the same program as `tilewright`."""

from codegen.cli import main

main()
