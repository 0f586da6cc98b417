"""The limits of a matrix file. Each lies far above real use, and bounds time and memory."""

MAX_FILE_BYTES = 4 * 2**20  # also of the text that aliases expand to
MAX_NESTING = 32
MAX_VALUES = 500_000  # with aliases expanded
MAX_NAME_LENGTH = 64
MAX_SWEEP_MEMBERS = 250_000  # of all tiles together, valid or not
MAX_EXCLUDES = 1000  # of one entry
MAX_INSTANCES = 1_000_000
