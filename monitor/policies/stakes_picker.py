"""The drop-downs for High stakes' tools and rules. They write the policy's lines, and are read back from them."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.template.loader import render_to_string
from django.utils.datastructures import MultiValueDict
from django.utils.safestring import SafeString

from monitor.policies.stakes_check import Input, Scope, inputs_of, tools_with_samples
from monitor.triggers.complexity.stakes import WrittenCondition, WrittenRule, split_rule, written_name
from workflows.lib.money import Money
from workflows.lib.values import Json, as_text
from workflows.models import Workflow

TESTS = {
    "over": "is over",
    "at least": "is at least",
    "under": "is under",
    "at most": "is at most",
    "is": "is",
    "is not": "is not",
    "contains": "contains",
}
MAX_SAMPLE_LENGTH = 60
_BLANK = WrittenCondition("", "over", "")


def _posted(data: Mapping[str, Any], key: str) -> list[Any]:
    if isinstance(data, MultiValueDict):
        return list(data.getlist(key))
    given = data.get(key) or []
    return list(given) if isinstance(given, list) else [given]


class ToolsPicker(forms.Widget):
    use_fieldset = True

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> list[str]:
        return list(dict.fromkeys(tool for tool in _posted(data, name) if tool.strip()))

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        return render_to_string("monitor/policies/pick_tools.html", {"name": name, "tools": value or []})


class RulesPicker(forms.Widget):
    """Each rule posts `NAME-N-tool`, and an `input`, a `test` and a `value` for each of its conditions."""

    use_fieldset = True

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> list[WrittenRule | str]:
        rules: list[WrittenRule | str] = _posted(data, name)  # as the form holds them, when a preset is filled in
        for key in [key for key in data if key.startswith(f"{name}-") and key.endswith("-tool")]:
            columns = (_posted(data, key.removesuffix("tool") + part) for part in ("input", "test", "value"))
            typed = (WrittenCondition(what, test, value.strip()) for what, test, value in zip(*columns, strict=False))
            conditions = tuple(one for one in typed if one.name or one.value)
            if conditions or data[key]:
                rules.append(WrittenRule(data[key], conditions or (_BLANK,)))
        return rules

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        context = {"name": name, "rules": list(map(_as_picked, value or [])), "tests": TESTS, "blank": _BLANK}
        return render_to_string("monitor/policies/pick_rules.html", context | {"new": WrittenRule("", (_BLANK,))})


def _as_picked(rule: WrittenRule | str) -> WrittenRule:
    try:
        return split_rule(rule) if isinstance(rule, str) else rule
    except ValueError:
        return WrittenRule("", (WrittenCondition(str(rule), "is", ""),))


class ToolsField(forms.Field):
    widget = ToolsPicker

    def clean(self, value: Any) -> list[str] | None:
        return value or None


class RulesField(forms.Field):
    """A rule that was not touched keeps the very words in which it is `stored`."""

    widget = RulesPicker

    def __init__(self, stored: Sequence[str], **options: Any) -> None:
        super().__init__(**options)
        self._stored = {split_rule(line): line for line in stored}

    def clean(self, value: Any) -> list[str] | None:
        for number, rule in enumerate(value, 1):
            if isinstance(rule, WrittenRule) and not all(condition.name for condition in rule.conditions):
                raise forms.ValidationError(f"Choose the input that rule {number} tests, or remove the rule.")
        return list(dict.fromkeys(self._stored.get(rule, str(rule)) for rule in value)) or None


def picker_choices(workflow: Workflow | None) -> list[Json]:
    """The tools that the drop-downs offer. For the default, tools of one name in several workflows are one."""
    tools: dict[str, Json] = {}
    governed = Scope(workflow).workflows
    for flow, its_tools in zip(governed, tools_with_samples(governed), strict=True):
        for tool in its_tools:
            if not (name := written_name([tool.name])):
                continue
            offered = tools.setdefault(name, {"name": name, "label": tool.label, "workflows": [], "inputs": {}})
            offered["changes"] = offered.get("changes") or tool.effect != "read"
            offered["workflows"] += [] if workflow else [flow.workflow.name]
            for one in inputs_of(tool.inputs):
                offered["inputs"].setdefault(written_name(one.keys), _input_choice(one))
            offered["inputs"].pop("", None)
    ordered = sorted(tools.values(), key=lambda tool: (not tool["changes"], tool["label"].casefold()))
    return [tool | {"inputs": list(tool["inputs"].values())} for tool in ordered]


def _input_choice(one: Input) -> Json:
    part = one.part
    values = part.choices or ((True, False) if part.kind == "yes_no" else part.samples)
    texts = (value["amount"] if Money.from_json(value) else as_text(value) for value in values)
    return {
        "name": written_name(one.keys),
        "label": one.label,
        "isNumber": part.kind in ("number", "money"),
        "samples": [] if part.kind == "list" else [text for text in texts if 0 < len(text) <= MAX_SAMPLE_LENGTH],
    }
