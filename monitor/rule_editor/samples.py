"""Making a look-up's read for an admin, so that a workflow with no past runs has values to pick from."""

import json
import uuid
from collections.abc import Mapping
from typing import Any

from django.db import connection

from accounts import audit, rates
from accounts.models import User
from monitor.rule_editor.checking import Mistake, typed_input
from workflows.builder.tool_catalog import MAX_PARTS, MAX_SAMPLES, CatalogTool, current_file
from workflows.engine.rules.lookups import read_with_timeout
from workflows.lib import event_loop
from workflows.lib.values import as_text, shorten
from workflows.models import Workflow
from workflows.models.workspace import current_region
from workflows.tools.kinds import build_tool

MAX_SAMPLE_TEXT = 200
MAX_SAMPLE_LENGTH = 100_000  # it is stored nowhere, so the page sends it back with each change


def fetch_sample(workflow: Workflow, read: CatalogTool, typed: Mapping[str, str], by: User, control: str) -> Any:
    """The result of the read, cut down to what a sample needs. `typed` is by input. Raises Mistake for `control`."""
    tool, region = build_tool(current_file(workflow).action[read.name]), current_region()
    wanted = [part for part in read.inputs if part.key and (part.is_required or typed.get(part.key, "").strip())]
    arguments = tool.values.read(
        {part.key: typed_input(typed.get(part.key, ""), part, region, control) for part in wanted}
    )
    if error := tool.argument_error(arguments):
        raise Mistake(control, f"The read cannot be made like this: {error}")
    try:
        rates.count_or_refuse(rates.PER_PERSON, str(by.pk))
    except rates.RateLimited as error:
        raise Mistake(control, str(error)) from None
    audit.record(by, "policy.sampled", workflow, tool=tool.name, arguments=shorten(as_text(arguments), 1000))
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()  # back to the pool while another system is waited for
    result = event_loop.submit(read_with_timeout(tool, arguments, uuid.uuid4().hex)).result()
    if result.outcome != "ok":
        raise Mistake(control, f"The read gave no sample: {shorten(as_text(result.value), 300)}")
    if len(json.dumps(sample := _cut_down(result.value))) > MAX_SAMPLE_LENGTH:
        raise Mistake(control, "The result is too large for a sample. Fetch a smaller record")
    return sample


def _cut_down(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _cut_down(value[key]) for key in list(value)[:MAX_PARTS]}
    if isinstance(value, list):
        return [_cut_down(item) for item in value[:MAX_SAMPLES]]
    return shorten(value, MAX_SAMPLE_TEXT) if isinstance(value, str) else value
