"""The words that an op's text may use, and the language's limits."""

import math

from codegen.dtypes import find_dtype
from codegen.language.primitives import PRIMITIVES, Typing, Written

# What can be called, apart from the casts, and with how many arguments.
ARITY = {name: row.arity for name, row in PRIMITIVES.items() if row.written is Written.CALL}


def _of_one_argument(*typings: Typing) -> tuple[str, ...]:
    return tuple(n for n in ARITY if ARITY[n] == 1 and PRIMITIVES[n].typing in typings)


FRACTIONAL = _of_one_argument(Typing.FRACTION)
EXACT = _of_one_argument(Typing.SAME, Typing.ROUNDING)
TESTS = _of_one_argument(Typing.COMPARISON)
REDUCERS = tuple(name for name in ARITY if PRIMITIVES[name].typing is Typing.REDUCER)

# The names that every expression knows.
CONSTANTS = {"inf": math.inf, "nan": math.nan, "pi": math.pi}
CONTEXT = tuple(name for name, row in PRIMITIVES.items() if row.written is Written.NAME)


def is_function(name: str) -> bool:
    return name in ARITY or find_dtype(name) is not None


# The C++ gets those that it needs from templates/limits.hpp.j2.
MAX_INPUTS = 16
MAX_OUTPUTS = 8
MAX_SCALARS = 16
MAX_REDUCERS = 16  # with the scans
MAX_PASSES = 64  # over a row; one threshold makes up to 23
MAX_RANKS = 8  # uses of `rank`, each of which keeps a list in shared memory
MAX_RANKED = 256  # its k
MAX_RANK = 12
MAX_SUBSCRIPTS = 4
MAX_NAMES = 24  # an op's named axes, including those that stand only in brackets
LONGEST_FORMULA = 64  # the terms of a length, or of a subscript that becomes strides
# What a kernel has room for. Each use of a tensor takes one, and each with subscripts two.
MAX_KERNEL_OPERANDS = MAX_INPUTS + MAX_OUTPUTS
MAX_BOX_OPERANDS = 10  # of the kernel `boxes`, whose arguments are larger for each operand
# The kernel `summed_registers` takes runs of at most this many elements, and rows of at most this
# many bytes. The Python package picks a gradient's ops by them, where it has no call to ask about.
SUMMED_RUN, SUMMED_ROW_BYTES = 8, 16384
MAX_NODES = 2048  # of one op, with equal subexpressions counted once
MAX_EXPRESSION_LENGTH = 4096
MAX_EXPRESSION_DEPTH = 128
