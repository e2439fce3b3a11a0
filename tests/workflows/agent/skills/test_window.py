"""Whatever happens in a run, the request is well formed, within its budget, and the same when rebuilt."""

import json
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.files import block, chain
from tests.support.mock import is_well_formed
from workflows.agent.skills.attention_filter import AttentionFilter
from workflows.agent.skills.base import RunningAgent
from workflows.agent.skills.context_management import ContextManagement, ContextManagementSettings
from workflows.engine import events as e
from workflows.engine.state import RunState
from workflows.engine.tokens import tokens_of
from workflows.graph.file import WorkflowFile
from workflows.graph.settings import Settings
from workflows.llm.messages import as_json

FILE = WorkflowFile.model_validate(chain(block("agent"), block("end")))
texts = st.builds(
    lambda piece, times: piece * times,
    st.sampled_from(["word ", "7", '"\\\n', "注文", "🙂", '{"a": [1]} ']),
    st.sampled_from([1, 20, 150, 600, 9000]),
)
arguments = st.one_of(
    st.fixed_dictionaries({"text": texts}), st.just({}), st.just({f"field{n}": n for n in range(900)})
)
calls = st.tuples(st.sampled_from(["read", "write"]), arguments, st.sampled_from(["ok", "error", "unknown"]), texts)
turns = st.tuples(
    st.just("") | texts,
    st.lists(calls, max_size=3) | calls.map(lambda one: [(one[0], {}, *one[2:])] * 60),
    st.lists(st.builds(e.Said, texts) | st.builds(e.Decided, st.just("resume"), st.just("Ann"), texts), max_size=2),
)


@settings(max_examples=60)
@given(st.sampled_from([4000, 8000, 32_000]), st.lists(texts, max_size=6), st.lists(turns, max_size=12), texts)
def test_every_request_is_well_formed_and_within_the_budget(budget, chat, turns, status):
    state, journal = RunState(), []

    def add(*events):
        for event in events:
            state.apply(event)
            journal.append(json.dumps([event.type, event.as_json()]))

    history = [{"role": role, "content": text} for text in chat for role in ("user", "assistant")]
    add(e.BlockStarted("agent"), e.AgentBriefed("Help.", "The goal.", history))
    visit, store = state.visit, SimpleNamespace(commit=lambda keep_lease: None)
    active = SimpleNamespace(state=state, visit=visit, add=add, file=FILE, journal=store)
    agent = RunningAgent(active, "", {}, [SimpleNamespace(status=lambda: {"Step": status})])

    def check():
        AttentionFilter(Settings(), agent).update_cue()
        ContextManagement(ContextManagementSettings(context_tokens=budget), agent).fit_to_budget()
        messages = as_json(sent := visit.context.messages(visit.conversation))
        assert is_well_formed(messages) and tokens_of(sent, visit.context.tools) <= budget
        assert visit.context.size(visit.conversation) == tokens_of(sent, visit.context.tools)
        assert messages[0]["content"] == "Help." and messages[1]["role"] == "user"
        assert {"role": "user", "content": "The goal."} in messages
        assert all(
            json.loads(one["function"]["arguments"]) is not None for m in messages for one in m.get("tool_calls", ())
        )
        return messages

    messages = check()
    for turn, (words, planned, notes) in enumerate(turns):
        add(e.ModelReplied(words or "Next.", len(planned)))
        visit.conversation.sizes()  # a reply that is measured before its calls join it is measured again
        add(*(e.CallPlanned(f"{turn}-{n}", "tool", one[1], one[0]) for n, one in enumerate(planned)), *notes)
        add(*(e.CallFinished(f"{turn}-{n}", *one[2:]) for n, one in enumerate(planned)))
        messages = check()

    rebuilt = RunState()
    for kind, data in map(json.loads, journal):
        rebuilt.apply(e.TYPES[kind](**data))
    assert as_json(rebuilt.visit.context.messages(rebuilt.visit.conversation)) == messages
