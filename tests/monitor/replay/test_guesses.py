import pytest

from monitor.replay.steps import guess_effect, looks_like_error


@pytest.mark.parametrize("tool", ["send_invoice", "crm.createLead", "mcp__search__delete-index", "ticket_update"])
def test_a_verb_of_change_makes_a_write(tool):
    assert guess_effect(tool) == "write"


@pytest.mark.parametrize("tool", ["get_refund", "can_send_fax", "schedule.list", "weather", "settings", ""])
def test_any_other_name_is_a_read(tool):
    assert guess_effect(tool) == "read"


@pytest.mark.parametrize(
    "result",
    [
        "Error: no such room",
        "requests.ConnectionError: refused",
        "Traceback (most recent call last):",
        "Room 12 not found.",
        "HTTP 503",
        {"error": {"code": 7}},
        {"ok": False},
        {"status": 404},
    ],
)
def test_errors_are_recognised(result):
    assert looks_like_error(result)


@pytest.mark.parametrize(
    "result",
    ["No rooms found.", "", [], 404, {"error": None}, {"status": "failed"}, "Welcome. Pets are not allowed."],
)
def test_empty_results_and_data_that_speaks_of_failure_are_no_errors(result):
    assert not looks_like_error(result)


@pytest.mark.parametrize("tool", ["reboot_router", "refill_card", "unlink_account", "stop_server", "disconnect"])
def test_a_verb_that_redoes_undoes_or_stops_makes_a_write(tool):
    assert guess_effect(tool) == "write"


@pytest.mark.parametrize(
    "tool", ["issue_details", "recent_orders", "revenue", "reservation", "unread_mail", "research"]
)
def test_a_word_that_only_looks_like_such_a_verb_does_not(tool):
    assert guess_effect(tool) == "read"
