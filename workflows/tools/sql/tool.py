"""The SQL tool of an action."""

from workflows.engine.tool import Tool
from workflows.graph.file import SqlAction
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, key_of
from workflows.models import Table
from workflows.tools.kind import ToolKind
from workflows.tools.sql import limits
from workflows.tools.sql.asking import ask
from workflows.tools.sql.schema import described

_HOW = (
    f"Give one SQLite SELECT. It only reads, and gives at most {limits.MOST_ROWS} rows, so filter, count and add up "
    "in the query. Empty cells are NULL, dates are ISO text, and INTEGER / INTEGER drops the remainder. The tables:"
)
_PARAMETERS = {
    "type": "object",
    "properties": {"query": {"type": "string", "description": "One SELECT statement"}},
    "required": ["query"],
    "additionalProperties": False,
}


def sql_tool(action: SqlAction) -> Tool:
    def find_tables() -> list[Table] | Result:
        return Result("error", f"This tool {fault}.") if (fault := sql_fault(action)) else _tables(action)

    async def send(arguments: Json, _key: str) -> Result:
        if len(query := as_text(arguments.get("query"))) > limits.LONGEST_QUERY:
            return Result("error", f"A query has at most {limits.LONGEST_QUERY:,} characters. Write a shorter one.")
        return await ask(query, find_tables)

    purpose = action.description.strip().rstrip(".") or "Answers questions about tables"
    return Tool(action.name, f"{purpose}. {_HOW}\n{described(_tables(action))}", "read", _PARAMETERS, send)


def sql_fault(action: SqlAction) -> str:
    if not action.tables:
        return "has no tables yet. Tick at least one"
    if lost := [name for name in action.tables if _table(name) is None]:
        return f"uses the table “{lost[0]}”, which does not exist. Choose another, or make it under Tables"
    return ""


def _tables(action: SqlAction) -> list[Table]:
    return list(dict.fromkeys(table for name in action.tables if (table := _table(name))))


def _table(name: str) -> Table | None:
    return Table.objects.filter(name__iexact=name).first()


def _tables_queried(action: SqlAction, arguments: Json) -> list[str]:
    query = f"_{key_of(as_text(arguments.get('query')))}_"
    return [name for name in action.tables if f"_{key_of(name)}_" in query]


SQL = ToolKind(
    sql_tool,
    fault=sql_fault,
    only_reads=True,
    reworded=lambda _: {"kind": "Ask about tables"},
    code_argument="query",
    gives_rows=True,
    sources=_tables_queried,
)
