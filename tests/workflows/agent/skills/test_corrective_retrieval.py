import pytest

from tests.support.files import agent_file
from tests.support.mock import Http, call, say
from tests.support.searches import acts_of, handbook_tool, headings_given, last_result, on_the_side

pytestmark = pytest.mark.one_mode


def grader(relevant, query="money"):
    def answer(data, keys):
        if "found" in data:
            return {number: text.startswith(f"{relevant}:") for number, text in data["found"].items()}
        return {"query": query} if keys == ["query"] else {"pretends": "not" not in data["reply"]}

    return answer


def start(site, mock, side, question, *answers, is_on=True):
    mock.script(call("policy", question=question), *map(say, answers or ["Done."]))
    asked = on_the_side(mock, side)
    return site.start(site.publish(agent_file(mock, [handbook_tool(site)], corrective_retrieval=is_on))), asked


@pytest.mark.parametrize(("is_on", "given"), [(True, ["Refunds"]), (False, ["Delivery", "Refunds"])])
def test_one_request_grades_all_passages_and_the_irrelevant_never_reach_the_agent(site, mock, is_on, given):
    run, asked = start(site, mock, grader("Refunds"), "courier card", is_on=is_on)
    run.output()
    assert (sorted(headings_given(mock)), len(asked)) == (given, int(is_on))


@pytest.mark.parametrize(("question", "requests"), [("courier", 3), ("zebra", 2)])
def test_a_search_that_found_nothing_relevant_is_made_again_in_other_words(site, mock, question, requests):
    run, asked = start(site, mock, grader("Refunds", "refund courier" if requests == 3 else "refund"), question)
    run.output()
    assert (headings_given(mock), len(asked), len(asked[-1]["found"])) == (["Refunds"], requests, 1)
    assert [one["act"] for one in acts_of(run, "corrective_retrieval")] == ["graded", "searched_again"]


@pytest.mark.parametrize("reply", [Http(401), "Lovely passages!", {"1": "perhaps", "9": False}], ids=str)
def test_a_grader_that_fails_loses_no_passage(site, mock, reply):
    run, asked = start(site, mock, lambda *_: reply, "courier card")
    run.output()
    assert (len(headings_given(mock)), len(asked)) == (2, 1)


def test_an_answer_that_cites_a_dropped_passage_is_sent_back(site, mock):
    good = "Longer (handbook.md, Delivery › Abroad)."
    run, _ = start(site, mock, grader("Delivery › Abroad"), "delivery", "By courier [Handbook.md: Delivery].", good)
    assert run.output() == good
    assert mock.told("dropped as not relevant")


def test_an_answer_that_admits_that_nothing_was_found_stands(site, mock):
    run, _ = start(site, mock, grader("None"), "courier", "Ten years.", "The documents do not say.")
    assert run.output() == "The documents do not say."
    assert last_result(mock).startswith("No relevant match")


def test_an_agent_that_goes_on_pretending_reaches_a_person_once(site, mock):
    run, _ = start(site, mock, grader("None"), "courier", "The warranty lasts ten years.")
    assert "the documents had nothing relevant" in run.case("unsupported_claim")["summary"]
    assert [one["act"] for one in acts_of(run, "corrective_retrieval")].count("sent_back") == 2
    run.decide("resume", guidance="That is right.")
    assert run.output() == "The warranty lasts ten years."
