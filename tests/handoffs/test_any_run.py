"""Random scripts, failures and decisions through the real engine, against a service that keeps a ledger."""

import random
from collections import Counter
from itertools import count

import pytest

from tests.support.files import agent_file
from tests.support.mock import Http, at_once, call, say

pytestmark = pytest.mark.one_mode
FIELDS = {"resume": "guidance", "reject": "guidance", "supply": "result", "finish": "output"}


@pytest.mark.parametrize("seed", range(12))
def test_no_write_is_sent_unasked_and_no_case_claims_what_did_not_happen(site, mock, seed):
    dice, numbers, confirmed = random.Random(seed), count(), []

    def tool(given):
        status = dice.choice([200, 200, 200, 404, 503, 0])
        if status == 200:
            confirmed.append(given)
        return Http(status, "an answer")

    def turn(_):
        names = dice.choices(["search", "add_note", "refund", "unheard_of"], k=dice.randint(1, 3))
        return at_once(*[call(name, n=next(numbers)) for name in names])

    mock.tools = dict.fromkeys(["search", "add_note", "refund"], tool)
    mock.script(*[turn] * 8, say("Done."))
    run = site.start(site.publish(agent_file(mock), budget={"turns": 5}))
    approved, resent, vouched = Counter(), Counter(), []
    while run.rest()["status"] == "waiting":
        case = run.case()
        bundle = case["bundle"]
        sent = mock.calls("add_note") + mock.calls("refund")
        done = [one["arguments"] for one in bundle["done"]]
        assert all(one in confirmed or one in vouched for one in done)
        assert all(one in done for one in confirmed if one in sent)
        assert all(one["arguments"] in sent for one in bundle["unknown"])
        assert ("Nothing has been changed" in case["summary"]) == (not done and not bundle["unknown"])

        action = dice.choice([one for one in case["choices"] if one not in ("finish", "cancel")])
        if pending := bundle["pending"]:
            approved[pending["arguments"]["n"]] += action == "approve"
            resent[pending["arguments"]["n"]] += action == "approve" and pending in bundle["unknown"]
            vouched += [pending["arguments"]] * (action == "supply")
        run.decide(action, **({FIELDS[action]: "words"} if action in FIELDS else {}))

    assert run.output() == "Done."
    assert Counter(one["n"] for one in mock.calls("refund")) <= approved
    sendings = Counter(one["n"] for one in mock.calls("add_note") + mock.calls("refund"))
    assert all(times == 1 + resent[n] for n, times in sendings.items())
