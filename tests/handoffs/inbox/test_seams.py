import re
from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.refusal import Refused
from handoffs.inbox import filters
from handoffs.inbox.groups import retry_decision
from tests.handoffs.inbox.test_groups import stopped  # noqa: F401
from tests.support.files import block
from tests.support.teams import work
from tests.workflows.starts.test_talk import Requester
from workflows.runner import remarks


def test_a_search_of_done_reads_a_stretch_at_a_time_and_misses_no_case(signed_in, open_case, monkeypatch):
    monkeypatch.setattr(filters, "MAX_CASES_SEARCHED", 3)
    now, client = timezone.now(), signed_in("operator")
    ages = (0, 1, 2, 2, 3, 4, 5, 6)
    cases = [open_case(status="cancelled", closed_at=now - timedelta(hours=age)) for age in ages]
    address, found = "/inbox/done/?q=order", []
    while address:
        reply = client.get(address)
        found.append([row.id for row in reply.context["listing"].rows])
        link = re.search(r'id="search-older" href="([^"]+)"', reply.text)
        address = link and link[1].replace("&amp;", "&")
    assert [len(stretch) for stretch in found] == [4, 2, 2]
    assert sorted(pk for stretch in found for pk in stretch) == [case.pk for case in cases]
    assert "the latest 3 closed cases" in client.get("/inbox/done/?q=zeppelin").text
    assert not client.get("/inbox/done/?q=order&older=9").context["listing"].rows
    assert len(client.get("/inbox/done/").context["listing"].rows) == len(cases)


def test_a_requester_who_waits_for_a_reply_is_not_resumed_with_the_group(signed_in, stopped):  # noqa: F811
    case, operator = stopped(), signed_in("operator").user
    remarks.post_remark(case.run_id, "I would like to talk to a person.", by=None, key="1")
    with pytest.raises(Refused, match="has had no reply"):
        retry_decision(case, operator)
    remarks.post_remark(case.run_id, "The shop is down. We will try again soon.", by=operator, key="2")
    assert retry_decision(case, operator).action == "approve"


def test_a_row_rounds_the_time_left_as_the_case_does(signed_in, open_case):
    open_case(due_at=timezone.now() + timedelta(hours=7, minutes=58))
    assert "8\xa0hours" in signed_in("operator").get("/inbox/").text


def test_a_wish_for_a_person_is_listed_and_found_by_what_it_is_about(signed_in):
    requester = Requester(signed_in("builder"), block("end", output="Thanks."))
    requester.send("My kettle broke")
    work()
    requester.ask()
    work()
    assert "Asked for a person after: My kettle broke" in signed_in("operator").get("/inbox/?q=kettle").text
