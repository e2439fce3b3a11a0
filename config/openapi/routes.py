"""What each route is for, takes and gives. Its address, parameters and roles are read from the route itself."""

from dataclasses import dataclass
from typing import Any

from config.openapi import shapes
from config.openapi.shapes import Listed
from console.privacy.api import Erasure
from handoffs.decisions.decide import Decision
from workflows.api.runs import NewRun
from workflows.graph.file import WorkflowFile
from workflows.lib.values import Json
from workflows.starts.api import RequestStanding


@dataclass(frozen=True)
class About:
    """`body` is None for a route that takes none, and `bytes` for a file. `conflict` says when it answers 409."""

    summary: str
    reply: Any
    body: Any = None
    note: str = ""
    conflict: str = ""
    is_idempotent: bool = False


_OTHER_INPUT = "The workflow is archived or not published, or the Idempotency-Key was used with other input."
WEBHOOK = "POST /hooks/{key}"
GROUPS = {
    "Runs": {
        "POST /workflows/{workflow_id}/runs": About(
            "Start a run",
            shapes.Run,
            NewRun,
            "It runs the published version. The input has a key for each of Start's fields, or else a message.",
            _OTHER_INPUT,
            is_idempotent=True,
        ),
        "GET /runs/{run_id}": About("Read a run's status and result", shapes.Run),
        "GET /runs/{run_id}/events": About("List a run's events", Listed[shapes.Event]),
        "GET /runs/{run_id}/children": About("List the runs that a run started", Listed[shapes.Run]),
        "POST /runs/{run_id}/cancel": About("Cancel a run", shapes.Run, conflict="It has already ended."),
        "POST /files": About("Upload a file for a run", shapes.File, bytes),
    },
    "Webhooks": {
        WEBHOOK: About(
            "Start a run from a webhook",
            RequestStanding,
            Json,
            "Send Start's fields as JSON or as a form. Names match in any letter case.",
            _OTHER_INPUT,
            is_idempotent=True,
        ),
        "GET /requests/{key}": About("Follow what a webhook started", RequestStanding, note="This is its status_url."),
    },
    "Workflows": {
        "GET /workflows": About("List workflows", Listed[shapes.Workflow]),
        "POST /workflows": About("Make a workflow", shapes.Workflow, WorkflowFile, "It may be unfinished."),
        "PUT /workflows/{workflow_id}": About("Replace the draft", shapes.Workflow, WorkflowFile),
        "GET /workflows/{workflow_id}/export": About("Export the draft, without secrets", WorkflowFile),
        "POST /workflows/{workflow_id}/publish": About("Publish the draft", shapes.Workflow),
        "GET /workflows/{workflow_id}/policy": About("Read a workflow's own policy", shapes.Policy),
        "PUT /workflows/{workflow_id}/policy": About(
            "Replace a workflow's own policy", shapes.Policy, shapes.Policy, "It overrides the default key by key."
        ),
        "GET /blocks": About("List the kinds of block", Listed[shapes.BlockType]),
    },
    "Cases": {
        "GET /handoffs": About("List cases", Listed[shapes.Case], note="Those limited to another team are left out."),
        "GET /handoffs/{handoff_id}": About("Read a case", shapes.WholeCase),
        "POST /handoffs/{handoff_id}/decision": About(
            "Decide a case",
            shapes.Case,
            Decision,
            "Arguments go with approve, a result with supply, and an output with finish. Needed says whether a person "
            "was needed, and save as lesson offers the guidance to a builder as a lesson.",
            "It has already been decided.",
        ),
    },
    "Privacy": {
        "POST /erasures": About(
            "Erase a requester's data",
            shapes.Erased,
            Erasure,
            "Their unfinished runs are cancelled. It cannot be undone.",
        ),
    },
    "Tables": {
        "GET /tables": About("List tables", Listed[shapes.Table]),
        "POST /tables": About("Import a spreadsheet as a table", shapes.ImportedTable, bytes),
        "GET /tables/{table_id}/rows": About("List a table's rows, keyed by column name", Listed[Json]),
    },
}
ROUTES = {route: (group, about) for group, routes in GROUPS.items() for route, about in routes.items()}
PARAMETERS = {
    "limit": "How many items to give.",
    "offset": "How many items to skip.",
    "filename": "The file's name, with its ending.",
    "sheet": "The sheet of a workbook to read.",
    "headings_row": "The row that holds the column names, if it is not found by itself.",
    "decimal_mark": "Settles numbers that can be read in two ways.",
    "date_order": "Settles dates that can be read in two ways.",
    "as_written": "Keeps numbers and dates as the file writes them.",
    "anyway": "Publishes without running the test cases.",
    "Idempotency-Key": "The same key gives the same run, so a request can safely be sent again.",
}
