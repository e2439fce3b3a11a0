"""Limits on a query's size, time and memory."""

MAX_QUERY_LENGTH = 10_000
MAX_ROWS = 50
MAX_COLUMNS = 200
MAX_RESULT_LENGTH = 20_000  # characters
MAX_VALUE_BYTES = 1_100_000  # bytes, which SQLite also applies to a whole row
MAX_CPU_SECONDS = 5  # of the processor's time, so that a busy machine does not fail a query
MAX_WALL_SECONDS = 60  # seconds by the clock, with the copying
MEMORY_MB = 256
MAX_CONCURRENT = 4  # in each worker
