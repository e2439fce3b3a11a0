import pytest
from django.urls import reverse

from tests.support.acts import act_names, tools_in
from tests.support.chatting import SiteChat
from tests.support.files import action, agent_file, block
from tests.support.mock import call, say
from tests.support.searches import last_result
from workflows.agent.skills.shared.mentions import asked_for, mark, offered_in, opinions_in
from workflows.agent.skills.shared.offers import Offer, mark_with_pointing
from workflows.models import Run
from workflows.resources.memories.changes import MAX_PREFERENCES_PER_REQUESTER, preferences_of, set_preference

LARK, HERON, WREN = NAMES = ["Hotel Lark", "Heron Inn", "Café Wren"]
one_mode = pytest.mark.one_mode


def publish(site, mock, memory=True):
    mock.tools["search"] = lambda _: [{"name": name} for name in NAMES]
    file = agent_file(mock, [action(mock, "search"), action(mock, "book", "write")], memory=memory)
    file["blocks"][0] = block("start", requester_field="Customer")
    return site.publish(file)


def ask(site, workflow, message="A hotel, please.", customer="c1"):
    return site.start(workflow, {"message": message, "customer": customer})


def with_a_dislike(site, mock, memory=True):
    workflow = publish(site, mock, memory)
    mock.script(call("search"), say("Noted."))
    ask(site, workflow, "I hated the Lark, but I loved Cafe Wren.").output()
    return workflow


def memories_page(site, workflow, query=""):
    cookie = "; ".join(f"{name}={value}" for name, value in site.cookies("builder").items())
    return site.http.get(f"/workflows/{workflow}/memories/{query}", headers={"Cookie": cookie}).text


def test_a_dislike_is_kept_from_the_search_and_the_answer_of_that_requester_alone(site, mock):
    workflow = with_a_dislike(site, mock)
    mock.script(call("search"), say("Take Hotel Lark."), say("Take Heron Inn."))
    run = ask(site, workflow)
    assert run.output() == "Take Heron Inn."
    assert [one["name"] for one in last_result(mock)["results"]] == [WREN, HERON]
    assert act_names(run, "memory") == ["recalled", "filtered", "sent_back"]

    mock.script(say("Take Hotel Lark."))
    for elsewhere in (ask(site, workflow, customer="c2"), ask(site, publish(site, mock))):
        assert elsewhere.output() == "Take Hotel Lark."
    assert ask(site, workflow, "Tell me about Hotel Lark.").output() == "Take Hotel Lark."

    assert LARK in memories_page(site, workflow, "?q=ID c1") and LARK not in memories_page(site, workflow, "?q=c2")
    site.submit("builder", f"/workflows/{workflow}/memories/", requester="id c1", erase="all")
    assert ask(site, workflow).output() == "Take Hotel Lark."
    assert "Nothing is remembered" in memories_page(site, workflow)


@one_mode
def test_an_agent_that_insists_goes_to_a_person_and_then_has_the_offer_cut(site, mock):
    workflow = with_a_dislike(site, mock)
    mock.script(say("Take Hotel Lark. Or take Heron Inn."))
    run = ask(site, workflow)
    assert "keeps offering “Hotel Lark”" in run.case("repetition")["summary"]
    run.decide("resume", guidance="Try again.")
    assert run.output() == "Or take Heron Inn."


@one_mode
def test_the_model_cannot_lift_a_dislike_or_book_it_unless_the_requester_speaks_of_it(site, mock):
    workflow = with_a_dislike(site, mock)
    mock.script(call("remember", item=LARK, feeling="liked"), call("book", stay={"hotel": LARK}), say("Done."))
    run = ask(site, workflow)
    assert "The requester disliked “Hotel Lark”" in run.case("complexity")["summary"]
    assert mock.told("has not taken it back") and not mock.calls("book")
    mock.script(say("Take Hotel Lark."), say("Take Heron Inn."))
    run.decide("reject")
    assert run.output() == "Take Heron Inn."

    mock.script(call("remember", item="Lark", feeling="neither"), say("Take Hotel Lark."))
    assert ask(site, workflow, "Forget my grudge against the Lark.").output() == "Take Hotel Lark."
    assert LARK not in memories_page(site, workflow)


@one_mode
def test_the_list_inside_one_record_stays_whole(site, mock):
    workflow = with_a_dislike(site, mock)
    mock.tools["search"] = lambda _: {"id": "T1", "stays": [{"name": LARK}]}
    mock.script(call("search"), say("You have one stay."))
    ask(site, workflow, "What is on my bill?").output()
    assert last_result(mock) == {"id": "T1", "stays": [{"name": LARK}]}


@one_mode
def test_what_is_pointed_at_or_recorded_by_the_model_lasts_into_the_next_chat(site, mock):
    workflow = publish(site, mock)
    chat = SiteChat(site, workflow)
    mock.script(call("search"), say("There are Hotel Lark and Heron Inn."))
    chat.say("A hotel, please.").output()
    mock.script(call("remember", item="Wren", feeling="disliked"), say("Noted."))
    chat.say("I don't like the second one. And the Wren gave me a headache.").output()
    mock.script(call("search"), say("Take Hotel Lark."))
    SiteChat(site, workflow).say("A hotel, please.").output()
    assert last_result(mock)["results"] == [{"name": LARK}]
    mock.script(call("search"), say("Café Wren has cake."))
    assert chat.say("Tell me about Café Wren.").output() == "Café Wren has cake."
    assert {"name": WREN} in last_result(mock)["results"]


@one_mode
def test_with_no_known_requester_a_dislike_holds_for_that_run_only(site, mock):
    workflow = publish(site, mock)
    mock.script(call("search"), say("Take Heron Inn."))
    site.start(workflow, "I hated Hotel Lark.").output()
    assert {"name": LARK} not in last_result(mock)["results"]
    assert "Nothing is remembered" in memories_page(site, workflow)
    status, answer = site.send("POST", f"/workflows/{workflow}/runs", {"input": {"message": "Hi", "customer": [1]}})
    assert status == 422 and "identifies the requester" in answer["detail"]


@one_mode
def test_switched_off_nothing_is_remembered(site, mock):
    workflow = with_a_dislike(site, mock, memory=False)
    mock.script(call("search"), say("Take Hotel Lark."))
    run = ask(site, workflow)
    assert run.output() == "Take Hotel Lark."
    assert len(last_result(mock)) == 3 and not act_names(run, "memory")
    assert "remember" not in tools_in(mock.requests[-1])
    assert "Nothing is remembered" in memories_page(site, workflow)
    assert "What it remembers" not in SiteChat(site, workflow).page()


def test_a_requester_sees_and_erases_only_their_own_and_the_oldest_give_way(signed_in):
    one, other = signed_in("builder"), signed_in("operator")
    one.post("/workflows/templates/", {"template": "travel_planner", "run": ""})
    run = Run.objects.get()
    run.requester = f"account {one.user.pk}"
    for number in range(MAX_PREFERENCES_PER_REQUESTER + 1):
        set_preference(run.workflow_id, run, f"<b>Inn {number}", False)
    kept = preferences_of(run.workflow_id, run.requester)
    assert len(kept) == MAX_PREFERENCES_PER_REQUESTER and kept[0].item == f"<b>Inn {MAX_PREFERENCES_PER_REQUESTER}"
    address = reverse("private_memories", args=[run.workflow_id])
    assert "&lt;b&gt;Inn 1<" in one.get(address).text and "Inn" not in other.get(address).text
    for choice in (kept[0].pk, "all"):
        other.post(address, {"erase": choice})
    assert kept.all().count() == MAX_PREFERENCES_PER_REQUESTER
    one.post(address, {"erase": "all"})
    assert not kept.all()


@one_mode
@pytest.mark.parametrize(
    ("said", "opinions"),
    [
        ("I didn’t like the Lark or the Heron.", {LARK: False, HERON: False}),
        ("Hotel Lark was awful, but we really loved cafe wren!", {LARK: False, WREN: True}),
        ("Please never suggest Heron Inn again.", {HERON: False}),
        ("I don't like it.", {LARK: False}),
        ("I don't like that hotel", {LARK: False}),
        ("I don't like it when it rains.", {}),
        ("I would like it.", {}),
        ("I heard Hotel Lark is terrible.", {}),
        ("Is Hotel Lark bad?", {}),
        ("I would like Hotel Lark.", {}),
    ],
)
def test_plain_opinions_are_read_and_nothing_else(said, opinions):
    assert opinions_in(mark_with_pointing(said, [[Offer(LARK)]], NAMES)) == opinions


@one_mode
def test_naming_a_thing_to_set_it_aside_neither_asks_for_it_nor_offers_it():
    assert asked_for(mark("Show me Heron Inn, not Hotel Lark.", NAMES)) == {HERON}
    assert offered_in(mark("Sorry that you disliked Hotel Lark. Instead of Café Wren, try Heron Inn.", NAMES)) == {
        HERON
    }
    assert offered_in(mark("You disliked Hotel Lark, but I still recommend it.", NAMES)) == {LARK}


@one_mode
@pytest.mark.parametrize(
    ("said", "opinions", "asked"),
    [
        ("I hated the Orion.", {"Orion Desk": False}, set()),
        ("I don't like that desk", {"Orion Desk": False}, set()),
        ("We loved working at the Orion.", {"Orion Desk": True}, set()),
        ("Tell me about the Vega lamp.", {}, {"Lamp Vega"}),
        ("A desk, please.", {}, set()),
        ("Desk for two, please.", {}, set()),
        ("Show me the Sirius Desk.", {}, set()),
    ],
)
def test_a_name_may_lose_its_kind_in_any_trade_but_a_kind_alone_names_nothing(said, opinions, asked):
    marked = mark_with_pointing(said, [[Offer("Orion Desk")]], ["Lamp Vega"])
    assert (opinions_in(marked), asked_for(marked)) == (opinions, asked)
