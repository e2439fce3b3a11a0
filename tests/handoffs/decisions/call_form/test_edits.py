"""The form of a call, filled in as a browser would fill in its HTML."""

import json
from html.parser import HTMLParser

import pytest
from django.http import QueryDict
from django.template.loader import render_to_string
from hypothesis import given
from hypothesis import strategies as st

from accounts.refusal import Refused
from handoffs.decisions.call_form.edits import MAX_FIELDS, build_form, validated_arguments
from handoffs.decisions.call_form.schema import ABSENT
from handoffs.decisions.differences import diff_arguments
from tests.support.strategies import any_json, any_text
from workflows.engine.tool import Tool, never_sent
from workflows.lib.region import Region
from workflows.lib.schema import schema_problem
from workflows.lib.values import canonical, parse_json

pytestmark = pytest.mark.one_mode
LINE = {"properties": {"sku": {"type": "string"}, "count": {"type": "integer", "minimum": 1}}, "required": ["sku"]}
REFUND = {
    "type": "object",
    "properties": {
        "order": {"type": "string", "title": "Order number", "pattern": "^[0-9]+$"},
        "amount": {"type": "number", "maximum": 100, "multipleOf": 0.01},
        "reason": {"enum": ["broken", "late", 7]},
        "notify": {"type": "boolean"},
        "code": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "address": {"properties": {"town": {"type": "string"}, "zip": {"type": "string"}}, "required": ["zip"]},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}, "minItems": 1},
    },
    "required": ["order", "amount"],
    "$defs": {"line": LINE},
}
HELD = {"order": "00123", "amount": 25, "lines": [{"sku": "K1", "count": 1}, {"sku": "K2"}]}


class Browser(HTMLParser):
    """What a browser sends for a form that nobody has touched."""

    def __init__(self, form):
        super().__init__()
        self.sent, self.name, self.is_in_text, self.templates = QueryDict(mutable=True), None, False, 0
        self.feed(render_to_string("handoffs/decisions/call_form/fields.html", {"group": form}))

    def handle_starttag(self, tag, attributes):
        has = dict(attributes)
        self.templates += tag == "template"
        if self.templates:
            return
        self.name = has.get("name", self.name)
        if tag == "input" and has.get("type") != "checkbox":
            self.sent.appendlist(self.name, has["value"].replace("\n", "").replace("\r", ""))
        elif tag == "option" and ("selected" in has or self.name not in self.sent):
            self.sent[self.name] = has["value"]
        self.is_in_text = tag == "textarea"

    def handle_endtag(self, tag):
        self.templates -= tag == "template"
        self.is_in_text = False

    def handle_data(self, data):
        if self.is_in_text:
            self.sent[self.name] = data.removeprefix("\n").replace("\n", "\r\n")


def filled(schema, held, typed=(), add=(), remove=()):
    """Fields are named by their labels, and a choice by its words."""
    sent = Browser(build_form(schema, held)).sent

    def named(label):
        return next(one for one in build_form(schema, held, sent).walk() if one.label == label)

    for label in add:
        sent.appendlist(named(label).name, str(named(label).next_key))
    for label, text in dict(typed).items():
        sent[named(label).name] = {words: key for key, words in named(label).choices}.get(text, text)
    for label in remove:
        sent[f"{named(label).name}-removed"] = "on"
    return build_form(schema, held, sent)


names = st.sampled_from(["a", "b", "c"])
plain = st.sampled_from(["string", "number", "integer", "boolean", "null"])
schemas = st.recursive(
    st.fixed_dictionaries({"type": plain | st.lists(plain, min_size=1, max_size=3, unique=True)})
    | st.sampled_from([{}, True, {"$ref": "#"}, {"$ref": "#/nowhere"}, {"enum": ["a", 1, None, ""]}, {"const": [1]}]),
    lambda inner: (
        st.fixed_dictionaries({"properties": st.dictionaries(names, inner)}, optional={"required": st.just(["a"])})
        | st.fixed_dictionaries({"type": st.just("array"), "items": inner})
        | st.dictionaries(st.sampled_from(["anyOf", "oneOf", "allOf"]), st.lists(inner, min_size=1, max_size=2))
    ),
    max_leaves=6,
)
tool_schemas = st.fixed_dictionaries({"type": st.just("object"), "properties": st.dictionaries(names, schemas)})
arguments = st.dictionaries(names | any_text, any_json | st.just("\ntwo\r\nlines"), max_size=4).map(
    lambda value: parse_json(json.dumps(value))
)


def fault(schema, value):
    return Tool("tool", "", "write", schema, never_sent).argument_error(value)


@given(tool_schemas, arguments)
def test_a_form_sent_back_untouched_changes_nothing(schema, held):
    assert not schema_problem(schema)
    if not fault(schema, held):
        assert json.dumps(validated_arguments(filled(schema, held))) == json.dumps(held)
    assert json.dumps(validated_arguments(filled({}, held))) == json.dumps(held)


@given(tool_schemas, arguments, st.data())
def test_whatever_is_typed_gives_a_valid_call_or_a_marked_field(schema, held, data):
    sent = Browser(build_form(schema, held)).sent
    for one in build_form(schema, held).walk():
        for name in data.draw(st.sets(st.sampled_from([one.name, f"{one.name}-removed", f"{one.name}-9"]))):
            sent[name] = data.draw(any_text | st.sampled_from(["", "9", "1.50", "007", "true", '"a"', "1e9"]))
    form = build_form(schema, held, sent)
    try:
        made = validated_arguments(form)
    except Refused:
        assert any(one.error for one in form.walk())
    else:
        assert "refers to something" in (fault(schema, made) or "refers to something")
        assert parse_json(json.dumps(made)) == made
        assert bool(diff_arguments(schema, held, made)) == (canonical(made) != canonical(held))
    shown_again = Browser(form).sent
    assert all(one.name in shown_again for one in form.walk() if one.kind not in ("group", "list"))


@given(st.decimals(allow_nan=False, min_value=-(10**20), max_value=10**20, places=2))
def test_a_number_is_sent_exactly_as_typed_or_refused(number):
    try:
        made = validated_arguments(filled({}, {"amount": 0.5}, {"Amount": f"{number:f}"}))
    except Refused:
        assert len(number.as_tuple().digits) > 15
    else:
        assert json.loads(json.dumps(made), parse_float=type(number))["amount"] == number


def test_fields_that_the_agent_left_out_can_be_filled_in_and_lists_changed():
    typed = {"Order number": "00124", "Amount": "19.99", "Reason": "7", "Notify": "No", "Address › zip": "01234"}
    typed |= {"Code": "12", "Lines › 3 › sku": "007", "Lines › 3 › count": "2"}
    made = validated_arguments(filled(REFUND, HELD, typed, add=["Lines", "Lines"], remove=["Lines › 1"]))
    lines = [{"sku": "K2"}, {"sku": "007", "count": 2}]
    rest = {"reason": 7, "notify": False, "code": 12, "address": {"zip": "01234"}}
    assert json.dumps(made) == json.dumps({"order": "00124", "amount": 19.99, "lines": lines, **rest})
    assert [(one.label, one.was, one.now) for one in diff_arguments(REFUND, HELD, made)][:5] == [
        ("Order number", "00123", "00124"),
        ("Amount", 25, 19.99),
        ("Lines › 1", {"sku": "K1", "count": 1}, ABSENT),
        ("Lines › 2", ABSENT, lines[1]),
        ("Reason", ABSENT, 7),
    ]


@pytest.mark.parametrize(
    ("edits", "label", "words"),
    [
        ({"typed": {"Amount": "19,75"}}, "Amount", "plain number"),
        ({"typed": {"Amount": "500"}}, "Amount", "at most 100"),
        ({"typed": {"Amount": "1.005"}}, "Amount", "multiple of 0.01"),
        ({"typed": {"Amount": "025"}}, "Amount", "0 in front"),
        ({"typed": {"Order number": ""}}, "Order number", "filled in"),
        ({"typed": {"Order number": "A1"}}, "Order number", "the way that the tool expects"),
        ({"typed": {"Reason": "bored"}}, "Reason", "one of the choices"),
        ({"typed": {"Code": "1.5"}}, "Code", "whole number"),
        ({"typed": {"Address › town": "Leeds"}}, "Address › zip", "filled in"),
        ({"typed": {"Lines › 2 › count": "0"}, "remove": ["Lines › 1"]}, "Lines › 2 › count", "at least 1"),
        ({"remove": ["Lines › 1", "Lines › 2"]}, "Lines", "1 or more items"),
    ],
)
def test_a_fault_is_put_at_its_field(edits, label, words):
    form = filled(REFUND, HELD, **edits)
    with pytest.raises(Refused, match=f"“{label}” .*{words}"):
        validated_arguments(form)
    assert [one.label for one in form.walk() if one.error] == [label]


def test_an_optional_value_that_is_cleared_is_left_out():
    assert validated_arguments(filled(REFUND, HELD, {"Lines › 1 › count": ""}))["lines"] == [
        {"sku": "K1"},
        {"sku": "K2"},
    ]


def test_with_a_bare_schema_the_values_give_the_form():
    held = {"refunded": "249.00", "order": "1003", "lines": [{"count": 1}]}
    typed = {"Refunded": " 200.50", "Order": "A-7", "Lines › 2 › count": "3"}
    made = validated_arguments(filled({}, held, typed, add=["Lines"]))
    assert made == {"refunded": "200.50", "order": "A-7", "lines": [{"count": 1}, {"count": 3}]}
    with pytest.raises(Refused, match="“Refunded” must be a plain number"):
        validated_arguments(filled({}, held, {"Refunded": "two thousand"}))


def test_a_form_has_a_limit():
    assert build_form({}, {str(number): number for number in range(MAX_FIELDS + 1)}) is None
    endless = {"properties": {"id": {"type": "string"}} | {f"more{number}": {"$ref": "#"} for number in range(30)}}
    assert [one.label for one in build_form(endless, {"id": "7"}).members] == ["Id"]
    form = build_form({}, {"tags": ["a"]}, QueryDict("&".join(f"call-0={number}" for number in range(2, 900))))
    with pytest.raises(Refused, match="at most 600 fields"):
        validated_arguments(form)


@pytest.mark.parametrize(
    ("part", "typed", "read"),
    [
        ({"x-kind": "money", "x-currency": "EUR"}, "1.300", {"amount": "1300.00", "currency": "EUR"}),
        ({"x-kind": "money"}, "12,5 USD", {"amount": "12.50", "currency": "USD"}),
        ({"x-kind": "money"}, "12,5", 12.5),
        ({"x-kind": "money"}, "lots", "must be an amount of money, such as 130,00\u00a0€."),
        ({"x-kind": "date"}, "03.04.2030", "2030-04-03"),
        ({"type": "number"}, "12,50", 12.5),
        ({"type": "number"}, "1.300", "could have decimals or be in thousands. Write 1,300 or 1300."),
    ],
)
def test_the_region_settles_what_an_operator_types(part, typed, read):
    form = build_form({"properties": {"a": part}}, {}, QueryDict(f"call-0={typed}"), region=Region("de_DE"))
    (field,) = form.members
    assert (field.error or field.value) == read
