import uuid

import pytest

from tests.support.files import agent_file
from tests.support.mock import call, say
from tests.support.searches import acts_of, add_handbook, new_handbook

pytestmark = pytest.mark.one_mode
LONG = "# Handbook\n" + "".join(f"## Part {n}\n{'Some words. ' * 70}\n" for n in range(20))


def new_table(site):
    name = f"Vouchers {uuid.uuid4().hex[:8]}"
    site.api("POST", f"/tables?filename={name}.csv", b"code,worth\nVX-90417,$43.85\n")
    return {"what": "table", "table": name}


def loading(mock, *loads, **settings):
    return agent_file(mock, **{"preloading": True, "load_ahead": list(loads)} | settings)


def test_a_table_and_a_search_are_there_in_the_first_turn_and_are_loaded_once(site, mock):
    search = {"what": "search", "collection": new_handbook(site)[0]}
    mock.script(call("ask_person", question="May I?"), say("Yes."))
    run = site.start(site.publish(loading(mock, new_table(site), search)), "Which courier?")
    run.decide("supply", result="Go on.")
    assert run.output() == "Yes."
    for request in map(str, mock.requests):
        assert (request.count("VX-90417"), request.count("delivered by courier")) == (1, 1)
        assert "can be wrapped" not in request
    assert str(run.events()).count("VX-90417") == 1


@pytest.mark.parametrize("is_on", [True, False])
def test_what_was_loaded_backs_an_argument_and_a_figure(site, mock, is_on):
    documents = {"what": "documents", "collection": new_handbook(site)[0]}
    mock.script(call("add_note", voucher_id="VX-90417"), say("The fee is $17.35."))
    run = site.start(site.publish(loading(mock, new_table(site), documents, preloading=is_on)))
    run.output()
    assert mock.told("can be wrapped") == is_on
    assert [one["kind"] for one in run.events("alarm")] == (
        [] if is_on else ["ungrounded_argument", "unsupported_claim"]
    )


def test_what_is_missing_or_too_large_cannot_be_published(site, mock):
    name, page = new_handbook(site)
    add_handbook(site, page, LONG)
    for loads, words in [
        ([], "Choose what to load"),
        ([{"what": "search"}], "Choose the collection"),
        ([{"table": "No such table"}], "does not exist"),
        ([{"what": "documents", "collection": name}], "no room to load the collection"),
    ]:
        workflow = site.api("POST", "/workflows", loading(mock, *loads))["id"]
        status, answer = site.send("POST", f"/workflows/{workflow}/publish")
        assert status >= 400
        assert words in str(answer)


def test_what_has_outgrown_its_room_goes_to_a_person_once_and_the_agent_is_told(site, mock):
    name, page = new_handbook(site)
    workflow = site.publish(loading(mock, {"what": "documents", "collection": name}))
    add_handbook(site, page, LONG)
    run = site.start(workflow)
    assert "has grown too large" in run.case("errors")["summary"]
    assert mock.requests == []
    run.decide("resume")
    assert run.output() == "Done."
    assert all(map(mock.told, ["Only a part", "Part 0"]))
    assert not mock.told("Part 19")
    assert [one["act"] for one in acts_of(run, "preloading")] == ["fell_short", "loaded"]
