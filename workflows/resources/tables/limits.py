from workflows.lib.documents.limits import LONGEST_CELL as LONGEST_CELL
from workflows.lib.documents.limits import MOST_COLUMNS as MOST_COLUMNS

LONGEST_NAME = 120
ROWS_PER_PAGE = 50
LONGEST_SEARCH = 200
MOST_CELLS_PER_PAGE = 1000  # each cell is a form, so a wide table shows fewer rows at a time
