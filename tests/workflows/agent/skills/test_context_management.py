import json
import re

import httpx2
import pytest

from tests.support.files import agent_file
from tests.support.mock import Http, at_once, call, completion, messages_in, say
from workflows.engine.tokens import tokens_of

pytestmark = pytest.mark.one_mode
ROWS = {"rows": [{"id": f"A{n}", "item": "zebra kettle" if n == 900 else "plain lamp"} for n in range(1400)]}


def size(request):
    return tokens_of(messages_in(request), [tool["function"] for tool in request.get("tools", ())])


def offered(request):
    return [tool["function"]["name"] for tool in request["tools"]]


def read_on(request):
    last = [message for message in request["messages"] if message["role"] == "tool"][-1]["content"]
    return call("read_kept_text", text=3, start=int(re.findall(r"start=(\d+)", last)[-1]))


def test_a_large_result_is_kept_by_reference_and_read_by_part_and_by_words(site, mock):
    mock.tools["search"] = lambda _: ROWS
    find = call("read_kept_text", words="Kettle zebra")
    mock.script(call("search"), read_on, read_on, find, call("ask_person", question="Is it A900?"))
    run = site.start(site.publish(agent_file(mock)))
    bundle, whole = run.case()["bundle"], json.dumps(ROWS)

    assert ["read_kept_text" in offered(request) for request in mock.requests] == [False, True, True, True, True]
    opening, second, third, found = [one["content"] for one in mock.requests[-1]["messages"] if one["role"] == "tool"]
    assert "fields rows (a list of 1400, each with fields id, item)" in opening
    read = opening.split("\n")[0] + second.split("]\n")[1] + third.split("]\n")[1]
    assert whole.startswith(read) and len(opening) < len(second) < len(read) < len(whole)
    assert "A900" in found and len(found) < 600
    assert bundle["messages"][3]["content"] == whole
    assert len(json.dumps(run.events())) < len(json.dumps(whole)) + 9000, "what was read is not stored again"


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ({"text": 99}, "Error: There is no text 99."),
        ({"text": 1, "start": 500}, "Error: Text 1 has only 19 characters."),
        ({}, "Error: Give the number of a text"),
        ({"words": "zebra ("}, "stand together nowhere"),
    ],
)
def test_a_reading_that_cannot_work_says_why(site, mock, arguments, told):
    mock.script(call("read_kept_text", **arguments), say("Done."))
    assert site.start(site.publish(agent_file(mock))).output() == "Done."
    assert mock.told(told)


def test_switched_off_everything_is_sent_whole(site, mock):
    mock.tools["search"] = lambda _: ROWS
    mock.script(call("search"), say("Done."))
    site.start(site.publish(agent_file(mock, context_management=False, context_tokens=4000))).output()
    assert mock.told(json.dumps(ROWS)) and "read_kept_text" not in offered(mock.requests[-1])


def test_many_results_at_once_and_huge_arguments_share_the_room(site, mock):
    mock.tools["search"] = lambda given: f"Result {given['page']}: " + "word " * 1000
    turn = at_once(call("add_note", order="A17", text="long " * 9000), *(call("search", page=n) for n in range(12)))
    mock.script(turn, say("Done."))
    site.start(site.publish(agent_file(mock, context_tokens=8000))).output()
    assert size(mock.requests[-1]) <= 8000
    assert all(mock.told(f"Result {n}: word") for n in range(12))
    sent = json.loads(mock.requests[-1]["messages"][2]["tool_calls"][0]["function"]["arguments"])
    assert sent["order"] == "A17" and sent["text"].endswith("…")
    assert mock.calls("add_note")[0]["text"] == "long " * 9000


def test_a_task_larger_than_the_budget_is_sent_whole_and_the_run_says_so(site, mock):
    task = "Sum up these words. " * 2000
    mock.script(call("get_order", id="A17"), say("Done."))
    run = site.start(site.publish(agent_file(mock, context_tokens=4000)), task)
    assert run.output() == "Done."
    assert mock.told(task) and mock.told('{"ok": true}')
    assert [one["act"] for one in run.events("skill_used")] == ["over_budget"]


def test_a_server_that_counts_more_is_believed(site, mock):
    def model(request):
        turn = call("search", page=len(mock.requests)) if len(mock.requests) < 20 else say("Done.")
        return Http(200, completion(turn) | {"usage": {"prompt_tokens": 2 * size(request), "completion_tokens": 3}})

    mock.model, mock.tools["search"] = model, lambda given: f"Page {given['page']}: " + "word " * 300
    site.start(site.publish(agent_file(mock, context_tokens=8000))).output()
    assert 6000 < max(2 * size(request) for request in mock.requests) <= 8000


def test_each_turns_request_can_be_seen_again_before_and_after_compaction(site, mock):
    mock.tools["search"] = lambda given: ROWS if given["page"] == 2 else f"Page {given['page']}: " + "<b>word " * 200
    pages = [call("search", page=n) for n in range(12)]
    mock.script(*pages[:4], Http(503), call("read_kept_text", text=7, start=9000), *pages[4:], say("Done."))
    run = site.start(site.publish(agent_file(mock, context_tokens=5000)))
    run.output()
    assert run.events("context_compacted") and run.events("focus_changed")

    with httpx2.Client(base_url=site.url, cookies=site.cookies("operator")) as browser:
        steps = browser.get(f"/runs/{run.id}/").text
        for number, sent in enumerate(mock.requests, 1):
            address = f"/runs/{run.id}/turns/{number}/"
            assert f'href="{address}"' in steps
            shown = browser.get(f"{address}?raw").json()
            assert (messages_in(shown), shown["tools"]) == (messages_in(sent), sent["tools"])
        page = browser.get(address).text
    assert "Note in place of the earlier turns" in page and "of a budget of 5,000" in page
    assert "&lt;b&gt;word" in page and "<b>word" not in page


def with_window(limit, *turns):
    """A model that refuses a longer request as llama.cpp does."""
    waiting = list(turns)

    def model(request):
        if size(request) <= limit:
            return waiting.pop(0)
        refusal = {"type": "exceed_context_size_error", "n_ctx": limit, "n_prompt_tokens": size(request)}
        return Http(400, {"error": refusal})

    return model


def test_an_overflow_lowers_the_budget_for_the_rest_of_the_block(site, mock):
    mock.tools["search"] = lambda given: {"rows": ROWS["rows"][given["page"] * 200 :][:200]}
    mock.model = with_window(6000, *(call("search", page=page) for page in range(5)), say("Done."))
    run = site.start(site.publish(agent_file(mock)))
    assert run.output() == "Done."
    (failed,) = run.events("model_failed")
    assert "the limit is 6,000" in failed["reason"]
    assert "lowered_budget" in [event["act"] for event in run.events("skill_used")]


def test_an_overflow_that_no_shortening_ends_reaches_a_person(site, mock):
    mock.tools["search"] = lambda _: ROWS
    mock.script(call("search"), Http(400, {"error": {"code": "context_length_exceeded"}}))
    assert "too long for the model" in site.start(site.publish(agent_file(mock))).case("errors")["summary"]
    sizes = [size(request) for request in mock.requests[1:]]
    assert 1 < len(sizes) <= 4 and sizes == sorted(set(sizes), reverse=True)
