from tests.support.files import agent_file
from tests.support.mock import call
from tests.workflows.agent.skills.test_preloading import new_table
from workflows.agent.skills.catalogue import SKILLS
from workflows.blocks.agent import Agent
from workflows.engine.tokens import tokens_of
from workflows.llm.estimate import tokens_in


def test_each_switch_has_one_sentence_and_its_cost():
    settings = Agent.form_schema()["properties"]
    for name in (kind.name for kind in SKILLS if kind.name in settings):
        assert settings[name]["x-cost"] and settings[name]["description"].count(". ") == 0, name


def test_only_what_needs_no_request_is_on_by_default():
    assert {kind.name for kind in Agent().switched_on()} == {
        "attention_filter",
        "context_guard",
        "context_management",
        "failure_recovery",
    }


def every_skill_on(site, mock):
    switches = {kind.name: True for kind in SKILLS if kind.name in Agent.model_fields}
    needed = {
        "constraints": [{"measure": "total", "figure": "cost", "test": "at_most", "against": "600"}],
        "strategies": ["Cheapest first", "Best rated first"],
        "adjustments": [{"words": "too expensive", "column": "price"}],
        "load_ahead": [new_table(site)],
    }
    return agent_file(mock, **switches, **needed)


def words_in(request):
    """All but the data that the builder had loaded ahead."""
    return sum(tokens_in(one["content"]) for one in request["messages"] if "VX-90417" not in one["content"])


def tools_in(request):
    return tokens_of([], [tool["function"] for tool in request["tools"]])


def test_with_every_skill_on_the_standing_guidance_is_short_and_stable_text_comes_first(site, mock):
    mock.script(call("ask_person", question="Which one?", best_guess="The first", doubt="much"))
    site.start(site.publish(agent_file(mock))).case()
    workflow = site.publish(every_skill_on(site, mock))
    for message in ("Where is order A17?", "Where is order B52?"):
        site.start(workflow, message).rest()
    plain, *turns = [request for request in mock.requests if request.get("tools")]
    first, other = (next(turn for turn in turns if order in str(turn)) for order in ("A17", "B52"))

    guidance = words_in(first) - words_in(plain)
    print("Guidance:", guidance, "tokens. Skills' own tools:", tools_in(first) - tools_in(plain), "tokens.")
    assert 0 < guidance <= 340
    assert (first["tools"], first["messages"][0]) == (other["tools"], other["messages"][0])
    assert first["messages"][0]["content"].endswith("Help with orders.")
    assert first["messages"][1]["content"] == "Where is order A17?"
