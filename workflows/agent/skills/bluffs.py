"""Where an answer says that the agent did, or will do, what none of its tools can."""

import re
from collections.abc import Collection, Iterator

from workflows.engine.state import RunState
from workflows.lib.english.asks import Ask, promises_in
from workflows.lib.english.claims import Claim, claims_in
from workflows.lib.values import as_text

_DONE_IN_WORDS = ("create", "change", "delete", "note", "exchange")
_ABOUT_ITS_TEXT = re.compile(
    r"\b(?:below|above|following|here|answer|reply|summary|draft|wording|text|list|plan|itinerary|search|options?"
    r"|suggestions?|results|preferences?|likes|dislikes)\b|:$"
)


def bluff_in(answer: str, lacking: Collection[str], state: RunState) -> Ask | None:
    for claim in claims_in(answer):
        if claim.deed.name in lacking and claim.voice in ("own", "done") and not _may_be_so(claim, state):
            return Ask(claim.deed.name, claim.sentence)
    return next((promise for promise in promises_in(answer) if promise.deed in lacking), None)


def _may_be_so(claim: Claim, state: RunState) -> bool:
    """A person may have done it. And "it has been shipped" may only report what was looked up."""
    assert state.visit
    if claim.deed.name in _DONE_IN_WORDS and _ABOUT_ITS_TEXT.search(claim.sentence.lower()):
        return True
    if claim.deed.name == "transfer" and state.visit.decision:
        return True
    is_own = claim.voice == "own" and not re.search(r"\bwe\b", claim.clause)
    done = claim.deed.said | claim.deed.nouns
    said = re.compile(rf"(?<![a-z])(?:{'|'.join(done)})(?![a-z])", re.IGNORECASE)
    return any(said.search(text) for text in (*_from_people(state), *(() if is_own else _reported(state))))


def _from_people(state: RunState) -> Iterator[str]:
    yield from (said.text for said in state.said if said.by)
    yield from (visit.guidance for visit in state.visits)
    yield from (
        as_text(call.end.result) for call in state.calls.values() if call.end and call.end.outcome == "supplied"
    )
    yield from (call.plan.tool for call in state.calls.values() if call.changed_something)  # an earlier agent's too


def _reported(state: RunState) -> Iterator[str]:
    yield from (as_text(one["content"]) for one in state.started.history or () if one["role"] == "assistant")
    yield from (
        as_text(call.end.result)
        for call in state.calls.values()
        if call.end and call.end.outcome == "ok" and not call.plan.skill
    )
    yield from (as_text(output) for output in state.outputs.values() if output != state.input)
    yield from (word for claim in claims_in(state.visits[-1].task) for word in claim.deed.said)
