"""Sizes past which pliant refuses at once. docs/limits.md lists them for users."""

MAX_COLUMNS = 20_000
MAX_LEVELS = 65_000  # a level must fit in 16 bits
MAX_CLASSES = 100
MAX_OUTPUTS = 1_000
MAX_TERMS = 1_000
MAX_DEGREE = 10
MAX_MULTIPLIERS = 100_000  # rows of a rating table
MAX_NEIGHBORS = 100_000
MAX_COMPLEXITY = 1_000_000
MAX_CUBE_INPUTS = 12
MAX_OPTIMIZED_INPUTS = 200
MAX_MAGNITUDE = 1e150
MAX_MODEL_BYTES = 4 * 2**30
MAX_DOCUMENT_BYTES = 64 * 2**20  # the part of a model file that is JSON
MAX_THREADS = 256
# An archive may unpack to the larger of these two. Real tables shrink to between a third and a
# twentieth; one made to fill a disk shrinks to a thousandth.
MAX_UNPACKED_BYTES = 2**30
MAX_UNPACKED_RATIO = 100
MAX_SHEET_CELLS = 200_000_000  # a sheet is held whole, blank cells too, at 32 bytes each
MAX_LINE_CHARACTERS = 2**22  # 200 for each of MAX_COLUMNS cells
MAX_REASONS = 100  # for a row; each is a column of text
