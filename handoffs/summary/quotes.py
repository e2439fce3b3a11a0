"""The agent's stated plan and reasons. They are quoted, and never taken as fact."""

from handoffs.cases.case import Case
from handoffs.summary.text import Point, quote_end, quote_start
from workflows.engine.events import BlockStarted, ModelReplied
from workflows.engine.state import RunState

QUOTE_LENGTH = 200


def held_answer(state: RunState) -> str:
    """The model's answer that waits for approval, or "" if the pause holds a call or nothing."""
    pause, visit = state.pause, state.visit
    is_held = pause and visit and not pause.call and "approve" in pause.choices
    return (visit.answer or "") if visit and is_held else ""


def agent_quotes(case: Case) -> list[Point]:
    """Quote the agent's first words, which tend to be the plan, and its latest reasoning and words."""
    if not case.block_kind.is_agent:
        return []
    began = max(line.seq for line in case.lines if isinstance(line.event, BlockStarted))
    turns = {line.seq: line.event for line in case.lines if line.seq > began and isinstance(line.event, ModelReplied)}
    last = max(turns, default=0)
    texts = {seq: turn.text for seq, turn in turns.items() if turn.text.strip()}
    if held := held_answer(case.state):  # it has a line of its own
        texts = {seq: text for seq, text in texts.items() if seq != last and text.strip() != held.strip()}
    thoughts = {seq: turn.reasoning for seq, turn in turns.items() if turn.reasoning.strip()}
    if not (spoke := sorted({*texts, *thoughts})):
        return []

    def quote_text(seq: int, when: str) -> Point:
        return Point((f"{when}: " if when else "") + quote_start(texts[seq], QUOTE_LENGTH), seq)

    def quote_reasoning(seq: int, when: str) -> Point:
        return Point(f"{when + ', its' if when else 'its'} reasoning: {quote_end(thoughts[seq], QUOTE_LENGTH)}", seq)

    first, points = spoke[0], []
    latest = [(max(said), tell, said) for tell, said in ((quote_reasoning, thoughts), (quote_text, texts)) if said]
    if first < spoke[-1] and all(said.get(first) != said[seq] for seq, _, said in latest):
        points.append((quote_text if first in texts else quote_reasoning)(first, "at first"))
    for seq, tell, _ in sorted(latest, key=lambda entry: entry[0]):
        points.append(tell(seq, "earlier" if seq < last else "now" if points and tell is quote_text else ""))
    return points
