"""A published workflow as a tool. The engine runs it as a child, so it can wait for a person like any run."""

from workflows.engine.tool import Tool, never_sent
from workflows.engine.tool_values import ToolValues
from workflows.graph.fields import InputField
from workflows.graph.file import MoneyValue, WorkflowAction
from workflows.lib.values import Json
from workflows.models.workflow import find_published_version
from workflows.tools.kind import ToolKind

_TYPES = {"number": "number", "yes_no": "boolean"}


def workflow_tool(action: WorkflowAction) -> Tool:
    version = find_published_version(action.workflow)
    fields = version.file.form if version else []
    parameters = {
        "type": "object",
        "properties": {field.key: _field_as_json_schema(field) for field in fields},
        "required": [field.key for field in fields if field.required],
    }
    description = action.description or (f"Run the workflow {version.file.name}" if version else "")
    money = {field.key: MoneyValue(currency=field.currency) for field in fields if field.kind == "money"}
    values = ToolValues(money, schema=parameters)
    return Tool(
        action.name, description, action.effect, parameters, never_sent, workflow=action.workflow, values=values
    )


def workflow_settings_fault(action: WorkflowAction) -> str:
    version = find_published_version(action.workflow)
    if version is None:
        return "needs a published workflow. Choose one"
    if any(field.kind == "files" and field.required for field in version.file.form):
        return "uses a workflow that needs files, which an agent cannot give"
    return ""


def _field_as_json_schema(field: InputField) -> Json:
    choices = {"enum": field.choices} if field.kind == "choice" else {}
    return {"type": _TYPES.get(field.kind, "string"), "description": f"{field.name}: {field.expected}", **choices}


def _workflow_name_for_diff(action: WorkflowAction) -> Json:
    version = find_published_version(action.workflow)
    return {"workflow": version.file.name if version else f"One that is not here ({action.workflow[:8]})"}


WORKFLOW = ToolKind(
    workflow_tool,
    fault=workflow_settings_fault,
    child_workflow=lambda action: action.workflow,
    can_look_up=lambda _: False,  # it may write, however it is marked
    reworded=_workflow_name_for_diff,
)
