"""What stopped a run, when it is something that stops many: a service or a model that does not work."""

import re
from urllib.parse import urlsplit

from workflows.blocks import settings_of
from workflows.engine.call import Call
from workflows.engine.events import ModelFailed
from workflows.engine.state import RunState
from workflows.graph.file import Block, WorkflowFile
from workflows.lib.values import as_text
from workflows.llm.servers import default_label
from workflows.models import Entry, Run
from workflows.resources.connections.lost_secrets import LOST_SECRET_PATTERN

SERVICE_PREFIX = "The service at"
# As the tools word them, which tests/handoffs/inbox/test_causes.py checks with real failures.
# Any other refusal, such as "404 Not Found", is about one request.
_OUTAGE = re.compile(
    r"The service answered (5\d\d|401|408|429)|\S+ could not be reached|The answer from "
    r"|The service reported a fault of its own"
    r"|The MCP server wants a key|The address did not answer as an MCP server"
    r"|The MCP server gave no result(\.| \((Server returned an error|Connection closed))"
    r"|The mail server (\S+ could not be used|refused the user name|refused( the email)? \(4)"
)
# A model that works can still fail one request. Sent again with a group, that one would only fail again.
_SINGLE_REQUEST_FAILURE = re.compile(
    r"The provider's content filter|The request is too long|The model's (reply|server refused the request)"
    r"|The model (refused|kept repeating|wrote a call|asked for more)"
)


def outage_cause(run: Run, state: RunState) -> str:
    """Name the failing service or model, to begin a sentence, or "". Equal names form one group, in any workflow."""
    file, pause, visit = run.version.file, state.pause, state.visit
    assert pause and visit
    if pause.kind not in ("errors", "latency", "repetition", "unknown_outcome"):
        return ""
    block, held = file.block[visit.block], state.calls.get(pause.call)
    if state.last_failed == "model":
        failure = Entry.objects.filter(run=run, type=ModelFailed.type).latest("seq")
        if _SINGLE_REQUEST_FAILURE.match(failure.data["reason"]):
            return ""
        name = block.settings.get("model") or default_label()
        return f"The model “{name}”" if name else "The default model"
    if held and held.abandoned:
        return _name_connection_or_host(held, block, file)
    made = [(call, call.end) for call in visit.calls if call.end and call.end.outcome not in ("skipped", "rejected")]
    if not made or pause.kind == "latency":
        return ""
    last, end = made[-1]
    is_retry = held is None or held.plan.tool == last.plan.tool
    is_outage = end.outcome == "error" and any(
        pattern.match(as_text(end.result)) for pattern in (_OUTAGE, LOST_SECRET_PATTERN)
    )
    return _name_connection_or_host(last, block, file) if is_retry and is_outage else ""


def _name_connection_or_host(call: Call, block: Block, file: WorkflowFile) -> str:
    """Name the call's connection, or else its URL's host, to begin a sentence. "" if there is no fixed host."""
    settings = settings_of(block)
    if connection := settings.service_connection():
        return f"The connection “{connection}”"
    url = settings.service_url() or getattr(file.action.get(call.plan.tool), "url", "")
    host = urlsplit(as_text(url).strip()).netloc.rpartition("@")[2].lower()
    return f"{SERVICE_PREFIX} {host[:270]}" if host and "{" not in host else ""
