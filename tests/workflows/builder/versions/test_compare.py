import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from accounts.refusal import Conflict
from tests.support.files import block, chain
from workflows.blocks import BLOCKS
from workflows.builder import drafts
from workflows.builder.versions.compare import Change, Edit, compare_files, word_diff
from workflows.graph.file import read_workflow

RULE = {"value": "{{start.message}}", "test": "over", "against": "100"}
FILE = chain(
    block("condition", rules=[RULE]),
    block("end", output="{{condition.holds}}"),
    links=[("condition", "no", "end")],
    actions=[{"name": "pay_out", "effect": "high_stakes", "url": "https://shop.example/pay"}],
)
TEXTS = st.text("ab [].\n", max_size=60)


@pytest.mark.one_mode
@given(TEXTS, TEXTS)
def test_a_word_diff_holds_both_texts(before, after):
    pieces = word_diff(before, after)
    assert "".join(text for kind, text in pieces if kind != "added") == before
    assert "".join(text for kind, text in pieces if kind != "removed") == after


def test_changes_are_told_in_the_words_of_the_forms(db):
    new = copy.deepcopy(FILE)
    new["blocks"][1] |= {"name": "Large?", "position": {"x": 5, "y": 5}}
    new["blocks"][1]["settings"]["rules"][0] |= {"test": "at_least", "value": "{{start.sum}}"}
    new["blocks"].append(block("small", "end", output="No") | {"name": "Small"})
    new["links"][-1]["to"] = "small"
    new["actions"][0]["effect"] = "write"
    found = compare_files(read_workflow(FILE), read_workflow(new))
    renamed, changed, added = found["Blocks"]
    assert renamed == Change("Renamed", "“Condition” to “Large?”")
    value, test = changed.edits
    assert (value.before.lower(), value.after.lower()) == ("[start › message]", "[start › sum]")
    assert test == Edit("Rules 1 › Test", "is more than", "is at least")
    assert (added.verb, added.subject) == ("Added", "“Small” (End)")
    assert found["Links"] == [
        Change("Added", "from “Large?” by “No” to “Small”"),
        Change("Removed", "from “Condition” by “No” to “End”"),
    ]
    assert found["Tools"] == [Change("Changed", "“pay out”", (Edit("Effect", "Needs approval", "Makes a change"),))]


@pytest.mark.one_mode
def test_a_tools_receipt_and_rule_of_success_are_told_in_words(db):
    more = {"safe_to_repeat": True, "receipt": "Payout", "no_receipt": True, "success": {"field": "rc", "values": [0]}}
    new = FILE | {"actions": [FILE["actions"][0] | more]}
    (change,) = compare_files(read_workflow(FILE), read_workflow(new))["Tools"]
    assert {edit.label: edit.after for edit in change.edits} == {
        "Safe to repeat": "Yes",
        "Words on the receipt": "Payout",
        "Left off the receipt": "Yes",
        "It worked when": "A part of the reply has a certain value",
        "Part of the reply": "rc",
        "Values that mean it worked": "0",
    }


def test_every_kind_of_block_and_broken_drafts_can_be_compared(db):
    blocks = [block(name, **kind.initial) for name, kind in BLOCKS.items()] + [block("odd", deep={"a": [{"b": 1}]})]
    full, empty = read_workflow(chain(*blocks)), read_workflow({"format": 1, "name": "Order help"})
    assert [change.verb for change in compare_files(empty, full)["Blocks"]] == ["Added"] * len(blocks)
    assert compare_files(full, full) == {}


def test_restoring_keeps_an_unpublished_draft_and_outdates_open_tabs(signed_in):
    client = signed_in("builder")
    workflow = drafts.create_workflow(read_workflow(FILE | {"actions": []}), by=client.user)
    first = drafts.publish(workflow.pk, by=client.user)
    unpublished = drafts.save_draft(workflow.pk, read_workflow(chain(block("end", output="<b>New</b>"))))
    page = client.get(f"/workflows/{workflow.pk}/versions/?from=nonsense").text
    assert f"Published by {client.user.name}" in page and "<ins>&lt;b&gt;New&lt;/b&gt;</ins>" in page

    client.post(f"/workflows/{workflow.pk}/versions/{first.pk}/restore/")
    workflow.refresh_from_db()
    assert workflow.draft == first.content
    with pytest.raises(Conflict):
        drafts.save_draft(workflow.pk, read_workflow(FILE), revision=unpublished.revision)

    aside = workflow.versions.get(is_set_aside=True)
    client.post(f"/workflows/{workflow.pk}/versions/{aside.pk}/restore/")
    workflow.refresh_from_db()
    assert (workflow.draft, workflow.published, workflow.versions.count()) == (unpublished.draft, first, 2)
