from tests.support.files import agent_file, block, chain
from tests.support.mock import call, say

ASKS = chain(block("ask", question="Fine?", answer="text"), block("end", output="{{ask.answer}}"))


def draft(site, file):
    return site.api("POST", "/workflows", file)["id"]


def test_a_test_simulates_changes_unless_the_builder_opts_in(site, mock, builder):
    workflow = draft(site, agent_file(mock))
    mock.tools["add_note"] = lambda arguments: {"noted": True}
    mock.script(call("add_note", text="Hi"), say("Done."), call("add_note", text="Hi"), say("Done."))
    run = builder.test(workflow, **{"input-message": "Note it"})
    assert run.output() == "Done."
    assert not mock.calls("add_note")
    shown = builder.get(f"/workflows/{workflow}/test/{run.id}/?block=agent").json()
    assert [(step["block"], step["simulated"]) for step in shown["steps"]] == [
        ("start", False),
        ("agent", True),
        ("end", False),
    ]
    assert "Note it" in shown["detail"] and "24 tokens in, 6 out" in shown["detail"]
    assert "30 tokens" in shown["summary"]

    builder.test(workflow, really="on", **{"input-message": "Note it"}).output()
    assert len(mock.calls("add_note")) == 1
    assert site.send("POST", f"/workflows/{workflow}/runs", {"input": {}})[0] == 409, "testing publishes nothing"


def test_the_case_of_a_test_is_its_builders_and_a_real_one_never_is(site, builder):
    workflow = site.publish(ASKS)
    real, test = site.start(workflow), builder.test(workflow, **{"input-message": "Hello"})
    real_case, test_case = real.case()["id"], test.case()["id"]
    listed = [one["id"] for one in site.api("GET", "/handoffs?status=open&limit=1000")["items"]]
    assert real_case in listed and test_case not in listed
    inbox = site.http.get(
        f"/inbox/?workflow={workflow}", headers={"Cookie": "; ".join(map("=".join, site.cookies("operator").items()))}
    )
    assert f"/inbox/{real_case}/" in inbox.text and f"/inbox/{test_case}/" not in inbox.text

    answer = {"action": "finish", "text": "Yes"}
    assert builder.post(f"/inbox/{real_case}/", data=answer, headers={"X-Test-Panel": "1"}).status_code == 404
    assert builder.get(f"/inbox/run/{real.id}/").headers["Location"] == f"/runs/{real.id}/"
    assert builder.get(f"/workflows/{workflow}/test/{real.id}/").status_code == 404
    assert builder.post(f"/inbox/{test_case}/", data=answer).is_redirect
    assert test.output() == "Yes"
    assert real.state()["status"] == "waiting"


def test_a_new_test_replaces_a_waiting_one_and_remembers_its_files(site, builder):
    start = block("start", fields=[{"name": "Papers", "kind": "files"}, {"name": "Sum", "kind": "number"}])
    workflow = draft(site, chain(start, *ASKS["blocks"][1:]))
    first = builder.test(workflow, files={"input-papers": ("a.txt", b"A")}, **{"input-sum": "12.5"})
    first.case()
    form = builder.get(f"/workflows/{workflow}/test/").text
    assert "a.txt" in form and 'value="12.5"' in form
    second = builder.test(workflow, **{"input-sum": "3"})
    assert first.state()["status"] == "cancelled"
    assert second.case()["bundle"]["request"]["papers"] == first.events("run_started")[0]["input"]["papers"]


def test_a_draft_with_problems_is_not_tested(site, builder):
    workflow = draft(site, chain(block("ask")))
    answer = builder.post(f"/workflows/{workflow}/test/", data={"input-message": "Kept"}).text
    assert "cannot be tested yet" in answer and "Write the question" in answer and "Kept" in answer
