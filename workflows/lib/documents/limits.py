"""The limits on what is read from one file."""

MAX_SHEET_ROWS = 200_000
MAX_COLUMNS = 100
MAX_CELLS = 4_000_000
MAX_PDF_PAGES = 1000
MAX_DOCUMENT_LENGTH = 10_000_000
MAX_UNPACKED_BYTES = 250_000_000
MAX_UNPACKED_WORD_BYTES = 60_000_000  # python-docx holds all of it in memory, and its text as a tree
MAX_CELL_LENGTH = 10_000
MAX_WORD_TAGS = 3_000_000  # each takes some hundred bytes in that tree
MAX_SHEET_TEXT = 100_000_000  # characters in one sheet; a workbook stores a text once, however many cells show it
PDF_SECONDS = 60  # of the processor's time
