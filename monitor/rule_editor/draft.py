"""A rule as it stands in the editor, finished or not: read from a stored rule or from the posted form."""

import json
import re
import secrets
from dataclasses import dataclass, field
from typing import Any, Self

from django.http import QueryDict

from workflows.graph.business_rules import MAX_LOOKUPS, BusinessRule, Lookup
from workflows.graph.rule_conditions import Condition, read_formula
from workflows.graph.rule_sentence import OTHERWISE, QUANTIFIER_WORDS
from workflows.lib.references import REFERENCE
from workflows.lib.values import BadJson, Json, normalize_newlines, parse_json

MAX_CONDITIONS = 40  # of each of a rule's two lists
# In place of a path: the value is typed, or is one that the drop-downs cannot show and that stays as it was stored.
TYPED, KEPT = "typed", "kept"


def new_key() -> str:
    """A row's name in the form. It stays the same while rows around it come and go."""
    return f"r{secrets.token_hex(4)}"


@dataclass
class ArgumentRow:
    """An input of a look-up. `source` is a path, TYPED, KEPT (`typed` is then JSON), or "" if it is left out."""

    name: str
    source: str = ""
    typed: str = ""


@dataclass
class LookupRow:
    """`drawn_for` is the tool that the row had when the page was drawn."""

    key: str
    tool: str
    name: str = ""
    arguments: list[ArgumentRow] = field(default_factory=list)
    each: str = ""
    drawn_for: str = ""


@dataclass
class ConditionRow:
    """`subject` is a path, or a quantifier, a colon and a list's path; `part` is then the path within an item.

    `drawn_for` is the subject and the part that the row had when the page was drawn.
    """

    key: str = field(default_factory=new_key)
    subject: str = ""
    part: str = ""
    comparison: str = ""
    other: str = TYPED
    typed: str = ""
    drawn_for: str = ""

    @property
    def quantifier(self) -> str:
        return self.subject.rpartition(":")[0]

    @property
    def subject_path(self) -> str:
        return self.subject.rpartition(":")[2]


@dataclass
class Draft:
    """With a `formula`, that is edited in place of the rows. `fetched` has the samples that were read, by tool."""

    name: str = ""
    tool: str = ""
    otherwise: str = "refuse"
    lookups: list[LookupRow] = field(default_factory=list)
    when: list[ConditionRow] = field(default_factory=list)
    must: list[ConditionRow] = field(default_factory=lambda: [ConditionRow()])
    needs_one: bool = False
    formula: str | None = None
    fetched: Json = field(default_factory=dict)
    drawn_for: str = ""

    @classmethod
    def of_rule(cls, rule: BusinessRule) -> Self:
        lookups = [_lookup_row(name, lookup) for name, lookup in rule.lookups.items()]
        draft = cls(rule.name, rule.tool, rule.otherwise, lookups, formula=rule.require, drawn_for=rule.tool)
        draft.show_as_rows()
        return draft

    @classmethod
    def of_form(cls, posted: QueryDict) -> Self:
        def text(name: str) -> str:
            return normalize_newlines(posted.get(name, "")).strip()

        def keys(name: str, limit: int) -> list[str]:
            return [key for key in dict.fromkeys(posted.getlist(name)) if re.fullmatch(r"r\w{1,16}", key)][:limit]

        def condition(key: str) -> ConditionRow:
            subject = text(f"{key}-subject")
            is_known = subject.rpartition(":")[0] in ("", *QUANTIFIER_WORDS)
            fields = ("part", "comparison", "other", "typed", "drawn_for")
            part, comparison, other, typed, drawn_for = (text(f"{key}-{name}") for name in fields)
            return ConditionRow(key, subject if is_known else "", part, comparison, other or TYPED, typed, drawn_for)

        def lookup(key: str) -> LookupRow:
            columns = (posted.getlist(f"{key}-{name}") for name in ("input", "source", "typed"))
            arguments = [ArgumentRow(*cells) for cells in zip(*columns, strict=False)]
            tool, name, each, drawn_for = (text(f"{key}-{name}") for name in ("tool", "name", "each", "drawn_for"))
            return LookupRow(key, tool, name, arguments, each, drawn_for)

        return cls(
            text("name"),
            text("tool"),
            text("otherwise") if text("otherwise") in OTHERWISE else "refuse",
            [lookup(key) for key in keys("lookup", MAX_LOOKUPS)],
            [condition(key) for key in keys("when", MAX_CONDITIONS)],
            [condition(key) for key in keys("must", MAX_CONDITIONS)],
            text("needs") == "one",
            text("formula") if "formula" in posted else None,
            _object_in(text("fetched")),
            text("drawn_for"),
        )

    @property
    def fetched_json(self) -> str:
        return json.dumps(self.fetched)

    def show_as_rows(self) -> bool:
        """Turn the formula into rows. False if the drop-downs cannot show it."""
        if not self.formula:
            self.formula = None
            return True
        conditions = read_formula(self.formula)
        if conditions is None or max(len(conditions.must), len(conditions.when)) > MAX_CONDITIONS:
            return False
        self.must, self.when = (
            [_condition_row(one) for one in listed] for listed in (conditions.must, conditions.when)
        )
        self.needs_one, self.formula = conditions.needs_one, None
        return True


def _condition_row(condition: Condition) -> ConditionRow:
    subject, part = condition.path, ""
    if condition.quantifier:
        subject, part = f"{condition.quantifier}:{condition.items_of}", condition.path
    typed = "\n".join(condition.typed)
    return ConditionRow(
        new_key(), subject, part, condition.comparison, condition.other or TYPED, typed, f"{subject} {part}".strip()
    )


def _lookup_row(name: str, lookup: Lookup) -> LookupRow:
    arguments = [_argument_row(key, value) for key, value in lookup.arguments.items()]
    return LookupRow(new_key(), lookup.tool, name, arguments, lookup.each, lookup.tool)


def _argument_row(name: str, value: Any) -> ArgumentRow:
    if isinstance(value, str) and (whole := REFERENCE.fullmatch(value)):
        return ArgumentRow(name, whole[1])
    if isinstance(value, str) and "{{" not in value and value.strip().splitlines() == [value]:
        return ArgumentRow(name, TYPED, value)
    return ArgumentRow(name, KEPT, json.dumps(value, ensure_ascii=False))


def _object_in(text: str) -> Json:
    try:
        found = parse_json(text)
    except BadJson:
        return {}
    return found if isinstance(found, dict) else {}
