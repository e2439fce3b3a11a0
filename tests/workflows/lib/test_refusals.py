import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows.lib.refusals import Success, judge_reply

GRAPHQL_ERROR = {"message": "Not refundable", "path": ["refund"]}
USER_ERRORS = [{"field": ["amount"], "message": "Too much"}]


def outcome(reply, **more):
    return judge_reply(reply, **{"is_write": True} | more).outcome


@pytest.mark.parametrize(
    "reply",
    [
        {"ok": False},
        {"ok": False, "error": "missing_scope", "needed": "chat:write", "provided": "identify"},
        {"success": False, "message": "No funds", "balance": 10},
        {"Success": "false"},
        {"success": 0},
        {"successful": 0, "message": "No funds"},
        {"success": False, "errors": [{"code": 1003, "message": "Bad zone"}], "messages": [], "result": None},
        {"error": "card_declined"},
        {"error": True, "message": "No"},
        {"error": {"type": "card_error", "code": "card_declined"}, "request_id": "req_1"},
        {"errors": ["Amount is too large"]},
        {"errors": [GRAPHQL_ERROR]},
        {"errors": [GRAPHQL_ERROR], "data": None, "extensions": {"cost": 1}},
        {"errors": [GRAPHQL_ERROR], "data": {"refund": None}},
        {"jsonrpc": "2.0", "id": 7, "error": {"code": -32602, "message": "Invalid params"}},
        {"status": "error", "message": "Bad key"},
        {"status": "ERROR"},
        {"result": "error", "msg": "Bad key"},
        {"status": 404, "error": "Not Found", "path": "/orders"},
        {"code": 403, "message": "Forbidden"},
        {"errcode": 40001, "errmsg": "invalid credential"},
        {"status": "REQUEST_DENIED", "error_message": "Bad key", "results": []},
    ],
    ids=str,
)
def test_a_plain_refusal_fails_a_write_and_a_read(reply):
    assert (outcome(reply), outcome(reply, is_write=False)) == ("error", "error")


@pytest.mark.parametrize(
    "reply",
    [
        *({"id": "re_1", "error": empty} for empty in (None, "", False, 0, [], {}, "0", "none", {"message": None})),
        *({"errors": empty} for empty in (None, [], False, 0)),
        {"ok": True, "warning": "missing_charset"},
        {"errcode": 0, "errmsg": "request accepted"},
        {"error": {"code": 0, "message": "Done"}},
        *({"errorCode": code, "errorMessage": "Message queued"} for code in ("000", "OK")),
        {"error": "-", "message": "-", "request_id": "1"},
        {"job_id": "b1", "status": "queued", "total": 20, "succeeded": 0, "failed": 0},
        {"sid": "SM1", "status": "queued", "error_code": None, "error_message": None},
        {"took": 3, "errors": False, "items": [{"index": {"status": 201}}]},
        {"data": {"refundCreate": {"refund": {"id": "1"}, "userErrors": []}}},
        {"jsonrpc": "2.0", "id": 7, "result": {"id": 1}},
        {"code": 450, "name": "Lamp", "message": "Added"},
        {"id": "A17", "payments": [{"status": "failed", "error": "declined"}, {"status": "paid"}]},
        {"status": "no_error"},
        {"result": "Corrected the error in the address"},
        {"status": "error_cleared"},
        {"sent": 3, "failed": 0},
        "Error handling was switched on.",
        [{"id": 1}, {"id": 2}],
        *("", [], {}),
    ],
    ids=str,
)
def test_a_reply_that_reports_no_error_is_the_result(reply):
    for is_write in (True, False):
        result = judge_reply(reply, is_write=is_write)
        assert (result.outcome, result.value) == ("ok", reply)


@pytest.mark.parametrize(
    "reply",
    [
        {"id": "re_1", "error": "The email could not be sent"},
        {"id": "job-1", "status": "failed", "error": "Disk full"},
        {"data": {"refund": {"id": "1"}}, "errors": [GRAPHQL_ERROR]},
        {"data": {"refundCreate": {"refund": {"id": "1"}, "userErrors": USER_ERRORS}}},
        {"data": {"a": {"refund": {"id": "1"}, "userErrors": []}, "b": {"refund": None, "userErrors": USER_ERRORS}}},
        {"took": 3, "errors": True, "items": [{"index": {"status": 201}}, {"index": {"status": 409}}]},
        {"success": False, "data": {"refund_id": "re_1"}},
        {"ok": True, "results": [{"ok": True}, {"ok": False}]},
        [{"id": "1", "success": True}, {"success": False, "errors": ["Locked"]}],
        {"sent": 3, "failed": 1},
        {"status": "partial_failure"},
        {"id": 7, "name": "Nightly", "status": "error"},
        {"id": 7, "from": "/old", "status_code": 410},
        {"id": 123, "pending": True, "success": False, "amount_cents": 100},
        {"status": "error", "refund": {"id": "re_1"}, "message": "The email could not be sent"},
        {"success": False, "succeeded": 3, "failed": 1},
        {"pspReference": "88", "resultCode": "Refused"},
        {"kind": "bigquery#tableDataInsertAllResponse", "insertErrors": [{"index": 1, "errors": ["invalid"]}]},
    ],
    ids=str,
)
def test_errors_beside_data_leave_a_write_in_doubt_and_are_data_in_a_look_up(reply):
    assert (outcome(reply), outcome(reply, is_write=False)) == ("unknown", "ok")


@pytest.mark.parametrize(
    "reply",
    [
        {"data": {"refundCreate": {"refund": None, "userErrors": USER_ERRORS}}},
        {"data": {"refund": {"success": False, "message": "No"}}},
        {"status": "declined", "reason": "No funds"},
        {"status": "FAILED", "error": "No funds"},
        [{"success": False, "errors": ["Locked"]}],
        "Error: the order is closed",
    ],
    ids=str,
)
def test_what_refuses_a_write_may_be_what_a_read_found(reply):
    assert (outcome(reply), outcome(reply, is_write=False)) == ("error", "ok")


@pytest.mark.parametrize(
    "reply",
    [
        {"ok": False, "error": "fatal_error"},
        {"error": "The bank timed out"},
        {"statusCode": 502},
        {"jsonrpc": "2.0", "id": 7, "error": {"code": -32603, "message": "Oops"}},
        {"data": None, "errors": [{"message": "Oops", "extensions": {"code": "INTERNAL_SERVER_ERROR"}}]},
        {"data": None, "errors": [{"message": "Null", "path": ["refund", "customer"]}]},
    ],
    ids=str,
)
def test_a_service_that_broke_may_have_acted(reply):
    assert (outcome(reply), outcome(reply, is_write=False)) == ("unknown", "error")


@pytest.mark.parametrize(
    "reply",
    [
        {"ok": False, "refund_id": "re_1", "error": "The email could not be sent"},
        {"success": False, "imported": 8, "errors": ["Row 9 has no name"]},
        {"status": 201, "errors": ["Row 9 was skipped"]},
        {"errors": [{"index": 3, "message": "No name"}]},
    ],
    ids=str,
)
def test_a_refusal_that_shows_work_done_leaves_a_write_in_doubt(reply):
    assert outcome(reply) == "unknown"


def test_an_id_that_the_call_gave_shows_no_work_unless_its_record_comes_back():
    given = {"order": "A17", "id": 7}
    for more in ({"order_id": "A17"}, {"id": 7}, {"order": {"id": "A17"}}, {"paid": 30}, {"request_id": "r1"}):
        assert outcome({"ok": False, "error": "Closed"} | more, arguments=given) == "error", more
    assert outcome({"id": 7, "name": "Nightly", "status": "error"}, arguments=given) == "unknown"


def test_what_the_call_asked_for_is_no_refusal():
    assert outcome({"id": 4, "status": "rejected"}, tool="reject_claim") == "ok"
    assert outcome({"id": 4, "status": "rejected"}, tool="decide", arguments={"decision": "reject"}) == "ok"
    assert outcome({"id": 4, "status": "error"}, arguments={"job": {"status": "error"}}) == "ok"
    assert outcome({"ok": True, "error": "Disk full"}, tool="log", arguments={"error": "Disk full"}) == "ok"
    assert outcome({"order": "A17", "error": "Closed"}, arguments={"order": "A17"}) == "error"
    assert outcome({"status": "failed"}, tool="mark_failed") == "ok"
    assert outcome({"status": "failed"}, tool="retry_failed_payment") == "error"
    assert outcome({"id": 4, "status": "rejected"}, tool="refund") == "unknown"


def test_a_builders_rule_decides_and_what_it_does_not_know_is_in_doubt():
    rule = Success(field="reply.code", values=["00", 8, True], refusals=["51"])
    replies = [{"reply": {"code": code}, "error": "n/a: see code"} for code in ("00", 8.0, "TRUE", 51, "09")]
    assert [outcome(reply, success=rule) for reply in replies] == ["ok", "ok", "ok", "error", "unknown"]
    assert [outcome(reply, success=rule) for reply in ("<html>", {"ok": False})] == ["unknown", "error"]
    assert outcome({"reply": {"code": "09"}}, success=rule, is_write=False) == "error"
    filled = Success(when="filled", field="0.id")
    assert [outcome([{"id": given}], success=filled) for given in ("r1", "", None)] == ["ok", "unknown", "unknown"]
    assert outcome(" Accepted\n", success=Success(values=["accepted"])) == "ok"
    assert outcome({"ok": False}, success=Success(when="always")) == "ok"


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        ({"field": "code"}, "needs the values"),
        ({"field": "code", "values": ["0", " "]}, "any empty row"),
        ({"when": "filled"}, "needs the part"),
        ({"field": "items[0]", "values": ["0"]}, "by its name"),
        ({"field": "code", "values": ["OK"], "refusals": ["ok"]}, "both success and refusal"),
    ],
)
def test_a_rule_that_cannot_work_says_why(rule, fault):
    assert fault in Success(**rule).fault()


NAMES = st.sampled_from(["ok", "error", "errors", "status", "data", "result", "code", "message", "id", "userErrors"])
LEAVES = st.none() | st.booleans() | st.integers(0, 600) | st.sampled_from(["", "error", "failed", "x", 0.5])
REPLIES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner), max_leaves=8)


@given(REPLIES)
def test_any_reply_is_judged_and_a_read_is_never_in_doubt(reply):
    read = judge_reply(reply, is_write=False)
    assert read.outcome == "error" or (read.outcome, read.value) == ("ok", reply)
    assert outcome({"data": {"refund": {"id": "r1"}}, "errors": [reply, "Late"]}) == "unknown"
    assert outcome({"ok": False, "detail": reply}) != "ok"
